"""The `.agentic/` folder. It may have come with a clone, so no link in it is ever followed."""

import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from agentic_workspace.base.system import sharing
from agentic_workspace.base.system.names import unlimited
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.files.disk import Disk
from agentic_workspace.files.rules import STORE
from agentic_workspace.store import locking, records
from agentic_workspace.store.authors import Author
from agentic_workspace.store.tree import is_link

FORMAT = 2
"""Format 2 only added to format 1, so the first write to an older store migrates it by changing the number."""
INTENTS = "intents"
MAX_DEPTH = 100
MAX_FILE_BYTES = 256_000_000
MAX_LINE_BYTES = 16_000_000
BLOCK_BYTES = 8192
T = TypeVar("T")


class StoreFolder(ABC):
    """Names are relative to `.agentic/`. Reading never creates it. Cheap to make: one is made for each call."""

    def __init__(self, root: Path, disk: Disk | None = None) -> None:
        self.root = root
        self.disk = disk or Disk()
        self.notices: list[str] = []
        """What the caller should be told, such as what a recovery did."""
        self.author = Author()
        """Of the transactions that are committed through it."""
        self._made = self._is_current = False
        self._checked: set[Path] | None = None
        """While the lock is held, the paths that are known to be no links."""

    def path(self, name: str = "") -> Path:
        steps = _steps(self.root, name)
        checked = set() if self._checked is None else self._checked
        for step in steps:
            if step not in checked:
                _refuse_special(step)
                checked.add(step)
        return steps[-1]

    @property
    def is_locked(self) -> bool:
        """Whether the lock is held through this very object."""
        return self._checked is not None

    def exists(self, name: str = "") -> bool:
        return os.path.lexists(self.path(name))

    @abstractmethod
    def recover(self) -> None:
        """Finishes whatever a killed process left half done. Every call does this first."""

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Excludes other threads and processes, and may be nested. Never hold it while waiting for anything."""
        self.make()
        with locking.hold(self.path("lock")) as outermost:
            if not outermost:
                yield
                return
            self._checked = set()
            try:
                self.recover()  # The last holder may have died while we waited.
                yield
            finally:
                self._checked = None

    def make(self, folder: str = "") -> Path:
        """Makes the store, and `folder` in it."""
        if not self._made:
            if not (self._is_current and self.exists(".gitignore")):
                self._set_up()
            self._made = True
        path = self.path(folder)
        self._mkdir(path)
        return path

    def check_format(self) -> bool:
        """Whether there is a store. One that this version cannot use is refused."""
        if not (text := (self.read("format") or b"").strip()):
            return False
        if not text.isdigit() or len(text) > 6:
            raise Refusal("IO_ERROR", f"{self.path('format')} is damaged. Delete that file to have it written again.")
        if int(text) > FORMAT:
            message = f"{self.path()} has format {int(text)}, and this version reads up to {FORMAT}."
            raise Refusal("UNSUPPORTED", f"{message} Upgrade agentic-workspace.")
        self._is_current = int(text) == FORMAT
        return True

    def read(self, name: str) -> bytes | None:
        try:
            with sharing.opened(self.path(name)) as file:
                if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                    raise Refusal("TOO_LARGE", f"{STORE}/{name} is over {MAX_FILE_BYTES:,} bytes.")
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write(self, name: str, data: bytes, *, durable: bool = True) -> None:
        self.make(name.rpartition("/")[0])
        self.disk.replace(self.path(name), data, durable=durable)

    def remove(self, name: str) -> None:
        """Removes a file, or a folder with all in it, if it is there."""
        parent, _, last = name.rpartition("/")
        if last in ("", ".", ".."):
            raise Refusal("INVALID_INPUT", f"{name!r} is not a name inside {STORE}.")
        self._remove(unlimited(self.path(parent) / last))

    def names(self, folder: str) -> list[str]:
        try:
            return sorted(name for name in os.listdir(self.path(folder)) if not name.startswith("."))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def load(self, name: str, kind: type[T]) -> T | None:
        if (data := self.read(name)) is None:
            return None
        try:
            return records.loads(kind, data)
        except ValueError:
            raise Refusal("IO_ERROR", f"The record {STORE}/{name} is damaged, so it cannot be used.") from None

    def find(self, name: str, kind: type[T]) -> T | None:
        """None for a damaged record too."""
        with suppress(Refusal, IsADirectoryError):
            return self.load(name, kind)
        return None

    def save(self, name: str, value: object, *, durable: bool = True) -> None:
        self.write(name, records.dumps(value) + b"\n", durable=durable)

    def append(self, name: str, line: bytes, *, durable: bool = False) -> None:
        """Adds a line to a log in one write. A line torn by a crash is closed first, so that it spoils no other."""
        self.make(name.rpartition("/")[0])
        path = self.path(name)
        try:
            with open(path, "rb", buffering=0) as file:
                size = file.seek(0, os.SEEK_END)
                file.seek(max(0, size - 1))
                torn = file.read(1) not in (b"", b"\n")
        except FileNotFoundError:
            size, torn = 0, False
        self.disk.append(path, (b"\n" if torn else b"") + line + b"\n")
        if durable:
            self.disk.sync(path)
            if not size:
                self.disk.sync(path.parent)

    def lines_backwards(self, name: str) -> Iterator[bytes]:
        """A log's lines, newest first, reading no more of it than is asked for."""
        with suppress(FileNotFoundError, NotADirectoryError), open(self.path(name), "rb") as file:
            position, rest = file.seek(0, os.SEEK_END), b""
            while position:
                size = min(position, max(BLOCK_BYTES, len(rest)))
                position = file.seek(position - size)
                rest, *lines = (file.read(size) + rest).split(b"\n")
                yield from filter(None, map(bytes.strip, reversed(lines)))
                if len(rest) > MAX_LINE_BYTES:
                    rest = b""
            if rest.strip():
                yield rest.strip()

    def _set_up(self) -> None:
        self._mkdir(self.path())
        is_new = not self.check_format()
        if is_new or not self.exists(".gitignore"):
            self.disk.replace(self.path(".gitignore"), b"*\n", durable=False)
        if not self._is_current:
            self.disk.replace(self.path("format"), b"%d\n" % FORMAT)

    def _mkdir(self, path: Path) -> None:
        if os.path.isdir(path):
            return
        if path.parent != self.root:
            self._mkdir(path.parent)
        try:
            self.disk.mkdir(path)
        except FileExistsError:
            if not os.path.isdir(path):
                raise Refusal("IO_ERROR", f"{path} is a file where a folder is needed. Move it away.") from None
        self.disk.sync(path.parent)

    def _remove(self, path: Path) -> None:
        with suppress(FileNotFoundError):
            status = os.lstat(path)
            if not stat.S_ISDIR(status.st_mode) or is_link(status):
                return self.disk.remove(path)
            for name in os.listdir(path):
                self._remove(unlimited(path / name))
            self.disk.rmdir(path)


def _steps(root: Path, name: str) -> list[Path]:
    """The store's folder, and each path from there down to `name`."""
    parts = name.split("/") if name else []
    if ".." in parts or any(mark in name for mark in "\\:\0") or len(parts) > MAX_DEPTH:
        raise Refusal("INVALID_INPUT", f"{clip(name, 200)!r} is not a name inside {STORE}.")
    steps = [root / STORE]
    for part in parts:
        steps.append(unlimited(steps[-1] / part))
    return steps


def _refuse_special(path: Path) -> None:
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return
    if is_link(status) or not (stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode)):
        what = "a symbolic link" if is_link(status) else "not a plain file"
        raise Refusal("IO_ERROR", f"{path} is {what}, which is never followed. Ask the user to remove it.")
