"""Fenced blocks: code as it is shown to a model, and as it comes back."""

import re
from collections.abc import Callable, Sequence

from agentic_workspace.agent.suspects.sources import PROSE
from agentic_workspace.base.texts import display
from agentic_workspace.features.syntax.languages import extension_of, language_of
from agentic_workspace.llm.stream import Enough

_FENCE = re.compile(r"([ \t]*)(`{3,}|~{3,})[ \t]*([^`\s]*)[^`]*")
_SHELL = ("bash", "sh", "shell", "zsh", "console", "powershell", "bat", "cmd")
_PROGRAMS = ("python", "py", "javascript", "js")
_OUTPUT = ("output", "diff", "log")


def fenced(name: str, code: str) -> str:
    return display.fenced(code.rstrip(), language_of(name) or extension_of(name))


def found(name: str, reply: str, others: Sequence[str] = ()) -> list[str]:
    """The closed blocks that could be code for the file `name`. A block may hold others, as a README does.

    A small model runs on into the `others` that the request names, so a comment with only such a name closes it.
    """
    blocks: list[str] = []
    opening: re.Match[str] | None = None
    lines: list[str] = []
    depth = 0
    for line in reply.replace("\r\n", "\n").split("\n"):
        fence = _FENCE.fullmatch(line)
        if not opening:
            opening, lines = fence, []
            continue
        if fence and fence[2].startswith(opening[2]):
            depth += 1 if fence[3] else -1
        if depth >= 0 and not (language_of(name) and lines and _names_one(line, others)):
            lines.append(line.removeprefix(opening[1]))
            continue
        if _suits(name, opening[3].lower()):
            blocks.append("\n".join(lines[1:] if lines[1:] and _is_caption(name, lines[0]) else lines) + "\n")
        if depth >= 0:
            break
        opening, depth = None, 0
    return blocks


def until(name: str, usable: Callable[[str], bool], others: Sequence[str] = ()) -> Enough | None:
    """Stops a reply once it has a `usable` block: what follows is talk, at a fifth of a second a word."""
    if extension_of(name) in ("md", "markdown", "mdx"):
        return None  # A bare fence may as well open an inner block as close the outer one.
    pieces: list[str] = []
    judged = 0

    def enough(piece: str) -> bool:
        nonlocal judged
        pieces.append(piece)
        if "\n" not in piece or not any(sign in "".join(pieces[-12:]) for sign in ("``", "~~", *others)):
            return False
        closed = found(name, "".join(pieces).rpartition("\n")[0], others)
        fresh, judged = closed[judged:], len(closed)
        return any(map(usable, fresh))

    return enough


def _names_one(line: str, names: Sequence[str]) -> bool:
    comment = re.fullmatch(r"(?:#|//) *(\S+?):? *", line)
    return bool(comment and comment[1] in names)


def _is_caption(name: str, line: str) -> bool:
    """Plain text has no comments, so there a file's name after a `#` is no part of it either."""
    return line.strip() == f"{name}:" or (name.endswith(".txt") and line.strip() == f"# {name}")


def _suits(name: str, label: str) -> bool:
    if label in _PROGRAMS and name.endswith(PROSE):
        return False  # It is a program that would write the file.
    if label in _SHELL:
        return extension_of(name) in (*_SHELL, "ps1", "")
    return label not in _OUTPUT or label == extension_of(name)
