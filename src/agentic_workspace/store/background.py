"""Runs work on a thread, so that it can outlast the call that began it. Sub-agents and deep research use this.

A run is alive exactly while some process holds the kernel lock on its `alive` file, so a killed server needs no
clean-up. That lock is taken and tested only under the store's lock, or two tests at once would see each other.
Any process can ask a run to stop, by making its `cancel` file.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

import filelock

from agentic_workspace.actions import Call
from agentic_workspace.errors import Refusal
from agentic_workspace.store import Store, locking

POLL_SECONDS = 0.1


class Claim:
    """The sole right to advance one run."""

    def __init__(self, id: str, lock: filelock.BaseFileLock) -> None:
        self.id, self._lock = id, lock
        self.cancelled = threading.Event()
        self.released = threading.Event()

    def release(self) -> None:
        self._lock.release()
        self.released.set()


class Runner:
    """For one kind of run. Each run has a folder below `folder` in the store, with its record in `run.json`."""

    def __init__(self, folder: str, most: int) -> None:
        """`most` runs may go on at once in this process."""
        self.folder, self.most = folder, most
        self._started: list[Claim] = []

    def check_room(self, cure: Callable[[str], str]) -> None:
        """`cure` is given the id of the oldest run that is going on."""
        self._started = [claim for claim in self._started if not claim.released.is_set()]
        if len(self._started) >= self.most:
            raise Refusal("BUSY", f"{self.most} runs are going on already. {cure(self._started[0].id)}")

    def claim(self, store: Store, id: str) -> Claim | None:
        """None while the run is alive."""
        with store.lock():
            lock = locking.claim(store.path(f"{self.folder}/{id}/alive"))
        return Claim(id, lock) if lock else None

    def is_alive(self, store: Store, id: str) -> bool:
        with store.lock():
            claim = self.claim(store, id)
            if claim:
                claim.release()
        return claim is None

    def start(self, store: Store, id: str, work: Callable[[Claim], None]) -> None:
        """Call with the store's lock held, for a run that is not alive. It is alive until `work` returns.

        The threads are daemons: a run never keeps a closing server alive.
        """
        store.remove(f"{self.folder}/{id}/cancel")
        claim = self.claim(store, id)
        assert claim

        def main() -> None:
            try:
                work(claim)
            finally:
                claim.release()

        self._started.append(claim)
        threading.Thread(target=main, name=claim.id, daemon=True).start()
        threading.Thread(target=self._watch, args=(store, claim), name=f"{claim.id} watch", daemon=True).start()

    def ask_to_stop(self, store: Store, id: str) -> None:
        store.write(f"{self.folder}/{id}/cancel", b"", durable=False)

    def wait(
        self, store: Store, id: str, call: Call, progress: Callable[[], str], seconds: float = float("inf")
    ) -> None:
        """Returns once the run has ended, or the call is cancelled or due to answer."""
        deadline, told = time.monotonic() + min(seconds, call.remaining()), ""
        while self.is_alive(store, id) and time.monotonic() + 2 * POLL_SECONDS < deadline:
            if (news := progress()) != told:
                call.progress(news)
                told = news
            if call.cancelled.wait(POLL_SECONDS):
                return

    def _watch(self, store: Store, claim: Claim) -> None:
        """A run whose record was deleted stops too. On Windows its folder stays, for the lock that it holds."""
        folder = f"{self.folder}/{claim.id}"
        with suppress(Refusal, OSError):
            while store.exists(f"{folder}/run.json") and not store.exists(f"{folder}/cancel"):
                if claim.released.wait(POLL_SECONDS):
                    return
        claim.cancelled.set()
