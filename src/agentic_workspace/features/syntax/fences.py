"""Finds fenced blocks as a model meant them.

A Markdown parser would not do: models nest fences of one length, close four backticks with three, wrap one fence in
another, and put fences in string literals.
"""

import re
from typing import NamedTuple

from agentic_workspace.features.syntax.languages import is_markdown

_FENCE = re.compile(r"([ \t]*)(`{3,}|~{3,})[ \t]*([^`]*)")
_HEREDOC = re.compile(r"<<-?['\"]?([A-Z_]+)\b")
_MARKDOWN = ("markdown", "md", "mdx")


class Block(NamedTuple):
    info: str
    """What follows the opening fence."""
    caption: str
    """The last line of text above it."""
    lines: list[str]
    is_closed: bool

    @property
    def label(self) -> str:
        return _label(self.info)


class _Fence(NamedTuple):
    line: int
    indent: str
    marks: str
    info: str


def blocks(reply: str, *, of_markdown: bool = False, is_finished: bool = True) -> list[Block]:
    """`of_markdown` says that a document is expected, whose own blocks belong to it."""
    lines = _lines(reply)
    matches = ((number, _FENCE.fullmatch(line)) for number, line in enumerate(lines))
    fences = [_Fence(number, match[1], match[2], match[3].strip()) for number, match in matches if match]
    found: list[Block] = []
    reached = 0
    for at, opening in enumerate(fences):
        if opening.line < reached:
            continue
        later = [fence for fence in fences[at + 1 :] if fence.marks[0] == opening.marks[0]]
        if of_markdown and _label(opening.info) in ("", *_MARKDOWN):
            end = _end_of_document(lines, opening, later)
        elif later and _only_wraps(lines, opening, later[0]):
            continue
        else:
            end = _end_of_code(lines, opening, later, is_finished)
        above = (line for line in reversed(lines[reached : opening.line]) if not _FENCE.fullmatch(line))
        caption = next(filter(str.strip, above), "").strip()
        body = [line.removeprefix(opening.indent) for line in lines[opening.line + 1 : end]]
        found.append(Block(opening.info, caption, body, is_closed=end is not None))
        if end is None:
            break
        opens_next = any(fence.line == end and fence.info for fence in later)
        reached = end if opens_next else end + 1
    return found


def unwrapped(name: str, content: str) -> str:
    """The content for the file `name`, without a fence that is around all of it."""
    lines = content.strip().split("\n")
    opening, closing = (_FENCE.fullmatch(line.rstrip()) for line in (lines[0], lines[-1]))
    if len(lines) < 3 or not opening or not closing or closing[3] or opening[2][0] != closing[2][0]:
        return content
    if is_markdown(name) and _label(opening[3]) not in _MARKDOWN:
        return content  # A document may consist of a block of code.
    found = blocks(content.strip().replace("\r\n", "\n"), of_markdown=is_markdown(name))
    return "\n".join(lines[1:-1]) + "\n" if len(found) == 1 else content


def _lines(reply: str) -> list[str]:
    """A fence that is stuck to the end of a sentence, or of the last line of code, gets a line of its own."""
    reply = re.sub(r"(?m)^([A-Z][^`\n]*[:.]) ?(```\w+)$", r"\1\n\2", reply)
    if len(re.findall(r"(?m)^[ \t]*```", reply)) == 1:
        reply = re.sub(r"(?<=[^`\s])```\s*\Z", "\n```", reply)
    return reply.split("\n")


def _label(info: str) -> str:
    return re.split(r"[\s:{,]", info.strip(), maxsplit=1)[0].lower()


def _only_wraps(lines: list[str], opening: _Fence, following: _Fence) -> bool:
    if not following.info:
        return False
    return _label(opening.info) in _MARKDOWN or not any(map(str.strip, lines[opening.line + 1 : following.line]))


def _end_of_code(lines: list[str], opening: _Fence, later: list[_Fence], is_finished: bool) -> int | None:
    for fence in later:
        is_inner = len(fence.marks) < len(opening.marks) or len(fence.indent) >= len(opening.indent) + 4
        if not is_inner and not _ends_in_a_string("\n".join(lines[opening.line + 1 : fence.line])):
            return fence.line
    # No fence closes it properly. If the reply is over, its last bare fence was meant to.
    bare = [fence.line for fence in later if not fence.info]
    return bare[-1] if bare and is_finished else None


def _ends_in_a_string(code: str) -> bool:
    if re.sub(r"(?s)(\"\"\"|''').*?\1|\"[^\"\n]+\"", "", code).count('"""') or code.count("'''") % 2:
        return True
    return any(not re.search(rf"(?m)^\s*{match[1]}\b", code[match.end() :]) for match in _HEREDOC.finditer(code))


def _end_of_document(lines: list[str], opening: _Fence, later: list[_Fence]) -> int | None:
    as_long = [fence for fence in later if len(fence.marks) >= len(opening.marks)]
    if len(opening.marks) > 3 and as_long:
        return as_long[0].line
    is_inside = False
    for fence, following in zip(later, [*later[1:], None], strict=False):
        if is_inside:
            is_inside = False
        elif fence.info or (following and _are_a_pair(lines, fence, following)):
            is_inside = True
        else:
            return fence.line
    # One fence at the very end may close both the last inner block and the document.
    ends_the_reply = later and not is_inside and not any(map(str.strip, lines[later[-1].line + 1 :]))
    return later[-1].line + 1 if ends_the_reply else None


def _are_a_pair(lines: list[str], first: _Fence, second: _Fence) -> bool:
    """Whether code stands between two fences. Talk between two blocks has blank lines around it, or a last colon."""
    between = lines[first.line + 1 : second.line]
    if second.info or not between:
        return False
    return bool(between[0].strip() and between[-1].strip()) and not between[-1].rstrip("* ").endswith(":")
