"""The names that a run's record covers. The workspace is walked again only when a folder or an ignore file changed."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.errors import Refusal
from agentic_workspace.files import ignores, walk
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.spawn import folders as tree

MAX_NAMES = 100_000
_TOOLS_OWN = ignores.NEVER | ignores.DEPENDENCIES | ignores.CACHES
Stamp = tuple[int, int] | None


class Listing(NamedTuple):
    files: list[str]
    folders: set[str]
    ignored: set[str]
    """What is there but left out. If a command changes the ignore rules, these must not pass for its new files."""
    stamps: dict[str, Stamp]
    """Of every path that decides the listing. Empty when one changed too recently to be trusted."""

    def is_current(self) -> bool:
        return bool(self.stamps) and all(_stamp(path) == stamp for path, stamp in self.stamps.items())

    def was_ignored(self, name: str) -> bool:
        while name and name not in self.ignored:
            name = name.rpartition("/")[0]
        return bool(name)


def make(workspace: Workspace) -> Listing:
    root, started = os.path.join(workspace.root, ""), time.time_ns()
    made, known = Listing([], set(), set(), {}), tree.scan(workspace.root)
    deciding = [str(path) for path in _outer_rules(workspace.root)]
    for prefix, folders, files in walk.levels(workspace):
        names = [entry.name for entry in files]
        present = _present(root + prefix, known.get(prefix))
        made.files.extend(prefix + name for name in names)
        made.folders.update(prefix + name for name in folders)
        made.ignored.update(prefix + name for name in present.difference(names, folders))
        deciding += [root + prefix, *(root + prefix + name for name in present.intersection(ignores.FILES))]
        if len(made.files) + len(made.folders) > MAX_NAMES:
            raise Refusal("TOO_LARGE", f"the workspace has over {MAX_NAMES:,} paths that are not ignored")
    stamps = {path: _stamp(path) for path in deciding}
    settled = all(tree.is_settled(max(stamp), started) for stamp in stamps.values() if stamp)
    return made._replace(stamps=stamps if settled else {})


def ignored_names(root: Path, listed: Listing) -> dict[str, frozenset[str]]:
    """By folder. What tools own and can make again is not looked at."""
    found: dict[str, set[str]] = {}
    for name in listed.ignored:
        folder, slash, last = name.rpartition("/")
        found.setdefault(folder + slash, set()).add(last)
    inside = {prefix: folder.names for prefix, folder in tree.scan(root).items() if listed.was_ignored(prefix[:-1])}
    every = {prefix: frozenset(names) for prefix, names in found.items()} | inside
    return {prefix: names - _TOOLS_OWN for prefix, names in every.items() if _TOOLS_OWN.isdisjoint(prefix.split("/"))}


def vanished(root: Path, before: dict[str, frozenset[str]]) -> list[str]:
    base = os.path.join(root, "")
    return sorted(prefix + name for prefix, names in before.items() for name in names - _present(base + prefix, None))


def _present(path: str, known: tree.Folder | None) -> frozenset[str]:
    if known and not known.names <= tree.SIGNS_OF_A_TOOL:
        return known.names
    try:
        return frozenset(os.listdir(path))
    except OSError:
        return frozenset()


def _outer_rules(root: Path) -> list[Path]:
    names = (".gitignore", ".git/info/exclude", ".git/index")
    return [folder / name for folder in (root, *root.parents) for name in names]


def _stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns
