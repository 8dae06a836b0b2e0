"""Undo by turn. A turn is all that one message of the user's led to.

We do not see the messages of an MCP client. There each edit or command is a turn by itself, together with whatever the
tests that ran after it changed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from agentic_workspace.actions import Result
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip, count, some
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.edits import history
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store, transactions
from agentic_workspace.store.authors import USER, this_process
from agentic_workspace.store.index import Index
from agentic_workspace.store.transactions import Transaction

MAX_TURNS = 100
LOOKBACK = 200
"""Two transactions of one turn are found as long as no more than this many others lie between them."""
Filter = Callable[[Transaction], bool]


@dataclass
class Turn:
    transactions: list[Transaction] = field(default_factory=list)
    """Those that are in force, oldest first."""
    was_undone: bool = False
    """Some of it has been undone already."""

    @property
    def title(self) -> str:
        first = min(self.transactions, key=lambda each: each.needs_consent)
        return first.author.request or first.title

    @property
    def paths(self) -> list[str]:
        return sorted({name for each in self.transactions for name in each.paths})

    @property
    def is_open(self) -> bool:
        """Whether it has something to undo, other than saves of the user's that happened to fall into it."""
        if any(not each.needs_consent for each in self.transactions):
            return True
        return not self.was_undone and any(not each.incidental for each in self.transactions)

    @property
    def position(self) -> tuple[int, int]:
        """A job counts from its start, or a server that goes on writing would always be the newest."""
        return max((each.total, 0) if each.started_at is None else (each.started_at, 1) for each in self.transactions)


def listing(store: Store, most: int = 20, chat: str = "") -> list[Turn]:
    """The turns that can be undone, newest first. They are the chat's own, unless it has never changed a file."""
    store.recover()  # An edit that is under way, or was killed, is already listed.
    is_wanted = _own(store, chat, this_process()) if chat else None  # The user's own `!commands` count too.
    return _collect(store, most, is_wanted or (lambda each: True), by_message=True)


def describe(turns: Sequence[Turn]) -> str:
    """Each with the number that undoes it and all after it."""
    lines = [f"{number}  {clip(turn.title, 60)} ({some(turn.paths, 3)})" for number, turn in enumerate(turns, 1)]
    return "\n".join(lines) or "There is nothing to undo."


def undo(
    workspace: Workspace,
    store: Store,
    settings: Settings,
    number: int = 1,
    *,
    chat: str = "",
    force: bool = False,
    paths: Sequence[str] = (),
    confirm: history.Confirm | None = None,
) -> Result:
    """The user's undo of the last `number` turns. It is one transaction, which `redo` takes back."""
    if not 1 <= number <= MAX_TURNS:
        raise Refusal("INVALID_INPUT", f"Nothing was undone: give a number of turns from 1 to {MAX_TURNS}.")
    history.check_exists(store)
    turns = listing(store, number, chat)
    if not turns:
        raise _nothing_to_undo(store)
    if len(turns) < number:
        raise Refusal("NOT_FOUND", f"Nothing was undone: only {count(len(turns), 'turn')} can be undone.")
    targets = sorted((each for turn in turns for each in turn.transactions), key=lambda each: each.total)
    result = history.undo_together(workspace, store, settings, targets, force=force, paths=paths, confirm=confirm)
    named = [f"Turn: {clip(turn.title, 100)}" for turn in turns[:10] if turn.transactions[0].author.request]
    result.detail = "\n".join(filter(None, [*named, result.detail]))
    return result


def redo(workspace: Workspace, store: Store, settings: Settings, *, force: bool = False) -> Result:
    """Takes back the user's newest undo that is still in force, so that repeating it walks forward."""
    store.recover()
    for each in islice(transactions.newest_first(store), LOOKBACK + MAX_TURNS):
        if each.origin == "undo" and each.is_in_force and each.author.caller in (USER, "") and _can_redo(store, each):
            return history.undo(workspace, store, settings, each.id, force=force)
    raise Refusal("NOT_FOUND", "There is nothing to redo.")


