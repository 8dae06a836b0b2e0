"""The term index behind `semantic_search`: SQLite FTS5, in the user's cache.

It holds stems and no text, and only chooses files; the lines shown are read from disk. Each file's row carries
the stamp that the file had before it was read, and rows change in transactions, so several servers may share one
index and any of them may be killed.
"""

import os
import sqlite3
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.base.settings import home
from agentic_workspace.base.texts import ranking
from agentic_workspace.features.reading import content
from agentic_workspace.features.search import kinds
from agentic_workspace.features.syntax.definitions import LOOKS_DEFINED

FORMAT = 1
"""Part of the file's name. Raise it when the tables, the stemmer or `entry` change."""
FIELDS = ("paths", "names", "bodies")
MAX_FILE_BYTES = 1_000_000
MAX_REPEATS = 16
PASSAGE_LINES = 25
MAX_PASSAGES = 4096
"""Of one file. A passage's id is its file's id times this, plus its place."""
UNUSED_DAYS = 30


class IndexedFile(NamedTuple):
    name: str
    stamp: str
    checksum: int
    fields: tuple[str, ...] | None
    """None when only the stamp has changed."""
    passages: Sequence[str] = ()
    """Of source only."""


class Scores(NamedTuple):
    """BM25 for each field, and for the file's best passage."""

    name: bytes
    kind: int
    path: float
    names: float
    body: float
    passage: float


def location(cache: Path, root: Path) -> Path:
    return cache / "index" / f"{home.folder_key(root)}-{FORMAT}.sqlite"


def checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def entry(root: str, name: str, stamp: str, known_checksum: int | None, secret: bool) -> IndexedFile:
    kind = kinds.kind(name)
    body = "" if secret or kind == kinds.GENERATED else content.small_text(root + name, MAX_FILE_BYTES) or ""
    if (digest := checksum(body)) == known_checksum:
        return IndexedFile(name, stamp, digest, None)
    defined = " ".join(map("".join, LOOKS_DEFINED.findall(body))) if kind in (kinds.SOURCE, kinds.TEST) else ""
    folder, _, base = name.rpartition("/")
    stem = base.rpartition(".")[0] or base
    lines = body.split("\n")[: PASSAGE_LINES * MAX_PASSAGES] if kind == kinds.SOURCE else []
    passages = [_terms("\n".join(lines[at : at + PASSAGE_LINES])) for at in range(0, len(lines), PASSAGE_LINES)]
    return IndexedFile(
        name, stamp, digest, (_terms(f"{folder} {stem} {stem}"), _terms(defined), _terms(body)), passages
    )


def _terms(text: str) -> str:
    """BM25 gains little from further repeats of a term, and order does not matter to it."""
    tally: dict[str, int] = {}
    for word, times in Counter(ranking.words(text)).items():
        for term in ranking.terms_of(word):
            tally[term] = tally.get(term, 0) + times
    return "".join([f"{term} " * min(times, MAX_REPEATS) for term, times in tally.items()])


class Index:
    """One connection, for one thread."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._db = sqlite3.connect(path, timeout=10)
        try:
            self._db.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL")
            self._db.execute(
                "CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY, name BLOB UNIQUE, stamp, checksum, kind)"
            )
            for field in (*FIELDS, "passages"):
                self._db.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS {field} USING fts5(terms, tokenize=ascii)")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def known(self) -> dict[str, tuple[str, int]]:
        """Each file's stamp and checksum."""
        rows = self._db.execute("SELECT name, stamp, checksum FROM files")
        return {os.fsdecode(name): (stamp, checksum) for name, stamp, checksum in rows}

    def update(self, entries: Iterable[IndexedFile], gone: Iterable[str] = ()) -> None:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            for name in gone:
                self._forget(os.fsencode(name))
            for name, stamp, digest, fields, passages in entries:
                key = os.fsencode(name)
                if fields is None:
                    self._db.execute("UPDATE files SET stamp=? WHERE name=? AND checksum=?", (stamp, key, digest))
                    continue
                self._forget(key)
                row = self._db.execute(
                    "INSERT INTO files VALUES (NULL,?,?,?,?)", (key, stamp, digest, kinds.kind(name))
                )
                for field, terms in zip(FIELDS, fields, strict=True):
                    self._db.execute(f"INSERT INTO {field} (rowid, terms) VALUES (?,?)", (row.lastrowid, terms))
                numbered = enumerate(passages, (row.lastrowid or 0) * MAX_PASSAGES)
                self._db.executemany("INSERT INTO passages (rowid, terms) VALUES (?,?)", numbered)

    def scores(self, terms: Sequence[str]) -> list[Scores]:
        """One for each file that has any of `terms`."""
        sums = (f"total(score * (field = {place}))" for place in range(len(FIELDS)))
        parts = (f"SELECT rowid, {place}, -bm25({name}) FROM {name}(:any)" for place, name in enumerate(FIELDS))
        rows = self._db.execute(
            f"""WITH found (id, field, score) AS ({" UNION ALL ".join(parts)} UNION ALL
                SELECT rowid / {MAX_PASSAGES}, -1, -bm25(passages) FROM passages(:any))
            SELECT name, kind, {", ".join(sums)}, max(score * (field = -1))
            FROM found JOIN files USING (id) GROUP BY id""",
            {"any": " OR ".join(f'"{term}"' for term in terms)},
        )
        return list(map(Scores._make, rows))

    def rarities(self, terms: Sequence[str]) -> dict[str, float]:
        (total,) = self._db.execute("SELECT count(*) FROM files").fetchone()
        having = "SELECT count(*) FROM bodies WHERE bodies MATCH ?"
        counts = {term: self._db.execute(having, (f'"{term}"',)).fetchone()[0] for term in terms}
        return {term: ranking.rarity(files, total) for term, files in counts.items() if files}

    def _forget(self, key: bytes) -> None:
        for (row,) in self._db.execute("SELECT id FROM files WHERE name=?", (key,)).fetchall():
            for table in ("files", *FIELDS):
                self._db.execute(f"DELETE FROM {table} WHERE rowid=?", (row,))
            first = row * MAX_PASSAGES
            self._db.execute("DELETE FROM passages WHERE rowid >= ? AND rowid < ?", (first, first + MAX_PASSAGES))


def discard(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        with suppress(OSError):
            os.unlink(f"{path}{suffix}")


def sweep(kept: Path) -> None:
    """Removes the indexes of folders that nobody has searched for a long time."""
    with suppress(OSError):
        if time.time() - kept.stat().st_mtime > 86_400:
            os.utime(kept)
        for other in kept.parent.glob("*.sqlite"):
            if time.time() - other.stat().st_mtime > UNUSED_DAYS * 86_400:
                discard(other)
