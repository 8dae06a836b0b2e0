"""Records, exactly once, what a finished run changed and what it proved.

Three parties may try: the server that started it, any server asked for its status, and its supervisor once the
server is gone (which runs this module). The first to find the run's ticket in the cache, under the cache's lock, does
it. One that dies half way leaves the ticket; the next finds those paths already in a transaction and leaves them out.
"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

from agentic_workspace.commands import baselines, changes, jobs, output, runners
from agentic_workspace.commands.jobs import Ending, Job
from agentic_workspace.errors import Refusal, clip
from agentic_workspace.files.disk import Disk
from agentic_workspace.settings import Settings
from agentic_workspace.store import Store, evidence, journal, records, transactions
from agentic_workspace.store.opening import workspace_at

LATE_SECONDS = 600


@dataclass
class Ticket:
    job: Job
    marker: int
    last_edit: str
    protected_patterns: tuple[str, ...]
    secret_patterns: tuple[str, ...]
    max_history_bytes: int
    trouble: str = ""
    """Why there is no baseline."""

    @property
    def settings(self) -> Settings:
        return Settings(
            protected_patterns=self.protected_patterns,
            secret_patterns=self.secret_patterns,
            max_history_bytes=self.max_history_bytes,
        )


def afterwards(root: Path, id: str) -> list[str]:
    """The words that record a run from outside the server. -P keeps the current folder off the import path."""
    return [sys.executable, "-P", "-m", "agentic_workspace.commands.recording", str(root), id]


def begin(store: Store, settings: Settings, job: Job) -> None:
    """Call it just before the command starts. A command runs even if its changes cannot be recorded."""
    kept = settings.protected_patterns, settings.secret_patterns, settings.max_history_bytes
    ticket = Ticket(job, transactions.marker(store), evidence.current(store).last_edit, *kept)
    if job.kind != "start":
        try:
            with baselines.opened(workspace_at(store.root, settings)) as cache:
                cache.take(job.id)
        except (OSError, Refusal) as error:
            ticket.trouble = _cause(error)
    Disk().replace(baselines.made(store.root) / f"{job.id}.run", records.dumps(ticket), durable=False, mode=0o600)


def settle(store: Store, id: str) -> None:
    """For a job that is no longer running."""
    if not (path := baselines.folder_of(store.root) / f"{id}.run").exists():
        return
    with baselines.locked(store.root):
        try:
            ticket = records.loads(Ticket, path.read_bytes())
        except (FileNotFoundError, ValueError):
            return
        job, ending = jobs.find(store, id) or ticket.job, jobs.ending_of(store, id)
        try:
            job = _record(store, ticket, job, ending) if job.kind != "start" else job
        except (OSError, Refusal) as error:
            job = replace(job, changes=f"Its changes were not recorded, so they have no undo: {_cause(error)}.")
        with store.lock():
            jobs.save(store, replace(job, settled=True))
            _witness(store, ticket, job, ending)
        path.unlink()


def _record(store: Store, ticket: Ticket, job: Job, ending: Ending | None) -> Job:
    if ticket.trouble:
        raise Refusal("UNAVAILABLE", ticket.trouble)
    workspace = workspace_at(store.root, ticket.settings)
    store.recover()
    with baselines.opened(workspace) as cache:
        before = cache.get(job.id)
        if not before or (not ending and records.age_seconds(job.started) > (job.limit_seconds or 0) + LATE_SECONDS):
            cache.drop(job.id)
            raise Refusal("STALE", "it ended unseen, long ago" if before else "the snapshot cache was deleted")
        after = cache.current(before)
        if ".git" in after.listing.ignored - before.listing.ignored:
            made = "A .git appeared while it ran. Tell the user: git obeys .git/config outside the sandbox."
            job = replace(job, notes=[made, *job.notes])
        if names := changes.changed_names(before, after):
            with store.lock():
                others = transactions.paths_changed_since(store, ticket.marker)
                if names := [name for name in names if name not in others]:
                    found, blobs = changes.collect(before, after, names, cache)
                    title = f"{job.kind} {job.command}"
                    id = transactions.record_done(store, ticket.settings, title, found, blobs).id
                    line = changes.describe(id, found, len(names) - len(found), workspace)
                    job = replace(job, transaction=id, changes=line)
                    journal.add(store, "mutation", f"command.{job.kind}", f"{job.id}: {line}", ids=[job.id, id])
        cache.drop(job.id)
    return job


def _witness(store: Store, ticket: Ticket, job: Job, ending: Ending | None) -> None:
    """A run's own changes void what ran before it, but not the run itself."""
    if evidence.current(store).last_edit != ticket.last_edit:
        return
    if job.transaction:
        evidence.edited(store, job.transaction)
    empty = job.exit_code == 0 and len(job.commands) == 1 and output.found_no_tests(jobs.logs(store, job.id))
    if ending and ending.outcome != "cancelled" and not empty:
        codes = [step.exit_code for step in ending.steps]
        if ending.outcome == "timed_out":
            codes[-1] = codes[-1] or 1  # It may have exited politely when it was asked to stop.
        for command, code in zip(job.commands, codes, strict=False):
            if check := runners.identify(command, declared=job.kind == "check"):
                run = evidence.CheckRun(command, code, f"{check.runner} in {job.cwd}", check.targets)
                evidence.ran(store, run, job.transaction or ticket.last_edit)


def _cause(error: OSError | Refusal) -> str:
    return clip(error.message if isinstance(error, Refusal) else str(error), 200).rstrip(".")


if __name__ == "__main__":
    settle(Store(Path(sys.argv[1])), sys.argv[2])
