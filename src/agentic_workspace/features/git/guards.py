"""The checks that typed git and `workspace_vcs` share, for what git itself would let pass."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from agentic_workspace.errors import Refusal
from agentic_workspace.features.git import index, patches, paths, refs
from agentic_workspace.features.git.repository import Repository
from agentic_workspace.files.disposable import is_disposable

MARKER_OPTION = "-G^<<<<<<< "
"""Limits a diff to the files in which a conflict marker comes or goes."""


def untracked_in_the_way(repo: Repository, verb: str, commit: str) -> list[str]:
    """Untracked files that `git VERB COMMIT` would write. git itself spares only those that are not ignored."""
    before, after = span(repo, verb, commit)
    names = set(index.changed(repo, "--cached", "--diff-filter=D", after))
    present = [name for name in names if os.path.lexists(repo.top / name) and not is_disposable(repo.top, name)]
    if present and verb in ("merge", "pull", "cherry-pick", "revert"):
        return sorted(index.changed(repo, before, after).keys() & present)
    return sorted(present)


def span(repo: Repository, verb: str, commit: str) -> tuple[str, str]:
    """The two commits whose difference `git VERB COMMIT` brings to the working files."""
    head, empty = refs.find(repo, "HEAD"), refs.empty_tree(repo)
    if verb in ("merge", "pull"):
        return (head and repo.line("merge-base", head, commit)) or empty, commit
    if verb in ("cherry-pick", "revert"):
        parent = refs.find(repo, f"{commit}^") or empty
        return (commit, parent) if verb == "revert" else (parent, commit)
    return head or empty, commit


def refuse_overwriting(repo: Repository, verb: str, commit: str) -> None:
    if names := untracked_in_the_way(repo, verb, commit):
        message = f"git {verb} would overwrite {paths.listed(names)}, which git has no copy of, so it did not run."
        raise Refusal("STALE", f"{message} Move that out of the way first, or ask the user to.")


def refuse_planted_commands(repo: Repository) -> None:
    """A hook can write the list of a rebase's steps, and git would run what that names outside the sandbox."""
    if has_planted_commands(repo):
        message = "This rebase has commands to run, so it can go on only in the sandbox."
        raise Refusal("NOT_ALLOWED", f"{message} Run git rebase --continue as a command.")


def has_planted_commands(repo: Repository) -> bool:
    with suppress(FileNotFoundError):
        return bool(re.search(rb"(?m)^\s*(x|exec)\s", (repo.own / "rebase-merge/git-rebase-todo").read_bytes()))
    return False


def is_pushed(repo: Repository, commit: str) -> bool:
    return bool(repo.line("for-each-ref", "--count=1", "--contains", commit, "refs/remotes"))


def commits_only_on(repo: Repository, commit: str, branches: Sequence[str] = (), most: int = 1) -> list[str]:
    """The subjects of the commits up to `commit` that no tag has, and no branch but `branches`."""
    left_out = [f"--exclude={branch}" for branch in branches if branch]
    return refs.subjects(repo, commit, "--not", *left_out, "--branches", "--remotes", "--tags", most=most)


def would_strand_commits(repo: Repository) -> bool:
    """Whether HEAD is detached at commits that nothing would point to after a switch."""
    head = refs.head(repo)
    return bool(head.commit and not head.branch and commits_only_on(repo, head.commit))


def commit_warnings(repo: Repository, names: Sequence[str], patch: patches.Patch) -> str:
    found = {
        "secret files": [name for name in names if repo.workspace.is_secret(name)],
        "conflict markers in": [file.name for file in patch.files if "\n+<<<<<<< " in file.hunks],
    }
    return " ".join(f"Warning: it includes {what}: {paths.listed(its)}." for what, its in found.items() if its)
