"""Takes transactions' changes back in an overlay, less those whose undo could destroy the only copy of something."""

from collections.abc import Sequence
from dataclasses import replace

from agentic_workspace.base.texts.words import clip, count, some
from agentic_workspace.errors import Refusal, user_command
from agentic_workspace.features.edits.overlay import Overlay
from agentic_workspace.files.rules import nested_repository
from agentic_workspace.store import Store, transactions
from agentic_workspace.store.changes import ABSENT, Change
from agentic_workspace.store.transactions import Transaction

MAX_NAMED = 100


class Reverser:
    def __init__(self, overlay: Overlay, store: Store, force: bool) -> None:
        self.overlay, self.store, self.force = overlay, store, force
        self.notes: list[str] = []
        self.left: list[str] = []
        """A sentence on each thing that stays as the transactions left it."""

    def reverse(self, target: Transaction, changes: Sequence[Change]) -> None:
        ordered = sorted(self._possible(target, changes), key=lambda change: change.path)
        due = [change for change in ordered if self._is_due(change)]
        self._check_unchanged(target.id, due)
        wanted = {change.before.sha256 for change in due if change.before.sha256}
        blobs = transactions.snapshots(self.store, target.id, wanted)
        if missing := [change.path for change in due if change.before.sha256 and change.before.sha256 not in blobs]:
            message = f"The snapshot of {clip(missing[0], 200)} in {target.id} is missing or damaged"
            raise Refusal("IO_ERROR", f"{message}, so nothing was undone.")
        for change in reversed(due):
            self._clear(change)
        for change in due:
            if change.before.exists:
                # A mode that the transaction left alone may have been changed since, on purpose.
                now, state = self.overlay.state(change.path), change.before
                untouched = now.kind == state.kind == change.after.kind and state.mode == change.after.mode
                self.overlay.put(change.path, replace(state, mode=now.mode) if untouched else state, blobs)

    def _possible(self, target: Transaction, changes: Sequence[Change]) -> list[Change]:
        # Forcing keeps a copy of what it replaces, so it needs only the old version.
        unkept = [each.path for each in changes if not (each.is_kept or (self.force and each.before.sha256))]
        paths = {change.path for change in changes}
        last_copies = sorted(paths.intersection(target.last_copies))
        in_use = self._repositories_in_use(changes)
        for names, sentence in (
            (unkept, "Not restored, since no copy was kept"),
            (last_copies, "Left in place, as what may be the last copy of that"),
            (in_use, "Left in place, since git has written to it since"),
        ):
            self.left += [f"{sentence}: {some(names, 8)}"] if names else []
        if target.unrecorded:
            self.left.append(f"Not restored, since they were not recorded: {count(target.unrecorded, 'path')}")
        staying = {*unkept, *last_copies, *in_use}
        broken = {nested_repository(name) for name in staying} - {""}  # Half a repository is none.
        return [each for each in changes if each.path not in staying and nested_repository(each.path) not in broken]

    def _repositories_in_use(self, changes: Sequence[Change]) -> list[str]:
        made = {each.path: each.after for each in changes if nested_repository(each.path) and not each.before.exists}

        def is_as_made(top: str) -> bool:
            names = (top, *self.overlay.below(top))
            return all(name in made and self.overlay.state(name).same_content(made[name]) for name in names)

        tops = (name for name, state in made.items() if name == nested_repository(name) and not state.unkept)
        return [top for top in tops if self.overlay.state(top).exists and not is_as_made(top)]

    def _is_due(self, change: Change) -> bool:
        return not self.overlay.state(self.overlay.writable(self.overlay.named(change.path))).same(change.before)

    def _check_unchanged(self, id: str, due: Sequence[Change]) -> None:
        changed = [change.path for change in due if not self.overlay.state(change.path).same_content(change.after)]
        if changed and not self.force:
            force = user_command("undo", id, "--force", folder=self.store.root)
            way = f"Undo any later edits first. To discard those changes, the user can run: {force}"
            message = f"{some(changed, 5)} changed after {id}, so nothing was undone. {way}"
            raise Refusal("STALE", message, details={"paths": changed[:MAX_NAMED]})
        if changed:
            self.notes.append(f"Replaced later changes to {some(changed, 20)}. Undoing this undo brings them back.")

    def _clear(self, change: Change) -> None:
        name = change.path
        if self.overlay.state(name).kind == "folder" and change.before.kind != "folder" and self.overlay.below(name):
            if change.before.exists:
                raise Refusal("STALE", f"{clip(name, 200)} is now a folder with other files in it. Move those first.")
            self.notes.append(f"Kept the folder {clip(name, 200)}, which holds other files.")
        elif not change.before.exists:
            self.overlay.put(name, ABSENT)
