"""Which lines of which version of a file one caller has seen."""

import hashlib
import re
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.base.texts.text import line_break
from agentic_workspace.files.diffs import Block

MAX_FILES = 20_000
MAX_WATCHED = 100
MAX_WATCHED_BYTES = 20_000_000
_HEADING = re.compile(r"(.+?)(?: \([^()]*\))?, lines? \d+(?:-\d+)?(?: of \d+)?(?:, .*)?:")
_NUMBERED = re.compile(r" *(\d{1,9})\|")


class Seen(NamedTuple):
    sha256: str
    ranges: tuple[tuple[int, int], ...] = ()
    """Inclusive line ranges, in order, none touching the next."""
    whole: bool = False
    """All of its text is known, even if edits have since moved its lines."""

    @classmethod
    def written(cls, sha256: str) -> "Seen":
        return cls(sha256, ((1, sys.maxsize),), True)

    def covers(self, first: int, last: int) -> bool:
        return first > last or any(start <= first and last <= end for start, end in self.ranges)

    def adding(self, *ranges: tuple[int, int]) -> "Seen":
        merged: list[tuple[int, int]] = []
        for start, end in sorted(pair for pair in (*self.ranges, *ranges) if pair[0] <= pair[1]):
            if merged and start <= merged[-1][1] + 1:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return self._replace(ranges=tuple(merged))

    def edited(self, sha256: str, blocks: Sequence[Block], old_text: str) -> "Seen":
        """What is still known after an edit: the lines above the first shift, and the lines that it wrote."""
        shifts = (block for block in blocks if block.old_end - block.old_start != block.new_end - block.new_start)
        limit = next((block.old_start for block in shifts), sys.maxsize)
        kept = [(start, min(end, limit)) for start, end in self.ranges]
        wrote = [(block.new_start + 1, block.new_end) for block in blocks]
        return Seen(sha256, (), self.whole or self._covers_all(old_text)).adding(*kept, *wrote)

    def _covers_all(self, text: str) -> bool:
        """Counts lines no further than they were seen, since the file may be long."""
        known = self.ranges[0][1] if self.covers(1, 1) else 0
        return not any(text.split(line_break(text), known)[known:])


class Reads:
    def __init__(self) -> None:
        self.idle_seconds = 3600.0
        self._seen: dict[str, tuple[Seen, float]] = {}
        self._reported: dict[str, str] = {}
        self._lock = threading.RLock()

    def saw(self, name: str, sha256: str, first: int, last: int) -> None:
        """Lines `first` to `last` of the file with this hash were shown in full. An empty file is 1 to 0."""
        with self._lock:
            known = self.get(name)
            self.put(name, (known if known and known.sha256 == sha256 else Seen(sha256)).adding((first, last)))

    def get(self, name: str) -> Seen | None:
        # The wall clock, since the monotonic one stands still while a laptop sleeps.
        seen, when = self._seen.get(name, (None, 0.0))
        return seen if time.time() - when <= self.idle_seconds else None

    def keep_shown(self, texts: Sequence[str]) -> None:
        """Forgets each line that no read in `texts` shows. A model cannot write back a line that it no longer sees."""
        shown: dict[str, set[int]] = {}
        for text in texts:
            for name, number in _lines_shown(text):
                shown.setdefault(name, set()).add(number)
        with self._lock:
            for name, (seen, when) in self._seen.items():
                kept = [(number, number) for number in shown.get(name, ()) if seen.covers(number, number)]
                self._seen[name] = Seen(seen.sha256).adding(*kept), when

    def outdated(self, root: Path) -> list[str]:
        """Of the files that were read last, those that have changed since. Each change is reported once."""
        with self._lock:
            newest = list(self._seen.items())[-MAX_WATCHED:]
        changed = []
        for name, (seen, _) in newest:
            now = _hash(root / name)
            if now not in (seen.sha256, self._reported.get(name)):
                changed.append(name)
            self._reported[name] = now
        return changed

    def put(self, name: str, seen: Seen) -> None:
        with self._lock:
            self._seen.pop(name, None)
            self._seen[name] = seen, time.time()
            if len(self._seen) > MAX_FILES:
                del self._seen[next(iter(self._seen))]


def _lines_shown(text: str) -> Iterator[tuple[str, int]]:
    """The file and number of each line that a result shows in full. Where a result was cut, the line above is not."""
    name, lines = "", text.split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if numbered := _NUMBERED.match(line):
            if not following.endswith("left out to fit the context]"):
                yield name, int(numbered[1])
        elif heading := _HEADING.fullmatch(line[:1000]):
            name = heading[1]


def _hash(path: Path) -> str:
    """Empty for what is gone, or has grown past all that can be edited."""
    try:
        is_readable = path.is_file() and path.stat().st_size <= MAX_WATCHED_BYTES
        return hashlib.sha256(path.read_bytes()).hexdigest() if is_readable else ""
    except OSError:
        return ""
