"""Works out what a run changed from two manifests, and says in one line what can be undone and what cannot."""

import stat
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from agentic_workspace.base.texts import secrets
from agentic_workspace.base.texts.words import count, some
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.undo import manifest
from agentic_workspace.features.commands.undo.manifest import Manifest
from agentic_workspace.features.commands.undo.snapshots import Snapshots
from agentic_workspace.files import databases, rules
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store, transactions
from agentic_workspace.store.changes import (
    ABSENT,
    FOLDER,
    UNKEPT,
    Blob,
    Blobs,
    Change,
    State,
    bytes_of,
    file_state,
    link_state,
    unkept_state,
)
from agentic_workspace.store.transactions import Transaction
from agentic_workspace.store.tree import Tree

MAX_NEW_PATHS = 20_000
"""What was there before is always recorded, however much it is."""
MAX_REPOSITORY_PATHS = 5000
MAX_REPOSITORY_BYTES = 100_000_000


@dataclass
class Findings:
    """Each method adds to `changes`, or puts right what is there."""

    workspace: Workspace
    changes: dict[str, Change] = field(default_factory=dict)
    blobs: Blobs = field(default_factory=dict)
    left_out: int = 0
    reasons: dict[str, str] = field(default_factory=dict)
    """Why a path has no undo, where that is not its size."""

    def compare(self, before: Manifest, after: Manifest, copies: Snapshots) -> None:
        def change_of(name: str) -> Change:
            return Change(name, self._state(before, name, copies), self._state(after, name, copies))

        existing, created = changed_names(before, after)
        self.left_out = len(created[MAX_NEW_PATHS:])
        for change in map(change_of, (*existing, *created[:MAX_NEW_PATHS])):
            if not change.before.same(change.after):  # A large file that was only touched has a new copy too.
                self.changes[change.path] = change
        for main in {databases.main_name(name) for name in self.changes}:
            family = [name for name in databases.family(main) if name in before.entries or name in after.entries]
            if family[1:] and databases.is_database(self.workspace.root / main):
                self.changes |= {name: change_of(name) for name in family if name not in self.changes}

    def leave_out_later(self, after: Manifest, end_ns: int) -> None:
        """A run that is recorded late must not claim what was written after its end."""
        for name, change in list(self.changes.items()):
            if name in after.entries and after.entries[name][0][3] > end_ns:
                if change.before.exists:
                    self._give_up(change, "Changed since it ended")
                else:
                    del self.changes[name]

    def arrivals(self, after: Manifest, start_ns: int) -> set[str]:
        """New files that are older than the run. They may have been moved here from where an undo cannot reach."""
        moved_within = {change.before.sha256 for change in self.changes.values()}
        new = (each for each in self.changes.values() if each.after.sha256 and not each.before.exists)
        arrived = (each.path for each in new if each.after.sha256 not in moved_within and each.path in after.entries)
        return {name for name in arrived if after.entries[name][0][2] < start_ns}

    def withhold_secrets(self, is_ignored: Callable[[str], bool]) -> dict[str, bytes]:
        """Keeps out of the history a file that the run put a secret in, and an ignored one that held a secret.

        Returns the old versions that are left out.
        """
        withheld = {}
        for name, change in self.changes.items():
            old = self.blobs.get(change.before.sha256)
            had_secret = _holds_a_secret(old)
            if had_secret and not is_ignored(name):
                continue  # It is part of the project's code, which any edit would copy too.
            if had_secret or _holds_a_secret(self.blobs.get(change.after.sha256)):
                before = unkept_state(change.before.size) if had_secret else change.before
                after = unkept_state(change.after.size) if change.after.kind == "file" else change.after
                self.changes[name], self.reasons[name] = Change(name, before, after), "Holds a secret"
            if had_secret and old:
                withheld[name] = bytes_of(old)
        return withheld

    def add_guarded(self, made: Sequence[str]) -> None:
        """Client configs and nested repositories are recorded even where they are ignored."""
        tree, opened = Tree(self.workspace.root), self.workspace.for_undo()
        for top in made:
            if top not in self.changes and not (opened.protection(top) or opened.is_secret(top)):
                self.changes |= self._whole(tree, top) or {top: Change(top, ABSENT, UNKEPT)}

    def yield_to(self, store: Store, others: Sequence[Transaction]) -> None:
        """Of a path that `others` changed meanwhile, the run has only what they do not account for."""
        histories: dict[str, list[tuple[Transaction, Change]]] = {}
        for other in others:
            for change in other.changes:
                histories.setdefault(change.path, []).append((other, change))
        tree = Tree(store.root)
        for name in histories.keys() & self.changes.keys():
            ours, history = self.changes.pop(name), histories[name]
            (first, _), (last, theirs) = history[0], history[-1]
            seen = [state for _, change in history for state in (change.before, change.after)]
            if not theirs.after.unkept and not (now := self._read(tree, name)).same_content(theirs.after):
                self.blobs |= transactions.snapshots(store, last.id, [theirs.after.sha256])
                is_lost = theirs.after.sha256 and theirs.after.sha256 not in self.blobs
                self.changes[name] = Change(name, unkept_state(theirs.after.size) if is_lost else theirs.after, now)
            elif first.origin != "command" and ours.before.sha256 and not any(map(ours.before.same_content, seen)):
                self._give_up(ours, f"Edited since by {first.id}")

    def describe(self, transaction: Transaction) -> str:
        changes, opened = {change.path: change for change in transaction.changes}, self.workspace.for_undo()
        noun = "file" if any(each.before.kind != "folder" != each.after.kind for each in changes.values()) else "folder"
        marked = [name + _mark(changes[name]) for name in transaction.paths]
        without: dict[str, list[str]] = {}
        for name in (name for name, change in changes.items() if not change.is_kept):
            usual = "Protected" if opened.is_secret(name) or opened.protection(name) else "Too big to keep"
            without.setdefault(self.reasons.get(name, usual), []).append(name)
        lead = f"Changed {count(len(marked), noun)}"
        if transaction.may_hold_saves:
            lead = f"It or the user changed {count(len(marked), noun)}"
        parts = [f"{lead}, recorded as {transaction.id}: {some(marked)}."]
        parts += [f"{reason}, so without undo: {some(names)}." for reason, names in without.items()]
        if transaction.unrecorded:
            further = count(transaction.unrecorded, "further path")
            parts.append(f"{further} went over the cap of {MAX_NEW_PATHS:,} new ones, unrecorded.")
        return " ".join(parts)

    def _give_up(self, change: Change, reason: str) -> None:
        """The old version is still kept, for a forced undo."""
        self.changes[change.path] = replace(change, after=unkept_state(change.after.size))
        self.reasons[change.path] = reason

    def _state(self, side: Manifest, name: str, copies: Snapshots) -> State:
        if name not in side.entries:
            return FOLDER if name in side.listing.folders else ABSENT
        (size, mode, *_), content, _ = side.entries[name]
        if stat.S_ISLNK(mode) and content:
            return link_state(content)
        blob = copies.get(content) if content else None
        if blob is None:
            return unkept_state(size)
        return file_state(blob, None if sys.platform == "win32" else mode, self.blobs)

    def _read(self, tree: Tree, name: str) -> State:
        with suppress(Refusal, PermissionError):
            return tree.state(name, self.blobs)
        status = tree.status(name)
        return unkept_state(status.st_size if status else 0)

    def _whole(self, tree: Tree, top: str) -> dict[str, Change]:
        """A new path with all in it, or nothing if a copy of any of that cannot be kept."""
        names, found, size = [top], {}, 0
        for name in names:
            found[name] = Change(name, ABSENT, self._read(tree, name))
            names += [f"{name}/{entry}" for entry in tree.entries(name)]
            size += found[name].after.size
            if not found[name].is_kept or len(names) > MAX_REPOSITORY_PATHS or size > MAX_REPOSITORY_BYTES:
                return {}
        return {name: change for name, change in found.items() if change.after.exists}


