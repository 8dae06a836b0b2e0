"""MCP on stdin and stdout."""

import io
import json
import os
import re
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import cast

import anyio
import mcp_types as types
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from agentic_workspace.apps.mcp.app import build
from agentic_workspace.apps.mcp.calls import MAX_MESSAGE_BYTES, Calls
from agentic_workspace.apps.mcp.pipes import Input, Output
from agentic_workspace.dispatch import Session

EDGE_BYTES = 1000
# Clients put a request's id before or after its `params`.
_ID = rb'"id"\s*:\s*(0|[1-9]\d{0,17}|"[\w.:-]*")'
_FIRST_ID, _LAST_ID = re.compile(rb"\A\s*\{[^{}]*?" + _ID), re.compile(_ID + rb"[^{}]*\}\s*\Z")


def serve(session: Session) -> None:
    server = build(calls := Calls(session))

    async def run() -> None:
        async def refuse(reply: types.JSONRPCError) -> None:
            await writer.send(SessionMessage(reply))

        lines = cast("anyio.AsyncFile[str]", _lines(Input(), refuse))
        async with stdio_server(lines, cast("anyio.AsyncFile[str]", Output())) as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    def stop(number: int, frame: object) -> None:
        # Unwinding would wait for ever on a thread that reads stdin.
        calls.stop()
        os._exit(128 + number)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, stop)
    anyio.run(run)


async def _lines(stdin: Input, refuse: Callable[[types.JSONRPCError], Awaitable[None]]) -> AsyncIterator[str]:
    """The SDK's own reader would hold a line of any length, and parse it."""
    line, size = bytearray(), 0
    async for piece in _pieces(stdin):
        line += piece
        size += len(piece)
        if size > MAX_MESSAGE_BYTES:
            del line[EDGE_BYTES:-EDGE_BYTES]
        if not piece.endswith(b"\n"):
            continue
        if size > MAX_MESSAGE_BYTES:
            await refuse(_too_long(line[:EDGE_BYTES], line[-EDGE_BYTES:]))
        else:
            yield line.decode("utf-8", "replace")
        line, size = bytearray(), 0


async def _pieces(stdin: Input) -> AsyncIterator[bytes]:
    """Lines and parts of lines. The last line is given its end, if the client left that out."""
    piece = b"\n"
    while chunk := await stdin.read():
        for piece in io.BytesIO(chunk):
            yield piece
    if not piece.endswith(b"\n"):
        yield b"\n"


def _too_long(start: bytearray, end: bytearray) -> types.JSONRPCError:
    found = _FIRST_ID.search(start) or _LAST_ID.search(end)
    message = f"TOO_LARGE: A message may have {MAX_MESSAGE_BYTES:,} bytes. Nothing was done. Send it in parts."
    error = types.ErrorData(code=types.INVALID_REQUEST, message=message)
    return types.JSONRPCError(jsonrpc="2.0", id=json.loads(found[1]) if found else None, error=error)
