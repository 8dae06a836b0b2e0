"""Writes what a job has changed since its baseline into the history, as one transaction or two.

The second holds what may be the user's own saves: see `attribution`.
"""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime

from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.jobs import Ending, Job
from agentic_workspace.features.commands.undo import attribution, secret_copies
from agentic_workspace.features.commands.undo.attribution import Attribution
from agentic_workspace.features.commands.undo.baselines import Baselines
from agentic_workspace.features.commands.undo.changes import Findings, is_notable
from agentic_workspace.features.commands.undo.manifest import Manifest
from agentic_workspace.features.commands.undo.tickets import Ticket
from agentic_workspace.features.edits import git_state
from agentic_workspace.features.secrets import values as secret_values
from agentic_workspace.spawn.supervisor import EXIT
from agentic_workspace.store import Store, done_changes, evidence, journal, relisting, transactions
from agentic_workspace.store.transactions import GitMove, Transaction

TICK_SECONDS = 2
"""Of the coarsest clock that a file system has."""
OVERRUN_SECONDS = 60


class Transcriber:
    """Use it with the cache's lock held."""

    def __init__(self, store: Store, cache: Baselines, ticket: Ticket, ending: Ending | None) -> None:
        before = cache.get(ticket.job.id)
        if not before:
            raise Refusal("STALE", "the snapshot cache was deleted")
        self.store, self.cache, self.ticket, self.ending = store, cache, ticket, ending
        self.before: Manifest = before
        self.after = cache.current(before)
        self.findings = Findings(cache.workspace)

    def has_notable_changes(self) -> bool:
        return is_notable(self.before, self.after)

    def record(self, job: Job, appeared: list[str]) -> Job:
        """Returns the job with its changes. `appeared` are the protected paths that are new."""
        store, ticket, findings = self.store, self.ticket, self.findings
        findings.compare(self.before, self.after, self.cache.copies)
        if not (findings.changes or appeared):
            return job
        findings.leave_out_later(self.after, _nanoseconds(self._end() + TICK_SECONDS))
        secret_values.refresh(store.root, ticket.settings.secret_patterns)
        secret_copies.keep(store.root, job.id, findings.withhold_secrets(self._is_ignored))
        git = git_state.compare(ticket.git, git_state.read(store.root)) if ticket.git else None
        store.recover()
        relisting.mend(store, thorough=False)
        with own_change(store, ticket):
            compared = set(findings.changes)
            findings.add_guarded(appeared)
            known = {*appeared, *(findings.changes.keys() - compared), *(git.index if git else ())}
            findings.yield_to(store, transactions.committed_since(store, ticket.marker))
            doubtful = self._attribution(known).doubtful(findings.changes)
            sure = findings.changes.keys() - doubtful
            # The doubtful part comes first, since it has the new folders that hold files of both kinds.
            made = [self._write(doubtful, None if sure else git, is_sure=False)] if doubtful else []
            if sure:
                made.append(self._write(sure, git, is_sure=True))
            ticket.marker = transactions.marker(store)
        if not made:
            return job
        line = " ".join(findings.describe(each) for each in reversed(made))
        with suppress(OSError):
            ids = [job.id, *(each.id for each in made)]
            journal.add(store, "mutation", f"command.{job.kind}", f"{job.id}: {line}", ids=ids)
        return replace(job, transaction=made[-1].id, changes=line)

    def _attribution(self, known: set[str]) -> Attribution:
        job = self.ticket.job
        seconds = time.time() - _start(job)
        if self.ending:
            # Saves are also caught in the time that it takes us to notice the end, which a tick allows for.
            seconds = self.ending.seconds + max(0.0, time.time() - self._end() - TICK_SECONDS)
        can_move_in = not job.sandbox or re.search(r"\b(mv|move|rename)\b", job.command)
        suspect = self.findings.arrivals(self.after, _nanoseconds(_start(job) - TICK_SECONDS)) if can_move_in else set()
        return Attribution(self.store, job, self.ticket.author, seconds, self.after.listing.files, known, suspect)

    def _write(self, names: set[str], git: GitMove | None, *, is_sure: bool) -> Transaction:
        job, changes = self.ticket.job, [self.findings.changes[name] for name in names]
        files = [change.path for change in changes if "file" in (change.before.kind, change.after.kind)]
        is_only_typing = job.kind == "start" and not is_sure and all(map(attribution.is_handwritten, files))
        unrecorded, self.findings.left_out = self.findings.left_out, 0
        return done_changes.record_done(
            self.store,
            self.cache.settings,
            f"{job.kind} {job.command}" if is_sure else f"changed during {job.kind} {job.command}",
            changes,
            self.findings.blobs,
            outdates_checks=not all(map(self._is_ignored, names)),
            only_ours=is_sure,
            unrecorded=unrecorded,
            author=self.ticket.author,
            job=job.id,
            started_at=self.ticket.started_at if job.kind == "start" else None,
            incidental=is_only_typing or attribution.runs_tests(job),
            git=git,
        )

    def _is_ignored(self, name: str) -> bool:
        return self.before.listing.is_ignored(name) or self.after.listing.is_ignored(name)

    def _end(self) -> float:
        """The last moment at which it can have written a file."""
        job = self.ticket.job
        if self.ending:
            return self.store.path(f"jobs/{job.id}/{EXIT}").stat().st_mtime
        import psutil

        limit = _start(job) + job.limit_seconds + OVERRUN_SECONDS if job.limit_seconds else time.time()
        booted = psutil.boot_time()
        return min(limit, booted) if booted > _start(job) else limit


@contextmanager
def own_change(store: Store, ticket: Ticket) -> Iterator[None]:
    """Holds the store's lock. A run's own changes void what ran before it, but not the run itself."""
    with store.lock():
        overtaken = evidence.current(store).moment != ticket.moment
        yield
        if not overtaken:
            ticket.moment = evidence.current(store).moment


def _start(job: Job) -> float:
    return datetime.fromisoformat(job.started).timestamp()


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e9)
