"""Sub-agent runs on disk. Any process can list, steer or cancel a run; only the one holding its lock advances it.

Nothing stored here grants a right: rights are worked out anew, and gated, whenever a run starts or goes on.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from agentic_workspace.agent import events, log
from agentic_workspace.agent.log import LogLine
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.store import Catalog, Store, now, record, records, seal
from agentic_workspace.store.background import Runner

RUNNER = Runner("runs", most=4)
RunKind = Literal["coding", "research", "general"]
Isolation = Literal["off", "worktree"]
RunStatus = Literal["running", "done", "waiting", "cancelled", "stalled", "out_of_rounds", "failed", "interrupted"]


@record("run", "runs/run_*/run.json")
@dataclass
class Run:
    """A sub-agent's task and how far it has got. `seal` covers the id and what was asked for, down to `check`."""

    id: str
    task: str
    kind: RunKind = "general"
    commit_edits: bool = True
    isolation: Isolation = "off"
    check: str = ""
    seal: str = ""
    status: RunStatus = "running"
    created: str = ""
    updated: str = ""
    model: str = ""
    passes: int = 0
    calls: int = 0
    last_step: str = ""
    answer: str = ""
    reason: str = ""
    waiting: str = ""
    applied: list[str] = field(default_factory=list)
    planned: list[str] = field(default_factory=list)

    def line(self) -> str:
        return f"{self.id} {self.status.replace('_', ' ')}: {clip(self.task, 100)}"

    def order(self) -> list[object]:
        return [self.id, self.task, self.kind, self.commit_edits, self.isolation, self.check]


@record("run-message", "runs/run_*/inbox.ndjson")
@dataclass
class RunMessage:
    """A message that a run has yet to read."""

    text: str


class Runs:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.catalog = Catalog(store, "runs", "run", "run")

    def add(self, run: Run) -> None:
        """Call with the lock held."""
        run.id, run.created = self.catalog.unused_id(), now()
        run.seal = seal.seal("run", json.dumps(run.order()).encode(), self.store.root)
        self.save(run)
        self.catalog.add(run.id)

    def save(self, run: Run, *, durable: bool = True) -> None:
        run.updated = now()
        self.store.save(f"runs/{run.id}/run.json", run, durable=durable)

    def get(self, id: str) -> Run:
        """The run as it stands; the newest when `id` is blank."""
        run = self._load(self.catalog.pick(id))
        if run.status == "running":
            with self.store.lock():
                run = self._load(run.id)
                if run.status == "running" and not RUNNER.is_alive(self.store, run.id):
                    run.status, run.reason = "interrupted", "The process that ran it ended."
        return run

    def own(self, id: str) -> Run:
        """A run that may be acted on: this user started it, here."""
        run = self.get(id)
        if not seal.is_sealed(run.seal, "run", json.dumps(run.order()).encode(), self.store.root):
            raise Refusal("NOT_ALLOWED", f"{run.id} was altered, or started by another user or in another folder.")
        return run

    def send(self, id: str, text: str) -> None:
        """Call with the lock held, like `inbox` and `clear_inbox`."""
        self.store.append(f"runs/{id}/inbox.ndjson", records.dumps(RunMessage(text)), durable=True)

    def inbox(self, id: str) -> list[str]:
        return [str(line["text"]) for line in self._objects(f"runs/{id}/inbox.ndjson") if "text" in line]

    def clear_inbox(self, id: str) -> None:
        self.store.remove(f"runs/{id}/inbox.ndjson")

    def log(self, id: str, line: LogLine) -> None:
        self.store.append(f"runs/{id}/log.ndjson", line.dumps())

    def logged(self, id: str) -> list[LogLine]:
        """A run from an earlier release began its log as raw events, in a file of another name."""
        earlier = (log.line_for(events.from_json(each)) for each in self._objects(f"runs/{id}/events.ndjson"))
        later = log.read(self.store.read(f"runs/{id}/log.ndjson") or b"")
        return [line for line in (*earlier, *later) if line]

    def _objects(self, name: str) -> list[dict[str, object]]:
        found = []
        for line in (self.store.read(name) or b"").splitlines():
            with suppress(ValueError, RecursionError):  # Torn by a crash.
                found.append(json.loads(line))
        return [each for each in found if isinstance(each, dict)]

    def _load(self, id: str) -> Run:
        run = self.store.load(f"runs/{id}/run.json", Run)
        if run is None or run.id != id:
            raise Refusal("IO_ERROR", f"The record of {id} is damaged, so it cannot be used.")
        return run


def recent(store: Store, most: int) -> list[Run]:
    """Newest first. A damaged run is listed as failed."""
    runs, found = Runs(store), []
    for id in runs.catalog.recent(most):
        try:
            found.append(runs.get(id))
        except Refusal as refusal:
            found.append(Run(id, refusal.message, status="failed"))
    return found
