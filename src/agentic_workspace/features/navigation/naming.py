"""From a name such as `Cart.total` to the place where it is defined."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from agentic_workspace.actions import Call
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.base.texts.words import clip
from agentic_workspace.features.navigation import pool
from agentic_workspace.features.navigation.kinds import Absent, kind_of
from agentic_workspace.features.navigation.server import Server
from agentic_workspace.features.navigation.sources import Place, Source, Sources
from agentic_workspace.features.search.request import Named, Request
from agentic_workspace.features.syntax.definitions import Definition, definitions
from agentic_workspace.files.walk import prefix_of
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.spawn import workers
from agentic_workspace.spawn.programs import own_program

DEFINED = "agentic_workspace.features.search.symbols:defined"
SERVER_SHARE = 0.7
"""Of a call's time. The rest is for answering without the server."""
MAX_USES_FOLLOWED = 40
MAX_STUDIED = 500


class Target(NamedTuple):
    source: Source
    offset: int
    """Of its name."""
    spans: Sequence[tuple[int, int]]
    """Its first and last lines. Overloads, and a property with its setter, have several."""
    title: str

    @property
    def place(self) -> Place:
        return Place(self.source, self.offset)

    def label(self) -> str:
        return (
            f"{visible_line(self.title)} in {visible_line(self.source.name)}, line {self.source.line_at(self.offset)}"
        )


@dataclass
class Lookup:
    """One name, asked about in one call."""

    workspace: Workspace
    settings: Settings
    call: Call
    query: str
    path: str = "."

    def __post_init__(self) -> None:
        self.sources = Sources(self.workspace)
        self.for_server = replace(self.call, deadline=self.call.deadline - self.call.remaining() * (1 - SERVER_SHARE))
        self._start = self.workspace.existing(self.path).name

    @cached_property
    def named(self) -> Named:
        seconds, ripgrep = self.call.remaining(), own_program("rg", self.workspace.root)
        asked = Request(self.workspace, ".", self.query, seconds=seconds / 3, ripgrep=ripgrep)
        overdue = f"Time ran out while looking for {clip(self.query)}. Give its file as path."
        found: Named = workers.run(
            DEFINED, asked, self._start, seconds=seconds, overdue=overdue, cancelled=self.call.cancelled
        )
        return found

    def server(self, name: str) -> AbstractContextManager[Server]:
        return pool.server_for(name, self.workspace, self.settings, self.for_server)

    def ask(self, server: Server, question: str, place: Place) -> list[Place]:
        return self.sources.places(server.locations(question, *place, self.for_server), self.named.word)

    def namesakes(self) -> list[Target]:
        """Every outlined definition of the word, whatever its owner."""
        other = replace(self, query=self.named.word, path=".")
        other.sources = self.sources
        return list(other._outlined())

    def mentions(self, server: Server) -> list[Source]:
        names = (name for name in self.named.mentions if kind_of(name) is server.kind)
        return list(filter(None, map(self.sources.get, islice(names, MAX_STUDIED))))

    def targets(self) -> list[Target]:
        """Several if the name is ambiguous. What no outline has, such as a field, is found by following its uses."""
        if found := list(self._outlined()):
            return found
        try:
            return self._followed()
        except Absent:
            return [] if self._start == "." else list(replace(self, path=".")._outlined())

    def _outlined(self) -> Iterator[Target]:
        groups: dict[tuple[str, tuple[str, ...]], list[Definition]] = {}
        for name, each in self.named.definitions:
            receiver = each.signature.partition(")")[0] if each.signature.startswith("func (") else ""
            groups.setdefault((name, (*(parent.name for parent in each.parents), receiver)), []).append(each)
        for (name, owners), (first, *others) in groups.items():
            source = self.sources.get(name)
            offset = next(source.occurrences(first.name, source.start_of(first.line)), None) if source else None
            if source and offset is not None:
                receiver = owners[-1].partition("[")[0]  # Type parameters are no part of its name.
                owner = receiver.split()[-1].strip("(*") if receiver else ".".join(owners[:-1])
                spans = [(each.first, each.last) for each in (first, *others)]
                yield Target(source, offset, spans, f"{owner}.{first.name}".lstrip("."))

    def _followed(self) -> list[Target]:
        prefix = prefix_of(self._start)
        names = [name for name in self.named.mentions if kind_of(name) and f"{name}/".startswith(prefix)]
        if not names:
            return []
        found: dict[tuple[str, str], Target] = {}
        word, owner = self.named.word, self.named.owner
        with self.server(names[0]) as server:
            alike = filter(None, (self.sources.get(name) for name in names if kind_of(name) is server.kind))
            uses = ((source, offset) for source in alike if owner in source.text for offset in source.occurrences(word))
            for source, offset in islice(uses, MAX_USES_FOLLOWED):
                for place in self.ask(server, "definition", Place(source, offset)):
                    if place.source.text.startswith(word, place.offset):
                        target = _target_at(*place, word)
                        found.setdefault((target.source.name, target.title), target)
        return [each for each in found.values() if not owner or owner in each.title.split(".")[:-1]]


def _target_at(source: Source, offset: int, word: str) -> Target:
    line = source.line_at(offset)
    around = [each for each in definitions(source.name, source.text) if each.first <= line <= each.last]
    own = around.pop() if around and (around[-1].name, around[-1].line) == (word, line) else None
    if around and around[-1].kind == "function" and source.text.endswith(("self.", "this."), 0, offset):
        around.pop()  # A field belongs to the class, whichever method sets it.
    title = ".".join([*(each.name for each in around), word])
    return Target(source, offset, [(own.first, own.last) if own else (line, line)], title)
