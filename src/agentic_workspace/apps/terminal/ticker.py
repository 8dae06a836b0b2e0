"""The few lines at the foot of the screen that are redrawn while a turn runs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from rich.console import Console, RenderableType
from rich.live import Live

FRAME_SECONDS = 0.12


@contextmanager
def ticking(
    console: Console, drawing: AbstractContextManager[object], frame: Callable[[], RenderableType]
) -> Iterator[None]:
    """Whoever prints meanwhile holds `drawing`. Rich's own refresh races with a print, and leaves stale lines."""
    live, stopped = Live(console=console, get_renderable=frame, transient=True, auto_refresh=False), threading.Event()

    def tick() -> None:
        while not stopped.wait(FRAME_SECONDS):
            with drawing:
                live.refresh()

    thread = threading.Thread(target=tick, daemon=True)
    with live:
        thread.start()
        try:
            yield
        finally:
            stopped.set()
            thread.join()
