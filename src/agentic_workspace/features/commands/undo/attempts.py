"""An attempt is an edit together with whatever its test runs change. It is kept or dropped as one.

Its transactions carry its id in their `Author`. While a process works on it, it has a record in the user's cache, and
the process holds that record's lock. A record whose lock is free was left by a process that died before it could
judge the attempt, so the next call drops it. An attempt that waits for the user has no record, and so is left alone.
"""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import BaseFileLock

from agentic_workspace.actions import Call, Result
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import some
from agentic_workspace.errors import Changed, Refusal, user_command
from agentic_workspace.features.commands import jobs, waiting
from agentic_workspace.features.commands.undo import baselines, preparing, recording, tickets
from agentic_workspace.features.commands.undo.tickets import ATTEMPT, UndoSettings
from agentic_workspace.features.edits import history
from agentic_workspace.files.disk import Disk
from agentic_workspace.files.reads import Reads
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
    def new(cls, store: Store, within: str = "") -> "Attempt":
        """One that is made `within` another, such as a repair of it, is dropped when that one is."""
        id = new_id(within or "attempt")
        return cls(id, transactions.marker(store), evidence.current(store).other_changes)

    def covers(self, author: Author) -> bool:
        return f"{author.attempt}_".startswith(f"{self.id}_")

    def transactions(self, store: Store) -> list[Transaction]:
        """Oldest first, whether they are in force or not."""
        made = transactions.committed_since(store, self.marker)
        return [each for each in made if self.covers(each.author) and each.origin != "undo"]


@dataclass(frozen=True)
class _Record:
    attempt: Attempt
    settings: UndoSettings


class Lease:
    """This process's hold on an attempt, from before its edit until it is kept, dropped or waits for the user."""

    def __init__(self, record: Path, lock: BaseFileLock) -> None:
        self._record, self._lock = record, lock

    @classmethod
    def take(cls, store: Store, settings: Settings, attempt: Attempt) -> "Lease":
        record = baselines.made(store.root) / (attempt.id + ATTEMPT)
        lock = locking.claim(record.with_suffix(".lock"), LOCK_SECONDS)
        if not lock:
            raise Refusal("BUSY", "Another process is working on the same attempt.")
        lease = cls(record, lock)
        try:
            Disk().replace(record, records.dumps(_Record(attempt, UndoSettings.of(settings))))
        except OSError:
            lease.release()
            raise
        return lease

    def release(self) -> None:
        with suppress(FileNotFoundError):
            Disk().remove(self._record)
            Disk().sync(self._record.parent)  # Or a power cut could have a kept attempt dropped.
        self._lock.release()
        with suppress(OSError):
            self._record.with_suffix(".lock").unlink()


def drop(store: Store, settings: Settings, attempt: Attempt, reads: Reads | None = None) -> Result:
    """Stops its tests and takes all of it back, except for what the user may have saved meanwhile.

    Each path that it touched is then looked at. If any is not as it was, `data["leftOver"]` says which, and why.
    """
    _end_jobs(store, attempt)
    result, reasons = Result("Nothing of the attempt was left to take back."), list[str]()
    with store.lock():
        made = attempt.transactions(store)
        targets = [each for each in made if each.is_in_force and not each.needs_consent]
        try:
            if targets:
                result, reasons = _take_back(store, settings, attempt, targets, reads or Reads())
        except (OSError, Refusal) as error:
            way = user_command("undo", targets[0].id, folder=store.root)
            result = Result(f"{targets[0].id} could not be taken back: {preparing.cause(error)}.")
            reasons = [result.summary, f"The user can try: {way}"]
    reasons += [history.spared(store, each) for each in made if each.is_in_force and each.needs_consent]
    if differing := _differing(store, made):
        result.data["leftOver"] = " ".join([f"Not as before the attempt: {some(differing, 8)}.", *reasons])
    elif _has_unrecorded_changes(store, attempt, made):
        result.data["leftOver"] = "The edit was taken back, but not all that its tests changed could be recorded."
    return result


def drop_if_abandoned(store: Store, id: str) -> None:
    record = tickets.folder_of(store.root) / (id + ATTEMPT)
    lock = locking.claim(record.with_suffix(".lock"))
    if not lock:
        return
    try:
        with suppress(FileNotFoundError, ValueError):  # It has just been judged, or its record is damaged.
            _drop_recorded(store, records.loads(_Record, record.read_bytes()))
        Lease(record, lock).release()
    finally:
        lock.release()  # After a failure the record stays, and the next call tries again.


def _drop_recorded(store: Store, record: _Record) -> None:
    result = drop(store, record.settings.whole(), record.attempt)
    for first in record.attempt.transactions(store)[:1]:
        notice = f"{first.id} was interrupted before it had been tested, so it was dropped."
        notice += f" {result.data.get('leftOver', AS_THEY_WERE)}"
        store.notices.append(notice)
        journal.add(store, "recovery", "recover", notice, ids=[first.id])


def _unrecorded_jobs(store: Store, attempt: Attempt) -> list[str]:
    found = (tickets.find(store.root, id) for id in tickets.ids(store.root))
    return [ticket.job.id for ticket in found if ticket and attempt.covers(ticket.author)]


def _end_jobs(store: Store, attempt: Attempt) -> None:
    for id in _unrecorded_jobs(store, attempt):
        job = jobs.find(store, id)
        if job:
            jobs.stop(store, job)
            waiting.wait(store, job, Call(deadline=time.monotonic() + STOP_SECONDS))
        if not job or jobs.refreshed(store, job).status != "running":
            recording.settle(store, id)


def _take_back(
    store: Store, settings: Settings, attempt: Attempt, targets: list[Transaction], reads: Reads
) -> tuple[Result, list[str]]:
    """Returns the receipt, and a sentence on each thing that stays."""

    def reverse() -> tuple[Result, list[str]]:
        reversal = history.reversal(workspace_at(store.root, settings), store, settings, targets, "leave")
        only_ours = reversal.transaction.only_ours and not any(map(_is_damage, targets))
        reversal.transaction = replace(reversal.transaction, author=Author(attempt.id), only_ours=only_ours)
        reversal.reads = reads
        if not (reversal.transaction.changes or reversal.statuses):
            return Result(f"{targets[0].id} stays, since its lines have been changed again."), reversal.notes
        return reversal.run(), reversal.notes

    try:
        return reverse()
    except Changed:  # The user saved a file at that very moment.
        return reverse()


def _is_damage(transaction: Transaction) -> bool:
    """Whether its tests changed or deleted what was there. Undoing the drop would take that from the user again."""
    return transaction.origin == "command" and any(change.before.exists for change in transaction.changes)


def _has_unrecorded_changes(store: Store, attempt: Attempt, made: list[Transaction]) -> bool:
    if _unrecorded_jobs(store, attempt) or any(each.unrecorded for each in made):
        return True
    return evidence.current(store).other_changes != attempt.other_changes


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
