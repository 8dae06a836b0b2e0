"""Fits new text to a place that matched only loosely.

The search text shows how the model wrote lines that we can see in the file. So we look for a rule (a change of unit,
then a shift) that turns each of its indents into the real one, and put the new text through the same rule. Where no
rule explains the difference, the edit is refused: guessing would change what the code means.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise, permutations

from agentic_workspace.base.texts.text import Span, indent_of
from agentic_workspace.features.edits.ladder import SPACE, Ladder

Rule = Callable[[str], str | None]
Pair = tuple[str, str]
"""An indent as it was sent, and as the file has it."""
_UNITS = ("    ", "\t", "  ", "        ", "   ")
_LINE_END = re.compile(r"[ \t]*(?:\r\n|\n|\r)")


def refit(ladder: Ladder, place: tuple[int, int], search: str, new: str) -> Span | None:
    """The span for a loose match, with LF line ends. None when the new text's indentation cannot be told."""
    start, end = place
    before, after = search[: len(search) - len(search.lstrip(SPACE))], search[len(search.rstrip(SPACE)) :]
    # White space at the edges that both texts share stands for what the file has there, whatever that is.
    new, tail = ladder.endings.plain(new), after.rpartition("\n")[2]
    wanted, lost_above, lost_below = _without_edges(new.removesuffix(tail), before.count("\n"), after.count("\n"))
    margin = ladder.margin(start)
    sent = [line for line in search.split("\n") if line.strip(SPACE)]
    real = [line for line in ladder.endings.plain(ladder.text[start:end]).split("\n") if line.strip(SPACE)]
    if len(sent) != len(real):
        return None
    real[0] = (margin or "") + real[0]
    if (lines := _reindented(sent, real, wanted, margin is None, ladder.text)) is None:
        return None
    start -= len(margin or "")
    if margin is None and before and not wanted[0].startswith((" ", "\t")):
        start -= ladder.text[start - 1] == " "
    if not new.endswith(tail) and not ladder.ends_line(end):
        end += ladder.text[end] == " "
    return _widened(ladder, Span(start, end, "\n".join(lines)), lost_above, lost_below)


def _without_edges(new: str, above: int, below: int) -> tuple[list[str], int, int]:
    """The lines of `new` less up to so many line ends at each edge, and how many of those it lacked."""
    lines = new.split("\n")
    first, last = 0, len(lines) - 1
    while first < min(above, last) and not lines[first].strip(SPACE):
        first += 1
    while last > max(first, len(lines) - 1 - below) and not lines[last]:
        last -= 1
    return lines[first : last + 1], above - first, below - (len(lines) - 1 - last)


def _widened(ladder: Ladder, span: Span, above: int, below: int) -> Span:
    """Takes in the line ends that the search text had and the new text drops."""
    text, (start, end, new) = ladder.text, span
    for _ in range(above):
        if start and text[start - 1] in "\r\n":
            start -= 2 if text[max(0, start - 2) : start] == "\r\n" else 1
    for _ in range(below):
        end = found.end() if (found := _LINE_END.match(text, end)) else end
    return Span(start, end, new)


def _reindented(sent: list[str], real: list[str], new: list[str], midline: bool, text: str) -> list[str] | None:
    filled = [line for line in new if line.strip(SPACE)]
    pairs = [(indent_of(ours), indent_of(theirs)) for ours, theirs in zip(sent, real, strict=True)]
    if [indent_of(line) for line in filled] == [ours for ours, _ in pairs]:
        indents: list[str] | None = [theirs for _, theirs in pairs]
    else:
        indents = _by_rule(pairs, [indent_of(line) for line in filled], midline, text)
    if indents is None:
        return None
    # A line that the edit only repeats stays as the file has it.
    spellings: dict[str, set[str]] = {}
    for ours, theirs in zip(sent, real, strict=True):
        spellings.setdefault(ours.strip(SPACE), set()).add(theirs.lstrip(" \t"))
    lines, upcoming = [], iter(indents)
    for line in new:
        known = spellings.get(line.strip(SPACE), set()) if len(sent) > 1 or len(filled) > 1 else set()
        body = next(iter(known)) if len(known) == 1 else line.lstrip(" \t")
        lines.append(next(upcoming) + body if line.strip(SPACE) else "")
    if midline and new[0].strip(SPACE):
        lines[0] = indent_of(new[0]).removeprefix(pairs[0][0]) + lines[0].lstrip(" \t")
    return lines


