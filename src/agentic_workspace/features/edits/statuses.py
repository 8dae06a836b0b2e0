"""Works out what is in force after an undo, so that the history shows what the files hold."""

from collections.abc import Collection

from agentic_workspace.store import Store, transactions
from agentic_workspace.store.transactions import Status, Transaction


class Statuses:
    """Tell it of each transaction that is taken back, newest first."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[str, Transaction | None] = {}
        self._new: dict[str, Status] = {}

    def take_back(self, target: Transaction, *, wholly: bool) -> None:
        if wholly:
            self._new[target.id] = "undone"
        elif self._status(target.id) != "undone":
            self._new[target.id] = "partly_undone"
        for id, (old, new) in _restated_by(target).items():
            # If another undo has changed that status since, this one accounts for only a part of it.
            is_exact = wholly and self._status(id) in (old, new)
            self._new[id] = old if is_exact else "partly_undone"

    def replace_since(self, target: Transaction, paths: Collection[str], handled: Collection[str]) -> None:
        """A forced undo put `paths` back to before `target`. That took back all that happened to them since."""
        for later in reversed(transactions.committed_since(self._store, target.total)):
            replaced = [name for name in later.paths if name in paths]
            if replaced and later.id not in handled:
                self.take_back(later, wholly=replaced == later.paths)

    def restated(self) -> dict[str, tuple[Status, Status]]:
        """The old and the new status of each transaction whose status changes."""
        changed: dict[str, tuple[Status, Status]] = {}
        for id, status in self._new.items():
            found = self._find(id)
            if found and found.status not in ("planned", status):
                changed[id] = found.status, status
        return changed

    def edits_that_become(self, status: Status) -> list[str]:
        """Undos are left out."""
        ids = [id for id, (_, new) in self.restated().items() if new == status]
        return [each.id for each in map(self._find, ids) if each and each.origin != "undo"]

    def _status(self, id: str) -> Status | None:
        found = self._find(id)
        return self._new.get(id, found.status if found else None)

    def _find(self, id: str) -> Transaction | None:
        if id not in self._known:
            self._known[id] = transactions.find(self._store, id)
        return self._known[id]


def _restated_by(undo: Transaction) -> dict[str, tuple[Status, Status]]:
    """Format 1 recorded only `undoes` and `redoes`."""
    restated: dict[str, tuple[Status, Status]] = dict.fromkeys(undo.undoes, ("committed", "undone"))
    restated.update(dict.fromkeys(undo.redoes, ("undone", "committed")))
    return restated | undo.restated
