"""Which version of each open request is the current one, kept with the user's key and not in the workspace.

A seal alone cannot stop a replay: an accepted record that is used and then put back from a copy is still
sealed. The ledger also spares the gate from scanning the folder.
"""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.base.settings import home
from agentic_workspace.dispatch.approvals.request import LIFE_SECONDS, Request
from agentic_workspace.files.disk import Disk
from agentic_workspace.store.records import age_seconds

MAX_OPEN = 200
OPEN = ("offered", "pending", "accepted", "denied")


class LedgerRow(NamedTuple):
    digest: str
    status: str
    created: str
    seal: str


class Ledger:
    def __init__(self, root: Path) -> None:
        base = os.path.join(home.state_dir(), "approvals", home.folder_key(root))
        self._path, self._clock, self._told = base + ".json", base + ".active", base + ".told"
        self._reopened = base + ".reopened"

    def entries(self) -> dict[str, LedgerRow]:
        """Oldest first."""
        try:
            with open(self._path, "rb") as file:
                entries = {id: LedgerRow(*row) for id, row in json.load(file).items()}
            return {id: entry for id, entry in entries.items() if age_seconds(entry.created) <= LIFE_SECONDS}
        except (FileNotFoundError, ValueError, TypeError, AttributeError):
            return {}  # Without a ledger nothing is approved, which is the safe side.

    def note(self, request: Request) -> None:
        """Call with the store's lock held."""
        entries = self.entries()
        entries[request.id] = LedgerRow(request.digest, request.status, request.created, request.seal)
        entries = {id: entry for id, entry in entries.items() if entry.status in OPEN}
        # A flood of staged calls must not push out what the user decided.
        for id in sorted(entries, key=lambda id: min(2, OPEN.index(entries[id].status)))[:-MAX_OPEN]:
            if id != request.id:
                del entries[id]
        path = Path(self._path)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        Disk().replace(path, json.dumps(entries).encode(), mode=0o600)

    def told(self) -> set[str]:
        """The seals of the decisions that a model has heard of."""
        return _read_seals(self._told)

    def mark_told(self, seals: Iterable[str]) -> None:
        current = {entry.seal for entry in self.entries().values()}
        _write_seals(self._told, self.told().union(seals) & current)

    def reopened(self) -> set[str]:
        """The seals of the denials whose calls may be put to the user again."""
        return _read_seals(self._reopened)

    def reopen_denials(self) -> None:
        """Call when things have moved on: the user has sent another message, or a file has been edited."""
        denied = {entry.seal for entry in self.entries().values() if entry.status == "denied"}
        if denied and denied != self.reopened():
            _write_seals(self._reopened, denied)

    def start_clock(self) -> None:
        Path(self._clock).touch()

    def is_active(self, idle_seconds: float) -> bool:
        try:
            return time.time() - os.stat(self._clock).st_mtime <= idle_seconds
        except FileNotFoundError:
            return False

    def tick(self, idle_seconds: float) -> None:
        """A call was made. A clock that has run out stays so, even if the limit is raised later."""
        with suppress(FileNotFoundError):
            if time.time() - os.stat(self._clock).st_mtime <= idle_seconds:
                os.utime(self._clock)
            else:
                os.unlink(self._clock)


def _read_seals(path: str) -> set[str]:
    with suppress(OSError), open(path, encoding="ascii", errors="replace") as file:
        return set(file.read().split())
    return set()


def _write_seals(path: str, seals: set[str]) -> None:
    with suppress(OSError):  # At worst a decision is reported twice, or a denial is not asked about again.
        Disk().replace(Path(path), " ".join(seals).encode(), durable=False)
