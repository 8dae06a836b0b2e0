"""The one shape of every change to the user's files: a path, its state before and its state after."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agentic_workspace.base.system.plain_files import open_plain

MAX_FILE_BYTES = 100_000_000
MAX_TOTAL_BYTES = 250_000_000
MAX_PATHS = 20_000
"""These three limits are those of an edit, which is worked out in memory."""
SMALL_FILE_BYTES = 64_000
"""Undo holds a file up to this size in memory, and copies a larger one from disk to disk."""


@dataclass(frozen=True)
class FileBlob:
    """Contents that stay on disk."""

    path: Path
    size: int

    def __len__(self) -> int:
        return self.size


Blob = bytes | FileBlob
Blobs = dict[str, Blob]
"""Contents by their SHA-256."""


@dataclass(frozen=True)
class State:
    """What is at a path. A file without `sha256` is one of which no copy was kept."""

    kind: Literal["absent", "file", "link", "folder"] = "absent"
    sha256: str = ""
    size: int = 0
    mode: int | None = None
    """Permission bits. None leaves them to the system."""
    target: str = ""

    @property
    def exists(self) -> bool:
        return self.kind != "absent"

    @property
    def unkept(self) -> bool:
        return self.kind == "file" and not self.sha256

    def same_content(self, other: "State") -> bool:
        return (self.kind, self.sha256, self.target) == (other.kind, other.sha256, other.target) and not self.unkept

    def same(self, other: "State") -> bool:
        modes = self.kind != "file" or None in (self.mode, other.mode) or self.mode == other.mode
        return self.same_content(other) and modes


ABSENT = State()
FOLDER = State("folder")
UNKEPT = State("file")


@dataclass(frozen=True)
class Change:
    """`path` is relative to the workspace, with forward slashes, and passes through no link."""

    path: str
    before: State
    after: State

    @property
    def is_kept(self) -> bool:
        return not (self.before.unkept or self.after.unkept)

    @property
    def loses_bytes(self) -> bool:
        """Bytes of which there is no copy have left this path, and may now be at another."""
        return self.before.unkept and (self.after.kind != "file" or self.after.size < self.before.size)

    @property
    def gains_bytes(self) -> bool:
        return self.after.kind == "file" and (self.before.kind != "file" or self.after.size > self.before.size)

    @property
    def removes(self) -> bool:
        """What was there must go first: a file or a link is replaced in one step, but a folder is not."""
        folders = (self.before.kind == "folder") != (self.after.kind == "folder")
        return self.before.exists and (folders or not self.after.exists)


def file_state(blob: Blob, mode: int | None, blobs: Blobs) -> State:
    """The state of a file that holds `blob`, which is added to `blobs`."""
    digest = sha256_of(blob)
    blobs.setdefault(digest, blob)
    return State("file", digest, len(blob), None if mode is None else mode & 0o7777)


def sha256_of(blob: Blob) -> str:
    if isinstance(blob, bytes):
        return hashlib.sha256(blob).hexdigest()
    digest = hashlib.sha256()
    with open_plain(blob.path) as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def bytes_of(blob: Blob) -> bytes:
    if isinstance(blob, bytes):
        return blob
    with open_plain(blob.path) as file:
        return file.read()


def unkept_state(size: int) -> State:
    return State("file", size=size)


def link_state(target: str) -> State:
    return State("link", target=target)


def hashes(changes: Iterable[Change]) -> set[str]:
    return {state.sha256 for change in changes for state in (change.before, change.after) if state.sha256}


def parent_of(name: str) -> str:
    """Nothing, for a name at the top."""
    return name.rpartition("/")[0]
