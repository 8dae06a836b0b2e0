"""Cuts a text into passages and windows, keeping paragraphs and code blocks whole where they fit."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agentic_workspace.base.texts import ranking

PASSAGE_CHARS = 700
MAX_CODE_CHARS = 1800
_FENCE = re.compile(r"(?m)^(`{3,})[^`\n]*$")


class Passage(NamedTuple):
    start: int
    text: str
    heading: str


def split(text: str) -> list[Passage]:
    """Neighbouring blocks are joined up to `PASSAGE_CHARS`, and a heading always starts a passage."""
    spans: list[tuple[int, int, str]] = []
    heading = ""
    for start, end in _blocks(text):
        titled = re.match(r"#{1,6} (.{1,200})", text[start : start + 210])
        heading = titled[1] if titled else heading
        # A heading or a lead-in belongs with what follows it, however long that is.
        if spans and not titled and (end - spans[-1][0] <= PASSAGE_CHARS or spans[-1][1] - spans[-1][0] < 100):
            start = spans.pop()[0]
        spans.append((start, end, heading))
    return [Passage(start, text[start:end].rstrip(), heading) for start, end, heading in spans]


def ranked(query: str, passages: list[Passage]) -> list[tuple[int, float]]:
    return ranking.rank(query, [f"{passage.heading}\n{passage.text}" for passage in passages])


def best(query: str, text: str, room: int, most: int = 6) -> list[Passage]:
    """The passages that best match `query` and together fit in `room` characters, best first."""
    passages, chosen = split(text), list[Passage]()
    scores = ranked(query, passages)
    for index, score in scores:
        passage = passages[index]
        if len(chosen) >= most or score < scores[0][1] / 3 or (chosen and room < 200):
            break
        if not chosen:
            passage = passage._replace(text=passage.text[: window_end(passage.text, 0, room)])
        if (len(passage.text) <= room or not chosen) and all(passage.text != other.text for other in chosen):
            chosen.append(passage)
            room -= len(passage.text) + 30
    return chosen


def window_end(text: str, start: int, room: int) -> int:
    """Where to end a window: before a code block that would be cut, else at a paragraph, line or word."""
    limit = start + max(1, room)
    if limit >= len(text):
        return len(text)
    for opening, closing in _fences(text, limit):
        if closing > limit and opening > start + room // 4:
            return opening
    return _break(text, start, limit)


def fit(text: str, query: str, cap: int) -> str:
    """The start of a text that is over `cap`. With a query, up to a quarter goes to the best of the rest."""
    if len(text) <= cap:
        return text
    head = window_end(text, 0, cap * 3 // 4)
    if not query or not (later := best(query, text[head:], cap // 4 - 30, most=20)):
        return text[: window_end(text, 0, cap)]
    return "\n\n[…]\n\n".join([text[:head].rstrip(), *(passage.text for passage in sorted(later))])


def _fences(text: str, before: int) -> Iterator[tuple[int, int]]:
    opening = None
    for found in _FENCE.finditer(text):
        if not opening:
            if found.start() >= before:
                return
            opening = found
        elif found[0].rstrip() == found[1] and len(found[1]) >= len(opening[1]):
            yield opening.start(), found.end()
            opening = None


def _blocks(text: str) -> Iterator[tuple[int, int]]:
    position = 0
    for opening, closing in (*_fences(text, len(text)), (len(text), len(text))):
        for paragraph in re.compile(r"\S[^\n]*(?:\n[^\n]+)*").finditer(text, position, opening):
            yield from _pieces(text, *paragraph.span(), PASSAGE_CHARS)
        yield from _pieces(text, opening, closing, MAX_CODE_CHARS)
        position = closing


def _pieces(text: str, start: int, end: int, size: int) -> Iterator[tuple[int, int]]:
    while start < end:
        stop = end if end - start <= size else _break(text, start, start + size)
        yield start, stop
        start = stop


def _break(text: str, start: int, limit: int) -> int:
    for mark in ("\n\n", "\n", ". ", "。", " ", ","):
        if (found := text.rfind(mark, (start + limit) // 2, limit)) >= 0:
            return found + len(mark)
    return limit
