"""Ctrl-C stops a turn at a safe point. The work runs in a thread, so the signal never lands inside a commit."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")


def stoppable(work: Callable[[], T], cancelled: threading.Event) -> T:
    """The first Ctrl-C sets `cancelled` and waits for `work` to end. A second one is raised."""
    future = Future[T]()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    while not future.done():
        try:
            wait([future], 0.2)  # Windows delivers Ctrl-C only between waits.
        except KeyboardInterrupt:
            if cancelled.is_set():
                raise
            cancelled.set()
    return future.result()
