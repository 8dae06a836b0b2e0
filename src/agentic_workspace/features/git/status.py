"""What differs between the last commit, the index and the working tree, inside the workspace."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agentic_workspace.actions import Result
from agentic_workspace.base.texts.words import count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.git import filtered, paths
from agentic_workspace.features.git.repository import Repository

_WORDS = {"A": " (new)", "D": " (deleted)", "T": " (type changed)", "F": " (behind a filter; may be unchanged)"}
_UNFINISHED = {"MERGE_HEAD": "merge", "rebase-merge": "rebase", "rebase-apply": "rebase", "REVERT_HEAD": "revert"}
_UNFINISHED |= {"CHERRY_PICK_HEAD": "cherry-pick", "BISECT_LOG": "bisection"}
_FIELDS = {"1": 8, "2": 9, "u": 10}


class PathStatus(NamedTuple):
    name: str
    staged: str = "."
    """git's letter for the change in the index, `U` for a conflict, or a dot."""
    unstaged: str = "."
    """The same for the working tree, with `?` for a file that is not tracked."""
    was: str = ""
    submodule: bool = False
    is_unsure: bool = False
    """It is behind a filter, and may only have been touched."""


class Status(NamedTuple):
    branch: dict[str, str]
    """`oid`, `head`, `upstream` and `ab`, as git gives them."""
    entries: list[PathStatus]


def read(repo: Repository, names: Sequence[str] = (), *, untracked: str = "all", renames: bool = False) -> Status:
    options = ("--porcelain=v2", "-z", "--branch", "--ignore-submodules=dirty", f"--untracked-files={untracked}")
    specs = paths.specs(repo, names)
    records = iter(repo.whole("status", *options, "--renames" if renames else "--no-renames", "--", *specs))
    found = Status({}, [])
    for record in records:
        if record.startswith("# branch."):
            key, _, found.branch[key] = record.removeprefix("# branch.").partition(" ")
        elif record[0] == "?":
            if not repo.inside(record[2:]) and untracked != "all":
                return read(repo, names, renames=renames)  # git folded the whole workspace into one entry.
            found.entries.append(PathStatus(repo.inside(record[2:]) or "", unstaged="?"))
        elif record[0] in _FIELDS:
            _, letters, kind, *_, name = record.split(" ", _FIELDS[record[0]])
            was = repo.inside(next(records)) if record[0] == "2" else ""
            staged, unstaged = ("U", "U") if record[0] == "u" else (letters[0], letters[1])
            found.entries.append(PathStatus(repo.inside(name) or "", staged, unstaged, was or "", kind[0] == "S"))
    found.entries[:] = [
        entry for entry in found.entries if entry.name and not (entry.unstaged == "?" and paths.is_reserved(entry.name))
    ]
    same, unsure = filtered.sort_out(repo, [entry.name for entry in found.entries if entry.unstaged == "M"])
    entries = (entry._replace(unstaged=".") if entry.name in same else entry for entry in found.entries)
    changed = (entry for entry in entries if (entry.staged, entry.unstaged) != (".", "."))
    return found._replace(entries=[entry._replace(is_unsure=entry.name in unsure) for entry in changed])


def conflicts(repo: Repository, names: Sequence[str] = ()) -> list[str]:
    return [entry.name for entry in read(repo, names, untracked="no").entries if entry.staged == "U"]


def refuse_conflicts(names: list[str]) -> None:
    if names:
        way = hint("vcs", "add", paths=names[:3])
        raise Refusal("INVALID_INPUT", f"Conflicts remain in {paths.files(names)}. Resolve them, then: {way}")


def unfinished(repo: Repository) -> str:
    """The operation that git is in the middle of, if any."""
    return next((what for name, what in _UNFINISHED.items() if (repo.own / name).exists()), "")


def report(repo: Repository, names: Sequence[str], inner: Iterable[tuple[str, Repository, list[str]]]) -> Result:
    """`inner` are the submodules to look into."""
    branch, entries = read(repo, names, untracked="all" if names else "normal", renames=True)
    for folder, submodule, own in inner:
        found = read(submodule, own, untracked="normal").entries
        entries += [entry._replace(name=f"{folder}/{entry.name}") for entry in found]
    settled = [entry for entry in entries if entry.staged != "U"]
    groups = {
        "conflicted": [paths.shown(entry.name) for entry in entries if entry.staged == "U"],
        "staged": [_label(entry.name, entry.staged, entry.was) for entry in settled if entry.staged != "."],
        "unstaged": [
            _label(entry.name, "F" if entry.is_unsure else entry.unstaged)
            for entry in settled
            if entry.unstaged not in ".?"
        ],
        "untracked": [paths.shown(entry.name) for entry in entries if entry.unstaged == "?"],
    }
    filled = {word: labels for word, labels in groups.items() if labels}
    lines, more = [], ""
    for word, labels in filled.items():
        room, fitting = repo.call.budget // (2 * len(filled)) if not names else repo.call.budget // len(filled) - 50, 0
        while fitting < len(labels) and (room := room - len(labels[fitting]) - 2) > 0:
            fitting += 1
        lines.append(f"{word}: {paths.listed(labels, max(1, fitting))}")
        if fitting < len(labels):
            above = (entry.name.rpartition("/")[0] for entry in reversed(entries) if "/" in entry.name)
            more = f"For one folder: {hint('vcs', 'status', paths=[next(above, ...)])}"
    counts = ", ".join(f"{len(labels):,} {word}" for word, labels in filled.items()) or "nothing to commit"
    during = f" A {what} is in progress." if (what := unfinished(repo)) else ""
    detached = branch["head"] == "(detached)"
    data: dict[str, object] = {"branch": None if detached else branch["head"], "clean": not entries}
    data |= {word: len(labels) for word, labels in groups.items()}
    return Result(f"{_position(branch)}: {counts}.{during}", "\n".join(lines), more, data=data)


def _label(name: str, letter: str, was: str = "") -> str:
    return paths.shown(name) + (f" (was {paths.shown(was)})" if was else _WORDS.get(letter, ""))


def _position(branch: dict[str, str]) -> str:
    if branch["head"] == "(detached)":
        return f"HEAD is detached at {branch['oid'][:7]}"
    if branch["oid"] == "(initial)":
        return f"On {branch['head']} (no commits yet)"
    if "ab" not in branch:
        return f"On {branch['head']}"
    ahead, behind = (abs(int(number)) for number in branch["ab"].split())
    ways = [f"{count(n, 'commit')} {way}" for n, way in ((ahead, "ahead of"), (behind, "behind")) if n]
    return f"On {branch['head']} ({' and '.join(ways) or 'level with'} {branch['upstream']})"
