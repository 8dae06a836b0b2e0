"""Disk operations on Linux and macOS."""

import errno
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

rename = os.replace
remove = os.unlink
link = os.symlink
_FICLONE = 0x40049409
_AT_FDCWD = -2


def clone(source: int, path: Path, mode: int) -> bool:
    """Makes `path` a copy-on-write clone of an open file, if the file system can: APFS, Btrfs and XFS do."""
    if sys.platform == "darwin":
        import ctypes

        if ctypes.CDLL(None).fclonefileat(source, _AT_FDCWD, os.fsencode(path), 0) != 0:
            return False
        os.chflags(path, 0)  # A clone of a locked file is locked too, and could never be removed.
        os.chmod(path, mode)
        return True
    elif sys.platform == "linux":
        import fcntl

        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file, suppress(OSError):
            fcntl.ioctl(file, _FICLONE, source)
            return True
        os.unlink(path)
        return False
    else:
        return False


def presync(paths: list[Path]) -> list[Path]:
    """Sends them all to the drive at once, and returns those that still need `sync`."""
    if sys.platform == "linux":
        for path in paths:
            _sync(path, _start_writing)
    if sys.platform == "darwin":
        # There a full sync is slow, and one covers all that the same drive was sent before.
        for path in paths:
            _sync(path, os.fsync)
        paths = list({os.stat(path).st_dev: path for path in paths}.values())
    return paths


def sync(path: Path) -> None:
    _sync(path, _flush)


def _sync(path: Path, flush: Callable[[int], None]) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        flush(descriptor)
    except OSError as error:
        # Some network and shared folders cannot sync a directory at all.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP) or not path.is_dir():
            raise
    finally:
        os.close(descriptor)


def _start_writing(descriptor: int) -> None:
    """Linux takes this advice by starting to write the file out, and does not wait."""
    if sys.platform == "linux":
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def _flush(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # There, fsync leaves the data in the drive's cache. Not every file system has the stronger call.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def inherit(path: Path, original: Path) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            status = os.lstat(original)
            os.chown(path, status.st_uid if os.geteuid() == 0 else -1, status.st_gid)
    if sys.platform == "linux":
        with suppress(OSError):
            for name in os.listxattr(original):
                os.setxattr(path, name, os.getxattr(original, name))
