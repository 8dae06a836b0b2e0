"""Cuts one page of lines out of a stream of text, holding no more than a block and a page."""

from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import NamedTuple

from agentic_workspace.base.texts.text import numbered

NEAR_LINES = 1000


class Window(NamedTuple):
    lines: list[str]
    """As shown. Empty when the text ends before the page starts."""
    last: int
    """The number of the last line shown or, with none, of the text's last line."""
    more: bool = False
    column: int = 0
    """Where the only line shown was cut, or 0."""


def cut(blocks: Iterable[str], first: int, last: int | None, column: int, budget: int, numbers: bool = True) -> Window:
    """Lines `first` to `last`, less the first `column` characters, as far as they fit. Lines end in LF."""
    stream = iter(blocks)
    rest, passed = _skip_lines(stream, first - 1)
    page = _take(chain([rest], stream), column, 2 * budget)  # Twice, since a CR is read but not shown.
    lines = page.split("\n", -1 if last is None else min(last - first + 1, budget))
    if len(page) < 2 * budget and not lines[-1] and (page or not column):
        lines.pop()
    wanted = lines[: budget if last is None else min(last - first + 1, budget)]
    shown = list(map(numbered, count(first), wanted)) if numbers else [line.rstrip("\r") for line in wanted]
    size = sum(map(len, shown)) + len(shown)
    while size > budget:
        size -= len(shown.pop()) + 1
    if lines and not shown:
        part = lines[0][: budget - 20]
        return Window([numbered(first, part) if numbers else part], first, True, column + len(part))
    return Window(shown, first + len(shown) - 1 if shown else passed, len(shown) < len(lines))


def count_lines(blocks: Iterable[str]) -> int:
    return _skip_lines(iter(blocks), 2**62)[1]


def _skip_lines(blocks: Iterator[str], wanted: int) -> tuple[str, int]:
    """The rest of the block in which `wanted` lines have passed, and how many lines there were."""
    passed, unfinished = 0, False
    if not wanted:
        return "", 0
    for block in blocks:
        # Splitting reads no further than it must, but counting is quicker over a whole block.
        near = wanted - passed <= NEAR_LINES
        here = 0 if near else block.count("\n")
        if near or passed + here >= wanted:
            parts = block.split("\n", wanted - passed)
            if passed + (here := len(parts) - 1) == wanted:
                return parts[-1], wanted
        passed += here
        unfinished = not block.endswith("\n") if block else unfinished
    return "", passed + unfinished


def _take(blocks: Iterable[str], skip: int, most: int) -> str:
    """`most` characters after the first `skip`. Skipping stops at the end of the line."""
    taken = ""
    for block in blocks:
        if skip and (end := block.find("\n", 0, skip)) >= 0:
            skip = end
        taken += block[skip : skip + most - len(taken)]
        skip = max(0, skip - len(block))
        if len(taken) == most:
            break
    return taken
