"""Copies of the workspace's files, in the user's cache.

Small ones share one SQLite file, under their SHA-256. A large one is a file of its own under a random key: it is not
hashed unless it changes, so where the disk makes clones, saving it takes no time.
"""

import hashlib
import os
import secrets
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from agentic_workspace.base.system.plain_files import open_plain
from agentic_workspace.errors import Refusal
from agentic_workspace.files.disk import Disk
from agentic_workspace.store import quota
from agentic_workspace.store.changes import SMALL_FILE_BYTES, Blob, FileBlob

_LARGE = "large-"


class Snapshots:
    """Opened on first use, so a run that changes nothing never pays for it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._large = path.with_name("large")
        self._unsynced: list[Path] = []

    @cached_property
    def _db(self) -> sqlite3.Connection:
        db = sqlite3.connect(self.path)
        try:
            db.executescript(
                "PRAGMA auto_vacuum = FULL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST;"
                "CREATE TABLE IF NOT EXISTS copies (sha256 TEXT PRIMARY KEY, data BLOB NOT NULL)"
            )
        except sqlite3.Error:
            db.close()
            raise
        return db

    def budget(self) -> int:
        """Half of undo's share of the disk, since the record of a change holds both the old and the new version."""
        held = sum(path.stat().st_size for path in (self.path, *self._large.glob("*")) if path.exists())
        return quota.share_of_disk(self.path.parent, held) // 2

    def put(self, path: str, size: int) -> str:
        """Returns the copy's key."""
        if size <= SMALL_FILE_BYTES:
            with open_plain(path) as file:
                data = file.read()
            digest = hashlib.sha256(data).hexdigest()
            self._db.execute("INSERT OR IGNORE INTO copies VALUES (?, ?)", (digest, data))
            return digest
        self._large.mkdir(exist_ok=True)
        copy = self._large / f"{_LARGE}{secrets.token_hex(12)}"
        try:
            Disk().copy(copy, Path(path), 0o600)
            self._unsynced.append(copy)
        except OSError:
            copy.unlink(missing_ok=True)
            raise
        return copy.name

    def get(self, key: str) -> Blob | None:
        """None when it is missing or damaged."""
        if key.startswith(_LARGE):
            copy = self._large / key
            return FileBlob(copy, os.path.getsize(copy)) if copy.is_file() else None
        row = self._db.execute("SELECT data FROM copies WHERE sha256 = ?", (key,)).fetchone()
        return bytes(row[0]) if row and hashlib.sha256(row[0]).hexdigest() == key else None

    def keep_only(self, wanted: Collection[str]) -> None:
        unwanted = [row for row in self._db.execute("SELECT sha256 FROM copies") if row[0] not in wanted]
        self._db.executemany("DELETE FROM copies WHERE sha256 = ?", unwanted)
        for path in self._large.glob("*"):
            if path.name not in wanted:
                with suppress(OSError):
                    path.unlink()

    def commit(self) -> None:
        """Makes the copies durable, since a command that a power cut ends has done its damage all the same."""
        if self._unsynced:
            Disk().sync_all([*self._unsynced, self._large])
            self._unsynced.clear()
        if "_db" in vars(self):
            self._db.commit()

    def close(self) -> None:
        if db := vars(self).pop("_db", None):
            db.close()


@contextmanager
def opened(path: Path) -> Iterator[Snapshots]:
    """A damaged file is removed, so that the next run starts afresh."""
    copies = Snapshots(path)
    try:
        yield copies
        copies.commit()
    except sqlite3.Error as error:
        copies.close()
        if not isinstance(error, sqlite3.OperationalError):
            path.unlink(missing_ok=True)
        raise Refusal("IO_ERROR", f"the snapshot cache failed ({error})") from None
    finally:
        copies.close()
