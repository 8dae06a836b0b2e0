"""Transactions as they are stored and read back. A record may have come with a clone, so nothing in it is trusted."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile
from typing import Literal

from agentic_workspace.base.texts.words import clip, count, some
from agentic_workspace.errors import Refusal
from agentic_workspace.files.rules import nested_repository
from agentic_workspace.store import records, seal, showing
from agentic_workspace.store.authors import Author
from agentic_workspace.store.changes import SMALL_FILE_BYTES, Blobs, Change, FileBlob, bytes_of, hashes, sha256_of
from agentic_workspace.store.folder import StoreFolder
from agentic_workspace.store.index import Index

Status = Literal["planned", "committed", "partly_undone", "undone", "interrupted"]


@dataclass(frozen=True)
class Head:
    """Where a git repository stands."""

    branch: str = ""
    """Empty when HEAD is detached."""
    commit: str = ""
    operation: str = ""
    """A merge, rebase, cherry-pick or revert that is under way."""


@dataclass(frozen=True)
class GitMove:
    """What a command did to the repository while it changed the files."""

    before: Head
    after: Head
    index: dict[str, tuple[list[str], list[str]]]
    """For each path whose entries changed, those before and after, as `git ls-files --stage` spells them."""


@records.record("transaction", "transactions/tx_*/plan.json")
@dataclass(frozen=True)
class Transaction:
    """Changes that land together. `seal` covers the id, the changes, `destructive` and `git`."""

    id: str
    title: str
    changes: list[Change]
    status: Status = "planned"
    created: str = field(default_factory=records.now)
    origin: Literal["edit", "command", "undo"] = "edit"
    destructive: str = ""
    undoes: list[str] = field(default_factory=list)
    """The transactions that it took out of force."""
    redoes: list[str] = field(default_factory=list)
    """Those that it put back in force."""
    key: str = ""
    """The hash of the idempotency key that it was sent with, and in `request` that of its arguments."""
    request: str = ""
    total: int = 0
    """The index's running total when it was committed."""
    seal: str = ""
    only_ours: bool | None = None
    """None of the user's own saves can be among its changes. Unless recorded, that holds for all but a command."""
    unrecorded: int = 0
    """How many further paths the command changed."""
    denied: bool = False
    """The user denied it while it was planned."""
    author: Author = field(default_factory=Author)
    restated: dict[str, tuple[Status, Status]] = field(default_factory=dict)
    """Of an undo: each transaction whose status it changed, with the old status and the new."""
    job: str = ""
    """The job that it records. One job can have several transactions."""
    started_at: int | None = None
    """The history's `marker` when that job started."""
    incidental: bool = False
    """It is a side effect of running tests or a server, so it is undone together with the edit before it."""
    git: GitMove | None = None

    @property
    def is_in_force(self) -> bool:
        """In whole or in part."""
        return self.status in ("committed", "partly_undone")

    @property
    def needs_consent(self) -> bool:
        """Whether it happened while a command ran, and may be the user's own work rather than the command's."""
        return self.origin == "command" and self.may_hold_saves

    @property
    def may_hold_saves(self) -> bool:
        return self.origin == "command" if self.only_ours is None else not self.only_ours

    @property
    def standing(self) -> str:
        """Its status, as a person is told it."""
        return "denied" if self.denied and self.status == "planned" else self.status.replace("_", " ")

    @property
    def last_copies(self) -> list[str]:
        """Files that may hold all that is left of one that was not kept, as an archive of it would."""
        if not any(change.loses_bytes for change in self.changes):
            return []
        return [change.path for change in self.changes if change.is_kept and change.gains_bytes]

    @property
    def is_partial(self) -> bool:
        """Whether an undo would leave some of it in place."""
        return bool(self.unrecorded) or not all(change.is_kept for change in self.changes)

    def shortfall(self) -> str:
        """What an undo cannot do, for whoever is about to ask for one."""
        if not self.is_partial:
            return ""
        parts = ["Its undo is partial."]
        unkept = [change.path for change in self.changes if not change.is_kept]
        if unkept:
            parts.append(f"It cannot restore {some(unkept)}.")
        if self.last_copies:
            parts.append(f"It leaves what may be the last copy: {some(self.last_copies)}.")
        if self.unrecorded:
            parts.append(f"{count(self.unrecorded, 'further path')} went unrecorded.")
        return " ".join(parts)

    @property
    def paths(self) -> list[str]:
        """Of its files and links, or else of its folders."""
        files = [each.path for each in self.changes if {each.before.kind, each.after.kind} - {"folder", "absent"}]
        files = list(dict.fromkeys(nested_repository(name) or name for name in files))
        return files or [each.path for each in self.changes]

    def line(self) -> str:
        note = " (partial undo)" if self.is_partial else ""
        return f"{self.id} {self.standing}: {clip(self.title, 120)}{note}"

    def sealed(self) -> "Transaction":
        return replace(self, seal=seal.seal("transaction", self._covered()))

    def is_sealed(self) -> bool:
        return seal.is_sealed(self.seal, "transaction", self._covered())

    def _covered(self) -> bytes:
        covered = [self.id, self.changes, self.destructive]
        return records.dumps([*covered, self.git] if self.git else covered)


