"""The steps of a turn, as the views show them and the log keeps them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from agentic_workspace.agent.events import Event, StepEnded, StepsListed, StepStarted
from agentic_workspace.base.texts.words import clip

MARKS = {"todo": "·", "doing": "▸", "done": "✓", "failed": "✗", "skipped": "↷"}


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

    def worth_telling(self, changed: Sequence[Step]) -> list[Step]:
        """For a view of plain text. A single step only repeats the request, so only the proof of it is news."""
        return [step for step in changed if len(self) > 1 or (step.status == "done" and step.evidence)]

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
