"""Keeps history and previews within their limits, each apart from the other. Call with the lock held."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import count
from agentic_workspace.errors import Refusal
from agentic_workspace.store import index, intents, keys, transactions, versions
from agentic_workspace.store.folder import INTENTS, StoreFolder
from agentic_workspace.store.index import Index, Trimmed
from agentic_workspace.store.records import record
from agentic_workspace.store.transactions import Transaction

PREVIEWS = "transactions/previews.json"
MAX_PREVIEWS = 100
MAX_PREVIEW_BYTES = 300_000_000
MAX_DROPPED_AT_ONCE = 100
"""By one commit, so that lowering the quota does not stall a call."""
MIN_DEFAULT_BYTES = 1_000_000_000
MAX_DEFAULT_BYTES = 20_000_000_000


@record("previews", PREVIEWS)
@dataclass
class Previews:
    """The size of each planned transaction, oldest first."""

    sizes: dict[str, int] = field(default_factory=dict)


def add_preview(store: StoreFolder, id: str, size: int) -> None:
    sizes = _previews(store) | {id: size}
    while len(sizes) > 1 and (len(sizes) > MAX_PREVIEWS or sum(sizes.values()) > MAX_PREVIEW_BYTES):
        del sizes[oldest := next(iter(sizes))]
        if (found := transactions.find(store, oldest)) and found.status == "planned":
            versions.drop(store, oldest)
    store.save(PREVIEWS, Previews(sizes), durable=False)


def _previews(store: StoreFolder) -> dict[str, int]:
    return (store.find(PREVIEWS, Previews) or Previews()).sizes


def share_of_disk(folder: Path, held: int) -> int:
    """The room that undo may take on the disk of `folder`, where it already takes `held` bytes."""
    available = shutil.disk_usage(folder).free + held
    return min(max(available // 5, MIN_DEFAULT_BYTES), MAX_DEFAULT_BYTES, available)


def limit(store: StoreFolder, settings: Settings) -> int:
    if settings.max_history_bytes != "default":
        return settings.max_history_bytes
    return max(MIN_DEFAULT_BYTES, share_of_disk(store.root, history_bytes(store)))


def history_bytes(store: StoreFolder) -> int:
    return _held(Index(store).total(), Index(store).trimmed())


def _held(total: int, trimmed: Trimmed) -> int:
    return total - trimmed.total + trimmed.carried if total > trimmed.total else 0


def trim_after_commit(store: StoreFolder, settings: Settings, newest: Transaction) -> None:
    """The newest always stays. Going a tenth below the quota spares most commits the work, and the notice."""
    try:
        most = limit(store, settings)
        if history_bytes(store) <= most:
            return
        if dropped := trim(store, most * 9 // 10, newest.id, MAX_DROPPED_AT_ONCE):
            oldest = count(dropped, "old transaction")
            store.notices.append(f"History is over max_history_bytes: {oldest} can no longer be undone.")
    except (OSError, Refusal) as error:
        store.notices.append(f"Old history could not be dropped: {error}")


def trim(store: StoreFolder, most_bytes: int, spare: str = "", most_dropped: int | None = None) -> int:
    """Drops the oldest history until no more than `most_bytes` are left. Returns how many transactions went."""
    total, trimmed = Index(store).total(), Index(store).trimmed()
    dropped = 0
    with suppress(FileNotFoundError), open(store.path(index.NAME), "rb") as file:
        file.seek(trimmed.offset)
        while _held(total, trimmed) > most_bytes and dropped != most_dropped and (raw := file.readline(200)):
            if (line := index.parse(raw)) and line.status == "committed":
                if line.id == spare and line.total == total:
                    break
                carried = trimmed.carried
                if _is_listed_by(store, line):
                    carried += line.total - trimmed.total - versions.drop(store, line.id)
                    dropped += 1
                trimmed = Trimmed(file.tell(), line.total, max(0, carried))
    store.save(index.TRIMMED, trimmed, durable=False)
    return dropped


def _is_listed_by(store: StoreFolder, line: index.Line) -> bool:
    """One that failed at this line may be planned again, or have been committed further on."""
    found = transactions.find(store, line.id)
    return Index(store).has(line.id) and not (found and (found.status == "planned" or found.total > line.total))


def sweep(store: StoreFolder, *, previews_before: str, all_planned: bool = False) -> int:
    """Removes old previews, unsealed intents, damaged or half-written records, and keys whose transaction is gone."""
    removed, catalog, floor = 0, Index(store), Index(store).trimmed().total
    unfinished, previews = intents.ids(store), _previews(store)
    for name in store.names(INTENTS):
        store.remove(f"{INTENTS}/{name}")
    for id in store.names("transactions"):
        if id.startswith("tx_") and id not in unfinished:
            found = transactions.find(store, id)
            if found and found.status == "planned":
                stale = all_planned or (id in previews and found.created <= previews_before)
            else:
                stale = not found or 0 < found.total <= floor
            if stale:
                store.remove(f"transactions/{id}")
                removed += 1
    versions.release(store, store.names(versions.FOLDER))
    for name in store.names(keys.FOLDER):
        if not ((answer := keys.find(store, name.removesuffix(".json"))) and catalog.has(answer.transaction)):
            store.remove(f"{keys.FOLDER}/{name}")
    return removed + len(unfinished)