def _by_rule(pairs: list[Pair], new: list[str], midline: bool, text: str) -> list[str] | None:
    units = _unit([ours for ours, _ in pairs] + new), _unit([theirs for _, theirs in pairs]) or _file_unit(text[:5000])
    (sent_first, real_first), real = pairs[0], {theirs for _, theirs in pairs}
    fallback = None
    for rule, skips_first in _attempts(pairs, units, midline):
        mapped = {indent: rule(indent) for indent in set(new)}
        if skips_first and sent_first and not midline and all(ours != sent_first for ours, _ in pairs[1:]):
            mapped[sent_first] = real_first
        indents = [mapped[indent] for indent in new]
        if skips_first and new and new[0] == sent_first:
            indents[0] = real_first
        if len(whole := [indent for indent in indents if indent is not None]) == len(new):
            if units[1] != "\t" or not any("  " in indent for indent in set(whole) - real):
                return whole
            fallback = fallback or whole  # It mixes spaces into tabs, so another rule may be better.
    return fallback


def _attempts(pairs: list[Pair], units: Pair, midline: bool) -> Iterator[tuple[Rule, bool]]:
    """Rules, the likeliest first, and whether each leaves out the first line, whose indent models often trim."""
    first, rest = pairs[0], list(dict.fromkeys(pairs[1:]))
    rest_is_right = bool(rest) and all(ours == theirs for ours, theirs in rest)
    if not midline and not (rest_is_right and not first[0]):
        yield from ((rule, False) for rule in _rules([first, *rest], units))
    if rest and (midline or rest_is_right or not first[0]):
        yield from ((rule, True) for rule in _rules(rest, units))
    elif midline:
        yield (lambda indent: indent), True


def _rules(pairs: Sequence[Pair], units: Pair) -> Iterator[Rule]:
    """Each rule that explains all of `pairs`, the likeliest first."""
    ours, theirs = units
    same = ("\t", "\t")
    likely = (ours, theirs) if ours and theirs and (ours == "\t") != (theirs == "\t") else same
    for old, new in dict.fromkeys([likely, same, (ours or "\t", theirs or "\t"), *permutations(_UNITS, 2)]):
        sample, wanted = pairs[0][0].replace(old, new), pairs[0][1]
        extra = len(wanted) - len(sample)
        rule = _rule(old, new, wanted[: max(0, extra)], sample[: max(0, -extra)])
        if all(rule(sent) == real for sent, real in pairs):
            yield rule


def _rule(old: str, new: str, added: str, removed: str) -> Rule:
    def apply(indent: str) -> str | None:
        indent = indent.replace(old, new)
        return added + indent[len(removed) :] if indent.startswith(removed) else None

    return apply


def _unit(indents: Sequence[str]) -> str:
    """One level of these indents, or nothing if they do not show it."""
    if any(indent.startswith("\t") for indent in indents):
        return "\t"
    steps = Counter(abs(len(one) - len(other)) for one, other in pairwise(indents))
    widths = [width for width in (4, 2, 3, 8) if steps[width]]
    if widths:
        return " " * max(widths, key=lambda width: steps[width])
    return next((unit for unit in ("    ", "  ") if any(indents) and not len(max(indents)) % len(unit)), "")


@lru_cache(maxsize=4)
def _file_unit(start: str) -> str:
    return _unit(re.findall(r"(?m)^[ \t]*(?=\S)", start))
