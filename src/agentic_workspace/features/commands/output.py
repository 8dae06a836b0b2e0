"""Makes a command's output short and plain. No call reads more than a bounded part of a log into memory."""

import re
import sys
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from agentic_workspace.base.texts.display import without_escapes
from agentic_workspace.base.texts.fitting import without_middle
from agentic_workspace.base.texts.text import sniff
from agentic_workspace.spawn.logs import Log

WHOLE_BYTES = 400_000
HEAD_BYTES = 16_000
LINE_CHARS = 400
MAX_FAILURES = 20
_TO_LINE_START = re.compile(r"\x1b\[[01]?G")
_FAILURE = re.compile(
    r"^E {3}|\w(Error|Exception)\b|\b(ERROR|FAIL|FAILED|FATAL|Traceback|panicked)\b|^\s*not ok\b|npm (ERR!|error)"
    r"|\b(?i:error|fatal|panic|failure|failed)(\[\w+\]| TS\d+)?:|^\s+\d+:\d+\s+error\b"
)
_PASSED = re.compile(r"\s*(?:ok \d+\b|[✔✓] |--- PASS: |=== RUN )|\S+::\S+ PASSED\b|test \S+ \.\.\. ok$")
_NODE_NOISE = re.compile(
    r"\n +at [^\n]{0,200}\bnode:internal/[\w/]+:\d+:\d+\)?(?=\n|$)"
    r"|\n +---\n +duration_ms: [\d.]+(?:\n +type: '\w+')?\n +\.\.\.(?=\n|$)"
)
_NO_TESTS = re.compile(r"(?m)^(?:(?:#|ℹ) tests 0|Ran 0 tests in \S+|No tests were found!!!)\r?$".encode())
_PADDING = re.compile(r"(?<=\S) {8,}")
_CLUES = (b"error", b"fail", b"fatal", b"panic", b"exception", b"not ok", b"traceback")


class Excerpt(NamedTuple):
    text: str
    cut: bool


def clean(data: bytes) -> str:
    """As a terminal would leave it: no escape codes, and of a progress bar only the last frame."""
    text = without_escapes(_TO_LINE_START.sub("\r", _decoded(data)))
    if "\r" in text or "\b" in text:
        text = "\n".join(map(_last_frame, text.split("\n")))
    return text


def excerpt(log: Log, start: int, end: int, chars: int, *, failed: bool = False) -> Excerpt:
    """The start, the end and, if it `failed`, the failures between."""
    whole = end - start <= WHOLE_BYTES
    if whole:
        lines = _NODE_NOISE.sub("", "\n".join(_lines(log.read(start, end)))).split("\n")
        if len(text := "\n".join(lines)) <= chars:
            return Excerpt(text, False)
    else:
        gap = start + HEAD_BYTES, end - WHOLE_BYTES // 2
        middle = islice(_failures(log, *gap), MAX_FAILURES) if failed else ()
        lines = [*_lines(log.read(start, gap[0])), "…", *middle, "…", *_lines(log.read(gap[1], end))]
    width = chars - 10 if len(lines) == 1 else min(LINE_CHARS, max(20, chars // 4))
    # What does not fit first loses the lines that only say that a test passed, and the padding of columns.
    telling = [line for line in lines if not _PASSED.match(line)] if failed else lines
    short = [without_middle(_PADDING.sub("  ", line), width) for line in telling or lines]
    return Excerpt(_select(short, chars, failed), True)


def tail(log: Log, start: int, chars: int) -> Excerpt:
    first = max(start, log.size - max(HEAD_BYTES * 4, chars * 8))
    text = "\n".join(_lines(log.read(first, log.size)))
    if len(text) <= chars:
        return Excerpt(text, first > start)
    kept = text[len(text) - chars :]
    rest = kept.partition("\n")[2]
    return Excerpt(rest if len(rest) > chars // 2 else kept, True)


def whole(logs: list[Log]) -> str:
    """For a parser, not for a model. Of a very long log, the start and the end."""
    half = WHOLE_BYTES // 2
    spans = ((log, span) for log in logs for span in ((0, half), (max(half, log.size - half), log.size)))
    return clean(b"".join(log.read(start, min(end, log.size)) for log, (start, end) in spans if start < log.size))


def found_no_tests(logs: list[Log]) -> bool:
    """node:test, ctest, and unittest before Python 3.12, exit with 0 all the same."""
    return any(_NO_TESTS.search(log.read(max(0, log.size - 2000), log.size)) for log in logs)


def _decoded(data: bytes) -> str:
    if wide := _wide(data):
        return data.decode(wide, "replace").removeprefix("\ufeff")
    if sys.platform == "win32":
        return "".join(map(_console_line, data.splitlines(keepends=True)))
    else:
        return data.decode("utf-8", "replace")


def _wide(data: bytes) -> str:
    """UTF-16, which some of Windows' own programs write, or nothing."""
    encoding = sniff(data, whole=False) if data[:200].count(0) > 1 else None
    return encoding.name if encoding and encoding.name.startswith("utf-16") else ""


def _console_line(line: bytes) -> str:
    """Newer programs write UTF-8 and older ones the console's code page, and one log may hold both."""
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("oem", "replace")


def _lines(data: bytes) -> list[str]:
    if data.count(b"\0") > 2 and not _wide(data) and data.decode("utf-8", "replace").count("\ufffd") * 10 > len(data):
        return ["[binary output]"]
    return [line.rstrip() for line in clean(data).rstrip().lstrip("\n").split("\n")]


def _last_frame(line: str) -> str:
    frame = next((each for each in reversed(line.split("\r")) if each.strip()), "")
    if "\b" not in frame:
        return frame
    kept: list[str] = []
    for character in frame:
        kept[len(kept) - (character == "\b") :] = character.strip("\b")
    return "".join(kept)


def _failures(log: Log, start: int, end: int) -> Iterator[str]:
    rest = b""
    for chunk in log.chunks(start, end):
        block, _, rest = (rest[-HEAD_BYTES:] + chunk).rpartition(b"\n")
        lower = block.lower()
        if any(clue in lower for clue in _CLUES):
            yield from filter(_is_failure, _lines(block))


def _is_failure(line: str) -> bool:
    return bool(_FAILURE.search(line, 0, LINE_CHARS))


def _select(lines: list[str], chars: int, failed: bool) -> str:
    chosen: set[int] = set()
    spent = 0

    def take(places: Iterator[int] | range, until: float, overhead: int = 1) -> None:
        nonlocal spent
        for at in places:
            if at not in chosen:
                if spent + len(lines[at]) + overhead > until:
                    return
                spent += len(lines[at]) + overhead
                chosen.add(at)

    backwards = range(len(lines) - 1, -1, -1)
    take(backwards, chars * 0.45)
    if failed:
        # A failure's neighbours give its place or its values. Each line may need a gap mark.
        marks = islice((at for at, line in enumerate(lines) if _is_failure(line)), MAX_FAILURES)
        near = (each for at in marks for each in (at, at - 1, at + 1) if 0 <= each < len(lines))
        take(near, chars * 0.85, overhead=3)
    take(range(len(lines)), min(chars - 4, spent + chars * 0.2))
    take(backwards, chars - 4)
    shown = []
    for at in sorted(chosen):
        shown += ["…", lines[at]] if at and at - 1 not in chosen else [lines[at]]
    return "\n".join(shown)
