"""A commit in flight. While its intent exists, it has not happened, and recovery takes back what it did."""

import re
from dataclasses import dataclass, field

from agentic_workspace.store import records, seal
from agentic_workspace.store.changes import Change
from agentic_workspace.store.folder import INTENTS, StoreFolder
from agentic_workspace.store.transactions import Status


@records.record("intent", f"{INTENTS}/tx_*.json")
@dataclass(frozen=True)
class Intent:
    """All that recovery needs. `seal` covers the rest, but not the folder's path, so a moved folder still recovers."""

    id: str
    changes: list[Change]
    statuses: dict[str, Status] = field(default_factory=dict)
    """The earlier status of each existing transaction that the commit changes, itself included if it was planned."""
    key: str = ""
    seal: str = ""

    def is_sealed(self) -> bool:
        return seal.is_intact("intent", self)


def name_of(id: str) -> str:
    return f"{INTENTS}/{id}.json"


def write(store: StoreFolder, intent: Intent) -> None:
    store.save(name_of(intent.id), seal.sealed("intent", intent))


def ids(store: StoreFolder) -> list[str]:
    return [name[:-5] for name in store.names(INTENTS) if re.fullmatch(r"tx_[a-z0-9]{1,32}\.json", name)]


def load(store: StoreFolder, id: str) -> Intent | None:
    """None when it is gone or damaged."""
    intent = store.find(name_of(id), Intent)
    return intent if intent and intent.id == id else None


def clear(store: StoreFolder, id: str) -> None:
    store.remove(name_of(id))
    store.disk.sync(store.path(INTENTS))
