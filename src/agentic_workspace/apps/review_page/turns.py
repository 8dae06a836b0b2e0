"""The turns of the user's chats: each message with its steps, its evidence and the changes that it led to."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

from agentic_workspace.agent.checklist import Step
from agentic_workspace.apps.chat import log
from agentic_workspace.apps.chat.log import Log
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.store import Store, transactions
from agentic_workspace.store.authors import USER
from agentic_workspace.store.transactions import Transaction

MAX_CHATS = 10
MAX_TRANSACTIONS = 500


@dataclass(frozen=True)
class Turn:
    time: str
    """When the message was sent. The turn's transactions name it by this, so it serves as its id."""
    request: str
    status: str = "unfinished"
    steps: tuple[Step, ...] = ()
    verified: bool = False
    evidence: tuple[str, ...] = ()
    answer: str = ""


@dataclass(frozen=True)
class Changes:
    in_force: list[Transaction]
    """Oldest first."""
    undone: list[Transaction]
    """Those that `undo` took back."""
    undo: Transaction | None
    """The user's newest undo of any of them, if that is still in force."""


def recent(store: Store) -> list[Turn]:
    """Newest first. A turn that a branch has copied is listed once."""
    found: dict[str, Turn] = {}
    for heading in islice((each for each in log.newest_first(store) if each.own), MAX_CHATS):
        with suppress(Refusal, OSError):
            size = store.path(f"chats/{heading.id}.ndjson").stat().st_size
            found = {turn.time: turn for turn in _of_chat(store.root, heading.id, size)} | found
    return sorted(found.values(), key=lambda turn: turn.time, reverse=True)


def get(store: Store, id: str) -> Turn:
    for turn in recent(store):
        if turn.time == id:
            return turn
    raise Refusal("NOT_FOUND", f"The turn of {clip(id, 40)} is not in the newest {MAX_CHATS} chats.")


def changes(store: Store, turn: Turn) -> Changes:
    newest = transactions.recent(store, MAX_TRANSACTIONS)
    own = [each for each in reversed(newest) if each.author.turn == turn.time and each.origin != "undo"]
    taken_back = {each.id for each in own if each.status != "committed"}
    undos = (each for each in newest if each.origin == "undo" and each.is_in_force and each.author.caller == USER)
    undo = next((each for each in undos if taken_back.intersection(each.undoes)), None)
    undone = [each for each in own if undo and each.id in undo.undoes]
    return Changes([each for each in own if each.is_in_force], undone, undo)


@lru_cache(maxsize=2 * MAX_CHATS)
def _of_chat(root: Path, id: str, size: int) -> tuple[Turn, ...]:
    """The page asks about once a second. A log only ever grows, so its `size` tells whether it has changed."""
    return tuple(_read(Log.open(Store(root), id)))


def _read(chat: Log) -> Iterator[Turn]:
    turn = None
    for entry in chat.entries:
        if entry.type == "turn":
            if turn:
                yield turn
            turn = Turn(entry.time, entry.text)
        elif turn and entry.type == "steps":
            turn = replace(turn, steps=entry.steps)
        elif turn and entry.type == "ended":
            turn = replace(turn, status=entry.text, verified=entry.verified, evidence=entry.evidence)
        elif turn and entry.type == "message" and entry.messages[-1:] and entry.messages[-1].origin == "model":
            turn = replace(turn, answer=entry.messages[-1].text or turn.answer)
    if turn:
        yield turn
