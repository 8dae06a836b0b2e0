"""Markdown that arrives in pieces. Finished blocks are printed once, so only the last one is ever redrawn."""

import re

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown
from rich.segment import Segment

from agentic_workspace.base.texts.display import visible

MAX_LIVE_LINES = 100
MAX_LIVE_CHARS = 10_000
_FENCE = re.compile(r"\s*(`{3,}|~{3,})(.*)")


class Prose:
    """With `last`, only that many lines from its end."""

    def __init__(self, text: str, last: int = 0, code_theme: str = "ansi_dark") -> None:
        self._text, self._last, self._code_theme = visible(text), last, code_theme

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        markdown = Markdown("", code_theme=self._code_theme, hyperlinks=False)
        markdown.parsed = _parsed(self._text)
        lines = console.render_lines(markdown, options, pad=False)
        filled = [place for place, line in enumerate(lines) if any(part.text.strip() for part in line)]
        for line in (lines[filled[0] : filled[-1] + 1] if filled else [])[-self._last :]:
            # Again, because an entity such as &#x202E; has only now become a character.
            yield from (Segment(visible(part.text), part.style) for part in _trimmed(line))
            yield Segment.line()


def _parsed(text: str) -> list[Token]:
    """Code that a model left unquoted stays as it is: `List<String>` is no HTML, and `__init__` is not bold."""
    blocks = MarkdownIt(options_update={"html": False}).enable(["strikethrough", "table"]).parse(text)
    for token in (child for block in blocks for child in block.children or ()):
        if token.markup == "__":
            token.type, token.tag, token.nesting, token.content = "text", "", 0, "__"
    return blocks


def _trimmed(line: list[Segment]) -> list[Segment]:
    """Without the padding, which would be copied with the text."""
    while line and not line[-1].text.strip():
        line = line[:-1]
    return [*line[:-1], Segment(line[-1].text.rstrip(), line[-1].style)] if line else []


class Blocks:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._partial = self._fence = ""

    def feed(self, piece: str) -> list[str]:
        """The blocks that `piece` finishes: those that a blank line and then an unindented one follow."""
        finished = []
        *whole, self._partial = (self._partial + piece).split("\n")
        for line in whole:
            finished += self._cut_before(line)
            self._lines.append(line)
            if found := _FENCE.fullmatch(line):
                closes = found[1].startswith(self._fence) and not found[2].strip()
                if not self._fence and "`" not in found[2]:
                    self._fence = found[1]
                elif closes:
                    self._fence = ""
        return finished + self._cut_before(self._partial)

    def rest(self) -> str:
        return "\n".join([*self._lines, self._partial]).strip("\n")

    def tail(self) -> str:
        """No more of the rest than a screen holds, so that redrawing a long block costs no more than a short one."""
        lines = self._lines
        opening = [self._fence] if self._fence and len(lines) > MAX_LIVE_LINES else []
        return "\n".join([*opening, *lines[-MAX_LIVE_LINES:], self._partial[-MAX_LIVE_CHARS:]]).strip("\n")

    def _cut_before(self, line: str) -> list[str]:
        if self._fence or not line[:1].strip() or not self._lines or self._lines[-1].strip():
            return []
        block, self._lines = "\n".join(self._lines).strip("\n"), []
        return [block] if block.strip() else []
