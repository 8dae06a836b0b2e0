"""Every write to the workspace or the store goes through these few operations, so tests can fail each one."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from agentic_workspace.base.system.plain_files import open_plain

if sys.platform == "win32":
    from agentic_workspace.files import disk_windows as system
else:
    from agentic_workspace.files import disk_posix as system

_FLAGS = os.O_WRONLY | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)


class Disk:
    def create(self, path: Path, data: bytes, mode: int = 0o666) -> None:
        with open(os.open(path, _FLAGS | os.O_EXCL, mode), "wb") as file:
            file.write(data)

    def copy(self, path: Path, original: Path, mode: int = 0o666) -> None:
        """Makes a new file. Where the file system has copy-on-write clones, that takes no time and no room."""
        with open_plain(original) as source:
            if system.clone(source.fileno(), path, mode):
                return
            with open(os.open(path, _FLAGS | os.O_EXCL, mode), "wb") as file:
                shutil.copyfileobj(source, file, 1 << 20)

    def append(self, path: Path, data: bytes) -> None:
        with open(os.open(path, _FLAGS | os.O_APPEND, 0o666), "wb") as file:
            file.write(data)

    def sync(self, path: Path) -> None:
        """Makes a file's data, or a folder's entries, durable."""
        system.sync(path)

    def sync_all(self, paths: Iterable[Path]) -> None:
        unique = list(dict.fromkeys(paths))
        for path in system.presync(unique) if len(unique) > 1 else unique:
            self.sync(path)

    def rename(self, source: Path, target: Path) -> None:
        system.rename(source, target)

    def remove(self, path: Path) -> None:
        system.remove(path)

    def link(self, path: Path, target: str) -> None:
        system.link(target, path)

    def hard_link(self, path: Path, original: Path) -> None:
        os.link(original, path)

    def chmod(self, path: Path, mode: int) -> None:
        if os.lstat(path).st_mode & 0o7777 != mode:  # FAT and some network disks refuse every chmod.
            os.chmod(path, mode)

    def inherit(self, path: Path, original: Path) -> None:
        """Gives `path` the owner, access rules and attributes of the file it will replace, as far as we may."""
        system.inherit(path, original)

    def mkdir(self, path: Path) -> None:
        os.mkdir(path)

    def rmdir(self, path: Path) -> None:
        os.rmdir(path)

    def replace(self, path: Path, data: bytes, *, durable: bool = True, mode: int = 0o666) -> None:
        """A reader sees the old file or the new one, never a part."""
        draft = path.with_name(f".{secrets.token_hex(6)}.tmp")
        try:
            self.create(draft, data, mode)
            if durable:
                self.sync(draft)
            self.rename(draft, path)
        except OSError:
            with suppress(OSError):
                self.remove(draft)
            raise
        if durable:
            self.sync(path.parent)
