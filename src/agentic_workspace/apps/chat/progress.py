"""The time that the model still needs to read a long prompt."""

import time

from agentic_workspace.agent.events import Event, Reading

LONG_READ_SECONDS = 10


class ReadingClock:
    """Estimates from the speed so far. The first report of a prompt counts its cached part, which took no time."""

    def __init__(self) -> None:
        self._first: tuple[Reading, float] | None = None
        self._is_announced = False

    def seconds_left(self, event: Reading) -> float | None:
        if not self._first:
            self._first = event, time.monotonic()
        first, began = self._first
        if event.done <= first.done:
            return None
        return (event.total - event.done) * (time.monotonic() - began) / (event.done - first.done)

    def describe(self, event: Reading) -> str:
        text = f"Reading the prompt: {event.done / max(1, event.total):.0%} of {event.total:,} tokens"
        left = self.seconds_left(event)
        return f"{text}, about {left:.0f} s left" if left else text

    def announcement(self, event: Event) -> str:
        """For a view that cannot redraw a line. It gets one line about a prompt, and only if the wait is long."""
        if not isinstance(event, Reading):
            self._first, self._is_announced = None, False
            return ""
        if self._is_announced or (self.seconds_left(event) or 0) < LONG_READ_SECONDS:
            return ""
        self._is_announced = True
        return self.describe(event)
