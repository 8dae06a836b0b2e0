"""The order of transactions, with a running total of their size, so that no call has to add up the history."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple

from agentic_workspace.errors import Refusal
from agentic_workspace.store.catalog import Catalog
from agentic_workspace.store.folder import StoreFolder
from agentic_workspace.store.records import record

NAME = "transactions/index"
TRIMMED = "transactions/trimmed.json"
MAX_LINES_SEARCHED = 100_000
# The number is not last, so that a line torn by a crash cannot pass for one with a smaller total.
_LINE = re.compile(rb"(tx_[a-z0-9]{1,32}) (\d{1,18}) (planned|committed)")


class Line(NamedTuple):
    id: str
    status: str
    total: int
    """Bytes of history committed so far, dropped ones included."""

    def encode(self) -> bytes:
        return f"{self.id} {self.total} {self.status}".encode()


@record("trimmed", TRIMMED)
@dataclass(frozen=True)
class Trimmed:
    """History has been dropped up to this byte of the index, where the running total was `total`."""

    offset: int = 0
    total: int = 0
    carried: int = 0
    """Bytes that were counted for dropped transactions, and that later ones still hold."""


def parse(raw: bytes) -> Line | None:
    found = _LINE.fullmatch(raw.strip())
    return Line(found[1].decode(), found[3].decode(), int(found[2])) if found else None


class Index(Catalog):
    """A transaction has a line from when it was planned, and another from when it was committed."""

    def __init__(self, store: StoreFolder) -> None:
        super().__init__(store, "transactions", "tx", "transaction")

    def lines(self) -> Iterator[Line]:
        """Newest first."""
        return filter(None, map(parse, self.store.lines_backwards(NAME)))

    def total(self) -> int:
        return next((line.total for line in self.lines()), 0)

    def newest_commit(self) -> str:
        """Its id, or nothing. Previews add to no total, so a total of 0 ends the search."""
        lines = takewhile(lambda line: line.total, islice(self.lines(), MAX_LINES_SEARCHED))
        return next((line.id for line in lines if line.status == "committed"), "")

    def trimmed(self) -> Trimmed:
        found = self.store.find(TRIMMED, Trimmed)
        return found if found and found.offset >= 0 and found.total <= self.total() else Trimmed()

    def newest_first(self) -> Iterator[str]:
        seen, floor = set(), self.trimmed().total
        for line in self.lines():
            if line.total < floor:
                return
            if line.id not in seen and self.has(line.id):
                seen.add(line.id)
                yield line.id

    def pick(self, id: str | None) -> str:
        wanted = (id or "").strip().lower()
        if wanted.startswith("tx_") and not self.has(wanted):
            line = next((line for line in islice(self.lines(), MAX_LINES_SEARCHED) if line.id == wanted), None)
            if line and line.status == "planned":
                raise Refusal("NOT_FOUND", f"The preview {wanted} is no longer kept. Send the edit again.")
            if line and line.total <= self.trimmed().total:
                message = f"{wanted} was dropped from the history (by gc, or the max_history_bytes setting)"
                raise Refusal("NOT_FOUND", f"{message}, so it can no longer be shown or undone.")
        return super().pick(id)
