"""Undo and redo. An undo is one more transaction, over the paths of those it undoes and no others."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile

from agentic_workspace.actions import Result
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip, count, some
from agentic_workspace.errors import Refusal, hint, user_command
from agentic_workspace.features.edits import git_state
from agentic_workspace.features.edits.overlay import Overlay
from agentic_workspace.features.edits.proposal import Proposal
from agentic_workspace.features.edits.reversing import OnConflict, Reverser
from agentic_workspace.features.edits.statuses import Statuses
from agentic_workspace.files import databases
from agentic_workspace.files.walk import prefix_of
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store, intents, journal, recovery, showing, transactions
from agentic_workspace.store.authors import USER, Author
from agentic_workspace.store.changes import Blobs, Change
from agentic_workspace.store.index import Index
from agentic_workspace.store.transactions import Transaction

Confirm = Callable[[str], bool]
"""Puts a question to the user."""


class Reversal(Proposal):
    def run(self) -> Result:
        result = super().run() if self.transaction.changes else self._restate()
        move = self.transaction.git
        if move and not git_state.write_index(self.store.root, move):
            way = f"git's index could not be restored. Check `git status` for {some(move.index)}."
            result.detail = f"{result.detail}\n{way}".strip()
        return result

    def _restate(self) -> Result:
        """Where every file is already as it should be, only the history changes."""
        if not self.statuses:
            message = "Those paths are already as they were, or cannot be restored."
            raise Refusal("STALE", " ".join([message, *self.notes]))
        with self.store.lock():
            for id, status in self.statuses.items():
                found = transactions.get(self.store, id)
                self.store.save(transactions.plan_name(id), replace(found, status=status))
        id, status = next(iter(self.statuses.items()))
        summary = f"No file was changed: nothing of {id} is left that can be undone."
        return Result(summary, "\n".join(self.notes), data={"transactionId": id, "status": status, **self.facts})


def undo(
    workspace: Workspace,
    store: Store,
    settings: Settings,
    id: str,
    *,
    force: bool = False,
    paths: Sequence[str] = (),
) -> Result:
    """The user's undo of one transaction. Naming it is their consent, even if it may hold their own saves."""
    check_exists(store)
    with store.lock():
        if id in intents.ids(store):
            return _take_back_foreign(workspace, store, id)
        target = choose(store, id, force)
        return _run_for_user(reversal(workspace, store, settings, [target], _forced(force), paths=paths, by_user=True))


def undo_together(
    workspace: Workspace,
    store: Store,
    settings: Settings,
    targets: Sequence[Transaction],
    *,
    force: bool = False,
    paths: Sequence[str] = (),
    confirm: Confirm | None = None,
) -> Result:
    """The user's undo of several transactions, oldest first, as one.

    What may be their own work is undone only if they `confirm` it.
    """
    doubtful = [each for each in targets if each.needs_consent and each.is_in_force]
    if doubtful and confirm and confirm(_question(doubtful)):
        doubtful = []
    ids = [each.id for each in targets if each not in doubtful]
    if not ids:
        raise Refusal(
            "APPROVAL_REQUIRED", " ".join(["Nothing was undone.", *(spared(store, each) for each in doubtful)])
        )
    with store.lock():
        current = [transactions.get(store, id) for id in ids]
        if [each.status for each in current] != [each.status for each in targets if each.id in ids]:
            raise Refusal("STALE", "Another undo has just run, so nothing was undone. Look at the history again.")
        proposal = reversal(
            workspace, store, settings, current, _forced(force), paths=paths, by_user=True, sparing=doubtful
        )
        return _run_for_user(proposal)


def spared(store: Store, transaction: Transaction) -> str:
    """Tells of a change that stays because it may be the user's."""
    way = user_command("undo", transaction.id, folder=store.root)
    left = f"Left in place, as what may have been saved by hand while a command ran: {some(transaction.paths)}."
    return f"{left} The user can undo that too with: {way}"


def check_exists(store: Store) -> None:
    if not store.exists():
        raise Refusal("NOT_FOUND", f"There is nothing to undo in {store.root}.")


def _question(doubtful: Sequence[Transaction]) -> str:
    names = dict.fromkeys(name for each in doubtful for name in each.paths)
    return f"These changed while a command ran, so they may hold your own saves: {some(names, 20)}. Undo them too?"


def _forced(force: bool) -> OnConflict:
    return "replace" if force else "refuse"


def _run_for_user(proposal: Reversal) -> Result:
    proposal.transaction = replace(proposal.transaction, author=Author(USER))
    result = proposal.run()
    id = result.data["transactionId"]
    show = user_command("show", id, folder=proposal.store.root)
    result.detail = result.detail.replace(hint("edit", "show", transaction_id=id), show)
    ids = [id, *list(proposal.statuses)[:20]]
    journal.add(proposal.store, "mutation", "undo", result.summary, ids=list(dict.fromkeys(ids)))
    return result


