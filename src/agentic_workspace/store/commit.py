"""The commit protocol.

Under the lock, and each step durable before the next:

1. Every path is checked against its state before.
2. The sealed intent is written. From here on, a failure or a crash is taken back by `recovery`.
3. Snapshots, the record and a draft of each new file are written. All the room that is needed is taken here.
4. The drafts are renamed into place.
5. The intent is removed. This is the moment of commit, and only then does the caller hear of success.

Within a step all writes come before all syncs, which lets a journaling file system do most of them as one.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agentic_workspace.base.settings import Settings
from agentic_workspace.base.system.names import fold
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Changed, Refusal
from agentic_workspace.store import (
    evidence,
    index,
    intents,
    keys,
    quota,
    records,
    recovery,
    showing,
    transactions,
    versions,
)
from agentic_workspace.store.changes import Blobs, Change, hashes, parent_of
from agentic_workspace.store.folder import StoreFolder
from agentic_workspace.store.landing import Landing, stamp
from agentic_workspace.store.transactions import Status, Transaction, plan_name
from agentic_workspace.store.tree import Tree, check_name

SEAL_BYTES = 80
"""About what a record grows by, once it has its total and its seal."""


def plan(
    store: StoreFolder, transaction: Transaction, blobs: Blobs, diff: str | None = None, *, only_copy: bool = False
) -> Transaction:
    """Saves a transaction to be applied later. The `only_copy` of some work is no preview, and does not lapse."""
    with store.lock():
        transaction, size = _keep(store, transaction, blobs, diff)
        if not only_copy:
            quota.add_preview(store, transaction.id, size)
    return transaction


def record(
    store: StoreFolder, settings: Settings, transaction: Transaction, blobs: Blobs, *, outdates_checks: bool = True
) -> Transaction:
    """Adds changes that have already been made to the history."""
    with store.lock():
        if outdates_checks:
            evidence.edited(store)
        else:
            evidence.carry_over(store)
        transaction, _ = _keep(store, _committed(store, transaction), blobs, None)
        versions.share(store, transaction.id, hashes(transaction.changes))
        quota.trim_after_commit(store, settings, transaction)
    return transaction


def commit(
    store: StoreFolder,
    settings: Settings,
    transaction: Transaction,
    blobs: Blobs,
    diff: str,
    *,
    statuses: Mapping[str, Status] | None = None,
    answer: keys.Answer | None = None,
) -> Transaction:
    """`statuses` of other transactions, and the `answer` to an idempotency key, land with it or not at all."""
    with store.lock():
        stamps = verify(store.root, transaction.changes)
        others = [found for id in statuses or () if (found := transactions.find(store, id))]
        earlier = {other.id: other.status for other in others}
        if planned := transactions.find(store, transaction.id):
            earlier[planned.id] = planned.status
        intent = intents.Intent(transaction.id, transaction.changes, earlier, answer.key if answer else "")
        done = _committed(store, transaction)
        done = _totalled(store, done, _size(store, done, blobs, diff))
        updates = [replace(other, status=(statuses or {})[other.id]) for other in others]
        try:
            intents.write(store, intent)
            _run(store, done, blobs, diff, [*updates, done] if planned else updates, answer, stamps)
            intents.clear(store, intent.id)
        except (OSError, Refusal) as error:
            raise _failure(store, intent, error) from error
        versions.share(store, done.id, hashes(done.changes))
        quota.trim_after_commit(store, settings, done)
    return done


def _committed(store: StoreFolder, transaction: Transaction) -> Transaction:
    author = transaction.author if transaction.author.caller else store.author
    return replace(transaction, status="committed", author=author)


def verify(root: Path, changes: Sequence[Change]) -> dict[str, object]:
    """Raises `Changed` unless every path is as it was before. Returns a stamp of each file."""
    tree, after = Tree(root, any_size=True), {change.path: change.after for change in changes}
    leaving = {fold(change.path) for change in changes if change.removes}
    stamps: dict[str, object] = {}
    for change in changes:
        name, parent = change.path, parent_of(change.path)
        check_name(name)
        stamps[name] = stamp(root / name) if change.before.exists else None
        homeless = after[parent].kind != "folder" if parent in after else not tree.is_folder(parent)
        twin = tree.folds and tree.spelling(name) != name and fold(name) not in leaving
        filled = change.removes and any(f"{name}/{entry}" not in after for entry in tree.entries(name))
        if twin or filled or (homeless and change.after.exists):
            raise _changed(name)
        if not tree.state(name).same(change.before):
            raise _changed(name)
    return stamps


def _changed(name: str) -> Changed:
    changed = Changed(f"{clip(name, 200)} changed after this edit was worked out, so nothing was done. Send it again.")
    changed.details["path"] = name
    return changed


def _run(
    store: StoreFolder,
    done: Transaction,
    blobs: Blobs,
    diff: str,
    updates: Sequence[Transaction],
    answer: keys.Answer | None,
    stamps: Mapping[str, object],
) -> None:
    def unmoved(change: Change) -> None:
        if stamp(store.root / change.path) != stamps[change.path]:
            raise _changed(change.path)

    disk, landing = store.disk, Landing(store, done.id, done.changes)
    unsynced = [] if done in updates else _write_folder(store, done, blobs, diff)
    plans = [store.path(plan_name(update.id)) for update in updates]
    for update, path in zip(updates, plans, strict=True):
        store.remove(plan_name(update.id) + ".new")
        disk.create(path.with_name("plan.json.new"), records.dumps(update) + b"\n")
        unsynced.append(path.with_name("plan.json.new"))
    if answer:
        keys.save(store, answer)
    evidence.edited(store)
    disk.sync_all([*unsynced, *_list(store, done), *landing.stage(done.changes, blobs)])
    landing.land(done.changes, unmoved)
    for path in plans:
        disk.rename(path.with_name("plan.json.new"), path)
    disk.sync_all([*(path.parent for path in plans), *landing.folders()])


def _failure(store: StoreFolder, intent: intents.Intent, error: OSError | Refusal) -> Refusal:
    """Takes the commit back, and says how things now stand."""
    cause = error.message if isinstance(error, Refusal) else _cause(error)
    try:
        # Failing to sync its removal leaves no intent, and a reversal needs one as much as a commit does.
        if not store.exists(intents.name_of(intent.id)) and _has_landed(store, intent):
            intents.write(store, intent)
        spared = error.details.get("path", "") if isinstance(error, Changed) else ""
        kept = recovery.take_back(store, intent, spared)
    except (OSError, Refusal):
        if store.exists(intents.name_of(intent.id)):
            return Refusal("IO_ERROR", f"{cause} Once that is mended, the next call takes {intent.id} back in full.")
        if _has_landed(store, intent):
            return Refusal("IO_ERROR", f"{cause} {intent.id} was written, but a power cut may still take it back.")
        kept = []
    if kept:
        return Refusal("IO_ERROR", f"{cause} {recovery.report(intent.id, kept)}")
    return error if isinstance(error, Refusal) else Refusal("IO_ERROR", f"{cause} Nothing was changed.")


def _has_landed(store: StoreFolder, intent: intents.Intent) -> bool:
    found = transactions.find(store, intent.id)
    return found is not None and found.status == "committed"


def _cause(error: OSError) -> str:
    path = Path(os.fsdecode(error.filename2 or error.filename or ""))
    where = path.parent if path.suffix == ".tmp" else path
    return f"{error.strerror or error}{f' ({clip(str(where), 300)})' if where.name else ''}."


def _keep(store: StoreFolder, transaction: Transaction, blobs: Blobs, diff: str | None) -> tuple[Transaction, int]:
    """Stores a transaction that changes no file now. It is listed only once all of it is durable."""
    diff = showing.unified(showing.show(transaction.changes, blobs)) if diff is None else diff
    size = _size(store, transaction, blobs, diff)
    transaction = _totalled(store, transaction, size if transaction.status == "committed" else 0)
    try:
        store.disk.sync_all(_write_folder(store, transaction, blobs, diff))
        store.disk.sync_all(_list(store, transaction))
    except OSError:
        with suppress(OSError):
            store.remove(f"transactions/{transaction.id}")
        raise
    return transaction, size


def _size(store: StoreFolder, transaction: Transaction, blobs: Blobs, diff: str) -> int:
    """The disk that it takes: two folders, three files and the versions that are new."""
    review = showing.review(transaction.id, transaction.title, transaction.changes)
    files = (len(records.dumps(transaction)) + SEAL_BYTES, len(_encoded(diff)), len(review))
    contents = versions.cost(store, blobs, hashes(transaction.changes))
    return 2 * versions.BLOCK_BYTES + sum(map(versions.on_disk, files)) + contents


def _encoded(diff: str) -> bytes:
    return diff.encode("utf-8", "backslashreplace")


def _totalled(store: StoreFolder, transaction: Transaction, size: int) -> Transaction:
    return replace(transaction, total=index.Index(store).total() + size).sealed()


def _list(store: StoreFolder, transaction: Transaction) -> list[Path]:
    store.append(index.NAME, index.Line(transaction.id, transaction.status, transaction.total).encode())
    return [store.path(index.NAME), store.path("transactions")]


def _write_folder(store: StoreFolder, transaction: Transaction, blobs: Blobs, diff: str) -> list[Path]:
    """Returns what is still to be synced. The two files for people are not: they can be worked out again."""
    disk, folder = store.disk, store.make("transactions") / transaction.id
    disk.mkdir(folder)
    disk.mkdir(folder / "snapshots")
    copies = [folder / "snapshots" / digest for digest in sorted(hashes(transaction.changes))]
    for path in copies:
        versions.write(store, path, blobs[path.name])
    disk.create(folder / "changes.diff", _encoded(diff), 0o600)
    disk.create(folder / "review.md", showing.review(transaction.id, transaction.title, transaction.changes))
    disk.create(folder / "plan.json", records.dumps(transaction) + b"\n")
    return [*copies, folder / "plan.json", folder / "snapshots", folder]
