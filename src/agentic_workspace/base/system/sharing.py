"""On Windows a reader, an indexer or a virus scanner holds a file against replacing it, usually for a moment."""

import os
import sys
import time
from collections.abc import Callable
from io import FileIO

TYPE_CHECKING = False  # Every command's supervisor imports this file, and `typing` is slow to import.
if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T")

SECONDS = 3.0
PAUSE = 0.002
HELD = "Another program has the file open, or access to it is denied. Close it there and try again"


def patiently(operation: "Callable[[], T]") -> "T":
    """Tries often, since a busy reader leaves only short gaps."""
    deadline = time.monotonic() + SECONDS
    while True:
        try:
            return operation()
        except PermissionError as error:
            if sys.platform != "win32":
                raise
            if time.monotonic() > deadline:
                raise PermissionError(error.errno, HELD, error.filename2 or error.filename) from error
        time.sleep(PAUSE)


def replace(source: str | os.PathLike[str], target: str | os.PathLike[str]) -> None:
    patiently(lambda: os.replace(source, target))


def opened(path: os.PathLike[str]) -> FileIO:
    """For reading it whole, which is refused while the file is being replaced."""
    return patiently(lambda: FileIO(path))
