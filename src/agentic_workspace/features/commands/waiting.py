"""Waits on a job within a call's time, telling the client how it goes."""

import threading
import time
from collections.abc import Callable

from agentic_workspace.actions import Call
from agentic_workspace.base.texts.words import clip
from agentic_workspace.features.commands import jobs, output
from agentic_workspace.features.commands.jobs import Job
from agentic_workspace.store import Store

POLL_SECONDS = 0.05
PROGRESS_SECONDS = 1.0
MATCH_SECONDS = 0.2
CARRIED_BYTES = 4096


def wait(
    store: Store,
    job: Job,
    call: Call,
    *,
    seconds: float = float("inf"),
    done: threading.Event | None = None,
    found: Callable[[], bool] = lambda: False,
) -> None:
    """Until the job ends (`done`, if this process attends it), something is `found`, or the call must answer."""
    started = told = time.monotonic()
    deadline = min(call.deadline, started + seconds)
    while not found() and not call.cancelled.is_set() and (left := deadline - time.monotonic()) > 0:
        if (done or call.cancelled).wait(min(left, POLL_SECONDS)):
            return
        if not done and jobs.refreshed(store, job).status != "running":
            return
        if time.monotonic() - told >= PROGRESS_SECONDS:
            told = time.monotonic()
            last = jobs.tail(store, job.id, 400).rpartition("\n")[2]
            call.progress(f"{job.id}, {told - started:.0f} s: {clip(last or job.command, 120)}")


class LogSearch:
    """Looks for `pattern`, as text or as a regular expression, in either case. Each byte of the log is read once."""

    def __init__(self, store: Store, id: str, pattern: str, offsets: tuple[int, int], deadline: float) -> None:
        import regex

        self.store, self.id, self.text, self.deadline = store, id, pattern.casefold(), deadline
        try:
            # A counted repeat can take memory without bound just to compile.
            counted = any(len(digits) > 2 for digits in regex.findall(r"[{,](\d+)", pattern)) or pattern.count("{") > 2
            self.expression = None if counted else regex.compile(pattern, regex.IGNORECASE | regex.MULTILINE)
        except (regex.error, RecursionError, ValueError):
            self.expression = None
        self.offsets, self.carried = list(offsets), [b"", b""]
        self.line: str | None = None
        """The line that matched."""

    def look(self) -> bool:
        for number, log in enumerate(jobs.logs(self.store, self.id) if self.line is None else ()):
            for chunk in log.chunks(self.offsets[number], log.size):
                data = self.carried[number] + chunk
                self.carried[number] = data[-CARRIED_BYTES:]
                if self._matches(output.clean(data.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))):
                    return True
                if time.monotonic() > self.deadline:
                    return False
            self.offsets[number] = log.size
        return self.line is not None

    def _matches(self, text: str) -> bool:
        at = text.casefold().find(self.text)
        if at < 0 and self.expression:
            try:
                at = match.start() if (match := self.expression.search(text, timeout=MATCH_SECONDS)) else -1
            except TimeoutError:
                self.expression = None
        if at >= 0:
            self.line = text[max(text.rfind("\n", 0, at) + 1, at - 60) : at + 200].partition("\n")[0]
        return at >= 0
