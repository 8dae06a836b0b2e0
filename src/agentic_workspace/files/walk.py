"""The files of a workspace that are not ignored. Secret files are among them: they are listed, never shown."""

import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from agentic_workspace.files import ignores

Entry = os.DirEntry[str]


class Walkable(Protocol):
    """What a walk needs of a `Workspace`."""

    root: Path

    @property
    def private_names(self) -> list[str]: ...


def walk(workspace: Walkable, start: str = ".") -> Iterator[tuple[str, Entry]]:
    """Each file and link below the folder `start`, with its name relative to the root. Links are not followed."""
    for prefix, _, files in levels(workspace, start):
        for entry in files:
            yield prefix + entry.name, entry


def levels(workspace: Walkable, start: str = ".") -> Iterator[tuple[str, list[str], list[Entry]]]:
    """Each folder's prefix, subfolders and files, by name, the shallowest folders first.

    A caller may remove subfolders from the list to keep out of them.
    """
    prefix = prefix_of(start)
    level = [(prefix, ignores.rules_above(workspace.root, frozenset(workspace.private_names), prefix))]
    while level:
        below = []
        for prefix, rules in level:
            try:
                entries = {entry.name: entry for entry in os.scandir(rules.root + prefix)}
            except OSError:
                continue
            if not entries.keys().isdisjoint(ignores.FILES):
                rules = rules.within(prefix, entries)
            folders, files, hides = [], [], rules.hides
            for name in sorted(entries):
                if is_folder(entry := entries[name]):
                    if not hides(prefix, name, True):
                        folders.append(name)
                elif not hides(prefix, name, False):
                    files.append(entry)
            yield prefix, folders, files
            for name in folders:
                below.append((f"{prefix}{name}/", rules))
        level = below


def prefix_of(folder: str) -> str:
    return "" if folder == "." else folder + "/"


def is_folder(entry: Entry) -> bool:
    """A real one: neither a link nor a Windows junction."""
    try:
        if (
            sys.platform == "win32"
            and entry.stat(follow_symlinks=False).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
        ):
            return False
        return entry.is_dir(follow_symlinks=False)
    except OSError:
        return False


class Sieve:
    """Tells whether `walk` would give a file, for names that come from elsewhere."""

    def __init__(self, workspace: Walkable, start: str = ".") -> None:
        prefix = prefix_of(start)
        self.top = ignores.rules_above(workspace.root, frozenset(workspace.private_names), prefix).within(prefix)
        self._folders: dict[str, ignores.Rules | None] = {prefix: self.top}

    def shows(self, name: str) -> bool:
        """`name` is relative to the root, and lies below `start`."""
        cut = name.rfind("/") + 1
        folder = name[:cut]
        rules = self._folders[folder] if folder in self._folders else self._enter(folder)
        return rules is not None and not rules.hides(folder, name[cut:], False)

    def _enter(self, folder: str) -> ignores.Rules | None:
        known = folder
        while known not in self._folders:
            known = known[: known.rfind("/", 0, -1) + 1]
        rules = self._folders[known]
        for name in folder[len(known) : -1].split("/"):
            rules = None if rules is None or rules.hides(known, name, True) else rules.within(f"{known}{name}/")
            known += name + "/"
            self._folders[known] = rules
        return rules
