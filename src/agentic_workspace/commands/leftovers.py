"""Puts right what a crash, a reboot or a `git clean` left behind. Every call begins here, so it stays light."""

import os
from contextlib import suppress
from pathlib import Path

from agentic_workspace.errors import Refusal
from agentic_workspace.settings import home
from agentic_workspace.store import Store, relisting

TICKET = ".run"


def folder_of(root: Path) -> Path:
    """The workspace's corner of the user's cache, where each run that is not yet recorded has a ticket."""
    return home.cache_dir() / "snapshots" / home.folder_key(root)


def mend(store: Store, *, thorough: bool = False) -> None:
    """`thorough` takes time that grows with the history."""
    store.recover()
    with suppress(OSError, Refusal):  # Reading must still work on a full or read-only disk.
        relisting.mend(store, thorough=thorough)
    for id in _unrecorded(store.root):
        from agentic_workspace.commands import recording

        with suppress(OSError, Refusal):
            recording.take_up(store, id)


def _unrecorded(root: Path) -> list[str]:
    try:
        return [name.removesuffix(TICKET) for name in os.listdir(folder_of(root)) if name.endswith(TICKET)]
    except OSError:
        return []
