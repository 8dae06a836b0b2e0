"""Takes transactions' changes back in an overlay, less those whose undo could destroy the only copy of something."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from agentic_workspace.base.texts.words import clip, count, some
from agentic_workspace.errors import Refusal, user_command
from agentic_workspace.features.edits import three_way
from agentic_workspace.features.edits.overlay import Overlay
from agentic_workspace.files import databases
from agentic_workspace.files.rules import nested_repository
from agentic_workspace.store import Store, transactions
from agentic_workspace.store.changes import ABSENT, Blobs, Change, bytes_of, hashes
from agentic_workspace.store.showing import MAX_DIFFED_BYTES
from agentic_workspace.store.transactions import Transaction

MAX_NAMED = 100
OnConflict = Literal["refuse", "replace", "leave"]
"""What becomes of a path whose later changes overlap the ones to take back."""


class Reverser:
    def __init__(self, overlay: Overlay, store: Store, on_conflict: OnConflict) -> None:
        self.overlay, self.store, self.on_conflict = overlay, store, on_conflict
        self.notes: list[str] = []
        self.left: list[str] = []
        """A sentence on each thing that stays as the transactions left it."""
        self.conflicts: dict[str, list[str]] = {}
        """By transaction, the paths that were replaced or left because of later changes."""
        self._databases: set[str] = set()

    def reverse(self, target: Transaction, changes: Sequence[Change]) -> None:
        changes = self._with_database_files(target, changes)
        ordered = sorted(self._possible(target, changes), key=lambda change: change.path)
        due = [change for change in ordered if self._is_due(change)]
        blobs = transactions.snapshots(self.store, target.id, {change.before.sha256 for change in due})
        for change in due:
            if change.before.sha256 and change.before.sha256 not in blobs:
                message = f"The snapshot of {clip(change.path, 200)} in {target.id} is missing or damaged"
                raise Refusal("IO_ERROR", f"{message}, so nothing was undone.")
        changed = [change for change in due if not self.overlay.state(change.path).same_content(change.after)]
        merged = {change.path: self._merged(target, change, blobs) for change in changed}
        staying = self._settle_conflicts(target, [name for name, data in merged.items() if data is None])
        due = [change for change in due if self._unit(change.path) not in staying]
        for change in reversed(due):
            self._clear(change)
        for change in due:
            if change.before.exists:
                self._restore(change, blobs, merged.get(change.path))

    def result(self) -> tuple[list[Change], Blobs]:
        """A database is listed even if only its log changes, so that a redo checks that the two still match."""
        changes, blobs = self.overlay.result()
        changed = {change.path for change in changes}
        for main in self._databases.intersection(map(databases.main_name, changed)):
            for name in set(databases.family(main)) - changed:
                state = self.overlay.tree.state(name, blobs)
                if state.exists:
                    changes.append(Change(name, state, state))
        return sorted(changes, key=lambda change: change.path), {digest: blobs[digest] for digest in hashes(changes)}

    def _with_database_files(self, target: Transaction, changes: Sequence[Change]) -> list[Change]:
        """A log that has appeared since belongs to the newer database, and must go with it."""
        by_name = {change.path: change for change in changes}
        for change in changes:
            if not self._is_database(target, change):
                continue
            self._databases.add(change.path)
            for name in databases.family(change.path)[1:]:
                now = self.overlay.state(name)
                before = by_name[name].before if name in by_name else ABSENT
                if databases.holds_no_data(name, now.size) and (now.exists or name.endswith(databases.SHARED_MEMORY)):
                    by_name[name] = Change(name, ABSENT if databases.holds_no_data(name, before.size) else before, now)
                elif name not in by_name:
                    by_name[name] = Change(name, ABSENT, ABSENT)
        return list(by_name.values())

    def _is_database(self, target: Transaction, change: Change) -> bool:
        if databases.is_database(self.overlay.named(change.path).path):
            return True
        digest = change.before.sha256
        return digest.isalnum() and databases.is_database(
            self.store.path(f"transactions/{target.id}/snapshots/{digest}")
        )

    def _unit(self, name: str) -> str:
        """Half a repository is none, and so is half a database: their paths are restored together or not at all."""
        main = databases.main_name(name)
        return main if main in self._databases else nested_repository(name) or name

    def _possible(self, target: Transaction, changes: Sequence[Change]) -> list[Change]:
        # Forcing keeps a copy of what it replaces, so it needs only the old version.
        is_forced = self.on_conflict == "replace"
        unkept = [each.path for each in changes if not (each.is_kept or (is_forced and each.before.sha256))]
        paths = {change.path for change in changes}
        last_copies = sorted(paths.intersection(target.last_copies))
        in_use = self._repositories_in_use(changes)
        for names, sentence in (
            (unkept, "Not restored, since no copy was kept"),
            (last_copies, "Left in place, as what may be the last copy of that"),
            (in_use, "Left in place, since git has written to it since"),
        ):
            if names:
                self.left.append(f"{sentence}: {some(names, 8)}")
        if target.unrecorded:
            self.left.append(f"Not restored, since they were not recorded: {count(target.unrecorded, 'path')}")
        staying = {self._unit(name) for name in (*unkept, *last_copies, *in_use)}
        return [each for each in changes if self._unit(each.path) not in staying]

    def _repositories_in_use(self, changes: Sequence[Change]) -> list[str]:
        made = {each.path: each.after for each in changes if nested_repository(each.path) and not each.before.exists}

        def is_as_made(top: str) -> bool:
            names = (top, *self.overlay.below(top))
            return all(name in made and self.overlay.state(name).same_content(made[name]) for name in names)

        tops = (name for name, state in made.items() if name == nested_repository(name) and not state.unkept)
        return [top for top in tops if self.overlay.state(top).exists and not is_as_made(top)]

    def _is_due(self, change: Change) -> bool:
        if not change.before.exists and change.after.sha256 and self.overlay.workspace.is_env_file(change.path):
            # The user allowed it to be made. What they have put in it since is secret, so no copy may be kept.
            now = self.overlay.state(self.overlay.named(change.path).name)
            if now.exists and not now.same_content(change.after):
                self.left.append(f"Left in place, since it may now hold your secrets: {change.path}")
            return now.exists and now.same_content(change.after)
        return not self.overlay.state(self.overlay.writable(self.overlay.named(change.path))).same(change.before)

    def _merged(self, target: Transaction, change: Change, blobs: Blobs) -> bytes | None:
        """The file without this change and with all later ones, if they can be told apart."""
        states = (change.before, change.after, self.overlay.state(change.path))
        if not all(state.sha256 and state.size <= MAX_DIFFED_BYTES for state in states):
            return None
        after = transactions.snapshots(self.store, target.id, [change.after.sha256]).get(change.after.sha256)
        if after is None:
            return None
        return three_way.revert(bytes_of(blobs[change.before.sha256]), bytes_of(after), self.overlay.data(change.path))

    def _settle_conflicts(self, target: Transaction, names: list[str]) -> set[str]:
        """Returns the units that stay as they are."""
        if not names:
            return set()
        if self.on_conflict == "refuse":
            force = user_command("undo", target.id, "--force", folder=self.store.root)
            way = f"Undo any later edits first. To discard those changes, the user can run: {force}"
            message = f"{some(names, 5)} changed in the same place after {target.id}, so nothing was undone. {way}"
            raise Refusal("STALE", message, details={"paths": names[:MAX_NAMED]})
        self.conflicts[target.id] = names
        if self.on_conflict == "replace":
            self.notes.append(f"Replaced later changes to {some(names, 20)}. Undoing this undo brings them back.")
            return set()
        self.left.append(f"{target.id} stays in {some(names, 8)}, which changed in the same place since.")
        return {self._unit(name) for name in names}

    def _clear(self, change: Change) -> None:
        name = change.path
        if self.overlay.state(name).kind == "folder" and change.before.kind != "folder" and self.overlay.below(name):
            if change.before.exists:
                raise Refusal("STALE", f"{clip(name, 200)} is now a folder with other files in it. Move those first.")
            self.notes.append(f"Kept the folder {clip(name, 200)}, which holds other files.")
        elif not change.before.exists:
            self.overlay.put(name, ABSENT)

    def _restore(self, change: Change, blobs: Blobs, merged: bytes | None) -> None:
        now, state = self.overlay.state(change.path), change.before
        if merged is not None:
            self.overlay.write(change.path, merged)
            state, blobs = replace(self.overlay.state(change.path), mode=state.mode), {}
            self.notes.append(f"Kept the later changes to other lines of {clip(change.path, 200)}.")
        # A mode that the transaction left alone may have been changed since, on purpose.
        if now.kind == state.kind == change.after.kind and state.mode == change.after.mode:
            state = replace(state, mode=now.mode)
        self.overlay.put(change.path, state, blobs)
        if change.path in self._databases:
            self.notes.append(f"Restart any program that has {clip(change.path, 200)} open.")
