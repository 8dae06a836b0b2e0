"""From a block of code to the file's new text. A block may be the whole file, some definitions, or a few lines."""

import re
import textwrap
from difflib import SequenceMatcher, get_close_matches
from itertools import count, takewhile

from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.base.texts.text import indent_of
from agentic_workspace.errors import Refusal
from agentic_workspace.features.syntax import placing
from agentic_workspace.features.syntax.definitions import definitions
from agentic_workspace.features.syntax.languages import language_of

ALIKE = 0.6
TINY_LINES = 5
MIN_ANCHOR_CHARS = 5
MAX_FRAGMENT_LINES = 12


def mended(spot: Spot, text: str, code: str, failure: str) -> str:
    """As little as can be changes: what the block leaves out stays, and so do docstrings."""
    if spot.is_part:
        return _fragment(spot, text, code)
    near = spot.hot[0] if spot.hot else spot.last if spot.title else 0
    placed = _placed(spot.file, text, code, near=near, wanted=failure, keep_docstrings=True)
    if placed is not None and _statements(placed) != _statements(text):
        return placed
    if spot.title or not _covers(spot, text, code, ""):
        return _fragment(spot, text, code) if placed is None else text
    return _instead(spot, text, code) if placed is None else _top_lines(spot, text, code)


def changed(spot: Spot, text: str, code: str, request: str) -> str:
    """Only a definition that the request names may go missing, as it does when it is renamed."""
    if _covers(spot, text, code, request):
        return _instead(spot, text, code)
    placed = _placed(spot.file, text, code, near=spot.last if spot.title else 0)
    return _fragment(spot, text, code) if placed is None else placed


def extended(name: str, text: str, code: str) -> str:
    return _placed(name, text, code, near=0) or f"{text.rstrip()}\n\n{code}"


def _placed(
    name: str, text: str, code: str, near: int, wanted: str | None = None, keep_docstrings: bool = False
) -> str | None:
    if not language_of(name) or _are_inner_lines(name, text, code):
        return None
    try:
        return placing.place(name, text, code, near=near, wanted=wanted, keep_docstrings=keep_docstrings)
    except Refusal:
        return None


def _are_inner_lines(name: str, text: str, code: str) -> bool:
    """`y = 1` parses as a definition, but if the file has none of that name it is a line of some function."""
    sent, known = definitions(name, textwrap.dedent(code)), {each.name for each in definitions(name, text)}
    return bool(sent) and all(each.kind == "value" and each.name not in known for each in sent)


def _statements(text: str) -> list[str]:
    """A new comment or blank line mends nothing."""
    lines = (re.sub(r"(?:^|\s)(?:#|//) [^'\"]*$", "", line).rstrip() for line in text.split("\n"))
    return [line for line in lines if line]


def _shown(spot: Spot, text: str) -> str:
    return "\n".join(placing.shifted(text.split("\n")[spot.first - 1 : spot.last], ""))


def _outside(name: str, text: str) -> dict[str, int]:
    """The lines that are in no function or class, and where each is."""
    known = definitions(name, text) if language_of(name) else []
    inside = {line for each in known if each.kind != "value" for line in range(each.first, each.last + 1)}
    lines = enumerate(text.split("\n"), 1)
    return {line.strip(): number for number, line in lines if line.strip() and number not in inside}


def _covers(spot: Spot, text: str, code: str, request: str) -> bool:
    """Whether `code` stands for all that was shown, and not just for a part."""
    old = _shown(spot, text)
    names = [{each.name for each in definitions(spot.file, it)} for it in (old, code)]
    if language_of(spot.file) and names[0] - names[1] - set(re.findall(r"\w+", request)):
        return False
    before, after = list(_outside(spot.file, old)), list(_outside(spot.file, code))
    lost = [line for line in before if line not in after and not get_close_matches(line, after, 1, ALIKE)]
    if language_of(spot.file):
        return len(lost) <= len(before) // 4
    return len(lost) <= len(before) // 2 or (bool(request) and len(before) <= TINY_LINES)


def _instead(spot: Spot, text: str, code: str) -> str:
    lines = text.split("\n")
    old = lines[spot.first - 1 : spot.last]
    indent = indent_of(next(filter(str.strip, old), ""))
    lines[spot.first - 1 : spot.last] = placing.shifted(code.rstrip("\n").split("\n"), indent, like=old)
    return "\n".join(lines)


def _top_lines(spot: Spot, text: str, code: str) -> str:
    """The definitions came back unchanged. So the fix, if any, is in a line outside them that came back different."""
    lines, sent = text.split("\n"), list(_outside(spot.file, code))
    for line, number in _outside(spot.file, _shown(spot, text)).items():
        if line not in sent and (twins := get_close_matches(line, sent, 1, ALIKE)):
            at = spot.first + number - 2
            lines[at] = indent_of(lines[at]) + twins[0]
    return "\n".join(lines)


def _fragment(spot: Spot, text: str, code: str) -> str:
    """Lines from anywhere in the spot. Those that are unchanged say where the others go."""
    lines, new = text.split("\n"), code.strip("\n").split("\n")
    old = lines[spot.first - 1 : spot.last]
    steps = SequenceMatcher(None, list(map(str.strip, old)), list(map(str.strip, new)), autojunk=False).get_opcodes()
    anchors = [
        (at, to)
        for kind, start, end, first, _ in steps
        if kind == "equal"
        for at, to in zip(range(start, end), count(first))
    ]
    anchors = [(at, to) for at, to in anchors if len(old[at].strip()) > MIN_ANCHOR_CHARS]
    if not anchors:
        return _most_alike(spot, text, new)
    at, to = anchors[len(anchors) // 2]
    shift = len(indent_of(old[at])) - len(indent_of(new[to]))
    new = [indent_of(old[at])[:shift] + line if shift > 0 else line.removeprefix(new[to][:-shift]) for line in new]
    for number, (kind, start, end, first, last) in reversed(list(enumerate(steps))):
        if kind != "equal" and number in (0, len(steps) - 1):
            # At its edges a reply may begin or end anywhere, so there only a line that resembles one of ours counts.
            pairs = (
                zip(range(start, end), range(first, last), strict=False)
                if number
                else zip(reversed(range(start, end)), reversed(range(first, last)), strict=False)
            )
            for at, to in takewhile(lambda pair: _likeness([old[pair[0]]], [new[pair[1]]]) >= ALIKE, pairs):
                old[at] = new[to]
        elif kind != "equal":
            old[start:end] = new[first:last]
    return "\n".join([*lines[: spot.first - 1], *old, *lines[spot.last :]])


def _likeness(old: list[str], new: list[str]) -> float:
    return SequenceMatcher(None, " ".join(map(str.strip, old)), " ".join(map(str.strip, new)), autojunk=False).ratio()


def _most_alike(spot: Spot, text: str, new: list[str]) -> str:
    """A few lines take the place of as many that are most like them."""
    lines = text.split("\n")
    if len(new) > MAX_FRAGMENT_LINES:
        return text

    def likeness(start: int) -> float:
        return _likeness(lines[start : start + len(new)], new)

    starts = sorted(range(spot.first - 1, spot.last - len(new) + 1), key=likeness, reverse=True)
    if not starts or likeness(starts[0]) < ALIKE or (starts[1:] and likeness(starts[0]) == likeness(starts[1])):
        return text
    return _instead(Spot(spot.file, starts[0] + 1, starts[0] + len(new)), text, "\n".join(new))
