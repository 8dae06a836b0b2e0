"""Changes that were made by another program, and so are recorded after the fact."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.store import commit
from agentic_workspace.store.changes import ABSENT, Blobs, Change, unkept_state
from agentic_workspace.store.folder import StoreFolder
from agentic_workspace.store.opening import workspace_at
from agentic_workspace.store.transactions import Transaction, new_id


def record_done(
    store: StoreFolder,
    settings: Settings,
    title: str,
    changes: Sequence[Change],
    blobs: Blobs,
    *,
    outdates_checks: bool = True,
    **fields: Any,
) -> Transaction:
    """Records, so that they can be undone, changes that a command has already made. `fields` go into the transaction.

    Build states with `file_state`, `link_state`, `FOLDER` and `ABSENT`, or `UNKEPT` for a file too big to keep. Secret
    and protected paths are listed without their contents. Undo leaves such paths alone, and names them.
    """
    workspace = workspace_at(store.root, settings).for_undo()

    def kept(change: Change) -> Change:
        if workspace.is_secret(change.path) or workspace.protection(change.path):
            sides = (unkept_state(side.size) if side.exists else ABSENT for side in (change.before, change.after))
            return Change(change.path, *sides)
        return change

    listed = sorted(map(kept, changes), key=lambda change: change.path)
    transaction = Transaction(new_id(store), clip(title, 200), listed, origin="command", only_ours=True)
    return commit.record(store, settings, replace(transaction, **fields), blobs, outdates_checks=outdates_checks)
