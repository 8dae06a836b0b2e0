"""One output stream on disk, capped. The supervisor imports this: standard library only.

Up to the cap, `stdout.log` is all of it. Past the cap that file keeps the first half, and the end rolls through
two files named for the offset at which each starts (`stdout.15000000.log`), so an offset always means one byte.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import suppress

CHUNK_BYTES = 262_144


class Writer:
    def __init__(self, folder: str, stream: str, cap: int, also: "Writer | None" = None) -> None:
        """`also` gets all that this one does."""
        self._stem, self._cap, self._also = os.path.join(folder, stream), cap, also
        self._turn = threading.Lock()
        self._starts = [0]
        self._file = open(self._path(0), "x+b", buffering=0)  # noqa: SIM115 (open for as long as the job runs)
        self.size = 0
        self.error = ""

    def write(self, data: bytes) -> None:
        """A full disk ends the log, but not the command."""
        with self._turn:
            self._write(data)
        if self._also:
            self._also.write(data)

    def _write(self, data: bytes) -> None:
        try:
            if not os.fstat(self._file.fileno()).st_nlink:
                self._put_back()
            while data and not self.error:
                start = self._starts[-1]
                if not (room := start + (self._cap // 4 if start else self._cap) - self.size):
                    self._roll()
                    continue
                written = self._file.write(data[:room])
                self.size, data = self.size + written, data[written:]
        except OSError as error:
            self.error = error.strerror or str(error)

    def close(self) -> None:
        self._file.close()

    def _put_back(self) -> None:
        """After `git clean`, once a call has made the job's folder again."""
        with suppress(FileNotFoundError, FileExistsError):
            restored = open(self._path(self._starts[-1]), "x+b", buffering=0)  # noqa: SIM115
            self._file.seek(0)
            while data := self._file.read(CHUNK_BYTES):
                restored.write(data)
            self._file.close()
            self._file = restored

    def _roll(self) -> None:
        if self._starts == [0]:
            self._starts.append(self._file.seek(self._cap - self._cap // 4))
            with open(self._path(self._starts[-1]), "xb") as part:
                while data := self._file.read(CHUNK_BYTES):
                    part.write(data)
            self._file.truncate(self._cap // 2)
        else:
            with suppress(OSError):  # Windows keeps a file that is being read.
                os.unlink(self._path(self._starts.pop(1)))
        self._file.close()
        self._starts.append(self.size)
        self._file = open(self._path(self.size), "x+b", buffering=0)  # noqa: SIM115

    def _path(self, start: int) -> str:
        return f"{self._stem}.{start}.log" if start else f"{self._stem}.log"


class Log:
    """The stream as it is now. Only plain files count, since the folder may have come with a clone."""

    def __init__(self, folder: str, stream: str) -> None:
        self.stream = stream
        self.parts: list[tuple[int, int, str]] = []
        """The start, end and path of each file."""
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                offset = entry.name[len(stream) + 1 : -len(".log")] or "0"
                named = entry.name in (f"{stream}.log", f"{stream}.{offset}.log") and offset.isdecimal()
                if named and entry.is_file(follow_symlinks=False):
                    with suppress(OSError):
                        self.parts.append((int(offset), int(offset) + os.lstat(entry.path).st_size, entry.path))
        self.parts.sort()
        self.size = max((end for _, end, _ in self.parts), default=0)

    def chunks(self, start: int, end: int) -> Iterator[bytes]:
        """What is kept of that range. Where a part was dropped, a line says so."""
        for first, last, path in self.parts:
            if last <= start or first >= end:
                continue
            if first > start:
                yield b"\n[%d bytes were over the log's cap]\n" % (first - start)
            with suppress(OSError), open(path, "rb") as file:
                start = first + file.seek(max(0, start - first))
                while data := file.read(min(CHUNK_BYTES, min(last, end) - start)):
                    start += len(data)
                    yield data

    def read(self, start: int, end: int) -> bytes:
        return b"".join(self.chunks(start, end))
