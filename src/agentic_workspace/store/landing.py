"""Takes paths from one state to another, for a commit and for its reversal alike.

Every new file is first written in full as a draft, so that a full disk or a read-only folder shows before any of the
user's files has changed. After that, each path goes from one whole state to the other in a single rename.
"""

import errno
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from agentic_workspace.store.changes import Blobs, Change, parent_of
from agentic_workspace.store.folder import StoreFolder
from agentic_workspace.store.tree import Tree


class Landing:
    """`changes` are all of a transaction's. They fix where each draft lies, so recovery can find them again."""

    def __init__(self, store: StoreFolder, id: str, changes: Sequence[Change]) -> None:
        self.root, self.disk, self.changes = store.root, store.disk, changes
        changed = {change.path for change in changes}
        self._drafts = {}
        for number, change in enumerate(changes):
            # The nearest folder that is there both before and after.
            home = parent_of(change.path)
            while home in changed:
                home = parent_of(home)
            self._drafts[change.path] = f"{home}/.agentic-{id}-{number}.tmp".lstrip("/")

    def stage(self, steps: Sequence[Change], blobs: Blobs) -> list[Path]:
        """Writes the drafts, and returns those that are still to be synced."""
        unsynced = []
        for step in steps:
            draft, state = self.root / self._drafts[step.path], step.after
            if state.kind == "link":
                self.disk.link(draft, state.target)
            elif state.kind == "file":
                blob, mode = blobs[state.sha256], 0o666 if state.mode is None else state.mode & 0o777
                if isinstance(blob, bytes):
                    self.disk.create(draft, blob, mode)
                else:
                    self.disk.copy(draft, blob.path, mode)
                if step.before.kind == "file":
                    self.disk.inherit(draft, self.root / step.path)
                if state.mode is not None:
                    self.disk.chmod(draft, state.mode)
                unsynced.append(draft)
        return unsynced

    def land(self, steps: Sequence[Change], check: Callable[[Change], None] | None = None) -> None:
        """`check` is a commit's last look at a path. Without one, a folder that is not empty just stays."""
        ordered = sorted(steps, key=lambda step: step.path)
        for step in reversed(ordered):
            if step.removes:
                self._remove(step, check)
        for step in ordered:
            if step.after.kind == "folder" and step.before.kind != "folder":
                self.disk.mkdir(self.root / step.path)
            elif step.after.kind in ("file", "link"):
                if check and not step.removes:
                    check(step)
                self.disk.rename(self.root / self._drafts[step.path], self.root / step.path)
        for step in reversed(ordered):
            if step.after.kind == "folder" and step.after.mode is not None:
                self.disk.chmod(self.root / step.path, step.after.mode)

    def folders(self) -> list[Path]:
        """Those whose entries must be synced after landing."""
        tree = Tree(self.root)
        folders = {parent_of(change.path) for change in self.changes}
        folders |= {change.path for change in self.changes if "folder" in (change.before.kind, change.after.kind)}
        return [self.root / folder for folder in sorted(filter(tree.is_folder, folders), reverse=True)]

    def discard_drafts(self) -> None:
        tree = Tree(self.root)
        for draft in filter(tree.status, self._drafts.values()):
            self.disk.remove(self.root / draft)

    def _remove(self, step: Change, check: Callable[[Change], None] | None) -> None:
        path = self.root / step.path
        if step.before.kind != "folder":
            if check:
                check(step)
            return self.disk.remove(path)
        try:
            self.disk.rmdir(path)
        except OSError as error:
            if check or error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise


def stamp(path: Path) -> tuple[int, int, int] | None:
    """Enough to notice that another program has just written a file."""
    with suppress(FileNotFoundError, NotADirectoryError):
        status = os.lstat(path)
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None
