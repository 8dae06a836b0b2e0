"""The real lines that look most like a search text that missed. They are shown, never replaced."""

import re
from collections.abc import Iterator
from itertools import islice

from agentic_workspace.base.texts.text import numbered

MAX_CHARS = 380
MAX_LINES = 8
LINE_CHARS = 150
SMALL_FILE_LINES = 1000


def nearest_lines(text: str, search: str) -> str:
    """Numbered, or nothing when no line is near. Both texts have LF line ends."""
    wanted = [line.strip()[:LINE_CHARS] for line in search.strip().split("\n", 30)[:30]]
    lines = text.split("\n")
    starts = set(range(len(lines)) if len(lines) * len(wanted) <= SMALL_FILE_LINES else _starts(text, wanted))
    target, needle = _pairs(wanted), max(re.findall(r"\w+", wanted[0]), key=len, default="")
    scores = {
        start: _likeness(target, _pairs([_window(line, needle) for line in lines[start : start + len(wanted)]]))
        for start in sorted(starts)
    }
    if not scores or scores[best := max(scores, key=lambda start: scores[start])] < 0.25:
        return ""
    # Start just above the first line that differs, which is the one that the model needs to see.
    same = (index for index, line in enumerate(lines[best : best + len(wanted)]) if line.strip() != wanted[index])
    first = best + (max(0, next(same, 0) - 1) if len(wanted) > 3 else 0)
    shown: list[str] = []
    for index in range(first, min(len(lines), best + len(wanted), first + MAX_LINES)):
        shown.append(numbered(index + 1, _window(lines[index], needle)))
        if sum(map(len, shown)) > MAX_CHARS:
            shown.pop()
            break
    return "\n".join(shown)


def _starts(text: str, wanted: list[str]) -> Iterator[int]:
    """Where the search text would start, going by each of its rarest words."""
    words = {word: row for row, line in reversed(list(enumerate(wanted))) for word in re.findall(r"\w+|[^\w\s]+", line)}
    counts = {word: text.count(word) for word in sorted(words, key=len, reverse=True)[:24]}
    for word in sorted(filter(counts.get, counts), key=lambda word: counts[word])[:5]:
        line = position = 0
        for found in islice(re.finditer(re.escape(word), text), 40):
            line, position = line + text.count("\n", position, found.start()), found.start()
            yield max(0, line - words[word])


def _window(line: str, needle: str) -> str:
    if len(line) <= LINE_CHARS:
        return line
    start = max(0, line.find(needle) - LINE_CHARS // 3)
    return ("…" if start else "") + line[start : start + LINE_CHARS] + "…"


def _pairs(lines: list[str]) -> set[str]:
    text = f" {' '.join(' '.join(lines).lower().split())} "
    return {text[index : index + 2] for index in range(len(text) - 1)}


def _likeness(wanted: set[str], real: set[str]) -> float:
    """Mostly how much of the search text is there, since it may be only a part of a line."""
    shared = len(wanted & real)
    return shared / (0.75 * len(wanted) + 0.25 * len(real))
