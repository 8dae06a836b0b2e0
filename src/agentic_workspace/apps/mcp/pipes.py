"""The process's own stdin and stdout, taken so that nothing else reads or writes them.

The event loop itself waits for a pipe, since waking a thread for each message takes a good part of a quick call's time.
It cannot wait for a file, or for anything on Windows, so there a thread does.
"""

import asyncio
import os
import stat
import sys

import anyio

CHUNK_BYTES = 65_536


class Input:
    def __init__(self) -> None:
        self._own = os.dup(0)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)  # So that no child process can read the client's messages.
        self._is_pipe = _is_pipe(self._own)

    async def read(self) -> bytes:
        """What has arrived. Nothing at the end."""
        if not self._is_pipe:
            return await asyncio.to_thread(os.read, self._own, CHUNK_BYTES)
        await anyio.wait_readable(self._own)
        return os.read(self._own, CHUNK_BYTES)


class Output:
    def __init__(self) -> None:
        self._own = os.dup(1)
        os.dup2(2, 1)  # So that nothing stray reaches the client.
        self._is_pipe = _is_pipe(self._own)
        if sys.platform != "win32" and self._is_pipe:
            os.set_blocking(self._own, False)  # A client that is slow to read must not stop us hearing it.

    async def write(self, message: str) -> None:
        rest = memoryview(message.encode())
        while rest:
            rest = rest[await self._write_some(rest) :]

    async def flush(self) -> None:
        """`write` holds nothing back."""

    async def _write_some(self, data: memoryview) -> int:
        if not self._is_pipe:
            return await asyncio.to_thread(os.write, self._own, data)
        try:
            return os.write(self._own, data)
        except BlockingIOError:
            await anyio.wait_writable(self._own)
            return 0


def _is_pipe(descriptor: int) -> bool:
    """Node gives its children sockets in place of pipes."""
    mode = os.fstat(descriptor).st_mode
    return sys.platform != "win32" and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode))
