"""`/undo` and `/redo`."""

import re

from agentic_workspace.actions import Result
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.undo import leftovers
from agentic_workspace.features.edits import history, turns
from agentic_workspace.store import Store
from agentic_workspace.store.opening import workspace_at

_FORCE = re.compile(r"(?i)(?:--?|[—–])force")  # Editors that beautify text turn two hyphens into a dash.


def undo(store: Store, settings: Settings, rest: str, chat: str, confirm: history.Confirm | None) -> Result:
    target, force = _read(rest)
    workspace = workspace_at(store.root, settings)
    leftovers.mend(store, thorough=True)
    leftovers.record_running_jobs(store)
    if named := re.fullmatch(r"[`<]?(tx_\w+)[`>]?[.,]?", target):
        return history.undo(workspace, store, settings, named[1], force=force)
    if not re.fullmatch("[0-9]{0,6}", target):
        usage = "/undo [N|ID|list] [--force]"
        raise Refusal("INVALID_INPUT", f"Nothing was undone: {clip(target, 40)!r} is no number and no id. Use: {usage}")
    return turns.undo(workspace, store, settings, int(target or 1), chat=chat, force=force, confirm=confirm)


def redo(store: Store, settings: Settings, rest: str) -> Result:
    target, force = _read(rest)
    if target:
        raise Refusal("INVALID_INPUT", "Nothing was redone. Use: /redo [--force]")
    leftovers.mend(store, thorough=True)
    return turns.redo(workspace_at(store.root, settings), store, settings, force=force)


def _read(rest: str) -> tuple[str, bool]:
    words = rest.lower().split()
    others = [word for word in words if not _FORCE.fullmatch(word)]
    return " ".join(others), others != words
