"""Disk operations on Windows."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agentic_workspace.base.system import sharing

assert sys.platform == "win32"

_KEPT = stat.FILE_ATTRIBUTE_HIDDEN | stat.FILE_ATTRIBUTE_SYSTEM | stat.FILE_ATTRIBUTE_NOT_CONTENT_INDEXED
_PRIVILEGE_NOT_HELD = 1314


def sync(path: Path) -> None:
    if path.is_dir():
        return  # A folder cannot be opened for this.
    with _writable(path):
        sharing.patiently(lambda: _flush(path))


def _flush(path: Path) -> None:
    with open(path, "r+b") as file:
        os.fsync(file.fileno())


def clone(source: int, path: Path, mode: int) -> bool:
    return False  # NTFS has no copy-on-write clones.


def presync(paths: list[Path]) -> list[Path]:
    return paths


def rename(source: Path, target: Path) -> None:
    with _writable(target, replaced=True):
        sharing.replace(source, target)


def remove(path: Path) -> None:
    with _writable(path, replaced=True):
        sharing.patiently(lambda: os.unlink(path))


def link(target: str, path: Path) -> None:
    """A symbolic link needs a privilege that most users lack. What they had was a junction, which needs none."""
    import _winapi

    is_folder = os.path.isdir(path.parent / target)
    try:
        os.symlink(target, path, target_is_directory=is_folder)
    except OSError as error:
        if error.winerror != _PRIVILEGE_NOT_HELD or not (is_folder and os.path.isabs(target)):
            raise
        _winapi.CreateJunction(target.removeprefix("\\\\?\\"), str(path))


def inherit(path: Path, original: Path) -> None:
    """ReplaceFileW would keep the same things, but a crash inside it can leave no file at all under the name."""
    import pywintypes
    import win32file
    import win32security

    # FAT has neither streams nor access rules.
    with suppress(OSError, pywintypes.error):
        for _, stream in win32file.FindStreams(str(original)):
            if stream != "::$DATA":
                shutil.copyfile(f"{original}{stream}", f"{path}{stream}")
    with suppress(OSError, pywintypes.error):
        if kept := os.lstat(original).st_file_attributes & _KEPT:
            win32file.SetFileAttributesW(str(path), os.lstat(path).st_file_attributes | kept)
    with suppress(pywintypes.error):
        rules = win32security.DACL_SECURITY_INFORMATION
        win32security.SetFileSecurity(str(path), rules, win32security.GetFileSecurity(str(original), rules))


@contextmanager
def _writable(path: Path, *, replaced: bool = False) -> Iterator[None]:
    """The read-only flag forbids syncing, replacing and removing a file, so it is lifted meanwhile."""
    mode = os.lstat(path).st_mode if os.path.lexists(path) else stat.S_IWRITE
    if locked := not mode & stat.S_IWRITE:
        os.chmod(path, mode | stat.S_IWRITE)
    try:
        yield
        locked = locked and not replaced
    finally:
        if locked:
            os.chmod(path, mode)
