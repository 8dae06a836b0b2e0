"""Puts right what a crash, a reboot or a `git clean` left behind. Every call begins here, so it stays light.

A job's supervisor runs this module when the job ends after its server has gone.
"""

import sys
from contextlib import suppress
from pathlib import Path

from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.undo import tickets
from agentic_workspace.store import Store, evidence, relisting


def mend(store: Store, *, thorough: bool = False) -> None:
    """`thorough` takes time that grows with the history and the workspace."""
    if store.exists():
        store.recover()
        with suppress(OSError, Refusal):  # Reading must still work on a full or read-only disk.
            relisting.mend(store, thorough=thorough)
    for id in tickets.ids(store.root):
        from agentic_workspace.features.commands.undo import recording

        with suppress(OSError, Refusal):
            recording.take_up(store, id)
            # A check that has passed must not go on vouching for code that a job has changed since.
            if thorough or evidence.current(store).passed:
                recording.catch_up(store, id, only_notable=True)
    _drop_abandoned_attempts(store)


def record_running_jobs(store: Store) -> None:
    """Call it before an undo, so that it finds all that servers and watchers have changed so far."""
    from agentic_workspace.features.commands.undo import recording

    for id in tickets.ids(store.root):
        recording.catch_up(store, id, only_notable=False)


def afterwards(root: Path, id: str) -> list[str]:
    """The words that record a run from outside the server. -P keeps the current folder off the import path."""
    return [sys.executable, "-P", "-m", "agentic_workspace.features.commands.undo.leftovers", str(root), id]


def _drop_abandoned_attempts(store: Store) -> None:
    for id in tickets.ids(store.root, tickets.ATTEMPT):
        from agentic_workspace.features.commands.undo import attempts

        with suppress(OSError, Refusal):
            attempts.drop_if_abandoned(store, id)


def _finish_job(store: Store, id: str) -> None:
    from agentic_workspace.features.commands.undo import recording

    recording.settle(store, id)
    _drop_abandoned_attempts(store)


if __name__ == "__main__":
    _finish_job(Store(Path(sys.argv[1])), sys.argv[2])
