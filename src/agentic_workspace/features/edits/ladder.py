"""Finds a search text that may be slightly off.

The rungs are tried from strict to loose, and the first with any match decides. No rung lets a letter, a digit or an
operator differ, so mere similarity never matches. All the loose rungs share one pass: with white space taken out of
both texts, each occurrence is a candidate, and its rung is the strictest under which it equals the search text.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import accumulate, islice
from typing import NamedTuple

from agentic_workspace.errors import Refusal
from agentic_workspace.features.edits.endings import Endings
from agentic_workspace.features.edits.escapes import unescaped

MAX_MATCHES = 50_000
MAX_CANDIDATES = 10_000
MAX_COMPARED_CHARS = 2_500_000
MAX_MARGIN = 400
SPACE = " \t\r\n"
_MARKS = {"'": "‘’‚‛′", '"': "“”„‟″", "-": "‐‑‒–—―−", " ": "\xa0\u2002\u2003\u2007\u2009\u200a\u202f\u3000"}
_SPACES = re.compile(r"[ \t\r\n]*")


class Found(NamedTuple):
    rung: str
    """What had to be ignored. Nothing for an exact match."""
    search: str
    """The search text as it was read."""
    places: list[tuple[int, int]]
    loose: bool = False
    """Each place runs from the first to the last character that is not white space."""


def plain_marks(text: str) -> str:
    """Of the same length, without typographic quotes, dashes and spaces."""
    if not text.isascii():
        for plain, marks in _MARKS.items():
            for mark in marks:
                text = text.replace(mark, plain)
    return text


def _squeezed(text: str) -> str:
    return text.replace(" ", "").replace("\t", "").replace("\r", "").replace("\n", "")


def _filled(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.split("\n"))))


def _tokens(text: str) -> str:
    """A space counts only between two words."""
    spaced = "\n".join(" ".join(line.split()) for line in _filled(text))
    return re.sub(r" (?:(?<!\w )|(?!\w))", "", spaced)


_RUNGS: dict[str, Callable[[str], object]] = {
    "trailing spaces": lambda text: [line.rstrip(" \t") for line in text.split("\n")],
    "indentation": lambda text: [line.strip(" \t") for line in text.split("\n")],
    "blank lines": lambda text: [line for each in text.split("\n") if (line := each.strip(" \t"))],
    "spacing": _tokens,
    "typographic marks": lambda text: _tokens(plain_marks(text)),
}


class Ladder:
    def __init__(self, text: str) -> None:
        self.text = text
        self.endings = Endings(text)

    def find(self, search: str, *, lines: bool = False) -> Found:
        """With `lines`, only whole lines match. Places may overlap."""
        found = self._climb(search, lines)
        for _ in range(2):
            plainer = unescaped(search)
            if found.places or plainer == search:
                break
            found, search = self._climb(plainer, lines)._replace(rung="escapes"), plainer
        return found

    def margin(self, position: int) -> str | None:
        """The indentation before `position`, or None if its line has more than that there."""
        before = self.text[max(0, position - MAX_MARGIN) : position]
        rest = before.rstrip(" \t")
        starts_line = rest.endswith(("\n", self.endings.mark)) or (not rest and position <= MAX_MARGIN)
        return before[len(rest) :] if starts_line else None

    def ends_line(self, position: int) -> bool:
        return self.text[position : position + MAX_MARGIN].lstrip(" \t")[:1] in ("", "\r", "\n")

    def _climb(self, search: str, lines: bool) -> Found:
        plain = self.endings.plain(search)
        if places := self._framed(_occurrences(self.text, search), search, lines):
            found = Found("", search, places)
        else:
            found = Found("line ends", plain, self._framed(self._despite_line_ends(plain), search, lines))
        if found.places and not self._is_shifted(found):
            return found
        if found.places:
            start, end = found.places[0]
            matched = self.text[start:end]
            core = end - len(matched.lstrip(SPACE)), start + len(matched.rstrip(SPACE))
            return Found("indentation", plain, [core], True)
        return self._loosely(plain, lines)

    def _is_shifted(self, found: Found) -> bool:
        """An indented first line also matches a deeper one exactly, but what replaces it must then go deeper too."""
        first = self.endings.plain(found.search).partition("\n")[0]
        indented = first.startswith((" ", "\t")) and bool(first.strip(SPACE))
        return indented and len(found.places) == 1 and bool(self.margin(found.places[0][0]))

    def _framed(self, places: list[tuple[int, int]], search: str, lines: bool) -> list[tuple[int, int]]:
        if not lines:
            return places
        text, ended = self.text, search.endswith("\n")
        return [
            (start, end)
            for start, end in places
            if (not start or text[start - 1] == self.endings.mark) and (ended or text[end : end + 1] in "\r\n")
        ]

    def _despite_line_ends(self, search: str) -> list[tuple[int, int]]:
        if "\n" not in search:
            return []
        places = _occurrences(self._plain, search)
        return [(start + bisect_left(self._pairs, start), end + bisect_left(self._pairs, end)) for start, end in places]

    @cached_property
    def _plain(self) -> str:
        return self.endings.plain(self.text)

    @cached_property
    def _pairs(self) -> list[int]:
        """Where each CRLF is in the plain text."""
        return [end - 1 for end in accumulate(len(part) + 1 for part in self.text.split("\r\n")[:-1])]

    @cached_property
    def _unmarked(self) -> str:
        return plain_marks(self.text)

    @cached_property
    def _squeezed(self) -> str:
        return _squeezed(self._unmarked)

    def _loosely(self, search: str, lines: bool) -> Found:
        head = plain_marks(search)
        lead, trail = len(head) - len(head.lstrip(SPACE)), len(head.rstrip(SPACE))
        core, before, after = search[lead:trail], search[:lead], search[trail:]
        indent = before.rpartition("\n")[2]
        from_start, to_end = lines or before not in ("", " "), lines or "\n" in after
        fitting = [
            (start, end, self.endings.plain(self.text[start:end]))
            for start, end in self._candidates(_squeezed(head))
            if self._is_bounded(start, end, from_start, to_end)
        ]
        for rung, form in _RUNGS.items() if fitting else ():
            wanted = form(core)
            places = [(start, end) for start, end, text in fitting if form(text) == wanted]
            if rung == "trailing spaces" and from_start:
                places = [(start, end) for start, end in places if self.margin(start) == indent]
            if places:
                return Found(rung, search, places, True)
        return Found("", search, [])

    def _is_bounded(self, start: int, end: int, from_start: bool, to_end: bool) -> bool:
        """It splits no word, and starts or ends a line where the search text does."""
        for edge in (start, end):
            if edge and re.fullmatch(r"\w\w", self.text[edge - 1 : edge + 1]):
                return False
        return (not from_start or self.margin(start) is not None) and (not to_end or self.ends_line(end))

    def _candidates(self, needle: str) -> Iterator[tuple[int, int]]:
        position = passed = compared = 0
        for number, index in enumerate(_starts(self._squeezed, needle, 1) if needle else ()):
            position, passed = self._advance(position, index - passed + 1), index + 1
            end = self._advance(position, len(needle) - 1)
            compared += end - position
            if number == MAX_CANDIDATES or (number and compared > MAX_COMPARED_CHARS):
                message = "search is not in the file exactly, and nearly matches in too many places."
                raise Refusal("AMBIGUOUS_MATCH", f"{message} Copy it exactly, with a line that occurs only once.")
            yield position - 1, end

    def _advance(self, position: int, count: int) -> int:
        """The position after `count` more characters that are not white space."""
        while count:
            spaces = _SPACES.match(self._unmarked, position)
            start = spaces.end() if spaces else position
            position = start + count
            count -= len(_squeezed(self._unmarked[start:position]))
        return position


def _starts(text: str, needle: str, step: int) -> Iterator[int]:
    index = text.find(needle)
    while index >= 0:
        yield index
        index = text.find(needle, index + step)


def _occurrences(text: str, needle: str) -> list[tuple[int, int]]:
    """One more than `MAX_MATCHES` at most. They are apart, unless a lone one is overlapped by a second."""
    starts = list(islice(_starts(text, needle, len(needle)), MAX_MATCHES + 1))
    if len(starts) == 1 and (second := text.find(needle, starts[0] + 1, starts[0] + 2 * len(needle))) > 0:
        starts.append(second)
    return [(start, start + len(needle)) for start in starts]
