"""Reads what is piped into `run` beside its task."""

import os
import queue
import sys
import threading
from contextlib import suppress

import click

from agentic_workspace.errors import Refusal

WAIT_SECONDS = 3
MAX_BYTES = 900_000
"""With the task, it stays under the limit on one message."""


def read() -> str:
    """All of stdin, unless that is a terminal.

    A program that starts us may leave its own stdin open and never write to it, so the wait for the first byte is
    bounded.
    """
    if not sys.stdin or sys.stdin.isatty():
        return ""
    chunks = queue.Queue[bytes](maxsize=1)

    def pump() -> None:
        with suppress(OSError):
            # A thread that is left inside `sys.stdin.read` would abort the interpreter's exit.
            while chunk := os.read(sys.stdin.fileno(), 65_536):
                chunks.put(chunk)
        chunks.put(b"")

    threading.Thread(target=pump, daemon=True).start()
    try:
        data = bytearray(chunk := chunks.get(timeout=WAIT_SECONDS))
    except queue.Empty:
        click.echo(
            f"Nothing came on stdin in {WAIT_SECONDS} s, so it is ignored. To wait for it, add - after the task.",
            err=True,
        )
        return ""
    while chunk and len(data) <= MAX_BYTES:
        data += (chunk := chunks.get())
    return _text(bytes(data))


def read_all() -> str:
    """Waits for as long as it takes."""
    return _text(sys.stdin.buffer.read(MAX_BYTES + 1))


def _text(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise Refusal("TOO_LARGE", f"Piped input may have {MAX_BYTES:,} bytes. Save it in a file, and name that.")
    return data.decode("utf-8-sig", "replace").strip()
