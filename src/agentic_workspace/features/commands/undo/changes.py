"""Works out what a run changed from two manifests, and says in one line what can be undone and what cannot."""

import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

from agentic_workspace.base.texts.words import count, some
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.undo import manifest
from agentic_workspace.features.commands.undo.manifest import Manifest
from agentic_workspace.features.commands.undo.snapshots import Snapshots
from agentic_workspace.files import rules
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store, transactions
from agentic_workspace.store.changes import (
    ABSENT,
    FOLDER,
    MAX_PATHS,
    UNKEPT,
    Blobs,
    Change,
    State,
    file_state,
    link_state,
    unkept_state,
)
from agentic_workspace.store.transactions import Transaction
from agentic_workspace.store.tree import Tree

MAX_BYTES = 100_000_000
MAX_IGNORED = 20
MAX_REPOSITORY_PATHS = 5000


@dataclass
class Findings:
    """Each method adds to `changes`, or puts right what is there."""

    workspace: Workspace
    changes: dict[str, Change] = field(default_factory=dict)
    blobs: Blobs = field(default_factory=dict)
    left_out: int = 0
    reasons: dict[str, str] = field(default_factory=dict)
    """Why a path has no undo, where that is not its size."""
    spent: int = 0

    def compare(self, before: Manifest, after: Manifest, copies: Snapshots) -> None:
        names = changed_names(before, after)
        self.left_out = len(names[MAX_PATHS:])

        def urgency(name: str) -> tuple[bool, int]:
            sizes = (side.entries[name][0][0] for side in (before, after) if name in side.entries)
            return name not in before.entries, sum(sizes)

        for name in sorted(names[:MAX_PATHS], key=urgency):
            self.changes[name] = Change(name, self._state(before, name, copies), self._state(after, name, copies))

    def leave_out_later(self, after: Manifest, end_ns: int) -> None:
        """A run that is recorded late must not claim what was written after its end."""
        for name, change in list(self.changes.items()):
            if name in after.entries and after.entries[name][0][3] > end_ns:
                if change.before.exists:
                    self._give_up(change, "Changed since it ended")
                else:
                    del self.changes[name]

    def mind_arrivals(self, after: Manifest, start_ns: int) -> None:
        """A new file that is older than the run was moved here, from a place that an undo would not put it back in."""
        moved_within = {change.before.sha256 for change in self.changes.values()}
        for name, change in self.changes.items():
            is_new = change.after.sha256 and not change.before.exists and change.after.sha256 not in moved_within
            if is_new and after.entries[name][0][2] < start_ns:
                self._give_up(change, "Perhaps moved in from outside")

    def add_ignored(self, gone: Sequence[str]) -> None:
        """Ignored files that went matter only if their bytes may have gone into what an undo would remove."""
        if any(change.gains_bytes for change in self.changes.values()):
            for name in islice((name for name in gone if not rules.is_draft(name)), MAX_IGNORED):
                if name not in self.changes:
                    self.changes[name], self.reasons[name] = Change(name, UNKEPT, ABSENT), "Ignored"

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
        parts = [
            f"Changed {count(len(marked), noun)}, recorded as {transaction.id}: {some(marked)}.",
            *(f"{reason}, so without undo: {some(names)}." for reason, names in without.items()),
            self.left_out and f"{count(self.left_out, 'further path')} went over the cap of {MAX_PATHS:,}, unrecorded.",
        ]
        return " ".join(part for part in parts if isinstance(part, str))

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
        if not content or self.spent + size > MAX_BYTES or (data := copies.get(content)) is None:
            return unkept_state(size)
        self.spent += size
        return file_state(data, None if sys.platform == "win32" else mode, self.blobs)

    def _read(self, tree: Tree, name: str) -> State:
        status = tree.status(name)
        size = status.st_size if status else 0
        with suppress(Refusal, PermissionError):
            if size <= manifest.MAX_FILE_BYTES and self.spent + size <= MAX_BYTES:
                self.spent += size
                return tree.state(name, self.blobs)
        return unkept_state(size)

    def _whole(self, tree: Tree, top: str) -> dict[str, Change]:
        """A new path with all in it, or nothing if a copy of any of that cannot be kept."""
        names, found = [top], {}
        for name in names:
            found[name] = Change(name, ABSENT, self._read(tree, name))
            names += [f"{name}/{entry}" for entry in tree.entries(name)]
            if not found[name].is_kept or len(names) > MAX_REPOSITORY_PATHS:
                return {}
        return {name: change for name, change in found.items() if change.after.exists}


def changed_names(before: Manifest, after: Manifest) -> list[str]:
    """What existed comes first: if a cap is reached, it is the lost files that must be kept."""
    if before is after:
        return []
    old, new = before.entries, after.entries
    altered = [name for name, entry in old.items() if name not in new or manifest.differ(entry, new[name])]
    gone = [name for name in before.listing.folders - after.listing.folders if not after.listing.was_ignored(name)]
    added = (new.keys() - old.keys()) | (after.listing.folders - before.listing.folders)
    created = sorted(name for name in added if not before.listing.was_ignored(name))
    return [name for name in dict.fromkeys([*sorted(gone), *altered, *created]) if not rules.is_draft(name)]


def _mark(change: Change) -> str:
    return " (new)" if not change.before.exists else "" if change.after.exists else " (deleted)"
