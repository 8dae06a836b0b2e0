"""A run's own git worktree, and the one planned transaction in which its changes come back."""

import os
import time
from pathlib import Path

import platformdirs

from agentic_workspace.actions import Call
from agentic_workspace.agent.subagents.runs import Run, Runs
from agentic_workspace.base.settings import Settings, home
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.commands import jobs, waiting
from agentic_workspace.features.edits.planning import plan_contents
from agentic_workspace.features.git import worktrees
from agentic_workspace.files.rules import repository_top
from agentic_workspace.store import Store
from agentic_workspace.store.opening import workspace_at

STOP_SECONDS = 10


def folder(root: Path, id: str) -> Path:
    """Follows from the id alone, so that no record can point us at another folder.

    It lies beside our own folders, which no tool may read, and not in a temporary one, which a restart empties.
    """
    name = f"{home.APP}-worktrees"
    moved = home.moved_home()
    base = moved.with_name(f"{moved.name}-worktrees") if moved else platformdirs.user_data_path(name, appauthor=False)
    return Path(os.path.realpath(base)) / home.folder_key(root) / id


def check_possible(root: Path) -> None:
    if not repository_top(root):
        raise Refusal(
            "UNSUPPORTED", f"A worktree needs a git repository. Leave isolation out, or: {hint('vcs', 'init')}"
        )
    if folder(root, "run").is_relative_to(root):
        raise Refusal("UNSUPPORTED", "Worktrees would lie inside this workspace. Leave isolation out.")


def enter(root: Path, id: str, settings: Settings) -> tuple[Path, bool]:
    """The folder to work in, and whether it is a new copy."""
    if os.path.lexists(place := folder(root, id)):
        return worktrees.root_of(place), False
    place.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return worktrees.add(root, place, settings), True


def stop_jobs(copy: Path) -> None:
    """Nobody else could: a worktree's jobs are listed only in its own store, which goes with it."""
    live = jobs.running(store := Store(copy))
    for job in live:
        jobs.stop(store, job)
    call = Call(deadline=time.monotonic() + STOP_SECONDS)
    for job in live:
        waiting.wait(store, job, call)


def hand_back(store: Store, settings: Settings, run: Run) -> str:
    """Plans the worktree's changes, and removes it only if none would be lost. Gives what the caller should know."""
    if not os.path.lexists(place := folder(store.root, run.id)):
        return ""
    stop_jobs(copy := worktrees.root_of(place))
    changes = worktrees.changes(place, settings)
    for name in [name for name, old in changes.expected.items() if not old and os.path.lexists(store.root / name)]:
        # The run never saw the user's file of that name, which is usually an ignored one.
        del changes.contents[name], changes.expected[name]
        changes.skipped.append(name)
    if changes.contents:
        workspace, title = workspace_at(store.root, settings), f"{run.id}: {clip(run.task, 120)}"
        modes = {name: os.lstat(copy / name).st_mode for name, data in changes.contents.items() if data is not None}
        try:
            planned = plan_contents(workspace, store, settings, title, changes.contents, changes.expected, modes)
        except Refusal as refusal:
            raise Refusal(refusal.code, f"{refusal.message} The run's work is kept in {copy}.") from None
        run.planned.append(planned.id)
        Runs(store).save(run)
    if changes.skipped:
        return f"Not handed back, but kept in {copy}: {clip(', '.join(changes.skipped), 300)}."
    worktrees.remove(place)
    return "" if changes.contents else "It changed no file."
