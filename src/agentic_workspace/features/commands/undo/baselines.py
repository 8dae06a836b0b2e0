"""One workspace's corner of the user's cache: its manifest, its snapshots, and a baseline for each unfinished run.

A clone cannot bring any of this along, and a confined command cannot reach it. All use is under one file lock, which
is taken before the store's.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agentic_workspace.base.settings import Settings
from agentic_workspace.features.commands.undo import manifest, snapshots
from agentic_workspace.features.commands.undo.manifest import Manifest
from agentic_workspace.features.commands.undo.tickets import ATTEMPT, TICKET, folder_of
from agentic_workspace.files.disk import Disk
from agentic_workspace.store import locking
from agentic_workspace.store.opening import workspace_at

MAX_WORKSPACES = 12
ABANDONED_SECONDS = 90 * 24 * 3600
_last: list[tuple[tuple[int, ...], Manifest]] = []
"""The manifest that this process used last, with its file's identity."""


class Baselines:
    def __init__(self, root: Path, settings: Settings, folder: Path, copies: snapshots.Snapshots) -> None:
        self.workspace, self.settings = workspace_at(root, settings), settings
        self.folder, self.copies = folder, copies
        self._changed = False

    def current(self, earlier: Manifest | None = None) -> Manifest:
        path = self.folder / "manifest"
        old = _load(path) if os.path.exists(self.copies.path) else None
        new = manifest.refresh(old, self.workspace, self.copies, earlier, self.settings.no_undo_patterns)
        if new is not old:
            self.copies.commit()
            Disk().replace(path, new.dumps(), mode=0o600)
            _last[:] = [(_identity(path), new)]
            self._changed = True
        return new

    def take(self, id: str) -> None:
        """Makes the manifest, as `current` last left it, the baseline of a run."""
        baseline = self.folder / f"{id}.baseline"
        baseline.unlink(missing_ok=True)
        try:
            os.link(self.folder / "manifest", baseline)
        except OSError:
            shutil.copyfile(self.folder / "manifest", baseline)

    def get(self, id: str) -> Manifest | None:
        return _load(self.folder / f"{id}.baseline")

    def tidy(self) -> None:
        """Removes the copies that neither the manifest nor a baseline needs."""
        if not self._changed:
            return
        for path in self.folder.glob("job_*.*"):
            with suppress(OSError):
                if time.time() - path.stat().st_ctime > ABANDONED_SECONDS:
                    path.unlink()
        needing = filter(None, map(_load, (self.folder / "manifest", *self.folder.glob("*.baseline"))))
        self.copies.keep_only({entry[1] for each in needing for entry in each.entries.values()})


@contextmanager
def opened(root: Path, settings: Settings) -> Iterator[Baselines]:
    with locked(root) as folder, snapshots.opened(folder / "copies.sqlite") as copies:
        yield (baselines := Baselines(root, settings, folder, copies))
        baselines.tidy()


@contextmanager
def locked(root: Path) -> Iterator[Path]:
    with locking.hold((folder := made(root)) / "lock"):
        yield folder


def forget(root: Path, id: str) -> None:
    """Removes all that is kept for a run, its ticket first."""
    for ending in (TICKET, ".baseline"):
        with suppress(FileNotFoundError):
            Disk().remove(folder_of(root) / (id + ending))


def made(root: Path) -> Path:
    if not (folder := folder_of(root)).is_dir():
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _forget_old_workspaces(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def _forget_old_workspaces(cache: Path) -> None:
    with suppress(OSError):
        for folder in sorted(cache.iterdir(), key=lambda each: -each.stat().st_mtime)[MAX_WORKSPACES - 1 :]:
            is_busy = any(path.suffix in (TICKET, ATTEMPT) for path in folder.iterdir())
            if not is_busy or time.time() - folder.stat().st_mtime > ABANDONED_SECONDS:
                shutil.rmtree(folder)


def _load(path: Path) -> Manifest | None:
    try:
        identity = _identity(path)
        if known := next((each for its, each in _last[:] if its == identity), None):
            return known
        if loaded := manifest.loads(path.read_bytes()):
            _last[:] = [(identity, loaded)]
        return loaded
    except FileNotFoundError:
        return None


def _identity(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_mtime_ns, status.st_size
