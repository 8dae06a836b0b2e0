"""What is going on just now, as the lines at the foot of the screen show it."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress

from rich.console import RenderableType
from rich.padding import Padding
from rich.spinner import Spinner
from rich.text import Text

from agentic_workspace.agent import events
from agentic_workspace.agent.checklist import Checklist
from agentic_workspace.apps.chat import lines
from agentic_workspace.apps.chat.progress import ReadingClock
from agentic_workspace.base.texts.display import visible, visible_line
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import TOOL_PREFIX, Refusal
from agentic_workspace.features.commands import jobs
from agentic_workspace.store import Store

WAITING = "Waiting for the model"
LIVE_LINES = 5
LIVE_CHARS = 2000
_ESCAPES = {"n": "\n", "t": "\t", "r": ""}


class Activity:
    def __init__(self, store: Store) -> None:
        self._store, self._spinner = store, Spinner("dots", style="cyan")
        self._doing, self._since = WAITING, time.monotonic()
        self._draft, self._size = "", 0
        self._not_job: str | None = None
        self._reading = ReadingClock()
        self._note = ""
        """The newest word from guided work, such as the number of the attempt."""

    def see(self, event: events.Event) -> None:
        if isinstance(event, events.Reading):
            self._doing = self._reading.describe(event)
        elif isinstance(event, events.Thinking):
            self._doing = "Thinking"
        elif isinstance(event, events.Text):
            self._doing = "Writing"
        elif isinstance(event, events.Drafting):
            self._size += len(event.text)
            self._draft = (self._draft + event.text)[-LIVE_CHARS:]
            self._doing = f"Writing a call of {event.name.removeprefix(TOOL_PREFIX)}: {count(self._size, 'character')}"
        elif isinstance(event, events.Called):
            self._begin(lines.call_label(event.call))
            # A job that ran before the call is somebody else's, unless the call asks about it.
            is_command, asked = event.call.name.endswith("command"), (event.call.parsed() or {}).get("job_id")
            self._not_job = ("" if asked else self._newest_job()) if is_command else None
        elif isinstance(event, events.Replied | events.Used):
            self._begin(WAITING)
        elif isinstance(event, events.Noted):
            self._note = event.text
        elif isinstance(event, events.StepStarted | events.StepEnded):
            self._note = ""

    def lines(self, is_stopping: bool, checklist: Checklist | None = None) -> Iterator[RenderableType]:
        for line in visible(self._tail()).splitlines()[-LIVE_LINES:]:
            yield Padding(Text(line, "dim", no_wrap=True, overflow="ellipsis"), (0, 0, 0, 2), expand=False)
        doing = "Stopping; Ctrl-C quits" if is_stopping else visible_line(clip(self._doing, 70))
        seconds = time.monotonic() - self._since
        self._spinner.update(text=Text(f"{doing} · {seconds:.0f} s", "dim"))
        yield ""
        steps = list(checklist or ())
        place = [f"Step {step.number} of {len(steps)}: {step.title}" for step in steps if step.status == "doing"]
        for line in filter(None, [place[-1] if place and len(steps) > 1 else "", self._note]):
            yield Text(visible_line(line), no_wrap=True, overflow="ellipsis")
        yield self._spinner

    def _begin(self, doing: str) -> None:
        self._doing, self._since = doing, time.monotonic()
        self._reading = ReadingClock()
        self._draft, self._size, self._not_job = "", 0, None

    def _tail(self) -> str:
        with suppress(Refusal, OSError):
            if self._not_job is not None and (job := self._newest_job()) not in ("", self._not_job):
                return jobs.tail(self._store, job, LIVE_CHARS)
        return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), self._draft)

    def _newest_job(self) -> str:
        with suppress(Refusal, OSError):
            return "".join(jobs.catalog(self._store).recent(1))
        return ""
