"""Keeps `.agentic`, with its chats and logs, out of a typed `git add --force` or `git stash --all`."""

import os
from pathlib import Path

from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.policy.git_words import GitCall
from agentic_workspace.features.commands.policy.hazards import has, operands
from agentic_workspace.features.git import index, paths
from agentic_workspace.features.git.repository import Repository
from agentic_workspace.files.rules import STORE


def exclusion(repo: Repository, call: GitCall) -> list[str]:
    """The pathspec to add to a call that would take the whole workspace, ignored files included."""
    if repo.root != repo.outer.root or not takes_ignored(call):
        return []
    named = _named(call) if call.verb == "add" else []
    takes_all = not named or any(map(repo.root.is_relative_to, named))
    return [f":(top,exclude,literal){repo.prefix}{STORE}"] if takes_all else []


def refuse_taking(repo: Repository, call: GitCall, *, is_alone: bool) -> None:
    """Refuses a call that names the records, or that needs the pathspec and cannot be given it."""
    names_them = takes_ignored(call) and any(path.is_relative_to(repo.root / STORE) for path in _named(call))
    if names_them or (exclusion(repo, call) and not is_alone):
        message = f"git {call.verb} would take {STORE}, this server's own records, which are never in a commit."
        raise Refusal("PROTECTED_PATH", f"{message} Name the files that you mean.")


def unstage(repo: Repository) -> None:
    """For after a forced `add`, since a pattern or a variable may have matched them too."""
    index.unstage(repo, {name: change for name, change in index.staged(repo).items() if paths.is_reserved(name)})


def takes_ignored(call: GitCall) -> bool:
    if call.verb == "stash":
        return has([word for word in call.arguments if " " not in word], "a", "--all")
    has_paths = bool(operands(call.arguments)) or has(call.arguments, "A", "--all")
    return call.verb == "add" and has_paths and has(call.arguments, "f", "--force")


def _named(call: GitCall) -> list[Path]:
    return [Path(os.path.normpath(Path(call.folder, word))) for word in operands(call.arguments)]
