"""An attempt is an edit together with whatever its test runs change. It is kept or dropped as one.

Its transactions carry its id in their `Author`. While a process works on it, it has a record in the user's cache, and
the process holds that record's lock. A record whose lock is free was left by a process that died before it could
judge the attempt, so the next call drops it. An attempt that waits for the user has no record, and so is left alone.
"""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from filelock import BaseFileLock

from agentic_workspace.actions import Call
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import some
from agentic_workspace.errors import Changed, Refusal, user_command
from agentic_workspace.features.commands import jobs, waiting
from agentic_workspace.features.commands.undo import baselines, preparing, recording, tickets
from agentic_workspace.features.commands.undo.tickets import ATTEMPT, UndoSettings
from agentic_workspace.features.edits import history
from agentic_workspace.files.disk import Disk
from agentic_workspace.store import Store, evidence, journal, locking, records, transactions
from agentic_workspace.store.authors import Author
from agentic_workspace.store.catalog import new_id
from agentic_workspace.store.changes import State
from agentic_workspace.store.opening import workspace_at
from agentic_workspace.store.transactions import Transaction
from agentic_workspace.store.tree import Tree

STOP_SECONDS = 10
LOCK_SECONDS = 5
AS_THEY_WERE = "The files are as they were."


@dataclass(frozen=True)
class Attempt:
    """Plain data, so that work which pauses can take the same attempt up again."""

    id: str
    marker: int
    """Where the history stood when it began."""
    other_changes: int
    """The evidence's count of changes that the history does not hold, at that time."""

    @classmethod
    def new(cls, store: Store) -> "Attempt":
        return cls(new_id("attempt"), transactions.marker(store), evidence.current(store).other_changes)

    def transactions(self, store: Store) -> list[Transaction]:
        """Oldest first, whether they are in force or not."""
        made = transactions.committed_since(store, self.marker)
        return [each for each in made if each.author.attempt == self.id and each.origin != "undo"]


class Dropped(NamedTuple):
    is_clean: bool
    """Every path that the attempt touched was looked at afterwards, and is as it was before."""
    text: str
    """`AS_THEY_WERE`, or else what differs and why."""


@dataclass(frozen=True)
class _Record:
    attempt: Attempt
    settings: UndoSettings


class Lease:
    """This process's hold on an attempt. Take it before the edit, and end it with `release` or `drop`."""

    def __init__(self, store: Store, settings: Settings, attempt: Attempt, lock: BaseFileLock) -> None:
        self.store, self.settings, self.attempt, self._lock = store, settings, attempt, lock

    @classmethod
    def take(cls, store: Store, settings: Settings, attempt: Attempt) -> "Lease":
        folder = baselines.made(store.root)
        lock = locking.claim(folder / f"{attempt.id}.lock", LOCK_SECONDS)
        if not lock:
            raise Refusal("BUSY", "Another process is working on the same attempt.")
        lease = cls(store, settings, attempt, lock)
        try:
            Disk().replace(folder / (attempt.id + ATTEMPT), records.dumps(_Record(attempt, UndoSettings.of(settings))))
        except OSError:
            lease.release()
            raise
        return lease

    def release(self) -> None:
        """Leaves the attempt in place, because it was judged good or because it waits for the user."""
        record = tickets.folder_of(self.store.root) / (self.attempt.id + ATTEMPT)
        with suppress(FileNotFoundError):
            Disk().remove(record)
            Disk().sync(record.parent)  # Or a power cut could have a kept attempt dropped.
        self._lock.release()
        with suppress(OSError):
            record.with_suffix(".lock").unlink()

    def drop(self) -> Dropped:
        """Stops its tests and takes all of it back, except for what the user may have saved meanwhile."""
        self._end_jobs()
        made = self.attempt.transactions(self.store)
        try:
            reasons = self._take_back(made)
        except (OSError, Refusal) as error:
            way = user_command("undo", "--since", made[0].id, folder=self.store.root)
            reasons = [f"It could not be taken back: {preparing.cause(error)}. The user can try: {way}"]
        self.release()
        differing = _differing(self.store, made)
        if differing:
            return Dropped(False, " ".join([f"Not as before the attempt: {some(differing, 8)}.", *reasons]))
        if self._has_unrecorded_changes(made):
            return Dropped(False, "The edit was taken back, but not all that its tests changed could be recorded.")
        return Dropped(True, AS_THEY_WERE)

    def _own_jobs(self) -> list[str]:
        """Those that are not recorded yet."""
        found = (tickets.find(self.store.root, id) for id in tickets.ids(self.store.root))
        return [ticket.job.id for ticket in found if ticket and ticket.author.attempt == self.attempt.id]

    def _end_jobs(self) -> None:
        for id in self._own_jobs():
            job = jobs.find(self.store, id)
            if job:
                jobs.stop(self.store, job)
                waiting.wait(self.store, job, Call(deadline=time.monotonic() + STOP_SECONDS))
            if not job or jobs.refreshed(self.store, job).status != "running":
                recording.settle(self.store, id)

    def _take_back(self, made: list[Transaction]) -> list[str]:
        """Returns a sentence on each thing that stays."""
        store = self.store
        targets = [each for each in made if each.is_in_force and not each.needs_consent]
        sparing = [each for each in made if each.is_in_force and each.needs_consent]
        reasons = [history.spared(store, each) for each in sparing]
        if not targets:
            return reasons
        with store.lock():
            try:
                return [*self._reverse(targets), *reasons]
            except Changed:  # The user saved a file at that very moment.
                return [*self._reverse(targets), *reasons]

    def _reverse(self, targets: list[Transaction]) -> list[str]:
        store, workspace = self.store, workspace_at(self.store.root, self.settings)
        reversal = history.reversal(workspace, store, self.settings, targets, "leave")
        reversal.transaction = replace(reversal.transaction, author=Author(self.attempt.id))
        if reversal.transaction.changes or reversal.statuses:
            result = reversal.run()
            journal.add(store, "mutation", "attempt.drop", result.summary, ids=[result.data["transactionId"]])
        return reversal.notes

    def _has_unrecorded_changes(self, made: list[Transaction]) -> bool:
        if self._own_jobs() or any(each.unrecorded for each in made):
            return True
        return evidence.current(self.store).other_changes != self.attempt.other_changes


def drop_if_abandoned(store: Store, id: str) -> None:
    record = tickets.folder_of(store.root) / (id + ATTEMPT)
    lock = locking.claim(record.with_suffix(".lock"))
    if not lock:
        return
    try:
        found = records.loads(_Record, record.read_bytes())
    except (FileNotFoundError, ValueError):  # It has just been judged, or is damaged.
        record.unlink(missing_ok=True)
        return lock.release()
    try:
        dropped = Lease(store, found.settings.whole(), found.attempt, lock).drop()
    finally:
        lock.release()
    made = found.attempt.transactions(store)
    if made:
        store.notices.append(f"{made[0].id} was interrupted before it was tested, so it was taken back. {dropped.text}")
    return None


def _differing(store: Store, made: list[Transaction]) -> list[str]:
    """The paths that are not as they were before the first of these transactions that touched them."""
    wanted: dict[str, State] = {}
    for transaction in made:
        for change in transaction.changes:
            wanted.setdefault(change.path, change.before)
    tree = Tree(store.root, any_size=True)

    def is_as_before(name: str) -> bool:
        with suppress(OSError, Refusal):
            return tree.state(name).same(wanted[name])
        return False

    return [name for name in wanted if not is_as_before(name)]
