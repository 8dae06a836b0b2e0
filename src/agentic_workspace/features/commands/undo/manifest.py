"""What each file held when it was last looked at, so that a run costs one `lstat` a file, before and after.

- A file is read again unless its size, both times, inode and mode are all as they were.
- A file that changed within a clock tick of being read could change again and keep its times. Its entry is not
  `settled`, and it is read again next time whatever its stamp says.
- Secret files are never read. They, and files for which there is no room, are known by their stamp alone.
"""

import marshal
import os
import stat
import time
from collections.abc import Iterable
from typing import NamedTuple

from agentic_workspace.features.commands.undo import listing
from agentic_workspace.features.commands.undo.listing import Listing
from agentic_workspace.features.commands.undo.snapshots import Snapshots
from agentic_workspace.files import databases
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.spawn.folders import is_settled

VERSION = 2
DATABASE_TRIES = 5

Stamp = tuple[int, int, int, int, int]
"""Size, mode, modification time, change time and inode."""
Entry = tuple[Stamp, str, bool]
"""The stamp; the key of a file's copy (empty if none was kept) or a link's target; and whether it is settled."""


class Manifest(NamedTuple):
    """Of plain tuples, which `marshal` writes and reads in a few milliseconds."""

    patterns: tuple[tuple[str, ...], tuple[str, ...]]
    """The settings that it was made under: `secret_patterns` and `no_undo_patterns`."""
    listing: Listing
    entries: dict[str, Entry]
    unsaved: list[str]
    """The files and folders that should have a copy and have none."""

    def dumps(self) -> bytes:
        return marshal.dumps((VERSION, self.patterns, tuple(self.listing), self.entries, self.unsaved))


def loads(data: bytes) -> Manifest | None:
    try:
        version, patterns, listed, entries, unsaved = marshal.loads(data)
        return Manifest(patterns, Listing(*listed), entries, unsaved) if version == VERSION else None
    except (EOFError, ValueError, TypeError):
        return None


def refresh(
    old: Manifest | None,
    workspace: Workspace,
    copies: Snapshots,
    earlier: Manifest | None = None,
    no_undo_patterns: tuple[str, ...] = (),
) -> Manifest:
    """`old` itself when nothing changed. The files of `earlier` are followed even if they are left out by now."""
    patterns = workspace.secret_patterns, no_undo_patterns
    if old and old.patterns != patterns:
        old = None
    listed = old.listing if old and old.listing.is_current() else listing.make(workspace, no_undo_patterns)
    known, root, now = old.entries if old else {}, os.path.join(workspace.root, ""), time.time_ns()
    followed = earlier.entries if earlier and earlier.listing.left_out != listed.left_out else ()
    stamps = _stamps(root, (*listed.files, *filter(listed.is_left_out, followed)))
    entries = {name: entry for name, entry in known.items() if entry[2] and entry[0] == stamps.get(name)}
    if old and listed is old.listing and len(stamps) == len(entries) == len(known):
        return old
    too_big = _too_big(stamps, copies.budget())
    due = [name for name in stamps if name in too_big or not (name in entries and entries[name][1])]
    secret = set(filter(workspace.is_secret, due))
    for name in due:
        content = "" if name in too_big or name in secret else _content(root + name, stamps[name], copies)
        entries[name] = stamps[name], content, is_settled(max(stamps[name][2:4]), now)
    for main in {databases.main_name(name) for name in due}:
        if main in entries and entries[main][1] and databases.is_database(root + main):
            _copy_at_one_moment(root, main, entries, copies)
    unsaved = [name for name, entry in entries.items() if not entry[1] and name not in secret]
    return Manifest(patterns, listed, entries, [*listed.too_many, *unsaved])


def differ(before: Entry, after: Entry) -> bool:
    if before[1] and after[1]:
        return (before[0][1], before[1]) != (after[0][1], after[1])
    return before[0][:3] != after[0][:3]


def _stamps(root: str, names: Iterable[str]) -> dict[str, Stamp]:
    """Of the files and links among them."""
    stamps = {}
    for name in names:
        try:
            status = os.lstat(root + name)
        except OSError:
            continue
        if name.endswith(databases.ENDINGS) and _is_scratch_of_a_database(root, name, status.st_size):
            continue
        if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            stamps[name] = status.st_size, status.st_mode, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
    return stamps


def _is_scratch_of_a_database(root: str, name: str, size: int) -> bool:
    return databases.holds_no_data(name, size) and databases.is_database(root + databases.main_name(name))


def _copy_at_one_moment(root: str, main: str, entries: dict[str, Entry], copies: Snapshots) -> None:
    """Copies a database and its log again until neither has changed meanwhile. One that never rests gets no copy."""
    family = databases.family(main)
    for tries_left in reversed(range(DATABASE_TRIES)):
        stamps = _stamps(root, family)
        if stamps == {name: entries[name][0] for name in family if name in entries}:
            return
        for name in family:
            entries.pop(name, None)
        for name, stamp in stamps.items():
            entries[name] = stamp, _content(root + name, stamp, copies) if tries_left else "", False


def _too_big(stamps: dict[str, Stamp], budget: int) -> set[str]:
    """The largest give way, however long they have had a copy, so that the budget costs the fewest files."""
    names = set[str]()
    excess = sum(stamp[0] for stamp in stamps.values()) - budget
    if excess > 0:
        for name in sorted(stamps, key=lambda name: stamps[name][0], reverse=True):
            names.add(name)
            excess -= stamps[name][0]
            if excess <= 0:
                break
    return names


def _content(path: str, stamp: Stamp, copies: Snapshots) -> str:
    try:
        return os.readlink(path) if stat.S_ISLNK(stamp[1]) else copies.put(path, stamp[0])
    except OSError:
        return ""
