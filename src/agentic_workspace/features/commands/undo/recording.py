"""Records, exactly once, what a finished run changed and what it proved.

Three parties may try: the server that started it, its supervisor once that server is gone (through `leftovers`),
and, once the supervisor is gone too, any call. The first to find the run's ticket in the cache, under the cache's lock,
does it. One that dies or fails half way leaves the ticket; the next leaves out what is already in a transaction.
"""

import re
from contextlib import suppress
from dataclasses import replace

from agentic_workspace.base.texts.words import some
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands import jobs, output
from agentic_workspace.features.commands.checks import runners
from agentic_workspace.features.commands.jobs import Ending, Job
from agentic_workspace.features.commands.undo import baselines, preparing, secret_copies, tickets
from agentic_workspace.features.commands.undo.tickets import Ticket
from agentic_workspace.features.commands.undo.transcribing import Transcriber, own_change
from agentic_workspace.files.rules import STORE
from agentic_workspace.store import Store, evidence

SEARCHED_CHARS = 20_000
_NOT_YET = "Its changes are not recorded yet"
_WAS_BLOCKED = re.compile(r"(?i)read-?only|\bEROFS\b|not permitted|resource busy|unable to open database")


def take_up(store: Store, id: str) -> None:
    """For a job that this process did not see end, and that may still be running."""
    if not (ticket := tickets.find(store.root, id)):
        return
    known = jobs.find(store, id)
    # Its supervisor may linger after a failed try, and the next run must not be recorded first.
    was_tried = known and known.changes.startswith(_NOT_YET)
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
    ticket = tickets.find(store.root, job.id) if job.status == "running" else None
    return _warned(job, _appeared(store, ticket)) if ticket else job


def catch_up(store: Store, id: str, *, only_notable: bool) -> None:
    """Records what a job of `start` has changed so far, since it may go on for hours."""
    ticket = tickets.find(store.root, id)
    if not ticket or ticket.job.kind != "start" or ticket.trouble:
        return
    with suppress(OSError, Refusal), baselines.opened(store.root, ticket.settings.whole()) as cache:
        ticket, job = tickets.find(store.root, id), jobs.find(store, id)
        if not ticket or not job or job.status != "running":
            return
        transcriber = Transcriber(store, cache, ticket, None)
        if only_notable and not transcriber.has_notable_changes():
            return
        recorded = transcriber.record(job, [])
        cache.take(id)
        tickets.save(store.root, ticket)
        if recorded is not job:
            jobs.save(store, recorded)
            store.notices.append(f"{id}, which is still running: {recorded.changes}")


def settle(store: Store, id: str) -> None:
    """For a job that is no longer running."""
    if not tickets.find(store.root, id):
        return
    with baselines.locked(store.root):
        if not (ticket := tickets.find(store.root, id)):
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
            cause = preparing.cause(error)
            if isinstance(error, OSError) or error.code in ("IO_ERROR", "BUSY"):
                return _put_off(store, job, cause)
            job = replace(job, changes=f"Its changes were not recorded, so they have no undo: {cause}.")
            with own_change(store, ticket):
                evidence.edited(store, id)  # It may have changed any file.
        notes = [_why_blocked(store, ticket), secret_copies.keep_changed(store.root, id)]
        job = replace(job, notes=[*filter(None, notes), *job.notes], settled=True)
        with store.lock():
            jobs.save(store, _warned(job, appeared))
            _witness(store, job, ending, ticket.moment)
        baselines.forget(store.root, id)


def _record(store: Store, ticket: Ticket, job: Job, ending: Ending | None, appeared: list[str]) -> Job:
    """The job with its changes."""
    if job.changes.startswith(_NOT_YET):
        job = replace(job, changes="")
    if not ticket.can_write or "." in ticket.read_only:
        return job
    if ticket.trouble:
        raise Refusal("UNAVAILABLE", ticket.trouble)
    with baselines.opened(store.root, ticket.settings.whole()) as cache:
        transcriber = Transcriber(store, cache, ticket, ending)
        job = transcriber.record(job, appeared)
    unlisted = transcriber.before.listing.too_many
    if unlisted and not ticket.read_only:
        note = f"Changes in {some(unlisted)} were not recorded, so they have no undo: there are too many files."
        job = replace(job, notes=[note, *job.notes])
        with own_change(store, ticket):
            evidence.edited(store, job.id)  # It may have changed any of them.
    return job


def _why_blocked(store: Store, ticket: Ticket) -> str:
    if not ticket.read_only or not _WAS_BLOCKED.search(jobs.tail(store, ticket.job.id, SEARCHED_CHARS)):
        return ""
    what = "The workspace" if "." in ticket.read_only else some(ticket.read_only)
    cause = ticket.trouble or "too large, or too many files"
    way = 'To change that all the same, send the call again with "without_undo": true, and the user will be asked.'
    return f"{what} was read-only, since no copy could be saved for undo ({cause}). {way}"


def _put_off(store: Store, job: Job, cause: str) -> None:
    if not job.changes.startswith(_NOT_YET):  # Only the first try: what passes after that has seen the run's files.
        with suppress(OSError, Refusal), store.lock():
            evidence.edited(store)
    waiting = f"{_NOT_YET}: {cause}. Each call tries again."
    store.notices.append(f"{job.id}: {waiting}")
    with suppress(OSError):
        jobs.save(store, replace(job, changes=waiting))


def _appeared(store: Store, ticket: Ticket) -> list[str]:
    """The sandbox can make read-only only what exists."""
    return sorted(set(preparing.guarded(store.root, ticket.settings.whole())).difference(ticket.guarded))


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
