"""`search`: counts the hits in every file, then reads again the few files that the page shows.

Either engine only counts. Every line that is shown comes from the built-in scan.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from agentic_workspace.base.texts import fitting
from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.base.texts.text import numbered
from agentic_workspace.base.texts.words import clip
from agentic_workspace.features.search import kinds, pattern, ripgrep, scan
from agentic_workspace.features.search.request import Page, Request, excerpt
from agentic_workspace.features.search.selection import Selection
from agentic_workspace.files.walk import Sieve, walk

MAX_RUNAWAYS = 2


def search(request: Request) -> Page:
    job = _Search(request)
    job.count()
    names = sorted(job.counts, key=kinds.order)
    if request.output == "content":
        lines, shown = job.content(names)
    else:
        listed = names[request.offset : request.offset + request.limit]
        tails = (f": {job.counts[name]}" if request.output == "count" else "" for name in listed)
        lines = fitting.first_lines(map(str.__add__, map(visible_line, listed), tails), request.budget)
        shown = len(lines)
    capped = scan.MAX_HITS_PER_FILE in job.counts.values()
    return Page(lines, shown, sum(job.counts.values()), len(names), capped, job.stopped)


def counted(request: Request) -> tuple[dict[str, int], bool]:
    """The number of matching lines in each file that has any, and whether every file was searched."""
    job = _Search(request)
    job.count()
    return job.counts, not job.stopped


class _Search:
    def __init__(self, request: Request) -> None:
        self.request, self.root = request, os.path.join(request.workspace.root, "")
        # The rest of the time is for showing what was found.
        self.deadline, self.last_call = (time.monotonic() + request.seconds * share for share in (0.75, 0.95))
        self.pattern = pattern.parse(request.query, request.regex)
        self.named = not os.path.isdir(self.root + request.start)
        self.counts: dict[str, int] = {}
        self.stopped = ""

    def count(self) -> None:
        request = self.request
        if self.named:
            return self._tally([(request.start, None)])
        selection = Selection(request.workspace, request.start, request.glob)
        sieve = Sieve(request.workspace, request.start)
        if request.ripgrep and self.pattern.coarse and not sieve.top.overrules_git:
            found = ripgrep.candidates(
                request.ripgrep, sieve.top, request.start, selection.wanted, self.pattern, self.deadline
            )
            with suppress(ripgrep.Unusable):
                return self._tally(each for each in found if selection.takes(each[0]) and sieve.shows(each[0]))
        files = (name for name, entry in walk(request.workspace, request.start) if entry.is_file(follow_symlinks=False))
        return self._tally((name, None) for name in files if selection.takes(name))

    def _tally(self, candidates: Iterable[tuple[str, int | None]]) -> None:
        runaways, is_secret = 0, self.request.workspace.is_secret
        try:
            for name, known in candidates:
                hits, finished = self._scan(name) if known is None else (known, True)
                if (hits or not finished) and not is_secret(name):
                    self.counts |= {name: hits} if hits else {}
                    if not finished and time.monotonic() < self.deadline:
                        self.stopped, runaways = f"The regex ran away in {clip(name, 200)}.", runaways + 1
                if time.monotonic() >= self.deadline or runaways == MAX_RUNAWAYS:
                    raise TimeoutError
        except TimeoutError:
            self.stopped = self.stopped or "Time ran out before every file was searched."

    def _scan(self, name: str) -> tuple[int, bool]:
        hits = 0
        try:
            for _ in scan.hits(self.root + name, self.pattern, self.deadline, self.named):
                hits += 1
        except TimeoutError:
            return hits, False
        return hits, True

    def content(self, names: list[str]) -> tuple[list[str], int]:
        lines: list[str] = []
        shown, room = 0, self.request.budget
        for group in islice(self._groups(names), self.request.limit):
            if (size := sum(map(len, group)) + len(group)) > room and shown:
                break
            lines += fitting.first_lines(group, room)
            shown, room = shown + 1, room - size
        return lines, shown

    def _groups(self, names: list[str]) -> Iterator[list[str]]:
        """For each hit from `offset` on, the lines that it adds to the page."""
        skip, context = self.request.offset, self.request.context
        for name in names:
            if skip < (total := self.counts[name]):
                hits = self._hits(name, skip, min(total, skip + self.request.limit))
                texts = self._around(name, hits) if context and hits else {}
                texts |= {hit.number: excerpt(hit.line, hit.column) for hit in hits}
                reached = 0
                for hit, following in zip(hits, [*(hit.number for hit in hits[1:]), 2**62], strict=False):
                    first, last = max(hit.number - context, reached + 1), min(hit.number + context, following - 1)
                    head = (["--"] if context > 0 and first > reached + 1 else []) if reached else [visible_line(name)]
                    yield head + [numbered(at, texts[at]) for at in range(first, last + 1) if at in texts]
                    reached = last
            skip = max(0, skip - total)

    def _hits(self, name: str, first: int, end: int) -> list[scan.Hit]:
        found: list[scan.Hit] = []
        try:
            found.extend(islice(scan.hits(self.root + name, self.pattern, self.last_call, self.named), first, end))
        except TimeoutError:
            self.stopped = self.stopped or f"The regex ran away in {clip(name, 200)}."
        return found

    def _around(self, name: str, hits: list[scan.Hit]) -> dict[int, str]:
        context, texts, passed = self.request.context, dict[int, str](), 0
        wanted = {at for hit in hits for at in range(hit.number - context, hit.number + context + 1)}
        for piece in scan.pieces(self.root + name, self.named):
            lines = enumerate(piece.removesuffix("\n").split("\n"), passed + 1)
            texts |= {at: excerpt(line) for at, line in lines if at in wanted}
            if (passed := passed + piece.count("\n")) >= hits[-1].number + context:
                break
        return texts
