"""Records, exactly once, what a finished run changed and what it proved.

Three parties may try: the server that started it, its supervisor once that server is gone (which runs this module),
and, once the supervisor is gone too, any call. The first to find the run's ticket in the cache, under the cache's lock,
does it. One that dies or fails half way leaves the ticket; the next leaves out what is already in a transaction.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip, some
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands import jobs, output
from agentic_workspace.features.commands.checks import runners
from agentic_workspace.features.commands.jobs import Ending, Job
from agentic_workspace.features.commands.undo import baselines
from agentic_workspace.features.commands.undo.changes import Findings
from agentic_workspace.features.commands.undo.tickets import TICKET, folder_of
from agentic_workspace.files.disk import Disk
from agentic_workspace.files.rules import STORE
from agentic_workspace.spawn import protected
from agentic_workspace.spawn.supervisor import EXIT
from agentic_workspace.store import Store, done_changes, evidence, journal, records, relisting, transactions
from agentic_workspace.store.opening import workspace_at

BRIEF_SECONDS = 5
"""Within this, the user is taken not to have saved a file."""
TICK_SECONDS = 2
"""Of the coarsest clock that a file system has."""
OVERRUN_SECONDS = 60


@dataclass
class Ticket:
    job: Job
    marker: int
    last_edit: str
    """The `moment` at which its checks count as started. The name stays, so that earlier releases' tickets open."""
    protected_patterns: tuple[str, ...]
    secret_patterns: tuple[str, ...]
    max_history_bytes: int
    trouble: str = ""
    """Why there is no baseline."""
    guarded: list[str] | None = None
    """The protected paths that were there before."""

    @property
    def settings(self) -> Settings:
        return Settings(
            protected_patterns=self.protected_patterns,
            secret_patterns=self.secret_patterns,
            max_history_bytes=self.max_history_bytes,
        )


def afterwards(root: Path, id: str) -> list[str]:
    """The words that record a run from outside the server. -P keeps the current folder off the import path."""
    return [sys.executable, "-P", "-m", "agentic_workspace.features.commands.undo.recording", str(root), id]


def begin(store: Store, settings: Settings, job: Job) -> None:
    """Call it just before the command starts. A command runs even if its changes cannot be recorded."""
    kept = settings.protected_patterns, settings.secret_patterns, settings.max_history_bytes
    with store.lock():  # An edit is in the index before it is in its files.
        ticket = Ticket(job, transactions.marker(store), evidence.current(store).moment, *kept)
    ticket.guarded = _guarded(store, ticket)
    if job.kind != "start":
        try:
            with baselines.opened(workspace_at(store.root, settings)) as cache:
                cache.take(job.id)
        except (OSError, Refusal) as error:
            ticket.trouble = _cause(error)
    Disk().replace(baselines.made(store.root) / (job.id + TICKET), records.dumps(ticket), durable=False, mode=0o600)


def take_up(store: Store, id: str) -> None:
    """For a job that this process did not see end, and that may still be running."""
    if not (ticket := _ticket(store, id)):
        return
    known = jobs.find(store, id)
    was_tried = known and known.changes  # Its supervisor may linger, and the next run must not be recorded first.
    if was_tried or not jobs.supervisor_of(store, ticket.job):
        settle(store, id)
        if (job := jobs.find(store, id)) and job.settled and job.changes:
            store.notices.append(f"{id} has ended. {job.changes}" if was_tried else f"{id} ended unseen. {job.changes}")
    elif not known:
        with store.lock():
            jobs.save(store, replace(ticket.job, notes=[f"{STORE} was deleted while it ran."]))
            jobs.catalog(store).add(id, durable=False)


def with_warning(store: Store, job: Job) -> Job:
    """A job that is still running, with a note on the guarded paths that have appeared so far."""
    ticket = _ticket(store, job.id) if job.status == "running" else None
    return _warned(job, _appeared(store, ticket)) if ticket else job


def settle(store: Store, id: str) -> None:
    """For a job that is no longer running."""
    if not _ticket(store, id):
        return
    with baselines.locked(store.root):
        if not (ticket := _ticket(store, id)):
            return
        if not store.root.is_dir():  # What takes this path later is another folder.
            return baselines.forget(store.root, id)
        job, ending = jobs.find(store, id) or ticket.job, jobs.ending_of(store, id)
        if job.settled:  # Whoever recorded it ended before removing the ticket.
            return baselines.forget(store.root, id)
        appeared = _appeared(store, ticket)
        try:
            job = _record(store, ticket, job, ending, appeared)
        except (OSError, Refusal) as error:
            if isinstance(error, OSError) or error.code in ("IO_ERROR", "BUSY"):
                return _put_off(store, job, _cause(error))
            job = replace(job, changes=f"Its changes were not recorded, so they have no undo: {_cause(error)}.")
            with _own_change(store, ticket):
                evidence.edited(store, id)  # It may have changed any file.
        with store.lock():
            jobs.save(store, replace(_warned(job, appeared), settled=True))
            _witness(store, job, ending, ticket.last_edit)
        baselines.forget(store.root, id)


