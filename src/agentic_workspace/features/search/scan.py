"""The built-in scan: the lines of one file that match."""

import time
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

import regex

from agentic_workspace.base.system.plain_files import open_plain
from agentic_workspace.base.texts import text
from agentic_workspace.features.reading import content
from agentic_workspace.features.search.pattern import Pattern

MAX_HITS_PER_FILE = 100_000
WHOLE_BYTES = 4_000_000
"""A file up to this size is searched in one piece."""
MAX_LINE_CHARS = 16_000_000
PIECE_SECONDS = 3
"""An expression that needs longer for one piece has run away."""
_FIRST_BYTES = 65_536
_WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff")


class Hit(NamedTuple):
    number: int
    line: str
    column: int


def hits(path: str, pattern: Pattern, deadline: float, named: bool) -> Iterator[Hit]:
    """Raises TimeoutError when the expression runs away or `deadline` passes. A file that cannot be read has none."""
    passed = found = 0
    for piece in pieces(path, named, pattern):
        find, match = _timed(pattern.finder, pattern, deadline), _timed(pattern.expression, pattern, deadline)
        position = 0
        while position < len(piece) and (near := find(piece, position)) is not None:
            start = piece.rfind("\n", 0, near) + 1
            if start == len(piece):
                break
            end = piece.find("\n", near) % (len(piece) + 1)
            passed += piece.count("\n", position, start)
            if (column := match(line := piece[start:end], 0)) is not None:
                yield Hit(passed + 1, line, column)
                if (found := found + 1) == MAX_HITS_PER_FILE:
                    return
            passed, position = passed + (end < len(piece)), end + 1
        passed += piece.count("\n", position)


def count_matching(lines: list[str], pattern: Pattern, deadline: float) -> int:
    search = _timed(pattern.expression, pattern, deadline)
    return sum(search(line, 0) is not None for line in lines)


def _timed(expression: "regex.Pattern[str]", pattern: Pattern, deadline: float) -> Callable[[str, int], int | None]:
    """A function that gives where the next match starts, for the time that one piece may take."""
    # `regex` counts processor time, which on a busy machine passes several times slower than the clock.
    until = (now := time.monotonic()) + min(PIECE_SECONDS, (deadline - now) / 4)

    def search(subject: str, position: int) -> int | None:
        if (seconds := until - time.monotonic()) <= 0:
            raise TimeoutError
        # `concurrent` lets the worker notice meanwhile that its server has gone.
        found = expression.search(subject, position, concurrent=True, timeout=None if pattern.literal else seconds)
        return found.start() if found else None

    return search


def pieces(path: str, named: bool, pattern: Pattern | None = None) -> Iterator[str]:
    """The text in runs of whole lines that end in LF; nothing if it cannot hold `pattern`.

    As for ripgrep, a NUL byte makes a file binary, unless it is UTF-16 with a byte-order mark. One that was `named`
    is searched whenever it can be read.
    """
    try:
        with open_plain(path) as file:
            if path.lower().endswith(".ipynb") and (cells := _cells(file)):
                yield from _whole_lines(iter([content.with_line_feeds(cells)]))
                return
            data = file.read(_FIRST_BYTES)
            wide = data.startswith(_WIDE_MARKS) and not data.startswith(b"\xff\xfe\0\0")
            if len(data) == _FIRST_BYTES and (named or wide or b"\0" not in data):
                data += file.read(WHOLE_BYTES - _FIRST_BYTES)
            whole = len(data) < WHOLE_BYTES
            if not (named or wide) and (b"\0" in data or (whole and pattern and _lacks(data, pattern))):
                return
            if encoding := text.sniff(data, whole=whole) or (None if named else text.Encoding("latin-1")):
                yield from _whole_lines(content.with_newlines(content.blocks(file, data, encoding)))
    except OSError:
        return


def _cells(file: BinaryIO) -> str:
    """A notebook as `read` shows it. Nothing, with the file rewound, if it shows the JSON."""
    from agentic_workspace.features.reading import documents

    data = file.read(documents.MAX_BYTES + 1)
    file.seek(0)
    shown = documents.notebook(data) if len(data) <= documents.MAX_BYTES else None
    return shown[0] if shown else ""


def _lacks(data: bytes, pattern: Pattern) -> bool:
    return bool(pattern.needle) and pattern.needle not in (data.lower() if pattern.ignore_case else data)


def _whole_lines(blocks: Iterator[str]) -> Iterator[str]:
    held: list[str] = []
    for block in blocks:
        end = block.rfind("\n") + 1
        if end or len(held) * content.BLOCK_BYTES > MAX_LINE_CHARS:
            piece, held = "".join([*held, block[:end]]), []
            yield piece.replace("\r\n", "\n") if "\r" in piece else piece
        held.append(block[end:])
    if rest := "".join(held):
        yield rest
