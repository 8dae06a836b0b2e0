"""Places a few lines from the inside of something. The lines that came back unchanged say where the others go."""

import re
from difflib import SequenceMatcher
from itertools import count

from agentic_workspace.base.texts.text import indent_of
from agentic_workspace.features.syntax import stubs
from agentic_workspace.features.syntax.check import new_error
from agentic_workspace.features.syntax.likeness import ALIKE, likeness, normal
from agentic_workspace.features.syntax.merging.brief import Brief, Unplaceable
from agentic_workspace.features.syntax.merging.rewriting import rewritten
from agentic_workspace.features.syntax.style import shifted

MIN_ANCHOR_CHARS = 5
MAX_UNANCHORED_LINES = 12
_HEADER = re.compile(r"\s*(?:export |pub |async )*(?:def|class|function|fn|func) ")


def placed(name: str, language: str, text: str, code: str, brief: Brief) -> str:
    lines = text.split("\n")
    first, last = brief.target or (1, len(lines))
    old, new = lines[first - 1 : last], _without_outer_elisions(code.strip("\n").split("\n"))
    results = []
    for version in _versions(old, new, set(map(str.strip, lines)), brief):
        merged = rewritten(language, "\n".join(old), "\n".join(version), keep_words=brief.fixing)
        results.append("\n".join([*lines[: first - 1], merged, *lines[last:]]))
    return next((result for result in results if not new_error(name, text, result)), results[0])


def _without_outer_elisions(lines: list[str]) -> list[str]:
    filled = [at for at, line in enumerate(lines) if line.strip() and not stubs.is_elision(line)]
    if not filled:
        raise Unplaceable("it holds only a stub")
    return lines[filled[0] : filled[-1] + 1]


def _versions(old: list[str], new: list[str], known: set[str], brief: Brief) -> list[list[str]]:
    """What may become of the `old` lines, the likeliest first."""
    steps = SequenceMatcher(None, list(map(normal, old)), list(map(normal, new)), autojunk=False).get_opcodes()
    same = [pair for kind, start, end, to, _ in steps if kind == "equal" for pair in zip(range(start, end), count(to))]
    anchors = [(at, to) for at, to in same if len(old[at].strip()) > MIN_ANCHOR_CHARS]
    if not anchors:
        return [_instead_of_most_alike(old, new)]
    at, to = anchors[len(anchors) // 2]
    new = shifted(new, indent_of(new[to]), indent_of(old[at]))
    # A brace or a blank line matches anywhere, so the reply reaches only from its first real anchor to its last.
    (start, head), (end, tail) = anchors[0], (anchors[-1][0] + 1, anchors[-1][1] + 1)
    while start and head and _continues(old[start - 1], new[head - 1]):
        start, head = start - 1, head - 1
    while end < len(old) and tail < len(new) and _continues(old[end], new[tail]):
        end, tail = end + 1, tail + 1
    # Beyond those ends a model may have added lines, or may have made up what it thinks is around the window.
    above, below = _edge(old[:start][::-1], new[:head][::-1], known), _edge(old[end:], new[tail:], known)
    narrow = [*old[:start], *new[head:tail], *old[end:]]
    wide = [*above[::-1], *new[head:tail], *below]
    if brief.fixing:
        return [narrow, wide] if narrow != old else [wide, narrow]
    return [wide]


def _continues(old: str, new: str) -> bool:
    return normal(old) == normal(new) or (indent_of(old) == indent_of(new) and likeness(old, new) >= ALIKE)


def _edge(old: list[str], new: list[str], known: set[str]) -> list[str]:
    """The old lines beyond one end of the anchors, with the reply's additions. Both lists run away from the anchors."""
    for at, line in enumerate(new):
        if _HEADER.match(line):
            new = new[:at]
            break
    code = [line for line in new if line.strip() and not line.strip().startswith(("#", "//"))]
    if all(line.strip() in known for line in code):
        return old
    repeated = next((size for size in range(min(len(old), len(new)), 0, -1) if _ends_with(new, old[:size])), 0)
    return [*new[: len(new) - repeated], *old]


def _ends_with(new: list[str], old: list[str]) -> bool:
    return [line.rstrip() for line in new[-len(old) :]] == [line.rstrip() for line in old]


def _instead_of_most_alike(old: list[str], new: list[str]) -> list[str]:
    """A few lines take the place of as many that are most like them."""
    starts = range(len(old) - len(new) + 1) if len(new) <= MAX_UNANCHORED_LINES else ()
    scores = sorted(((likeness(" ".join(old[at : at + len(new)]), " ".join(new)), at) for at in starts), reverse=True)
    if not scores or scores[0][0] < ALIKE:
        raise Unplaceable("it holds no whole definition, and its lines are like none in the file")
    if scores[1:] and scores[0][0] == scores[1][0]:
        raise Unplaceable("its lines fit several places")
    at = scores[0][1]
    return [*old[:at], *shifted(new, indent_of(new[0]), indent_of(old[at])), *old[at + len(new) :]]
