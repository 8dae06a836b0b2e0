"""Line diffs whose cost follows the size of the change.

difflib alone is quadratic. So the common start and end are cut off first, lines that occur once on each side anchor
the rest (patience diff), and difflib gets only the small gaps between anchors. A diff is always right, if not always
the shortest.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from agentic_workspace.base.texts.text import line_break

CONTEXT = 3
MAX_GAP_CELLS = 10_000


class Block(NamedTuple):
    """Old lines that became new lines, as slices from 0."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def common_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many characters or lines they share at the start, and then how many more at the end."""
    most = min(len(old), len(new))
    head = _longest(most, lambda low, high: old[low:high] == new[low:high])
    return head, _longest(most - head, lambda low, high: old[-high : -low or None] == new[-high : -low or None])


def _longest(high: int, same: Callable[[int, int], bool]) -> int:
    low = 0
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if same(low, middle) else (low, middle - 1)
    return low


class Diff:
    """`old` and `new` hold the changed lines and their context only; `skipped` lines come before them."""

    def __init__(self, old: str, new: str) -> None:
        mark = "\n" if "\n" in old else line_break(new or old)
        head, tail = common_ends(old, new)
        start, end = head + 1, len(old) - tail
        for _ in range(CONTEXT + 1):
            start = old.rfind(mark, 0, max(0, start - 1)) + 1
            end = old.find(mark, end) + 1 or len(old)
        self.skipped = old.count(mark, 0, start)
        self.old, self.new = lines(old[start:end], mark), lines(new[start : end + len(new) - len(old)], mark)
        self._blocks = blocks(self.old, self.new)
        self.blocks = [Block(*(index + self.skipped for index in block)) for block in self._blocks]
        self.added = sum(block.new_end - block.new_start for block in self.blocks)
        self.removed = sum(block.old_end - block.old_start for block in self.blocks)

    def new_lines(self) -> Iterator[tuple[int, str]]:
        """Each added line with its number."""
        for block in self._blocks:
            yield from enumerate(self.new[block.new_start : block.new_end], self.skipped + block.new_start + 1)

    def hunks(self) -> str:
        groups: list[list[Block]] = []
        for block in self._blocks:
            if groups and block.old_start - groups[-1][-1].old_end <= 2 * CONTEXT:
                groups[-1].append(block)
            else:
                groups.append([block])
        return "".join(map(self._hunk, groups))

    def _hunk(self, group: list[Block]) -> str:
        first, last = group[0], group[-1]
        above, below = min(CONTEXT, first.old_start), min(CONTEXT, len(self.old) - last.old_end)
        position, body = first.old_start - above, []
        for block in group:
            body += [" " + line for line in self.old[position : block.old_start]]
            body += ["-" + line for line in self.old[block.old_start : block.old_end]]
            body += ["+" + line for line in self.new[block.new_start : block.new_end]]
            position = block.old_end
        body += [" " + line for line in self.old[position : position + below]]
        old = self._range(first.old_start - above, last.old_end + below)
        new = self._range(first.new_start - above, last.new_end + below)
        return f"@@ -{old} +{new} @@\n" + "".join(map(_ended, body))

    def _range(self, start: int, end: int) -> str:
        return f"{self.skipped + start + (end > start)},{end - start}"


def _ended(line: str) -> str:
    if line.endswith("\n"):
        return line
    return line + ("\n" if line.endswith("\r") else "\n\\ No newline at end of file\n")


def lines(text: str, mark: str) -> list[str]:
    *ended, last = text.split(mark)
    return [line + mark for line in ended] + ([last] if last else [])


def blocks(old: Sequence[str], new: Sequence[str]) -> list[Block]:
    found: list[Block] = []
    old_at = new_at = 0
    for old_anchor, new_anchor in [*_anchors(old, new), (len(old), len(new))]:
        if old_at < old_anchor or new_at < new_anchor:
            found += _gap(old, new, old_at, old_anchor, new_at, new_anchor)
        old_at, new_at = old_anchor + 1, new_anchor + 1
    return found


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest run, in order, of lines that each side has exactly once."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: index for index, line in enumerate(new) if in_new[line] == 1 == in_old[line]}
    pairs = [(index, places[line]) for index, line in enumerate(old) if line in places]
    tops: list[int] = []
    ends: list[int] = []
    earlier = []
    for number, (_, place) in enumerate(pairs):
        pile = bisect_left(tops, place)
        tops[pile : pile + 1], ends[pile : pile + 1] = [place], [number]
        earlier.append(ends[pile - 1] if pile else -1)
    run, number = [], ends[-1] if ends else -1
    while number >= 0:
        run.append(pairs[number])
        number = earlier[number]
    return run[::-1]


def _gap(old: Sequence[str], new: Sequence[str], a: int, a_end: int, b: int, b_end: int) -> list[Block]:
    while a < a_end and b < b_end and old[a] == new[b]:
        a, b = a + 1, b + 1
    while a < a_end and b < b_end and old[a_end - 1] == new[b_end - 1]:
        a_end, b_end = a_end - 1, b_end - 1
    if 1 < (a_end - a) * (b_end - b) <= MAX_GAP_CELLS:
        steps = SequenceMatcher(None, old[a:a_end], new[b:b_end], autojunk=False).get_opcodes()
        return [Block(a + i, a + j, b + k, b + m) for tag, i, j, k, m in steps if tag != "equal"]
    if a_end - a != b_end - b:
        return [Block(a, a_end, b, b_end)]
    found: list[Block] = []
    for i, k in zip(range(a, a_end), range(b, b_end), strict=True):
        if old[i] != new[k]:
            start = found.pop() if found and found[-1].old_end == i else Block(i, i, k, k)
            found.append(Block(start.old_start, i + 1, start.new_start, k + 1))
    return found
