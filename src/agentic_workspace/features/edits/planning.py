"""From operations, from whole contents or from a stored plan to a proposal."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from agentic_workspace.actions import Call
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Changed, Refusal, hint
from agentic_workspace.features.edits import paths
from agentic_workspace.features.edits.draft import Draft
from agentic_workspace.features.edits.overlay import Overlay
from agentic_workspace.features.edits.proposal import Proposal
from agentic_workspace.files.reads import Reads
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store, commit, transactions
from agentic_workspace.store.changes import hashes
from agentic_workspace.store.transactions import Transaction

Operation = Callable[[Draft], None]


def propose(
    workspace: Workspace, store: Store, settings: Settings, reads: Reads, call: Call, operations: Sequence[Operation]
) -> Proposal:
    def attempt() -> Draft:
        draft = Draft(workspace, settings, reads, call)
        for number, operation in enumerate(operations, 1):
            draft.is_last_operation = number == len(operations)
            try:
                draft.tick()
                operation(draft)
            except Refusal as refusal:
                if len(operations) == 1:
                    raise
                where = f"Operation {number} of {len(operations)} failed, so none was done. "
                raise Refusal(refusal.code, where + refusal.message) from None
        return draft

    try:
        draft = attempt()
    except Refusal as refusal:
        if refusal.code != "STALE":
            raise
        with store.lock():  # The change may be the caller's own, by a call that is just landing.
            draft = attempt()
    return _proposal(store, draft, "")


def _proposal(store: Store, draft: Draft, title: str) -> Proposal:
    changes, blobs = draft.overlay.result()
    # Deleting a file and making it again is overwriting it.
    replaced = (each.path for each in changes if each.before.exists and not each.removes)
    remade = [f"overwrite {name}" for name in replaced if name in draft.removed]
    destructive = clip(", ".join((draft.destroys or remade)[:10]), 200)
    transaction = Transaction(transactions.new_id(store), title, changes, destructive=destructive)
    return Proposal(store, draft.settings, transaction, blobs, draft.reads, draft.seen, draft.notes).titled()


def plan_contents(
    workspace: Workspace,
    store: Store,
    settings: Settings,
    title: str,
    contents: Mapping[str, bytes | None],
    expected: Mapping[str, str | None] | None = None,
    modes: Mapping[str, int] | None = None,
) -> Transaction:
    """Plans that each file gets these bytes, or with None is deleted.

    `expected` has the hash that each must have now, or None where it must not exist; otherwise it is `STALE`.
    """
    draft = Draft(workspace, settings, Reads(), Call())
    overlay = draft.overlay
    for name, data in sorted(contents.items(), key=lambda item: item[1] is not None):
        state = overlay.state(overlay.writable(overlay.named(name)))
        if expected and name in expected and (expected[name] or "") != state.sha256:
            raise Refusal("STALE", f"{clip(name, 200)} changed meanwhile, so these edits no longer fit it.")
        if data is None and state.exists:
            paths.delete(draft, name)
        elif data is not None:
            if state.kind == "folder":
                paths.delete(draft, name)
            overlay.write(name, data)
            if modes and name in modes:
                overlay.put(name, replace(overlay.state(name), mode=modes[name] & 0o777))
    proposal = _proposal(store, draft, clip(title, 200))
    return commit.plan(store, proposal.transaction, proposal.blobs, proposal.diff, only_copy=True)


def planned(workspace: Workspace, store: Store, settings: Settings, reads: Reads, id: str) -> Proposal:
    """A stored plan, with everything about it checked again. With no id, the newest that is still planned."""
    newest = (each for each in transactions.recent(store, 20) if each.status == "planned") if not id else iter(())
    transaction = transactions.get(store, id) if id else next(newest, None)
    if transaction is None:
        example = [{"action": "replace", "path": ..., "search": ..., "replace": ...}]
        message = (
            f"There is no planned transaction to apply. Send operations: {hint('edit', 'apply', operations=example)}"
        )
        raise Refusal("NOT_FOUND", message)
    id = transaction.id
    if transaction.status != "planned":
        raise Refusal("STALE", f"{id} is already {transaction.status}, so it cannot be applied again.")
    overlay = Overlay(workspace)
    for change in transaction.changes:
        overlay.writable(overlay.named(change.path))
    blobs = transactions.snapshots(store, id, hashes(transaction.changes))
    if not transaction.is_sealed() or len(blobs) < len(hashes(transaction.changes)):
        raise Refusal("IO_ERROR", f"{id} is damaged or was not planned by this user. Send its edits again.")
    try:
        commit.verify(store.root, transaction.changes)
    except Changed as changed:
        name = clip(changed.details["path"], 200)
        raise Refusal(
            "STALE", f"{name} changed after {id} was planned, so nothing was done. Send the edit again."
        ) from None
    return Proposal(store, settings, replace(transaction, undoes=[], redoes=[]), blobs, reads, saved=True)