def newest_edit(store: Store, *, whole_turn: bool = False) -> Turn:
    """What a model means by a rollback without an id: its own newest edit or command, with the test runs after it."""
    is_own = _own(store, store.author.caller)
    found = _collect(store, 1, is_own or (lambda each: each.author.has_left()), by_message=whole_turn)
    if found:
        return found[0]
    if _collect(store, 1, lambda each: True, by_message=False):
        way = f"To roll back somebody else's, give its transaction_id. See: {hint('edit', 'list')}"
        raise Refusal("NOT_FOUND", f"None of your own edits is in force. {way}")
    raise _nothing_to_undo(store)


def _nothing_to_undo(store: Store) -> Refusal:
    dropped = " Older history was dropped to stay within max_history_bytes." if Index(store).trimmed().total else ""
    return Refusal("NOT_FOUND", f"There is nothing to undo.{dropped}")


def _can_redo(store: Store, undo: Transaction) -> bool:
    """Whether it took out of force an edit that is still out."""
    ids = [
        *undo.undoes,
        *(id for id, (old, new) in undo.restated.items() if (old, new) == ("committed", "partly_undone")),
    ]
    found = (transactions.find(store, id) for id in ids)
    return any(each and each.origin != "undo" and each.status != "committed" for each in found)


def _own(store: Store, *callers: str) -> Filter | None:
    """Tells those callers' transactions, if they have any."""

    def is_own(transaction: Transaction) -> bool:
        is_change = transaction.origin != "undo" and transaction.status != "planned"
        return is_change and any(map(transaction.author.is_part_of, callers))

    return is_own if any(map(is_own, islice(transactions.newest_first(store), LOOKBACK))) else None


def _collect(store: Store, most: int, is_wanted: Filter, *, by_message: bool) -> list[Turn]:
    """Reads back through the history until it has `most` turns, and then far enough to have the whole of each."""
    grouping, newest, misses = _Grouping(by_message), set[str](), 0
    for id in Index(store).newest_first():
        if len(newest) < most:
            transaction = transactions.get(store, id)  # Passing over a damaged one would undo the wrong change.
        elif (found := transactions.find(store, id)) and misses < LOOKBACK:
            transaction, misses = found, misses + 1
        else:
            break
        if transaction.origin == "undo" or transaction.status in ("planned", "interrupted"):
            continue
        if is_wanted(transaction):
            key = grouping.add(transaction)
            if key in newest:
                misses = 0
            elif key and len(newest) < most and grouping.turns[key].is_open:
                newest.add(key)
    return grouping.open_turns()[:most]


class _Grouping:
    """Sorts transactions, which come newest first, into turns."""

    def __init__(self, by_message: bool) -> None:
        self.by_message = by_message
        self.turns: dict[str, Turn] = {}
        self._test_runs: dict[str, Turn] = {}
        """By caller, the incidental changes that are still to be joined to the edit before them."""

    def add(self, transaction: Transaction) -> str:
        """Returns the key of its turn, or nothing if that is still to come."""
        author = transaction.author
        key = author.turn if self.by_message and author.turn else transaction.job or transaction.id
        if key in self.turns:
            turn = self.turns[key]
        elif transaction.incidental and key == transaction.job:
            key, turn = "", self._test_runs.setdefault(author.caller, Turn())
        else:
            turn = self.turns[key] = self._test_runs.pop(author.caller, Turn())
        if transaction.is_in_force:
            turn.transactions.insert(0, transaction)
        elif not transaction.incidental:
            turn.was_undone = True
        return key

    def open_turns(self) -> list[Turn]:
        found = [turn for turn in (*self.turns.values(), *self._test_runs.values()) if turn.is_open]
        return sorted(found, key=lambda turn: turn.position, reverse=True)
