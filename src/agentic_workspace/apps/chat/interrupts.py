"""Ctrl-C stops a turn at a safe point. The work runs in a thread, so the signal never lands inside a commit."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import NoReturn, TypeVar

T = TypeVar("T")
terminated = threading.Event()
"""A signal has told the process to end, which it does once the turn has stopped."""
_abandoned = threading.Event()


def stop_on_signals() -> None:
    """A kill, or closing the terminal, stops a turn as Ctrl-C does, so that a half-made change is taken back."""
    on_the_terminal = [stream for stream in (1, 2) if os.isatty(stream)]

    def stop(number: int, frame: object) -> None:
        terminated.set()
        raise KeyboardInterrupt

    def hang_up(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_IGN)  # Both the shell and the kernel may send it.
        for stream in on_the_terminal:  # Writing there would now fail, and break off the clean-up.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        stop(number, frame)

    signal.signal(signal.SIGTERM, stop)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under `nohup`.
        signal.signal(signal.SIGHUP, hang_up)


def leave(status: int) -> NoReturn:
    """Work that a second Ctrl-C left running would fail noisily while the interpreter shuts down around it."""
    if not _abandoned.is_set():
        sys.exit(status)
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)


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
                _abandoned.set()
                raise
            cancelled.set()
    return future.result()