def changed_names(before: Manifest, after: Manifest) -> tuple[list[str], list[str]]:
    """The paths that were there and may have changed, and the new ones."""
    if before is after:
        return [], []
    old, new = before.entries, after.entries
    altered = [name for name, entry in old.items() if name not in new or manifest.differ(entry, new[name])]
    gone = [name for name in before.listing.folders - after.listing.folders if not after.listing.is_left_out(name)]
    existing = dict.fromkeys([*sorted(gone), *altered])
    added = (new.keys() - old.keys()) | (after.listing.folders - before.listing.folders)
    created = sorted(name for name in added if name not in existing and not before.listing.is_left_out(name))

    def counts(name: str) -> bool:
        return not rules.is_draft(name) and not _is_growing_log(name, before, after)

    return list(filter(counts, existing)), list(filter(counts, created))


def _is_growing_log(name: str, before: Manifest, after: Manifest) -> bool:
    """A running server adds to its log all the time, and nobody wants that undone."""
    if not (name.endswith(".log") and name in after.entries and after.listing.is_ignored(name)):
        return False
    if name not in before.entries:
        return True
    (old_size, *_, old_inode), (size, *_, inode) = before.entries[name][0], after.entries[name][0]
    return inode == old_inode and size > old_size


def is_notable(before: Manifest, after: Manifest) -> bool:
    """Whether the project's own files changed, or an ignored one went or shrank. It reads no file."""
    for name in (name for names in changed_names(before, after) for name in names):
        if not (before.listing.is_ignored(name) or after.listing.is_ignored(name)):
            return True
        old, new = before.entries.get(name), after.entries.get(name)
        if old and not name.endswith(databases.ENDINGS) and (not new or new[0][0] < old[0][0]):
            return True
    return False


def _holds_a_secret(blob: Blob | None) -> bool:
    """Only small text files are searched."""
    return isinstance(blob, bytes) and b"\0" not in blob and bool(secrets.found_in(blob.decode(errors="replace")))


def _mark(change: Change) -> str:
    return " (new)" if not change.before.exists else "" if change.after.exists else " (deleted)"
