"""Opens a file that another program may swap for a link or a pipe after we have looked at it."""

import os
import stat
from typing import BinaryIO

# Without O_NONBLOCK, opening a pipe would wait for ever.
_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)


def open_plain(path: str | os.PathLike[str]) -> BinaryIO:
    """Raises OSError for anything but a regular file."""
    descriptor = os.open(path, _FLAGS)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(0, "Not a regular file", os.fspath(path))
    return open(descriptor, "rb", buffering=0)
