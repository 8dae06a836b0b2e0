"""Turns a worked-out change into an Effect that does exactly what was shown, or nothing."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass

from agentic_workspace.actions import Effect, Result, digest_of
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.commands.policy.rules import is_denied
from agentic_workspace.features.git import background, hooks
from agentic_workspace.features.git.repository import Repository
from agentic_workspace.store import Store, evidence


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
    moves_files: bool = False
    """It changes the working tree, so earlier test runs prove nothing afterwards."""

    @property
    def digest(self) -> str:
        return digest_of("vcs", self.words, self.title, self.state, self.programs)


def gated(repo: Repository, store: Store, work_out: Callable[[], GitChange | Result]) -> Effect | Result:
    """`work_out` only reads. It is called again just before the change, which runs only if nothing differs."""
    background.wait_for_turn(store, repo.call)
    if isinstance(change := work_out(), Result):
        return change
    refuse_denied(change.words, repo.settings)
    digest = change.digest
    suspect = hooks.is_suspect(repo)
    programs = hooks.unconfined(repo) if suspect else change.programs

    def carry_out() -> Result:
        repo.start_over(repo.settings.max_command_seconds)
        planted = suspect and hooks.unconfined(repo) != programs
        if isinstance(again := work_out(), Result) or again.digest != digest or planted:
            message = "The repository changed after this call was prepared, so nothing was done."
            raise Refusal("STALE", f"{message} Look again: {hint('vcs', 'status')}")
        if again.moves_files:
            forget_test_runs(store, " ".join(again.words[:2]))
        result = again.run()
        result.detail = "\n".join(filter(None, [result.detail, *repo.remarks]))
        return result

    return Effect(
        "publish" if change.publishes else "git",
        change.title,
        programs + change.preview(),
        digest_of(digest, programs),
        lambda: background.run(store, repo.call, change.title, carry_out),
        destructive=change.destructive,
        singly=suspect and bool(programs),
        also=("git",) if change.publishes else (),
    )


def forget_test_runs(store: Store, cause: str) -> None:
    with store.lock():
        evidence.edited(store, cause)


def refuse_denied(words: tuple[str, ...], settings: Settings) -> None:
    for rule in settings.denied_commands:
        if is_denied(words, shlex.split(rule)):
            message = f"The user's denied_commands setting forbids `{clip(rule)}`."
            raise Refusal("NOT_ALLOWED", f"{message} Ask the user to do it themselves.")
