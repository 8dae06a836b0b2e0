"""Undo and redo. An undo is one more transaction, over the paths of those it undoes and no others."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile

from agentic_workspace.actions import Result
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, hint, user_command
from agentic_workspace.features.edits.overlay import Overlay
from agentic_workspace.features.edits.proposal import Proposal
from agentic_workspace.features.edits.reversing import Reverser
from agentic_workspace.files.walk import prefix_of
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store, intents, journal, recovery, showing, transactions
from agentic_workspace.store.changes import Blobs, Change
from agentic_workspace.store.index import Index
from agentic_workspace.store.transactions import Status, Transaction

AFTER_A_COMMAND = (
    "These files changed while a command ran, so the user's own saves from that time may be among them. "
    "Undoing this undo brings them back."
)


def undo(
    workspace: Workspace,
    store: Store,
    settings: Settings,
    id: str | None = None,
    *,
    force: bool = False,
    paths: Sequence[str] = (),
    since: str | None = None,
) -> Result:
    """The user's undo: never gated. `since` undoes that transaction and all after it."""
    if not store.exists():
        raise Refusal("NOT_FOUND", f"There is nothing to undo in {store.root}.")
    with store.lock():
        if id in intents.ids(store):
            return _take_back_foreign(workspace, store, id or "")
        targets = stretch(store, since) if since else [choose(store, id, force)]
        result = settle(reversal(workspace, store, settings, targets, force=force, paths=paths, by_user=True))
        ids = [result.data["transactionId"], *(target.id for target in targets[-20:])]
        journal.add(store, "mutation", "undo", result.summary, ids=list(dict.fromkeys(ids)))
    return result


def settle(proposal: Proposal) -> Result:
    """Runs an undo. Where every file is already as it should be, only the history changes."""
    if proposal.transaction.changes:
        return proposal.run()
    store, ids = proposal.store, list(proposal.statuses)
    if not ids:
        raise Refusal(
            "STALE", " ".join(["Those paths are already as they were, or cannot be restored.", *proposal.notes])
        )
    with store.lock():
        for id, status in proposal.statuses.items():
            if found := transactions.find(store, id):
                store.save(transactions.plan_name(id), replace(found, status=status))
    summary = f"No file was changed: nothing of {ids[0]} is left that can be undone. It now counts as undone."
    data = {"transactionId": ids[0], "status": "undone", **proposal.facts}
    return Result(summary, "\n".join(proposal.notes), data=data)


def choose(store: Store, id: str | None, force: bool = False) -> Transaction:
    """With no id, the newest change that is still in force, so that repeating walks back."""
    if id:
        found = transactions.get(store, id)
        if found.status == "planned":
            raise Refusal("STALE", f"{found.id} was only planned, so there is nothing to undo.")
        if found.status == "undone" and not (force and found.is_partial):
            raise Refusal(
                "STALE", f"{found.id} is already undone. To redo it, roll back the transaction that undid it."
            )
        return found
    for id in Index(store).newest_first():
        found = transactions.get(store, id)  # Passing over a damaged one would undo the wrong change.
        if found.status == "committed" and (found.origin != "undo" or _is_standing_redo(store, found)):
            return found
    dropped = " Older history was dropped to stay within max_history_bytes." * bool(Index(store).trimmed().total)
    raise Refusal("NOT_FOUND", f"There is nothing to undo.{dropped}")


def check_touches(workspace: Workspace, store: Store, target: Transaction, path: str) -> None:
    """Undoing the newest edit is not what a caller means who names another file."""
    name = workspace.resolve(path).name
    for each in (target, *transactions.recent(store, 50)):
        if each.status == "committed" and any(_is_within(change.path, [name]) for change in each.changes):
            if each is target:
                return
            way = hint("edit", "rollback", transaction_id=each.id)
            raise Refusal(
                "INVALID_INPUT", f"The newest edit did not change {clip(name, 200)}, but {each.id} did: {way}"
            )
    raise Refusal("NOT_FOUND", f"No recent edit changed {clip(name, 200)}. See: {hint('edit', 'list')}")


def _is_standing_redo(store: Store, transaction: Transaction) -> bool:
    redone = [transactions.find(store, id) for id in transaction.redoes]
    return bool(redone) and all(each and each.status == "committed" for each in redone) and not transaction.undoes


def stretch(store: Store, since: str) -> list[Transaction]:
    """`since` and all that was committed after it, oldest first."""
    first = transactions.get(store, since)
    if first.status == "planned":
        raise Refusal("STALE", f"{first.id} was only planned, so it marks no point in the history.")
    for id in takewhile(lambda id: id != first.id, Index(store).newest_first()):
        transactions.get(store, id)  # Passing over a damaged one would leave its changes in place, unsaid.
    return transactions.committed_since(store, first.total - 1) or [first]


