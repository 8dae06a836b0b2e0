"""Takes back a commit that did not finish.

It goes by what is on the disk, not by how far the commit is thought to have come, and removes the intent last. So it
can be interrupted anywhere and run again. A path in neither its old nor its new state is someone's later work: that
is kept and reported.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, io_refusal, user_command
from agentic_workspace.store import intents, journal, keys, transactions
from agentic_workspace.store.changes import UNKEPT, Blobs, Change, State, parent_of
from agentic_workspace.store.folder import StoreFolder
from agentic_workspace.store.intents import Intent
from agentic_workspace.store.landing import Landing
from agentic_workspace.store.transactions import Status, plan_name
from agentic_workspace.store.tree import Tree, check_name

_reported: set[tuple[Path, str]] = set()


def recover(store: StoreFolder) -> None:
    for id in intents.ids(store):
        if (intent := intents.load(store, id)) and intent.is_sealed():
            with store.lock():  # A live commit ends while we wait. A dead one is recovered as the lock is taken.
                if store.exists(intents.name_of(id)):
                    finish(store, intent)
        elif (store.root, id) not in _reported and store.exists(intents.name_of(id)):
            _reported.add((store.root, id))
            store.notices.append(foreign(store, id))


def foreign(store: StoreFolder, id: str) -> str:
    undo, drop = user_command("undo", id, folder=store.root), user_command("gc", folder=store.root)
    return (
        f"{id} is an unfinished change that this user did not seal, so it was left alone. "
        f"The user can take it back with `{undo}`, or forget it with `{drop}`."
    )


def finish(store: StoreFolder, intent: Intent) -> str:
    try:
        notice = report(intent.id, take_back(store, intent))
    except OSError as error:
        message = f"{intent.id} was interrupted and cannot be taken back yet: {io_refusal(error).message}"
        raise Refusal("IO_ERROR", f"{message} Ask the user to mend that, then send the call again.") from error
    store.notices.append(notice)
    with suppress(OSError):
        journal.add(store, "recovery", "recover", notice, ids=[intent.id])
    return notice


def report(id: str, kept: Sequence[str]) -> str:
    if not kept:
        return f"{id} was interrupted, so it was taken back: its files are as they were before it."
    return (
        f"{id} was interrupted and taken back, but these match neither its old nor its new state, or lack a snapshot, "
        f"and were kept as they are: {clip(', '.join(kept), 200)}. Old copies: .agentic/transactions/{id}/snapshots"
    )


def take_back(store: StoreFolder, intent: Intent, spared: str = "") -> list[str]:
    """Call with the lock held. Returns the paths that were kept, less `spared`, which the commit never reached."""
    for change in intent.changes:
        check_name(change.path)
    landing = Landing(store, intent.id, intent.changes)
    landing.discard_drafts()
    steps, blobs, kept = _steps(store, intent, spared)
    store.disk.sync_all(landing.stage(steps, blobs))
    landing.land(steps)
    store.disk.sync_all(landing.folders())
    _restore_records(store, intent, bool(kept))
    if store.exists(intents.name_of(intent.id)):
        intents.clear(store, intent.id)
    return kept


def _steps(store: StoreFolder, intent: Intent, spared: str) -> tuple[list[Change], Blobs, list[str]]:
    tree, kept = Tree(store.root, any_size=True), []
    steps: dict[str, Change] = {}
    blobs: Blobs = {}
    ordered = sorted(intent.changes, key=lambda change: change.path)
    now = {change.path: _state(tree, change.path) for change in ordered}
    # Removing a folder needs all that is in it to go too.
    staying = set()
    for change in reversed(ordered):
        state = now[change.path]
        inside = (f"{change.path}/{entry}" for entry in tree.entries(change.path))
        if not state.same_content(change.after) or any(name in staying or name not in now for name in inside):
            staying.add(change.path)
    for change in ordered:
        name, state, parent = change.path, now[change.path], parent_of(change.path)
        if state.same(change.before) or name == spared:
            continue
        ours = name not in staying or (change.removes and not state.exists)
        housed = steps[parent].after.kind == "folder" if parent in steps else tree.is_folder(parent)
        if ours and (wanted := change.before.sha256) and wanted not in blobs:
            blobs |= transactions.snapshots(store, intent.id, [wanted])
        if ours and (housed or not change.before.exists) and (change.before.kind != "file" or wanted in blobs):
            steps[name] = Change(name, state, change.before)
        else:
            kept.append(name)
    return list(steps.values()), blobs, kept


def _state(tree: Tree, name: str) -> State:
    try:
        return tree.state(name)
    except Refusal:
        return UNKEPT  # No plain file, so not of our making.


def _restore_records(store: StoreFolder, intent: Intent, keep_snapshots: bool) -> None:
    if intent.key:
        keys.forget(store, intent.key)
    statuses: dict[str, Status] = intent.statuses | ({intent.id: "interrupted"} if keep_snapshots else {})
    for id, status in statuses.items():
        if found := transactions.find(store, id):
            store.remove(plan_name(id) + ".new")
            if found.status != status:
                store.save(plan_name(id), replace(found, status=status))
            store.disk.sync(store.path(f"transactions/{id}"))
    if intent.id not in statuses and store.exists("transactions"):
        store.remove(f"transactions/{intent.id}")
        store.disk.sync(store.path("transactions"))
