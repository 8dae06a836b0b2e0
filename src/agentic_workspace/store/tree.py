"""The user's files as they are right now, seen without following any link."""

import os
import stat
import sys
from pathlib import Path

from agentic_workspace.base.system.names import fold
from agentic_workspace.base.system.plain_files import open_plain
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.store.changes import (
    ABSENT,
    MAX_FILE_BYTES,
    SMALL_FILE_BYTES,
    Blobs,
    FileBlob,
    State,
    file_state,
    link_state,
    parent_of,
)

_JUNCTION = 0xA0000003


def check_name(name: str) -> None:
    """Refuses a stored name that could lead out of the workspace."""
    forbidden = "\0\\:" if sys.platform == "win32" else "\0"
    if any(part in ("", ".", "..") for part in name.split("/")) or any(mark in name for mark in forbidden):
        raise Refusal("OUTSIDE_WORKSPACE", f"The record names {clip(name)}, which is no path inside the workspace.")


def ignores_case(root: Path) -> bool:
    if root.name.swapcase() == root.name:
        return sys.platform in ("darwin", "win32")
    other = root.with_name(root.name.swapcase())
    return os.path.lexists(other) and os.path.samestat(os.lstat(root), os.lstat(other))


class Tree:
    """Made for one look: what it learns of folders is remembered.

    A name counts only as it is spelled on the disk. So where the disk ignores case, renaming `a` to `A` is still
    one path that goes and one that comes.
    """

    def __init__(self, root: Path, *, any_size: bool = False) -> None:
        """With `any_size`, large files are hashed where they lie, and no file is too large."""
        self.root, self.any_size = root, any_size
        self.folds = ignores_case(root)
        self._folders = {"": True}
        self._listings: dict[str, dict[str, str]] = {}

    def status(self, name: str) -> os.stat_result | None:
        if not self.is_folder(parent_of(name)):
            return None
        try:
            status = os.lstat(os.path.join(self.root, name))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            # A name that the disk cannot hold is absent too, or a commit that failed on it could never be taken back.
            if name.rpartition("/")[2] in self.entries(parent_of(name)):
                raise
            return None
        return None if self.folds and self.spelling(name) != name else status

    def is_folder(self, name: str) -> bool:
        unknown = [name]
        while unknown[-1] not in self._folders:
            unknown.append(parent_of(unknown[-1]))
        for each in reversed(unknown[:-1]):
            status = self.status(each)
            self._folders[each] = status is not None and stat.S_ISDIR(status.st_mode) and not is_link(status)
        return self._folders[name]

    def spelling(self, name: str) -> str:
        """`name` with its last part as the disk spells it."""
        parent, slash, last = name.rpartition("/")
        if parent not in self._listings:
            entries = self.entries(parent)
            self._listings[parent] = {fold(entry): entry for entry in entries} | {entry: entry for entry in entries}
        listing = self._listings[parent]
        return parent + slash + (listing.get(last) or listing.get(fold(last), last))

    def entries(self, folder: str) -> list[str]:
        return os.listdir(os.path.join(self.root, folder)) if self.is_folder(folder) else []

    def state(self, name: str, blobs: Blobs | None = None) -> State:
        """A file's contents are added to `blobs`."""
        blobs = {} if blobs is None else blobs
        if (status := self.status(name)) is None:
            return ABSENT
        path = os.path.join(self.root, name)
        if is_link(status):
            return link_state(os.readlink(path))
        if stat.S_ISDIR(status.st_mode):
            return State("folder", mode=stat.S_IMODE(status.st_mode))
        if not stat.S_ISREG(status.st_mode):
            raise Refusal("UNSUPPORTED", f"{clip(name, 200)} is a pipe, socket or device, which no edit touches.")
        # Windows has one permission, and makes up the others from the file's name.
        mode = status.st_mode & 0o666 if sys.platform == "win32" else status.st_mode
        if self.any_size and status.st_size > SMALL_FILE_BYTES:
            return file_state(FileBlob(Path(path), status.st_size), mode, blobs)
        if status.st_size > MAX_FILE_BYTES:
            message = f"{clip(name, 200)} is over {MAX_FILE_BYTES:,} bytes, too large to keep a copy of for undo."
            raise Refusal("TOO_LARGE", f"{message} Ask the user to make this change.")
        with open_plain(path) as file:
            return file_state(file.read(), mode, blobs)


def is_link(status: os.stat_result) -> bool:
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION
