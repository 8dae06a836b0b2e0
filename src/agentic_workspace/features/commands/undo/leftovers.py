"""Puts right what a crash, a reboot or a `git clean` left behind. Every call begins here, so it stays light."""

from contextlib import suppress

from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.undo import tickets
from agentic_workspace.store import Store, relisting


def mend(store: Store, *, thorough: bool = False) -> None:
    """`thorough` takes time that grows with the history."""
    if store.exists():
        store.recover()
        with suppress(OSError, Refusal):  # Reading must still work on a full or read-only disk.
            relisting.mend(store, thorough=thorough)
    for id in tickets.unrecorded(store.root):
        from agentic_workspace.features.commands.undo import recording

        with suppress(OSError, Refusal):
            recording.take_up(store, id)
