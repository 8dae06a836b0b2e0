"""Files by name: `find`, and the entries of one folder for `list`."""

import os
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from agentic_workspace.actions import Call
from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.base.texts.words import some
from agentic_workspace.features.search import kinds
from agentic_workspace.features.search.selection import Selection
from agentic_workspace.files import ignores
from agentic_workspace.files.walk import levels
from agentic_workspace.files.workspace import Place, Workspace

MAX_FOLDERS_LOOKED_IN = 300


class Found(NamedTuple):
    names: list[str]
    complete: bool


def entries(workspace: Workspace, folder: Place) -> list[str]:
    """Folders first, each with a slash."""
    os.scandir(folder.path).close()  # A walk passes over a folder that it cannot open; here that is the answer.
    prefix, folders, files = next(levels(workspace, folder.name), ("", [], []))
    listed = [f"{prefix}{name}/" for name in folders]
    listed += [prefix + entry.name + (" (link)" if entry.is_symlink() else "") for entry in files]
    return list(map(visible_line, listed))


def skipped(workspace: Workspace, start: str) -> str:
    """For a miss: a sentence on what was ignored, or nothing. Caches are not worth a model's tokens."""
    names: list[str] = []
    for prefix, folders, files in islice(levels(workspace, start), MAX_FOLDERS_LOOKED_IN):
        passed = {*folders, *(entry.name for entry in files), *ignores.NEVER, *ignores.CACHES}
        with suppress(OSError), os.scandir(workspace.root / prefix) as present:
            names += sorted(
                prefix + each.name + ("/" if each.is_dir() else "") for each in present if each.name not in passed
            )
    names = [visible_line(name) for name in names if not workspace.is_secret(name)]
    return f"Ignored, so not looked at unless given as path: {some(names)}." if names else ""


def find(workspace: Workspace, start: str, glob: str, query: str, call: Call) -> Found:
    """`query` is part of a name, or several words of a path. Exact names come first, then source."""
    globs, query = ([glob, query], "") if any(mark in query for mark in "*?{") else ([glob], query)
    tests: list[Callable[[str], bool]] = [Selection(workspace, start, each).takes for each in globs if each]
    tests += [_named(query)] if query else []
    names: list[str] = []
    complete = True
    for prefix, folders, files in levels(workspace, start):
        found = [prefix + entry.name for entry in files]
        if query and not glob:
            found += [f"{prefix}{name}/" for name in folders]
        for test in tests:
            found = list(filter(test, found))
        names += found
        if call.cancelled.is_set() or call.remaining() < 0.2:
            complete = False
            break
    names.sort(key=(lambda name: (_distance(name, query), kinds.order(name))) if query else kinds.order)
    return Found(names, complete)


def _named(query: str) -> Callable[[str], bool]:
    words = query.lower().replace("\\", "/").strip("\"'").removeprefix("./").strip("/").split() or [query]
    lasts = [word.rpartition("/")[2] for word in words]

    def test(name: str) -> bool:
        name = name.lower()
        if words[0] not in name:
            return False
        return all(word in name for word in words) and any(last in _base(name) for last in lasts)

    return test


def _distance(name: str, query: str) -> int:
    base, wanted = _base(name.lower()), _base(query.lower())
    return 0 if base == wanted else 1 if base.partition(".")[0] == wanted else 2


def _base(name: str) -> str:
    return name.rstrip("/").rpartition("/")[2]
