"""Work inside submodules. Each is opened as a repository of its own, so git never runs under its config unasked."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from agentic_workspace.actions import Result
from agentic_workspace.errors import Refusal
from agentic_workspace.features.git import commits, hooks, paths
from agentic_workspace.features.git.effects import GitChange
from agentic_workspace.features.git.repository import Repository

MAX_OPENED = 20


def tracked(repo: Repository) -> list[str]:
    """The workspace's submodules, by git's names."""
    entries = repo.whole("ls-files", "-z", "--stage", "--", *paths.specs(repo, []))
    return [entry.partition("\t")[2] for entry in entries if entry.startswith("160000")]


def within(repo: Repository, names: Sequence[str]) -> Iterator[tuple[str, Repository, list[str]]]:
    """Each submodule that `names` reach: its folder, its repository, and those names as it knows them."""
    if not (repo.top / ".gitmodules").is_file():
        return
    folders = (repo.inside(name) or "" for name in tracked(repo))
    for folder in islice((each for each in folders if os.path.lexists(repo.root / each / ".git")), MAX_OPENED):
        is_covered = not names or any(name == "." or f"{folder}/".startswith(f"{name}/") for name in names)
        inner = [name.removeprefix(f"{folder}/") for name in names if name.startswith(f"{folder}/")]
        top = repo.root / folder
        if (is_covered or inner) and top.resolve() == top:
            with suppress(Refusal):
                opened = Repository(repo.outer, repo.settings, repo.call, top)
                if opened.own.is_relative_to(repo.root) or opened.own.is_relative_to(repo.common):
                    yield folder, opened, ["."] if is_covered else inner


def outside(repo: Repository, names: Sequence[str]) -> list[str]:
    """`names`, with each that lies in a submodule as that submodule."""
    folders = [folder for folder, _, _ in within(repo, names)]
    return list(dict.fromkeys(next((each for each in folders if name.startswith(f"{each}/")), name) for name in names))


def commit(repo: Repository, message: str, names: Sequence[str]) -> GitChange | Result:
    """Commits in each submodule that `names` reach, and then here, with those new commits."""
    found = {folder: (each, commits.commit(each, message, own)) for folder, each, own in within(repo, names) if names}
    inner = {folder: (each, change) for folder, (each, change) in found.items() if isinstance(change, GitChange)}
    own = outside(repo, names)
    outer = commits.commit(repo, message, own)
    if not inner:
        return outer
    if any(hooks.unconfined(each) for each, _ in inner.values()):
        raise Refusal("NOT_ALLOWED", "A submodule's own config names programs. Ask the user to commit in it.")
    parts = {f"In the submodule {folder}": change for folder, (_, change) in inner.items()}
    shown = parts | ({"Here": outer} if isinstance(outer, GitChange) else {})

    def run() -> Result:
        lines = []
        for folder, (_, change) in inner.items():
            lines.append(f"In {folder}: {change.run().summary}")
        last = commits.commit(repo, message, own)
        result = last.run() if isinstance(last, GitChange) else last
        return replace(result, detail="\n".join([*lines, result.detail]).strip())

    def preview() -> str:
        return "\n\n".join(f"{where}: {change.preview()}" for where, change in shown.items())

    title, state = f"Commit in {paths.listed(inner)} and here", [change.digest for change in shown.values()]
    return GitChange(("git", "commit"), title, preview, state, run, programs=hooks.unconfined(repo))
