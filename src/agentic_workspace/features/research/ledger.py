"""What was read and what was noted.

A source is one version of one page and never changes, so a citation stays true. Sources are shared by all research;
a research lists the ones that it used. A source's text is written before its record, and is checked against the
record's hash whenever it is read.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.store import Catalog, Store, now, record

MAX_SOURCES = 200
MAX_NOTES = 500
"""A research that has this many of either is followed by a new one."""
MAX_OFFERED_CHARS = 300
"""A found address of this length is left blank in an offered call."""


@record("source", "research/sources/source_*.json")
@dataclass(frozen=True)
class Source:
    """A fetched page. `url` is the address after redirects, and `sha256` is of the text in `<id>.txt`."""

    id: str
    url: str
    title: str
    fetched: str
    sha256: str
    chars: int
    content_type: str = ""
    requested_url: str = ""
    cut: bool = False

    def line(self) -> str:
        return f"{self.id} {clip(self.url, 200)} {clip(self.title)}".rstrip()


@dataclass(frozen=True)
class Note:
    """`quotes` were found in the source."""

    content: str
    source_id: str
    created: str
    quotes: list[str] = field(default_factory=list)


@record("research", "research/research_*/research.json")
@dataclass
class Research:
    """One question, with its searches, sources and notes. `reported` is when its report was last written."""

    id: str
    title: str
    created: str
    queries: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    conclusion: str = ""
    reported: str = ""
    first_result: str = ""
    """The address that led its last search."""

    def line(self) -> str:
        held = f"{count(len(self.sources), 'source')}, {count(len(self.notes), 'note')}"
        return f"{self.id} ({held}{', reported' if self.reported else ''}): {clip(self.title) or 'untitled'}"

    def cite(self, source_id: str) -> None:
        if source_id not in self.sources:
            self.sources.append(source_id)


class Ledger:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.researches = Catalog(store, "research", "research", "research")
        self.sources = Catalog(store, "research/sources", "source", "source", ".json")

    def get(self, id: str = "") -> Research:
        id = self.researches.pick(id)
        found = self.store.load(f"research/{id}/research.json", Research)
        if not found or found.id != id:
            raise Refusal("IO_ERROR", f"The record of {id} is damaged, so it cannot be used.")
        return found

    def start(self, title: str) -> Research:
        with self.store.lock():
            research = Research(self.researches.unused_id(), title, now())
            self.save(research)
            self.researches.add(research.id)
        return research

    @contextmanager
    def changing(self, id: str = "", *, new_question: bool = False) -> Iterator[Research]:
        """The research `id`, or else the one under way. A search after a report asks a new question."""
        with self.store.lock():
            research = self.get(id) if id else next(iter(recent(self.store, 1)), None)
            full = research and (len(research.sources) >= MAX_SOURCES or len(research.notes) >= MAX_NOTES)
            if id and full:
                limits = f"{MAX_SOURCES} sources or {MAX_NOTES} notes"
                raise Refusal("TOO_LARGE", f"{id} is full ({limits}). Send the call without research_id.")
            if not research or full or (new_question and research.reported and not id):
                research = self.start("")
            yield research
            self.save(research)

    def source(self, id: str = "") -> Source:
        if not self.sources.recent(1):
            way = hint("research", "fetch", url=...)
            raise Refusal("NOT_FOUND", f"There are no sources yet. A page becomes one when it is fetched: {way}")
        id = self.sources.pick(id)
        found = self.store.load(self.sources.name(id), Source)
        if not found or found.id != id:
            raise Refusal("IO_ERROR", f"The record of {id} is damaged. Fetch its page again.")
        return found

    def sources_of(self, ids: list[str]) -> Iterator[Source]:
        """Those that can still be read."""
        for id in filter(None, ids):
            with suppress(Refusal):
                yield self.source(id)

    def text(self, source: Source) -> str:
        data = self.store.read(f"research/sources/{source.id}.txt")
        if data is None or hashlib.sha256(data).hexdigest() != source.sha256:
            way = hint("research", "fetch", url=source.url[:300])
            raise Refusal("STALE", f"The stored text of {source.id} is missing or was changed. Fetch it again: {way}")
        return data.decode("utf-8", "replace")

    def latest(self, url: str) -> Source | None:
        """The newest intact copy of a page, by the address that was asked for or the one that it led to."""
        with suppress(Refusal):
            if id := (self.store.read(_pointer(url)) or b"").decode("ascii", "replace"):
                source = self.source(id)
                self.text(source)
                return source
        return None

    def keep(self, url: str, requested_url: str, title: str, text: str, content_type: str, cut: bool) -> Source:
        """A page that has not changed keeps its id."""
        data = text.encode()
        digest = hashlib.sha256(data).hexdigest()
        with self.store.lock():
            if not (source := self.latest(url)) or (source.url, source.sha256) != (url, digest):
                id = self.sources.unused_id()
                source = Source(id, url, title, now(), digest, len(text), content_type, requested_url, cut)
                self.store.write(f"research/sources/{id}.txt", data)
                self.store.save(self.sources.name(id), source)
            self.sources.add(source.id)
            for address in {url, requested_url}:
                self.store.write(_pointer(address), source.id.encode(), durable=False)
        return source

    def save(self, research: Research) -> None:
        self.store.save(f"research/{research.id}/research.json", research)


def recent(store: Store, most: int) -> list[Research]:
    """Newest first, less any that are damaged."""
    ledger, found = Ledger(store), []
    for id in ledger.researches.recent(most):
        with suppress(Refusal):
            found.append(ledger.get(id))
    return found


def _pointer(url: str) -> str:
    return f"research/urls/{hashlib.sha256(url.encode()).hexdigest()[:32]}"