def new_id(store: StoreFolder) -> str:
    return Index(store).unused_id()


def plan_name(id: str) -> str:
    return f"transactions/{id}/plan.json"


def get(store: StoreFolder, id: str | None = None) -> Transaction:
    """The newest, when `id` is omitted."""
    id = Index(store).pick(id)
    if (found := find(store, id)) is None:
        raise Refusal("IO_ERROR", f"The record .agentic/{plan_name(id)} is damaged, so {id} cannot be used.")
    return found


def find(store: StoreFolder, id: str) -> Transaction | None:
    """None when it is missing or damaged."""
    with suppress(Refusal, OSError):
        if Index(store).has(id) and (found := store.load(plan_name(id), Transaction)) and found.id == id:
            return found
    return None


def newest_first(store: StoreFolder) -> Iterator[Transaction]:
    return filter(None, (find(store, id) for id in Index(store).newest_first()))


def recent(store: StoreFolder, most: int) -> list[Transaction]:
    return list(islice(newest_first(store), most))


def snapshots(store: StoreFolder, id: str, wanted: Iterable[str]) -> Blobs:
    """Those of the wanted contents that are there and still have their hash."""
    found = Blobs()
    for digest in wanted:
        if not re.fullmatch("[0-9a-f]{64}", digest):
            continue
        with suppress(Refusal, FileNotFoundError, NotADirectoryError):
            path = store.path(f"transactions/{id}/snapshots/{digest}")
            on_disk = FileBlob(path, path.stat().st_size)
            if path.is_file():
                blob = on_disk if on_disk.size > SMALL_FILE_BYTES else bytes_of(on_disk)
                if sha256_of(blob) == digest:
                    found[digest] = blob
    return found


def diff(store: StoreFolder, id: str, hidden: Callable[[str], bool] = lambda name: False) -> str:
    return showing.unified(shown(store, id, hidden))


def shown(store: StoreFolder, id: str, hidden: Callable[[str], bool]) -> list[showing.Shown]:
    """Worked out from the snapshots, so it is what applying or undoing would use, whatever `changes.diff` says."""
    transaction = get(store, id)
    visible = [change for change in transaction.changes if not hidden(change.path)]
    return showing.show(transaction.changes, snapshots(store, transaction.id, hashes(visible)))


def marker(store: StoreFolder) -> int:
    """This point in the history."""
    return Index(store).total()


def committed_since(store: StoreFolder, marker: int) -> list[Transaction]:
    """Oldest first, undone ones and their undos included."""
    lines = takewhile(lambda line: line.total > marker, Index(store).lines())
    found = (find(store, id) for id in dict.fromkeys(line.id for line in lines if line.status == "committed"))
    return [each for each in found if each and (each.is_in_force or each.status == "undone")][::-1]


def paths_changed_since(store: StoreFolder, marker: int) -> set[str]:
    return {change.path for each in committed_since(store, marker) for change in each.changes}
