"""Copies of the workspace's files by their SHA-256, in the user's cache: one file, however many there are."""

import hashlib
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from agentic_workspace.errors import Refusal


class Snapshots:
    """Opened on first use, so a run that changes nothing never pays for it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def _db(self) -> sqlite3.Connection:
        db = sqlite3.connect(self.path)
        try:
            db.executescript(
                "PRAGMA auto_vacuum = FULL; PRAGMA synchronous = OFF; PRAGMA secure_delete = FAST;"
                "CREATE TABLE IF NOT EXISTS copies (sha256 TEXT PRIMARY KEY, data BLOB NOT NULL)"
            )
        except sqlite3.Error:
            db.close()
            raise
        return db

    def put(self, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        self._db.execute("INSERT OR IGNORE INTO copies VALUES (?, ?)", (digest, data))
        return digest

    def get(self, digest: str) -> bytes | None:
        """None when it is missing or damaged."""
        row = self._db.execute("SELECT data FROM copies WHERE sha256 = ?", (digest,)).fetchone()
        return bytes(row[0]) if row and hashlib.sha256(row[0]).hexdigest() == digest else None

    def keep_only(self, wanted: Collection[str]) -> None:
        unwanted = [row for row in self._db.execute("SELECT sha256 FROM copies") if row[0] not in wanted]
        self._db.executemany("DELETE FROM copies WHERE sha256 = ?", unwanted)

    def commit(self) -> None:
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
