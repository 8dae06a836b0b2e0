"""Runs one process tree to its end. The supervisor imports this: standard library only.

It waits for the exit, never for the end of the output: a descendant may hold the pipes open for ever.
"""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

if sys.platform == "win32":
    from agentic_workspace.spawn.windows import Tree, detach
else:
    from agentic_workspace.spawn.posix import Tree, detach

__all__ = ["POLL_SECONDS", "Tree", "detach", "watch"]

POLL_SECONDS = 0.1
DRAIN_SECONDS = 2.0
Sink = Callable[[bytes], object]


def watch(
    tree: Tree,
    sinks: tuple[Sink, Sink],
    *,
    input: Iterable[bytes] | None,
    timeout: float | None,
    cancelled: Callable[[], bool],
    wrapped: bool,
) -> str:
    """Returns `exited`, `timed_out` or `cancelled`, with the whole tree ended and its output in the sinks."""
    pumps = [threading.Thread(target=_pump, args=(tree, number, sinks[number]), daemon=True) for number in (0, 1)]
    for pump in pumps:
        pump.start()
    if input is not None:
        threading.Thread(target=_feed, args=(tree, input), daemon=True).start()
    deadline, outcome = time.monotonic() + (float("inf") if timeout is None else timeout), "exited"
    try:
        while outcome == "exited" and not tree.exited.wait(min(POLL_SECONDS, deadline - time.monotonic())):
            outcome = "cancelled" if cancelled() else "timed_out" if time.monotonic() >= deadline else outcome
    finally:
        tree.end(wrapped=wrapped)
    drained = time.monotonic() + DRAIN_SECONDS
    for pump in pumps:
        pump.join(max(0.0, drained - time.monotonic()))
    return outcome


def _pump(tree: Tree, number: int, sink: Sink) -> None:
    pipe = (tree.process.stdout, tree.process.stderr)[number]
    assert pipe
    with pipe:
        while data := os.read(pipe.fileno(), 65536):
            sink(data)


def _feed(tree: Tree, pieces: Iterable[bytes]) -> None:
    assert tree.process.stdin
    with suppress(OSError), tree.process.stdin as pipe:  # A program need not read its input.
        for piece in pieces:
            rest = memoryview(piece)
            while rest:
                rest = rest[pipe.write(rest) :]