def net_diff(store: Store, since: str | int, hidden: Callable[[str], bool]) -> str:
    """Each path from before `since`, which is an id or a marker, to after the newest transaction."""
    ends: dict[str, list[tuple[str, Change]]] = {}
    for transaction in stretch(store, since) if isinstance(since, str) else transactions.committed_since(store, since):
        for change in transaction.changes:
            ends.setdefault(change.path, [(transaction.id, change)])[1:] = [(transaction.id, change)]
    changes, blobs = [], Blobs()
    for name, ((first_id, first), (last_id, last)) in sorted(ends.items()):
        if not first.before.same(last.after):
            changes.append(Change(name, first.before, last.after))
            for id, state in () if hidden(name) else ((first_id, first.before), (last_id, last.after)):
                blobs |= transactions.snapshots(store, id, [state.sha256])
    return showing.unified(showing.show(changes, blobs))


def reversal(
    workspace: Workspace,
    store: Store,
    settings: Settings,
    targets: Sequence[Transaction],
    *,
    force: bool = False,
    paths: Sequence[str] = (),
    by_user: bool = False,
) -> Proposal:
    """Works out the undo of `targets`, which are oldest first."""
    overlay = Overlay(workspace)
    reverser = Reverser(overlay, store, force)
    only = [workspace.resolve(path, follow=False, near=False).name for path in paths]
    chosen = [[change for change in target.changes if _is_within(change.path, only)] for target in targets]
    if not any(chosen) and only:
        raise Refusal("NOT_FOUND", f"{targets[0].id} did not change {clip(', '.join(only), 200)}.")
    for target, changes in reversed(list(zip(targets, chosen, strict=True))):
        # A model's redo must not bring back a guarded file that the user took away.
        is_open = target.is_sealed() and (by_user or target.origin != "undo")
        overlay.workspace = workspace.for_undo() if is_open else workspace
        reverser.reverse(target, changes)
    whole = [
        target
        for target, changes in zip(targets, chosen, strict=True)
        if len(changes) == len(target.changes) or all(overlay.state(c.path).same(c.before) for c in target.changes)
    ]
    notes = [*reverser.left, *reverser.notes]
    if any(target.origin == "command" for target in targets):
        notes.append(AFTER_A_COMMAND)
    statuses, undoes, redoes = _statuses(store, whole)
    what = targets[0].id + (f" and {count(len(targets) - 1, 'later transaction')}" if targets[1:] else "")
    what = what if len(whole) == len(targets) and not reverser.left else f"part of {what}"
    verb, what = ("Redid", ", ".join(redoes[:5])) if redoes and not undoes else ("Undid", what)
    changes, blobs = overlay.result()
    id, title = transactions.new_id(store), f"{verb} {what}"
    only_ours = not force and not any(target.may_hold_saves for target in targets)
    transaction = Transaction(id, title, changes, origin="undo", undoes=undoes, redoes=redoes, only_ours=only_ours)
    proposal = Proposal(store, settings, transaction, blobs, notes=notes, statuses=statuses, lead=f"{id}: {title}")
    return replace(proposal, facts={"partial": reverser.left} if reverser.left else {})


def _is_within(name: str, only: Sequence[str]) -> bool:
    return not only or any((name + "/").startswith(prefix_of(folder)) for folder in only)


def _statuses(store: Store, targets: Sequence[Transaction]) -> tuple[dict[str, Status], list[str], list[str]]:
    """The new statuses, then which edits go out of force and which come back."""
    statuses: dict[str, Status] = {}
    for target in reversed(targets):
        statuses[target.id] = "undone"
        statuses.update(dict.fromkeys(target.undoes, "committed"))
        statuses.update(dict.fromkeys(target.redoes, "undone"))
    found = {id: each for id in statuses if (each := transactions.find(store, id)) and each.status != "planned"}
    statuses = {id: status for id, status in statuses.items() if id in found and found[id].status != status}
    edits = [id for id in statuses if found[id].origin != "undo"]
    undoes = [id for id in edits if statuses[id] == "undone"]
    return statuses, undoes, [id for id in edits if statuses[id] == "committed"]


def _take_back_foreign(workspace: Workspace, store: Store, id: str) -> Result:
    """An unsealed intent, now that the user has asked for it. Its paths are checked like any edit's."""
    if (intent := intents.load(store, id)) is None:
        raise Refusal("IO_ERROR", f"The intent of {id} is damaged. To forget it, run: {user_command('gc')}")
    overlay = Overlay(workspace)
    for change in intent.changes:
        overlay.writable(overlay.named(change.path))
    notice = recovery.finish(store, replace(intent, key=""))
    store.notices.remove(notice)
    return Result(notice, data={"transactionId": id})