def _put_off(store: Store, job: Job, cause: str) -> None:
    if not job.changes:  # Only the first try: what passes after that has seen the run's files.
        with suppress(OSError, Refusal), store.lock():
            evidence.edited(store)
    waiting = f"Its changes are not recorded yet: {cause}. Each call tries again."
    store.notices.append(f"{job.id}: {waiting}")
    with suppress(OSError):
        jobs.save(store, replace(job, changes=waiting))


@contextmanager
def _own_change(store: Store, ticket: Ticket) -> Iterator[None]:
    """Holds the store's lock. A run's own changes void what ran before it, but not the run itself."""
    with store.lock():
        overtaken = evidence.current(store).moment != ticket.last_edit
        yield
        if not overtaken:
            ticket.last_edit = evidence.current(store).moment


def _ticket(store: Store, id: str) -> Ticket | None:
    try:
        return records.loads(Ticket, (folder_of(store.root) / (id + TICKET)).read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def _guarded(store: Store, ticket: Ticket) -> list[str]:
    paths = protected.in_workspace(store.root, ticket.protected_patterns)
    return [name for path in paths if (name := path.relative_to(store.root).as_posix()) != STORE]


def _appeared(store: Store, ticket: Ticket) -> list[str]:
    """The sandbox can make read-only only what exists."""
    return [] if ticket.guarded is None else sorted(set(_guarded(store, ticket)).difference(ticket.guarded))


def _warned(job: Job, appeared: list[str]) -> Job:
    repositories = [name for name in appeared if name.rpartition("/")[2] == ".git"]
    others = [name for name in appeared if name not in repositories]
    notes = []
    if repositories:
        where = some(repositories)
        notes.append(f"A .git appeared while it ran ({where}). Tell the user: git obeys it outside the sandbox.")
    if others:
        notes.append(f"Protected files appeared while it ran: {some(others)}. Tell the user.")
    return replace(job, notes=notes + job.notes)


def _record(store: Store, ticket: Ticket, job: Job, ending: Ending | None, appeared: list[str]) -> Job:
    """The job with its changes."""
    if ticket.trouble:
        raise Refusal("UNAVAILABLE", ticket.trouble)
    store.recover()
    relisting.mend(store, thorough=False)
    findings, end = Findings(workspace_at(store.root, ticket.settings)), _end(store, ticket.job, ending)
    is_brief = ending is not None and ending.seconds + time.time() - end <= BRIEF_SECONDS
    if job.kind != "start":
        _compare(findings, ticket.job, end)
    if not (findings.changes or appeared):
        return replace(job, changes="")
    with _own_change(store, ticket):
        findings.add_guarded(appeared)
        findings.yield_to(store, transactions.committed_since(store, ticket.marker))
        if not findings.changes:
            return replace(job, changes="")
        transaction = done_changes.record_done(
            store,
            ticket.settings,
            f"{job.kind} {job.command}",
            list(findings.changes.values()),
            findings.blobs,
            only_ours=is_brief and not jobs.went_on(store, job.id),
            unrecorded=findings.left_out,
        )
        line = findings.describe(transaction)
        with suppress(OSError):
            journal.add(store, "mutation", f"command.{job.kind}", f"{job.id}: {line}", ids=[job.id, transaction.id])
    return replace(job, transaction=transaction.id, changes=line)


def _compare(findings: Findings, job: Job, end: float) -> None:
    with baselines.opened(findings.workspace) as cache:
        if not (before := cache.get(job.id)):
            raise Refusal("STALE", "the snapshot cache was deleted")
        findings.compare(before, after := cache.current(before), cache.copies)
        if not findings.changes:
            return
        findings.leave_out_later(after, _nanoseconds(end + TICK_SECONDS))
        if not job.sandbox:
            findings.mind_arrivals(after, _nanoseconds(_start(job) - TICK_SECONDS))
        findings.add_ignored(cache.ignored_and_gone(job.id))


def _end(store: Store, job: Job, ending: Ending | None) -> float:
    """The last moment at which it can have written a file."""
    if ending:
        return store.path(f"jobs/{job.id}/{EXIT}").stat().st_mtime
    import psutil

    limit = _start(job) + (job.limit_seconds or 0) + OVERRUN_SECONDS
    return min(limit, booted) if (booted := psutil.boot_time()) > _start(job) else limit


def _start(job: Job) -> float:
    return datetime.fromisoformat(job.started).timestamp()


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e9)


def _witness(store: Store, job: Job, ending: Ending | None, started: str) -> None:
    empty = job.exit_code == 0 and len(job.commands) == 1 and output.found_no_tests(jobs.logs(store, job.id))
    if ending and ending.outcome != "cancelled" and not empty:
        codes = [step.exit_code for step in ending.steps]
        if ending.outcome == "timed_out":
            codes[-1] = codes[-1] or 1  # It may have exited politely when it was asked to stop.
        for command, code in zip(job.commands, codes, strict=False):
            if code and runners.lacks_script(command, store.root / job.cwd):
                continue
            if check := runners.identify(command, declared=job.kind == "check"):
                run = evidence.CheckRun(command, code, f"{check.runner} in {job.cwd}", check.targets)
                evidence.ran(store, run, started)


def _cause(error: OSError | Refusal) -> str:
    return clip(error.message if isinstance(error, Refusal) else str(error), 200).rstrip(".")


if __name__ == "__main__":
    settle(Store(Path(sys.argv[1])), sys.argv[2])
