"""Keeps an index in step with the files, in a thread of the worker, so that a long build outlasts its call.

Nothing is watched: every search compares each file's stamp with the disk, so it does not matter who made an edit.
While no folder and no ignore file has changed either, the tree need not be walked again.
"""

import os
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

from agentic_workspace.features.search import index, kinds
from agentic_workspace.files import ignores
from agentic_workspace.files.walk import levels
from agentic_workspace.files.workspace import Workspace

MAX_FILES = 200_000
BATCH_FILES = 200
WALK_SECONDS = 60
"""Some file systems leave a folder's time alone when a file is added, so a walk is trusted only this long."""
Stamp = tuple[int, int, int]
_UNSURE = (0, 0, -1)


class Keeper:
    def __init__(self, workspace: Workspace, path: Path) -> None:
        self.workspace, self.path = workspace, path
        self.done = self.total = 0
        self.left_out = 0
        self._root = os.path.join(workspace.root, "")
        self._stamps: dict[str, Stamp] = {}
        """By absolute path, as of the last complete pass."""
        self._walked = 0.0
        self._thread: threading.Thread | None = None
        self._error: Exception | None = None

    def catch_up(self, seconds: float) -> bool:
        """Whether the index now matches the disk. If not, the work goes on."""
        deadline = time.monotonic() + seconds
        if not self._wait(deadline):  # An earlier pass may have missed an edit made since it began.
            return False
        if self._unchanged():
            return True
        self._stamps = {}
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()
        return self._wait(deadline)

    def _wait(self, deadline: float) -> bool:
        if self._thread:
            self._thread.join(max(0, deadline - time.monotonic()))
            if self._thread.is_alive():
                return False
        error, self._thread, self._error = self._error, None, None
        if error:
            raise error
        return True

    def _unchanged(self) -> bool:
        # On Windows a walk gives every stamp for less than this would cost.
        if sys.platform == "win32" or time.monotonic() - self._walked > WALK_SECONDS:
            return False
        try:
            for path, stamp in self._stamps.items():
                status = os.lstat(path)
                if (status.st_mtime_ns, status.st_ctime_ns, status.st_size) != stamp:
                    return False
        except OSError:
            return False
        return bool(self._stamps)

    def _work(self) -> None:
        try:
            files, stamps = self._survey()
            with closing(index.Index(self.path)) as opened:
                index.sweep(self.path)
                self._update(opened, files)
            stamps[str(self.path)] = _stamp(str(self.path), None)  # Another server may change it, or damage it.
            self._stamps, self._walked = stamps, time.monotonic()
        except Exception as error:
            self._error = error

    def _survey(self) -> tuple[dict[str, Stamp], dict[str, Stamp]]:
        """The stamps of the files to index by name, and of all that decides which those are by path."""
        files, stamps, began = dict[str, Stamp](), dict[str, Stamp](), time.time_ns()
        self.left_out = 0
        for prefix, _, entries in levels(self.workspace):
            stamps[self._root + prefix] = _stamp(self._root + prefix, began)
            for entry in entries:
                if not entry.is_file(follow_symlinks=False):
                    continue
                if len(files) < MAX_FILES or entry.name in ignores.FILES:
                    files[prefix + entry.name] = stamps[entry.path] = _stamp(entry, began)
                else:
                    self.left_out += 1
        return files, stamps

    def _update(self, opened: index.Index, files: dict[str, Stamp]) -> None:
        known = opened.known()
        # The patterns are part of a stamp, so that a file that has become secret loses its terms.
        rules = index.checksum(repr(self.workspace.secret_patterns))
        written = {name: f"{rules} {stamp}" for name, stamp in files.items()}
        due = [name for name in files if files[name] == _UNSURE or known.get(name, ("",))[0] != written[name]]
        due.sort(key=kinds.order)
        self.done, self.total = 0, len(due)
        if gone := known.keys() - files.keys():
            opened.update((), gone)
        for at in range(0, len(due), BATCH_FILES):
            batch = due[at : at + BATCH_FILES]
            entries = [
                index.entry(
                    self._root, name, written[name], known.get(name, ("", None))[1], self.workspace.is_secret(name)
                )
                for name in batch
            ]
            opened.update(entries)
            self.done += len(batch)


def _stamp(place: "str | os.DirEntry[str]", began: int | None) -> Stamp:
    """A time within one tick of the clock proves nothing: another write could leave it as it is."""
    try:
        status = os.lstat(place) if isinstance(place, str) else place.stat(follow_symlinks=False)
    except OSError:
        return _UNSURE
    tick = 20_000_000 if status.st_mtime_ns % 10**7 else 2 * 10**9
    recent = began and any(
        began - tick < moment < time.time_ns() + tick for moment in (status.st_mtime_ns, status.st_ctime_ns)
    )
    return _UNSURE if recent else (status.st_mtime_ns, status.st_ctime_ns, status.st_size)
