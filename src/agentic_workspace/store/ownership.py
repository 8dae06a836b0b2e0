"""Which paths the model made. Removing one that nobody has changed since loses nothing of the user's."""

from itertools import islice

from agentic_workspace.store import transactions
from agentic_workspace.store.changes import State
from agentic_workspace.store.folder import StoreFolder
from agentic_workspace.store.index import Index

MAX_TRANSACTIONS = 200


def made(store: StoreFolder) -> dict[str, State]:
    """Each such path as the model left it, going by the newest transactions."""
    ids = dict.fromkeys(line.id for line in islice(Index(store).lines(), MAX_TRANSACTIONS) if line.status != "planned")
    found = (transactions.find(store, id) for id in reversed(ids))
    own: dict[str, State] = {}
    for transaction in (each for each in found if each and each.is_sealed()):
        changes = transaction.changes
        theirs = [each for each in changes if each.before.exists and not is_own(own, each.path, each.before)]
        # A new path may hold the user's bytes: it was moved or unpacked from theirs, or an undo brought it back.
        is_foreign = transaction.origin == "undo" or any(each.removes for each in theirs)
        for change in changes:
            stays_own = is_own(own, change.path, change.before) if change.before.exists else not is_foreign
            own.pop(change.path, None)
            if stays_own and change.after.exists and not transaction.may_hold_saves:
                own[change.path] = change.after
    return own


def is_own(own: dict[str, State], name: str, now: State) -> bool:
    return name in own and own[name].same_content(now)
