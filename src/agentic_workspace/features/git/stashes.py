"""stash: put changes aside, and bring them back."""

import os
import re
from collections.abc import Sequence

from agentic_workspace.actions import Result
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.git import commits, index, patches, paths, process, refs, status, submodules
from agentic_workspace.features.git.effects import GitChange
from agentic_workspace.features.git.repository import Repository

MOST_LISTED = 20


def listing(repo: Repository) -> Result:
    if not (lines := _entries(repo)):
        return Result(f"No stashes. To make one: {hint('vcs', 'stash', message=...)}", data={"stashes": 0})
    more = f"To bring one back: {hint('vcs', 'stash', ref='stash@{0}')}"
    summary = f"{count(len(lines), 'stash', 'stashes')}, newest first."
    return Result(summary, "\n".join(lines[:MOST_LISTED]), more, data={"stashes": len(lines)})


def push(repo: Repository, message: str, names: Sequence[str]) -> GitChange | Result:
    """Untracked files go along only under paths that were named. Protected files stay as they are."""
    if not (head := refs.head(repo)).commit:
        raise Refusal("INVALID_INPUT", "There are no commits yet, and git cannot stash before the first one.")
    paths.check_known(repo, names, head.commit)
    entries, staying = [], []
    for entry in status.read(repo, names, untracked="all" if names else "no").entries:
        foreign = entry.submodule or entry.name.endswith("/")
        if foreign or repo.workspace.protection(entry.name) or repo.workspace.is_secret(entry.name):
            staying.append(entry.name.rstrip("/"))
        else:
            entries.append(entry)
    stays = f"Left in place: {paths.listed(staying)}." if staying else ""
    if not (chosen := [entry.name for entry in entries]):
        return Result(f"Nothing to stash. Untracked files are stashed only when named in paths. {stays}".strip())
    contents, patch = commits.preview(repo, [entry for entry in entries if entry.unstaged != "."], chosen)

    def run() -> Result:
        # git would run itself in each submodule that a pathspec covers, under that submodule's own config.
        left_out = [*(repo.prefix + name for name in staying), *submodules.tracked(repo)]
        specs = [*paths.specs(repo, names), *(f":(exclude,literal){name}" for name in left_out)]
        options = ["--include-untracked"] if any(entry.unstaged == "?" for entry in entries) else []
        # git refuses a path whose deletion is staged. It comes back unstaged in any case.
        deleted = [entry.name for entry in entries if entry.staged == "D" and names]
        gone = {repo.prefix + name for name in deleted if not os.path.lexists(repo.root / name)}
        index.unstage(repo, {name: change for name, change in contents.items() if name in gone})
        repo.write("stash", "push", "--quiet", f"--message={clip(message, 200)}", *options, "--", *specs)
        more = f"To bring them back: {hint('vcs', 'stash', ref='stash@{0}')}"
        return Result(f"Stashed {paths.files(chosen)}.", stays, more, data={"files": len(chosen)})

    title = f"Stash {paths.files(chosen)}"
    return GitChange(("git", "stash", "push"), title, patch.preview, (head, message, contents), run)


def restore(repo: Repository, ref: str, keep: bool) -> GitChange:
    name, commit = _chosen(repo, ref)
    tracked, *untracked = (index.changed(repo, *span) for span in _spans(repo, commit))
    # A stash also records all that was staged elsewhere. While that is still staged, applying it changes nothing.
    touched = sorted(set(tracked).intersection(index.changed(repo, "--cached", commit)).union(*untracked))
    for changed in touched:
        if (inside := repo.inside(changed)) is None:
            raise Refusal("OUTSIDE_WORKSPACE", f"{name} changes files outside the workspace. Ask the user to apply it.")
        repo.workspace.check_writable(repo.workspace.resolve(inside, follow=False, near=False))

    def run() -> Result:
        done = repo.attempt("stash", "apply" if keep else "pop", "--quiet", name)
        if done.exit_code == 1 and (conflicts := status.conflicts(repo)):
            summary = f"Applied {name}, with conflicts in {paths.files(conflicts)}. The stash is kept."
            return Result(summary, "Edit out the conflict markers, then add those files.", data={"conflicts": True})
        process.check(done, "git stash", "The stash is kept.")
        restored = [changed.removeprefix(repo.prefix) for changed in touched]
        return Result(f"Brought back {paths.files(restored)}.", data={"files": len(restored), "commit": commit})

    words = ("git", "stash", "apply" if keep else "pop")
    state = (refs.head(repo), commit)
    return GitChange(words, f"Bring back {name}", lambda: _preview(repo, commit), state, run)


def drop(repo: Repository, ref: str) -> GitChange:
    name, commit = _chosen(repo, ref)

    def run() -> Result:
        repo.write("stash", "drop", "--quiet", name)
        return Result(f"Dropped {name}. It was the commit {commit[:10]}.", data={"commit": commit})

    return GitChange(
        ("git", "stash", "drop"), f"Drop {name}", lambda: _preview(repo, commit), commit, run, f"drop {name}"
    )


def _entries(repo: Repository) -> list[str]:
    if not refs.find(repo, "refs/stash"):
        return []
    subjects = repo.whole("log", "-z", "--walk-reflogs", "--format=%gs", "refs/stash", "--")
    return [f"stash@{{{number}}} {clip(subject, 120)}" for number, subject in enumerate(subjects)]


def _chosen(repo: Repository, ref: str) -> tuple[str, str]:
    """By its number or its message; the newest when `ref` is empty."""
    entries = _entries(repo)
    if numbered := re.fullmatch(r"(?:stash)?(?:@?\{?(\d{1,6})\}?)?", ref):
        numbers = [int(numbered[1] or 0)]
    else:
        numbers = [number for number, line in enumerate(entries) if line.endswith(f": {clip(ref, 100)}")]
    if not numbers or numbers[0] >= len(entries):
        known = f"There are: {clip('; '.join(entries), 300)}." if entries else "There are none."
        way = hint("vcs", "stash", message=...)
        raise Refusal("NOT_FOUND", f"There is no stash {clip(ref) or 'to take'}. {known} To make one: {way}")
    return f"stash@{{{numbers[0]}}}", refs.commit(repo, f"refs/stash@{{{numbers[0]}}}")


def _spans(repo: Repository, commit: str) -> list[tuple[str, str]]:
    """A stash keeps untracked files in a third parent."""
    untracked = refs.find(repo, f"{commit}^3")
    return [(f"{commit}^1", commit), *([(refs.empty_tree(repo), untracked)] if untracked else [])]


def _preview(repo: Repository, commit: str) -> str:
    return "\n".join(patches.diff(repo, *span).preview() for span in _spans(repo, commit))
