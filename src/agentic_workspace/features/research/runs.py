"""The state of a deep run, saved after each step so that any server can go on from there.

It names addresses that a resumed run will request, so it is sealed.
"""

from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Literal

from agentic_workspace.base.texts.words import count
from agentic_workspace.store import Store, record, seal


@dataclass
class Search:
    query: str
    done: bool = False
    provider: str = ""
    urls: list[str] = field(default_factory=list)
    problem: str = ""


@dataclass
class Visit:
    """It has a source, or the reason why it gave none. `retry` marks a failure that may pass."""

    url: str
    source_id: str = ""
    problem: str = ""
    retry: bool = False


@dataclass
class Excerpt:
    source_id: str
    text: str


@record("deep-run", "research/research_*/run.json")
@dataclass
class Run:
    """A deep run. `synthesis` cites sources by id, and `seal` covers every other field and the folder."""

    id: str
    question: str
    providers: list[str]
    max_pages: int
    searches: list[Search]
    status: Literal["running", "done", "stopped"] = "running"
    visits: list[Visit] = field(default_factory=list)
    excerpts: list[Excerpt] = field(default_factory=list)
    synthesis: str = ""
    synthesis_note: str = ""
    problem: str = ""
    seal: str = ""

    def found(self) -> list[str]:
        """The addresses that the searches gave: each search's best first, in turn."""
        ranks = zip_longest(*(search.urls for search in self.searches))
        return [url for rank in ranks for url in rank if url]

    def sources(self) -> list[str]:
        return [visit.source_id for visit in self.visits if visit.source_id]

    def progress(self) -> str:
        searched = sum(search.done for search in self.searches)
        return f"{searched} of {count(len(self.searches), 'search', 'searches')}, {count(len(self.sources()), 'page')}"

    def problems(self) -> list[str]:
        return [
            *(f"The search for {search.query}: {search.problem}" for search in self.searches if search.problem),
            *(f"{visit.url}: {visit.problem}" for visit in self.visits if visit.problem),
            *filter(None, [self.problem, "" if self.synthesis else self.synthesis_note]),
        ]


def save(store: Store, run: Run) -> None:
    store.save(f"research/{run.id}/run.json", seal.sealed("deep-run", run, store.root))


def find(store: Store, id: str) -> Run | None:
    """None too for one that is damaged, or that this user did not start in this folder."""
    run = store.find(f"research/{id}/run.json", Run)
    return run if run and run.id == id and seal.is_intact("deep-run", run, store.root) else None
