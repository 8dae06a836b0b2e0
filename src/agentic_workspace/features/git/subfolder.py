"""Keeps typed git to the workspace, where that is one folder of a larger repository, as in a monorepo."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.policy.git_words import GitCall
from agentic_workspace.features.commands.policy.hazards import has, operands
from agentic_workspace.features.git import guards, index, paths
from agentic_workspace.features.git.repository import Repository

_TAKES_PATHS = ("add", "commit", "stash", "restore", "checkout", "reset", "rm", "mv")


def limits(repo: Repository, call: GitCall) -> list[str]:
    """The workspace as a pathspec, for an `add` or a `stash` that would take the whole repository."""
    return [f":(top,literal){repo.prefix}"] if repo.prefix and _sweeps(call) else []


def refuse_reaching_out(repo: Repository, call: GitCall, *, is_alone: bool) -> None:
    """Refuses to stage, commit or discard the user's work in the rest of the repository."""
    if not repo.prefix:
        return
    named = _paths(call)
    if any(word.startswith(":") or not _is_inside(repo, call, word) for word in named):
        raise Refusal("OUTSIDE_WORKSPACE", f"git {call.verb} may name only paths in the workspace.")
    is_limited = any(os.path.lexists(Path(call.folder, word)) for word in named)
    if is_limited or not (call.verb in ("commit", "reset") or (_sweeps(call) and not is_alone)):
        return
    names = list(index.staged(repo)) if "--soft" not in call.arguments else []
    if _sweeps(call) or has(_options(call), "a", "--all", "--hard"):
        names += index.changed(repo)
    if others := _outside(repo, names):
        message = f"git {call.verb} would also take changes outside the workspace: {paths.listed(others, 3)}."
        raise Refusal("OUTSIDE_WORKSPACE", f"{message} Name the workspace as its path, by ending it with: -- .")


def refuse_moving_files_outside(repo: Repository, call: GitCall, commits: Sequence[str]) -> None:
    """The sandbox cannot write those, so git would stop half way."""
    if not repo.prefix:
        return
    if others := _outside(repo, (name for commit in commits for name in moved(repo, call.verb, commit))):
        message = f"git {call.verb} would change files outside the workspace, such as {paths.listed(others, 1)}."
        way = "Only a plain checkout, switch, merge, rebase, cherry-pick or revert can do that."
        raise Refusal("OUTSIDE_WORKSPACE", f"{message} {way} For more, the user must open the repository's top folder.")


def moved(repo: Repository, verb: str, commit: str) -> list[str]:
    """git's names of the working files that `git VERB COMMIT` may write."""
    return list(index.changed(repo, *guards.span(repo, verb, commit)))


def goes_on(call: GitCall) -> bool:
    return not {"--continue", "--abort", "--skip"}.isdisjoint(call.arguments)


def _sweeps(call: GitCall) -> bool:
    if call.verb == "add":
        return not _paths(call) and has(call.arguments, "Au", "--all", "--update")
    is_push = call.verb == "stash" and (call.arguments[:1] in ([], ["push"]) or call.arguments[0].startswith("-"))
    return is_push and not _paths(call)


def _options(call: GitCall) -> list[str]:
    return [word for word in _without_messages(call) if word.startswith("-") and " " not in word]


def _paths(call: GitCall) -> list[str]:
    """The words that may be paths."""
    found = operands(_without_messages(call)) if call.verb in _TAKES_PATHS else []
    return found[1:] if call.verb == "stash" and found[:1] == ["push"] else found


def _without_messages(call: GitCall) -> list[str]:
    def takes_message(word: str) -> bool:
        return word in ("--message", "-F", "--file") or (word[:2] != "--" and word[:1] == "-" and word[-1] == "m")

    return [word for before, word in zip(call.words, call.arguments, strict=False) if not takes_message(before)]


def _is_inside(repo: Repository, call: GitCall, word: str) -> bool:
    return Path(os.path.normpath(Path(call.folder, word))).is_relative_to(repo.root)


def _outside(repo: Repository, names: Iterable[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if repo.inside(name) is None]
