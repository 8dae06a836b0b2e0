"""What each file held when it was last looked at, so that a run costs one `lstat` a file, before and after.

- A file is read again unless its size, both times, inode and mode are all as they were.
- A file that changed within a clock tick of being read could change again and keep its times. Its entry is not
  `settled`, and it is read again next time whatever its stamp says.
- Secret files are never read. They, and files over the caps, are known by their stamp alone.
"""

import marshal
import os
import stat
import time
from typing import NamedTuple

from agentic_workspace.base.system.plain_files import open_plain
from agentic_workspace.features.commands.undo import listing
from agentic_workspace.features.commands.undo.listing import Listing
from agentic_workspace.features.commands.undo.snapshots import Snapshots
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.spawn.folders import is_settled

VERSION = 1
MAX_FILE_BYTES = 10_000_000
MAX_TOTAL_BYTES = 300_000_000

Stamp = tuple[int, int, int, int, int]
"""Size, mode, modification time, change time and inode."""
Entry = tuple[Stamp, str, bool]
"""The stamp; a file's SHA-256 (empty if no copy was kept) or a link's target; and whether it is settled."""


class Manifest(NamedTuple):
    """Of plain tuples, which `marshal` writes and reads in a few milliseconds."""

    secrets: tuple[str, ...]
    listing: Listing
    entries: dict[str, Entry]

    def dumps(self) -> bytes:
        return marshal.dumps((VERSION, self.secrets, tuple(self.listing), self.entries))


def loads(data: bytes) -> Manifest | None:
    try:
        version, secrets, listed, entries = marshal.loads(data)
        return Manifest(secrets, Listing(*listed), entries) if version == VERSION else None
    except (EOFError, ValueError, TypeError):
        return None


def refresh(old: Manifest | None, workspace: Workspace, copies: Snapshots, earlier: Manifest | None = None) -> Manifest:
    """`old` itself when nothing changed. The files of `earlier` are followed even if they are ignored by now."""
    if old and old.secrets != workspace.secret_patterns:
        old = None
    listed = old.listing if old and old.listing.is_current() else listing.make(workspace)
    known, root, now = old.entries if old else {}, os.path.join(workspace.root, ""), time.time_ns()
    entries: dict[str, Entry] = {}
    stamps: dict[str, Stamp] = {}
    followed = earlier.entries if earlier and earlier.listing is not listed else ()
    for name in (*listed.files, *filter(listed.was_ignored, followed)):
        try:
            status = os.lstat(root + name)
        except OSError:
            continue
        stamp = status.st_size, status.st_mode, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
        entry = known.get(name)
        if entry and entry[0] == stamp and entry[2]:
            entries[name] = entry
        if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            stamps[name] = stamp
    if old and listed is old.listing and len(stamps) == len(entries) == len(known):
        return old
    too_big = _too_big(stamps)
    for name, stamp in stamps.items():
        if name in too_big or not (name in entries and entries[name][1]):
            content = "" if name in too_big or workspace.is_secret(name) else _content(root + name, stamp, copies)
            entries[name] = stamp, content, is_settled(max(stamp[2:4]), now)
    return Manifest(workspace.secret_patterns, listed, entries)


def _too_big(stamps: dict[str, Stamp]) -> set[str]:
    """The largest give way, however long they have had a copy, so that the cap costs the fewest files."""
    names = {name for name, stamp in stamps.items() if stamp[0] > MAX_FILE_BYTES}
    sizes = [(stamp[0], name) for name, stamp in stamps.items() if name not in names]
    excess = sum(size for size, _ in sizes) - MAX_TOTAL_BYTES
    for size, name in sorted(sizes, reverse=True) if excess > 0 else ():
        if excess <= 0:
            break
        names.add(name)
        excess -= size
    return names


def differ(before: Entry, after: Entry) -> bool:
    if before[1] and after[1]:
        return (before[0][1], before[1]) != (after[0][1], after[1])
    return before[0][:3] != after[0][:3]


def _content(path: str, stamp: Stamp, copies: Snapshots) -> str:
    try:
        if stat.S_ISLNK(stamp[1]):
            return os.readlink(path)
        with open_plain(path) as file:
            data = file.read(stamp[0] + 1)
    except OSError:
        return ""
    return copies.put(data) if len(data) == stamp[0] else ""
