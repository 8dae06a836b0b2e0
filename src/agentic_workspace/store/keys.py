"""The first answer to each edit that came with an idempotency key."""

import re
from dataclasses import dataclass, field
from typing import Any

from agentic_workspace.store import records, seal
from agentic_workspace.store.folder import StoreFolder

FOLDER = "edit-keys"


@records.record("edit-key", f"{FOLDER}/*.json")
@dataclass(frozen=True)
class Answer:
    """`key` and `request` are hashes of the key and of the arguments. `seal` also covers the folder's real path."""

    key: str
    request: str
    transaction: str
    summary: str
    detail: str = ""
    data: dict[str, Any] = field(default_factory=dict)
    seal: str = ""


def find(store: StoreFolder, key: str) -> Answer | None:
    """A record from elsewhere must not make us claim an edit that never ran here."""
    found = store.find(_name(key), Answer)
    return found if found and seal.is_intact("edit-key", found, store.root) else None


def save(store: StoreFolder, answer: Answer) -> None:
    store.save(_name(answer.key), seal.sealed("edit-key", answer, store.root))


def forget(store: StoreFolder, key: str) -> None:
    if store.exists(FOLDER):
        store.remove(_name(key))
        store.disk.sync(store.path(FOLDER))


def _name(key: str) -> str:
    return f"{FOLDER}/{re.sub('[^0-9a-f]', '', key)[:32]}.json"
