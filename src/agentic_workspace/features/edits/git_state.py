"""HEAD and the index, for the undo of a command that changed them along with the files.

Undo puts the index back. It never moves HEAD, since a commit may have been pushed or built on: it refuses, and names
the git command that does.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agentic_workspace.errors import Refusal, command_line, user_command
from agentic_workspace.files.rules import git_folder, repository_top
from agentic_workspace.spawn import programs, running
from agentic_workspace.store.transactions import GitMove, Head, Transaction

GIT_SECONDS = 30
MAX_INDEX_BYTES = 100_000_000
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
Index = dict[str, list[str]]
"""The entries of each path: mode, object and stage. A path in conflict has several."""


@dataclass(frozen=True)
class GitState:
    head: Head
    index: Index


def read(root: Path) -> GitState | None:
    """None outside a repository."""
    top = repository_top(root)
    if top is None:
        return None
    folder = git_folder(top)
    operation = next((name for marker, name in _OPERATIONS.items() if os.path.lexists(folder / marker)), "")
    branch = _git(root, "symbolic-ref", "--quiet", "--short", "HEAD").strip()
    commit = _git(root, "rev-parse", "--quiet", "--verify", "HEAD").strip()
    index: Index = {}
    for line in _git(root, "ls-files", "--stage", "-z").split("\0")[:-1]:
        entry, _, name = line.partition("\t")
        index.setdefault(name, []).append(entry)
    return GitState(Head(branch, commit, operation), index)


def compare(before: GitState | None, after: GitState | None) -> GitMove | None:
    if not before or not after or before == after:
        return None
    names = sorted(before.index.keys() | after.index.keys())
    pairs = {name: (before.index.get(name, []), after.index.get(name, [])) for name in names}
    return GitMove(before.head, after.head, {name: pair for name, pair in pairs.items() if pair[0] != pair[1]})


def plan_undo(root: Path, targets: Sequence[Transaction], notes: list[str], *, force: bool) -> GitMove | None:
    """What undoing `targets`, oldest first, does to the index. It refuses if they moved HEAD and that is not back."""
    moves = [(each.id, each.git) for each in targets if each.git and each.is_sealed()]
    now = read(root) if moves else None
    if now is None:
        return None
    for id, move in moves:
        if _position(move.before) == _position(move.after):
            continue
        if _position(now.head) == _position(move.before):
            break
        way = f"`{_way_back(move, now.head)}`"
        if force:
            notes.append(f"Only the files were restored, and git's HEAD stays. To move it back too, run {way}.")
            return None
        files_only = user_command("undo", id, "--force", folder=root)
        message = f"Nothing was undone: {id} also moved git's HEAD. Run {way}, then undo again."
        raise Refusal("UNSUPPORTED", f"{message} To restore only the files, the user can run: {files_only}")
    index = dict(now.index)
    for _, move in reversed(moves):
        for name, (before, after) in move.index.items():
            if index.get(name, []) == after:  # Otherwise something else has been staged there since.
                index[name] = before
    return compare(now, GitState(now.head, {name: entries for name, entries in index.items() if entries}))


def write_index(root: Path, move: GitMove) -> bool:
    """Whether git accepted it. It does not while another git holds the index's lock."""
    top = repository_top(root) or root
    lines = []
    for name, (before, after) in move.index.items():
        path = (root / name).relative_to(top).as_posix()
        if before:
            no_object = "0" * len(before[0].split()[1])
            lines.append(f"0 {no_object}\t{path}\0")
        lines += [f"{entry}\t{path}\0" for entry in after]
    done = _run(root, ["update-index", "-z", "--index-info"], os.fsencode("".join(lines)))
    return done is not None and done.exit_code == 0


def may_run_git(line: str) -> bool:
    return bool(re.search(r"\b(git|gh)\b", line))


def _position(head: Head) -> tuple[str, str]:
    """A new branch at the same commit has the same files, so only the commit and an unfinished operation count."""
    return head.commit, head.operation


def _way_back(move: GitMove, now: Head) -> str:
    before = move.before
    if now.operation and now.operation != before.operation:
        return f"git {now.operation} --abort"
    if before.branch != now.branch:
        return command_line(["git", "switch", *([before.branch] if before.branch else ["--detach", before.commit])])
    if now.commit != move.after.commit:
        return f"git revert {before.commit[:12]}..{move.after.commit[:12]}"
    # A plain reset leaves the files alone, so the undo that follows can also bring back uncommitted work.
    return f"git reset {before.commit[:12]}" if before.commit else "git update-ref -d HEAD"


def _git(root: Path, *words: str) -> str:
    done = _run(root, words)
    return os.fsdecode(done.stdout) if done and done.exit_code == 0 else ""


def _run(root: Path, words: Sequence[str], input: bytes | None = None) -> running.Finished | None:
    """These commands start no program that the repository names, once its monitor and its hooks are off."""
    program, top = programs.own_program("git", root), repository_top(root)
    if not program or not top:
        return None
    # Naming the repository keeps git from taking a folder that a command filled with look-alike files for one.
    argv = [program, f"--git-dir={top / '.git'}", f"--work-tree={top}"]
    argv += ["-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}", *words]
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
    return running.run(argv, cwd=root, env=env, timeout=GIT_SECONDS, input=input, max_bytes=MAX_INDEX_BYTES)
