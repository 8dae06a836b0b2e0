"""How far a turn has got: the checklist of its steps, and the time left to read a long prompt."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from agentic_workspace.agent.events import Event, Reading, StepEnded, StepsListed, StepStarted
from agentic_workspace.base.texts.words import clip

MARKS = {"todo": "·", "doing": "▸", "done": "✓", "failed": "✗", "skipped": "↷"}
LONG_READ_SECONDS = 10


@dataclass(frozen=True)
class Step:
    number: int
    title: str
    status: Literal["todo", "doing", "done", "failed", "skipped"] = "todo"
    evidence: str = ""

    def line(self) -> str:
        skipped = " (skipped)" if self.status == "skipped" else ""
        evidence = f": {clip(self.evidence, 300)}" if self.evidence else ""
        return f"{MARKS[self.status]} {self.number}. {clip(self.title, 200)}{skipped}{evidence}"


class Checklist:
    """The steps of one turn. Work that goes on after a pause repeats its earlier events, and those change nothing."""

    def __init__(self) -> None:
        self._steps: dict[int, Step] = {}

    def __iter__(self) -> Iterator[Step]:
        return iter(list(self._steps.values()))

    def __len__(self) -> int:
        return len(self._steps)

    def put(self, step: Step) -> None:
        self._steps[step.number] = step

    def see(self, event: Event) -> list[Step]:
        """Gives the steps that the event changed."""
        changed = []
        if isinstance(event, StepsListed) and event.titles != tuple(step.title for step in self):
            self._steps = {}
            changed = [Step(number, title) for number, title in enumerate(event.titles, 1)]
        elif isinstance(event, StepStarted) and not self._has_begun(event):
            changed = [Step(event.number, event.title, "doing")]
        elif isinstance(event, StepEnded):
            step = Step(event.number, event.title, event.status, event.evidence)
            changed = [] if self._steps.get(step.number) == step else [step]
        for step in changed:
            self.put(step)
        return changed

    def _has_begun(self, event: StepStarted) -> bool:
        known = self._steps.get(event.number)
        return known is not None and known.title == event.title and known.status != "todo"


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
