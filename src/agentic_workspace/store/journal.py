"""Every mutation, refusal, repair and decision, one line each. It is a record only: nothing is replayed from it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from agentic_workspace.base.texts.words import clip
from agentic_workspace.store import records
from agentic_workspace.store.folder import StoreFolder

NAME = "journal.ndjson"
Event = Literal["mutation", "refusal", "staged", "decision", "repair", "recovery"]


@records.record("journal-entry", NAME)
@dataclass
class Entry:
    """One line of the journal."""

    time: str
    event: Event
    operation: str
    summary: str
    code: str = ""
    ids: list[str] = field(default_factory=list)
    repairs: list[str] = field(default_factory=list)


def add(
    store: StoreFolder,
    event: Event,
    operation: str,
    summary: str,
    *,
    code: str = "",
    ids: Sequence[str] = (),
    repairs: Sequence[str] = (),
) -> None:
    entry = Entry(records.now(), event, operation, clip(summary, 700), code, list(ids), list(repairs))
    store.append(
        NAME, json.dumps({key: value for key, value in vars(entry).items() if value or key == "summary"}).encode()
    )


def newest_first(store: StoreFolder) -> Iterator[Entry]:
    for line in store.lines_backwards(NAME):
        try:
            yield records.loads(Entry, line)
        except ValueError:
            continue  # Torn by a crash.
