"""MCP on stdin and stdout. The waiting is done in asyncio's threads, which answer sooner than anyio's."""

import asyncio
import json
import os
import re
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import BinaryIO, cast

import anyio
import mcp_types as types
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from agentic_workspace.dispatch import Session
from agentic_workspace.server.app import build
from agentic_workspace.server.calls import MAX_MESSAGE_BYTES, Calls

EDGE_BYTES = 1000
CHUNK_BYTES = 1_000_000
# Clients put a request's id before or after its `params`.
_ID = rb'"id"\s*:\s*(0|[1-9]\d{0,17}|"[\w.:-]*")'
_FIRST_ID, _LAST_ID = re.compile(rb"\A\s*\{[^{}]*?" + _ID), re.compile(_ID + rb"[^{}]*\}\s*\Z")


def serve(session: Session) -> None:
    server = build(calls := Calls(session))

    async def run() -> None:
        async def refuse(reply: types.JSONRPCError) -> None:
            await writer.send(SessionMessage(reply))

        lines = cast("anyio.AsyncFile[str]", _lines(_take_stdin(), refuse))
        async with stdio_server(lines, cast("anyio.AsyncFile[str]", _Output())) as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    def stop(number: int, frame: object) -> None:
        # Unwinding would wait for ever on the thread that reads stdin.
        calls.stop()
        os._exit(128 + number)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    anyio.run(run)


def _take_stdin() -> BinaryIO:
    """So that no child process can read the client's messages."""
    own = os.dup(0)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return open(own, "rb", closefd=False)


class _Output:
    """Takes stdout, so that nothing stray reaches the client. The SDK's own goes to a thread twice for a message."""

    def __init__(self) -> None:
        self._own = open(os.dup(1), "wb", closefd=False)  # noqa: SIM115
        os.dup2(2, 1)

    async def write(self, message: str) -> None:
        await asyncio.to_thread(self._send, message.encode())

    async def flush(self) -> None:
        """`write` has done so."""

    def _send(self, data: bytes) -> None:
        self._own.write(data)
        self._own.flush()


async def _lines(stdin: BinaryIO, refuse: Callable[[types.JSONRPCError], Awaitable[None]]) -> AsyncIterator[str]:
    """The SDK's own reader would hold a line of any length, and parse it."""
    while line := await asyncio.to_thread(stdin.readline, MAX_MESSAGE_BYTES):
        if len(line) < MAX_MESSAGE_BYTES or line.endswith(b"\n"):
            yield line.decode("utf-8", "replace")
        else:
            await refuse(await asyncio.to_thread(_skip, stdin, line[:EDGE_BYTES], line[-EDGE_BYTES:]))


def _skip(stdin: BinaryIO, start: bytes, end: bytes) -> types.JSONRPCError:
    """Reads past the rest of a line that is too long, and returns the answer to it."""
    while not end.endswith(b"\n") and (chunk := stdin.readline(CHUNK_BYTES)):
        end = (end + chunk)[-EDGE_BYTES:]
    found = _FIRST_ID.search(start) or _LAST_ID.search(end)
    message = f"TOO_LARGE: A message may have {MAX_MESSAGE_BYTES:,} bytes. Nothing was done. Send it in parts."
    error = types.ErrorData(code=types.INVALID_REQUEST, message=message)
    return types.JSONRPCError(jsonrpc="2.0", id=json.loads(found[1]) if found else None, error=error)
