"""Runs a change of `workspace_vcs` as a job, as typed git is run.

So it has the same time limit, can be cancelled, outlives the server, and is recorded for undo. A workspace has one
such change at a time. One that outlasts the reply goes on, and `status` gives its outcome.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from agentic_workspace.actions import Call, Result
from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Code, Refusal, hint
from agentic_workspace.features.commands import calls, jobs, launching, waiting
from agentic_workspace.features.commands.jobs import Job
from agentic_workspace.features.commands.policy.rules import Verdict
from agentic_workspace.features.commands.resolving import Command
from agentic_workspace.features.commands.steps import Step
from agentic_workspace.store import Store, locking, record

SPARE_SECONDS = 3.0
"""This much of the reply's time is kept for the read that follows a wait."""
_AWAITED = "jobs/git-awaited"
"""Holds the id of the change whose outcome the model has not been given yet."""


@record("git-outcome", "jobs/job_*/git.json")
@dataclass(frozen=True)
class Outcome:
    """How a change of `workspace_vcs` ended. With a `code`, it was refused or it failed."""

    summary: str
    detail: str = ""
    more: str = ""
    data: dict[str, Any] = field(default_factory=dict)
    code: Code | None = None
    is_important: bool = False


def save_outcome(store: Store, job_id: str, outcome: Outcome) -> None:
    store.save(f"jobs/{job_id}/git.json", outcome, durable=False)


def run(store: Store, settings: Settings, call: Call, line: str, order: str) -> Result:
    """`line` is the command that it amounts to, and `order` is what `effects.carry_out` reads."""
    command = Command(line, [], [Step([line.partition(" ")[0]], store.root, git={})], Verdict([], "", False))
    request = launching.Request("run", [command], store.root, "", settings.max_command_seconds, order, is_git=True)
    with _turn(store, call):
        launcher = launching.launch(store, settings, request)
        assert not isinstance(launcher, Job)  # Only an idempotency key finds an earlier one.
        job = calls.attend(store, call, launcher)
        if not launcher.done.is_set():
            jobs.move_cursor(store, job.id)
            store.write(_AWAITED, job.id.encode(), durable=False)
            return _still_running(job)
    outcome = _outcome(store, job)
    if outcome.code:
        raise Refusal(outcome.code, outcome.summary, output=outcome.detail, details=outcome.data)
    result = Result(outcome.summary, outcome.detail, outcome.more, outcome.data)
    result.importance = "high" if outcome.is_important else "normal"
    if job.transaction:
        result.data.setdefault("transactionId", job.transaction)
    return result


def wait_for_turn(store: Store, call: Call) -> None:
    """So that a change is worked out from what the one before it left."""
    if store.exists("jobs"):
        with _turn(store, call):
            pass


def news(store: Store, call: Call) -> Result | None:
    """Waits for a change that outlasted its reply. Its outcome is given once."""
    if not (job := _awaited(store, call, call.remaining() - SPARE_SECONDS)):
        return None
    if job.status == "running":
        return _still_running(job)
    store.remove(_AWAITED)
    outcome = _outcome(store, job)
    data = {"operationId": job.id, "status": "finished"}
    return Result(f"{job.id} {ended(outcome)}", outcome.detail, data=data, importance="high")


def ended(outcome: Outcome) -> str:
    return f"{'failed' if outcome.code else 'finished'}: {outcome.summary}"


@contextmanager
def _turn(store: Store, call: Call) -> Iterator[None]:
    seconds = min(call.remaining(), 86_400.0) / 2
    busy = Refusal("BUSY", f"An earlier git change is still running. Wait for it: {hint('vcs', 'status')}")
    if not (lock := locking.claim(store.make("jobs") / "git.lock", max(0.0, seconds))):
        raise busy
    try:
        if (job := _awaited(store, call, seconds)) and job.status == "running":
            raise busy
        yield
    finally:
        lock.release()


def _awaited(store: Store, call: Call, seconds: float) -> Job | None:
    job_id = store.read(_AWAITED) if store.exists("jobs") else None
    if not job_id or not (job := jobs.find(store, job_id.decode(errors="replace"))):
        return None
    if job.status == "running":
        waiting.wait(store, job, call, seconds=seconds)
    return jobs.refreshed(store, job)


def _still_running(job: Job) -> Result:
    summary = f"Not finished yet: {job.id} ({job.command}) goes on. Wait for its outcome: {hint('vcs', 'status')}"
    return Result(summary, data={"operationId": job.id, "status": "running"}, importance="high")


def _outcome(store: Store, job: Job) -> Outcome:
    if outcome := store.find(f"jobs/{job.id}/git.json", Outcome):
        return outcome
    if job.status == "timed_out":
        return Outcome(f"{job.command} ran out of time (max_command_seconds) and was ended.", code="TIMEOUT")
    if job.status == "cancelled":
        return Outcome(f"{job.command} was cancelled.", code="TIMEOUT")
    message = f"{job.command} ended without saying how. See what it did: {hint('vcs', 'status')}"
    return Outcome(message, jobs.tail(store, job.id, 1000), code="IO_ERROR")