def choose(store: Store, id: str, force: bool = False) -> Transaction:
    found = transactions.get(store, id)
    if found.status == "planned":
        raise Refusal("STALE", f"{found.id} was only planned, so there is nothing to undo.")
    if found.status == "undone" and not (force and found.is_partial):
        raise Refusal("STALE", f"{found.id} is already undone. To redo it, roll back the transaction that undid it.")
    return found


def check_touches(workspace: Workspace, store: Store, targets: Sequence[Transaction], path: str) -> None:
    """Undoing the newest edit is not what a caller means who names another file."""
    name = workspace.resolve(path).name
    for each in (*targets, *transactions.recent(store, 50)):
        if each.is_in_force and any(_is_within(change.path, [name]) for change in each.changes):
            if each in targets:
                return
            way = hint("edit", "rollback", transaction_id=each.id)
            raise Refusal(
                "INVALID_INPUT", f"The newest edit did not change {clip(name, 200)}, but {each.id} did: {way}"
            )
    raise Refusal("NOT_FOUND", f"No recent edit changed {clip(name, 200)}. See: {hint('edit', 'list')}")


def stretch(store: Store, since: str) -> list[Transaction]:
    """`since` and all that was committed after it, oldest first."""
    store.recover()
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
    on_conflict: OnConflict = "refuse",
    *,
    paths: Sequence[str] = (),
    by_user: bool = False,
    sparing: Sequence[Transaction] = (),
) -> Reversal:
    """Works out the undo of `targets`, which are oldest first. Its result names what it is `sparing`."""
    only = [workspace.resolve(path, follow=False, near=False).name for path in paths]
    if only and not any(_is_within(change.path, only) for target in targets for change in target.changes):
        raise Refusal("NOT_FOUND", f"{targets[0].id} did not change {clip(', '.join(only), 200)}.")
    overlay, statuses = Overlay(workspace, any_size=True), Statuses(store)
    reverser = Reverser(overlay, store, on_conflict)
    is_forced, is_whole = on_conflict == "replace", True
    move = None if only else git_state.plan_undo(store.root, targets, reverser.notes, force=is_forced)
    for target in reversed(targets):
        # A model's redo must not bring back a guarded file that the user took away.
        is_open = target.is_sealed() and (by_user or target.origin != "undo")
        overlay.workspace = workspace.for_undo() if is_open else workspace
        chosen = [change for change in target.changes if _is_within(change.path, only)]
        reverser.reverse(target, chosen)
        conflicts = reverser.conflicts.get(target.id, [])
        if is_forced and conflicts:
            statuses.replace_since(target, set(conflicts), {each.id for each in targets})
        staying = [] if is_forced else conflicts
        others = (change for change in target.changes if not _is_within(change.path, only))
        wholly = not staying and all(overlay.state(change.path).same(change.before) for change in others)
        if wholly or len(chosen) > len(staying):
            statuses.take_back(target, wholly=wholly)
        is_whole = is_whole and wholly
    undoes, redoes = statuses.edits_that_become("undone"), statuses.edits_that_become("committed")
    title = _title(targets, undoes, redoes, is_whole and not reverser.left)
    changes, blobs = reverser.result()
    only_ours = not is_forced and not any(target.may_hold_saves for target in targets)
    transaction = Transaction(
        transactions.new_id(store),
        title,
        changes,
        origin="undo",
        undoes=undoes,
        redoes=redoes,
        only_ours=only_ours,
        restated=statuses.restated(),
        git=move,
    )
    notes = [*reverser.left, *(spared(store, each) for each in sparing), *reverser.notes]
    left = [*reverser.left, *(spared(store, each) for each in sparing if not each.incidental)]
    return Reversal(
        store,
        settings,
        transaction,
        blobs,
        notes=notes,
        statuses={id: new for id, (_, new) in transaction.restated.items()},
        lead=f"{transaction.id}: {title}",
        facts={"partial": left} if left else {},
    )


def _title(targets: Sequence[Transaction], undoes: list[str], redoes: list[str], is_whole: bool) -> str:
    if redoes and not undoes:
        return f"Redid {some(redoes, 5)}"
    what = targets[0].id + (f" and {count(len(targets) - 1, 'later transaction')}" if targets[1:] else "")
    return f"Undid {what}" if is_whole else f"Undid part of {what}"


def _is_within(name: str, only: Sequence[str]) -> bool:
    if not only or databases.main_name(name) in only:
        return True
    return any((name + "/").startswith(prefix_of(folder)) for folder in only)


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
