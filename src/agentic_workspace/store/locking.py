"""The store's lock: a kernel file lock, so that a killed holder frees it."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from agentic_workspace.errors import Refusal

WAIT_SECONDS = 20
_locks: dict[Path, tuple[threading.RLock, filelock.BaseFileLock]] = {}


@contextmanager
def hold(path: Path) -> Iterator[bool]:
    """Yields whether this is the outermost hold. Threads queue among themselves, so only one of them polls."""
    if path not in _locks:
        _locks.setdefault(path, (threading.RLock(), _kernel_lock(path)))
    turn, kernel = _locks[path]
    deadline = time.monotonic() + WAIT_SECONDS
    busy = Refusal("BUSY", f"Another process has held this workspace for {WAIT_SECONDS} s. Send the call again.")
    if not turn.acquire(timeout=WAIT_SECONDS):
        raise busy
    try:
        if kernel.is_locked:
            yield False
            return
        try:
            kernel.acquire(timeout=max(0.0, deadline - time.monotonic()), poll_interval=0.002)
        except filelock.Timeout:
            raise busy from None
        try:
            yield True
        finally:
            kernel.release()
    finally:
        turn.release()


def claim(path: Path, seconds: float = 0) -> filelock.BaseFileLock | None:
    """A background run's lock, held; or None while another holds it. The run is alive exactly that long."""
    lock = _kernel_lock(path)
    try:
        lock.acquire(timeout=seconds)
    except filelock.Timeout:
        return None
    return lock


def _kernel_lock(path: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(path, thread_local=False, fallback_to_soft=False)
