"""Turns a worked-out change into an Effect that does exactly what was shown, or nothing."""

import importlib
import json
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVarTuple

from agentic_workspace.actions import Call, Effect, Result, digest_of
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, hint, io_refusal
from agentic_workspace.features.commands import jobs
from agentic_workspace.features.commands.policy.rules import is_denied
from agentic_workspace.features.commands.undo import tickets
from agentic_workspace.features.git import hooks, running
from agentic_workspace.features.git.repository import Repository
from agentic_workspace.store import Store, journal
from agentic_workspace.store.opening import workspace_at

Arguments = TypeVarTuple("Arguments")


@dataclass(frozen=True)
class GitChange:
    words: tuple[str, ...]
    """The command that it amounts to, for `denied_commands`."""
    title: str
    preview: Callable[[], str]
    state: object
    """The commits, contents and addresses that decide what `run` does."""
    run: Callable[[], Result]
    destructive: str = ""
    publishes: bool = False
    programs: str = ""
    """What it may run outside the sandbox, said first in the preview."""

    @property
    def digest(self) -> str:
        return digest_of("vcs", self.words, self.title, self.state, self.programs)


def gated(
    repo: Repository,
    store: Store,
    work_out: Callable[[Repository, *Arguments], GitChange | Result],
    *arguments: *Arguments,
) -> Effect | Result:
    """`work_out` only reads. The job calls it again with the same `arguments`, and goes on only if nothing differs."""
    running.wait_for_turn(store, repo.call)
    if isinstance(change := work_out(repo, *arguments), Result):
        return change
    refuse_denied(change.words, repo.settings)
    programs = _programs(repo, change)
    digest = digest_of(change.digest, programs)
    order = json.dumps([work_out.__module__, work_out.__name__, arguments, digest])
    return Effect(
        "publish" if change.publishes else "git",
        change.title,
        programs + change.preview(),
        digest,
        lambda: running.run(store, repo.settings, repo.call, clip(shlex.join(change.words), 120), order),
        destructive=change.destructive,
        singly=hooks.is_suspect(repo) and bool(programs),
        also=("git",) if change.publishes else (),
    )


def carry_out(root: Path, settings: Settings, job_id: str, order: str) -> int:
    """In the job's process: makes the change that `gated` ordered, and stores how it went. Returns the exit code."""
    store = Store(root)
    try:
        repo = Repository(workspace_at(root, settings), settings, Call())
        if ticket := tickets.find(root, job_id):
            repo.author = ticket.author
        result = _made(repo, order)
        is_important = result.importance != "normal"
        outcome = running.Outcome(result.summary, result.detail, result.more, result.data, is_important=is_important)
    except (Refusal, OSError) as error:
        refusal = io_refusal(error)
        outcome = running.Outcome(refusal.message, refusal.output, data=refusal.details, code=refusal.code)
    running.save_outcome(store, job_id, outcome)
    sys.stdout.buffer.write(f"{outcome.summary}\n{outcome.detail}".encode(errors="replace"))
    if jobs.went_on(store, job_id):
        with suppress(OSError, Refusal):  # `status` gives the outcome even where the journal cannot take it.
            journal.add(store, "refusal" if outcome.code else "mutation", "vcs", f"{job_id} {running.ended(outcome)}")
    return 1 if outcome.code else 0


def _made(repo: Repository, order: str) -> Result:
    module, function, arguments, digest = json.loads(order)
    change: GitChange | Result = getattr(importlib.import_module(module), function)(repo, *arguments)
    if isinstance(change, Result) or digest_of(change.digest, _programs(repo, change)) != digest:
        message = "The repository changed after this call was prepared, so nothing was done."
        raise Refusal("STALE", f"{message} Look again: {hint('vcs', 'status')}")
    result = change.run()
    result.detail = "\n".join(filter(None, [result.detail, *repo.remarks]))
    return result


def _programs(repo: Repository, change: GitChange) -> str:
    return hooks.unconfined(repo) if hooks.is_suspect(repo) else change.programs


def refuse_denied(words: tuple[str, ...], settings: Settings) -> None:
    for rule in settings.denied_commands:
        if is_denied(words, shlex.split(rule)):
            message = f"The user's denied_commands setting forbids `{clip(rule)}`."
            raise Refusal("NOT_ALLOWED", f"{message} Ask the user to do it themselves.")
