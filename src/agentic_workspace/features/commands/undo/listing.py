"""The names that a run's record covers. The workspace is walked again only when a folder or an ignore file changed.

It covers ignored files too, since a development database or a folder of data usually is one.
"""

import os
import time
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.files import disposable, ignores, rules, walk
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.spawn.folders import is_settled

MAX_NAMES = 100_000
MAX_IGNORED_NAMES = 50_000
Stamp = tuple[int, int] | None


class Listing(NamedTuple):
    files: list[str]
    folders: set[str]
    ignored: set[str]
    """The topmost of those that the project ignores."""
    left_out: set[str]
    """What is there but not listed. If a command changes the ignore rules, these must not pass for its new files."""
    too_many: list[str]
    """The paths that are left out only because of a limit. "." is the whole workspace."""
    stamps: dict[str, Stamp]
    """Of every path that decides the listing. Empty when one changed too recently to be trusted."""

    def is_current(self) -> bool:
        return bool(self.stamps) and all(_stamp(path) == stamp for path, stamp in self.stamps.items())

    def is_ignored(self, name: str) -> bool:
        return _is_within(name, self.ignored)

    def is_left_out(self, name: str) -> bool:
        return "." in self.left_out or _is_within(name, self.left_out)


def make(workspace: Workspace, no_undo_patterns: tuple[str, ...] = ()) -> Listing:
    started = time.time_ns()
    lister = _Lister(workspace, no_undo_patterns)
    for name in sorted(lister.add_shown()):
        lister.add_ignored(name)
    stamps = {path: _stamp(path) for path in lister.deciding}
    is_trusted = all(is_settled(max(stamp), started) for stamp in stamps.values() if stamp)
    return lister.made._replace(stamps=stamps if is_trusted else {})


class _Lister:
    def __init__(self, workspace: Workspace, no_undo_patterns: tuple[str, ...]) -> None:
        self.workspace, self.root = workspace, os.path.join(workspace.root, "")
        self.is_unwanted = rules.matcher(no_undo_patterns) if no_undo_patterns else lambda name: False
        self.made = Listing([], set(), set(), set(), [], {})
        self.deciding = [str(path) for path in _outer_rules(workspace.root)]
        self.ignored_names_left = MAX_IGNORED_NAMES

    def add_shown(self) -> list[str]:
        """Adds what the project does not ignore. Returns the rest, each folder with a slash after it."""
        made, ignored = self.made, list[str]()
        for prefix, folders, files in walk.levels(self.workspace):
            present = _entries(self.root + prefix)
            self.deciding += [self.root + prefix + name for name in ("", *present.keys() & ignores.FILES)]
            if len(made.files) + len(made.folders) + len(folders) + len(files) > MAX_NAMES:
                self._give_up(prefix.removesuffix("/") or ".")
                folders.clear()
                continue
            names = [entry.name for entry in files]
            ignored += [prefix + name + present[name] for name in present.keys() - {*names, *folders}]
            folders[:] = [name for name in folders if self._is_wanted(f"{prefix}{name}/")]
            made.folders.update(prefix + name for name in folders)
            made.files.extend(filter(self._is_wanted, (prefix + name for name in names)))
        return ignored

    def add_ignored(self, top: str) -> None:
        found = [top] if self._is_worth_saving(top, is_in_data=False) else []
        for name in found:
            if len(found) > self.ignored_names_left:
                return self._give_up(top.removesuffix("/"))
            if name.endswith("/"):
                inside = (name + entry + slash for entry, slash in _entries(self.root + name).items())
                found += filter(self._is_worth_saving, inside)
                self.deciding.append(self.root + name)
        self.ignored_names_left -= len(found)
        self.made.ignored.add(top.removesuffix("/"))
        self.made.folders.update(name.removesuffix("/") for name in found if name.endswith("/"))
        return self.made.files.extend(name for name in found if not name.endswith("/"))

    def _is_wanted(self, name: str) -> bool:
        if self.is_unwanted(name):
            self.made.left_out.add(name.removesuffix("/"))
            return False
        return True

    def _is_worth_saving(self, name: str, is_in_data: bool = True) -> bool:
        bare = name.removesuffix("/")
        if name.endswith("/"):
            is_tools_own = disposable.is_folder(self.root + bare, is_in_data=is_in_data)
        else:
            is_tools_own = disposable.is_file(name)
        if is_tools_own or bare.rpartition("/")[2] in ignores.NEVER or bare in self.workspace.private_names:
            self.made.left_out.add(bare)
            return False
        return self._is_wanted(name)

    def _give_up(self, name: str) -> None:
        self.made.left_out.add(name)
        self.made.too_many.append(name)


def _entries(path: str) -> dict[str, str]:
    """Each name in a folder, with a slash if it is a folder itself."""
    try:
        with os.scandir(path) as entries:
            return {entry.name: "/" if walk.is_folder(entry) else "" for entry in entries}
    except OSError:
        return {}


def _is_within(name: str, tops: Collection[str]) -> bool:
    while name and name not in tops:
        name = name.rpartition("/")[0]
    return bool(name)


def _outer_rules(root: Path) -> list[Path]:
    names = (".gitignore", ".git/info/exclude", ".git/index")
    return [folder / name for folder in (root, *root.parents) for name in names]


def _stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns
