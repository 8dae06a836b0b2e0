"""What the model made. Taking that away, if nobody has changed it since, loses nothing of the user's."""

import os
import re
import stat
from itertools import islice
from pathlib import Path

from agentic_workspace.store import transactions
from agentic_workspace.store.changes import FOLDER, State, file_state, link_state
from agentic_workspace.store.folder import StoreFolder
from agentic_workspace.store.index import Index
from agentic_workspace.store.transactions import Transaction

MAX_TRANSACTIONS = 200
NOTHING = ""
"""Stands for a file that did not exist yet, among the hashes of its earlier versions."""
Versions = dict[tuple[str, str], frozenset[str]]
_CHECKS_OUT = re.compile(
    r"\bgit\b[^;&|]* (?:checkout|switch|restore|reset|stash|merge|rebase|pull|cherry-pick|revert|bisect)\b"
)


def made(store: StoreFolder) -> dict[str, State]:
    """Each path that the model created, as the model left it."""
    own: dict[str, State] = {}
    known: set[tuple[str, str]] = set()
    for transaction in recent(store):
        changes = transaction.changes
        theirs = [each for each in changes if each.before.exists and not is_own(own, each.path, each.before)]
        # A new path may hold the user's bytes: it was moved or unpacked from theirs, or git or an undo brought it.
        is_foreign = _brings_files(transaction) or any(each.removes for each in theirs)
        for change in changes:
            stays_own = is_own(own, change.path, change.before) if change.before.exists else not is_foreign
            comes_back = bool(change.after.sha256) and (change.path, change.after.sha256) in known
            own.pop(change.path, None)
            is_output = not change.before.exists and _is_long_run(transaction)
            if comes_back or (stays_own and change.after.exists and (is_output or not transaction.may_hold_saves)):
                own[change.path] = change.after
                known.add((change.path, change.after.sha256))
    return own


def earlier_versions(store: StoreFolder) -> Versions:
    """For a path and the hash of a version that the model wrote, the versions from which its edits alone led there."""
    found: Versions = {}
    for transaction in recent(store):
        if _brings_files(transaction) or transaction.may_hold_saves:
            continue
        may_be_moved = any(change.removes for change in transaction.changes)
        for change in transaction.changes:
            is_known = change.before.sha256 or not (change.before.exists or may_be_moved)
            if change.after.sha256 and is_known:
                earlier = found.get((change.path, change.before.sha256), frozenset()) | {change.before.sha256}
                found.setdefault((change.path, change.after.sha256), earlier)
    return found


def is_own(own: dict[str, State], name: str, now: State) -> bool:
    return name in own and own[name].same_content(now)


def is_own_on_disk(own: dict[str, State], root: Path, name: str) -> bool:
    if name not in own:
        return False
    status = os.lstat(root / name)
    if stat.S_ISREG(status.st_mode) and status.st_size == own[name].size:
        return is_own(own, name, file_state((root / name).read_bytes(), None, {}))
    if stat.S_ISLNK(status.st_mode):
        return is_own(own, name, link_state(os.readlink(root / name)))
    return stat.S_ISDIR(status.st_mode) and is_own(own, name, FOLDER)


def recent(store: StoreFolder) -> list[Transaction]:
    """The newest transactions that landed, oldest first."""
    ids = dict.fromkeys(line.id for line in islice(Index(store).lines(), MAX_TRANSACTIONS) if line.status != "planned")
    found = (transactions.find(store, id) for id in reversed(ids))
    return [each for each in found if each and each.is_sealed()]


def _is_long_run(transaction: Transaction) -> bool:
    """A file that appears while a `run` other than the tests goes on is taken for its output. Undo can restore it."""
    return transaction.title.startswith("changed during run ") and not transaction.incidental


def _brings_files(transaction: Transaction) -> bool:
    """Whether its new contents may come from git or from the history, and so not from the model."""
    is_git = transaction.origin == "command" and bool(_CHECKS_OUT.search(transaction.title))
    return is_git or transaction.origin == "undo"
