"""The means of guided work. Every read, edit and test run is an ordinary call, so hooks and the gate see it."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from agentic_workspace.actions import Reply
from agentic_workspace.agent import check
from agentic_workspace.agent.asking import Asker
from agentic_workspace.agent.bench import Workbench
from agentic_workspace.agent.check import Check
from agentic_workspace.agent.events import CALL_LIMIT, Called, Noted, Outcome, Replied
from agentic_workspace.agent.guided.progress import Progress, TestRun
from agentic_workspace.agent.suspects import tally, tracing
from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.agent.suspects.sources import Sources
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import TOOL_PREFIX, command_line
from agentic_workspace.features.commands import jobs, output
from agentic_workspace.features.commands.checks import detection, runners
from agentic_workspace.llm import Cancelled, ToolCall
from agentic_workspace.store import Store

CALLS_AN_ATTEMPT = 4
MIN_TEST_SECONDS = 20
TEST_SLACK = 10
"""An attempt's tests may take this many times as long as the first run. Beyond that it has made them hang."""
PYTEST_FOUND_NOTHING = 5


class Paused(Exception):
    """The work can go on later: after the user's decision, or with more rounds."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


@dataclass
class GuidedWork:
    progress: Progress
    bench: Workbench
    asker: Asker
    check: Check | None
    """The user's own, which takes the place of the project's tests."""
    rules: str
    """The user's standing instructions."""
    rounds: int
    calls: int
    """`rounds` and `calls` are what is left of each."""
    on_call: Callable[[ToolCall, Reply], None]
    listen: Callable[[], str]
    """Gives what the user has said since it was last called."""

    def note(self, text: str) -> None:
        self.asker.emit(Noted(text))

    def sources(self) -> Sources:
        """As they are now."""
        return Sources(self.bench.workspace())

    def has(self, tool: str) -> bool:
        return any(form.tool == tool for form in self.bench.forms())

    def may_try_again(self) -> bool:
        most = self.check.attempts if self.check else None
        within = most is None or self.progress.attempts < most
        return within and self.progress.failures < self.asker.model.settings.guided_attempts

    def mind_limits(self) -> None:
        """Limits bind only between edits, so that none is left untested."""
        if self.asker.cancelled.is_set():
            raise Cancelled
        if self.calls < CALLS_AN_ATTEMPT:
            raise Paused(Outcome("out_of_rounds", reason=CALL_LIMIT))

    def take_round(self) -> None:
        self.mind_limits()
        if self.rounds <= 0:
            raise Paused(Outcome("out_of_rounds"))
        self.rounds -= 1
        if said := self.listen():
            self.progress.request += f"\n{said}"
            self.progress.may_test = self.progress.may_test and None

    def call(self, tool: str, **arguments: Any) -> Reply:
        """It cannot be cancelled: it is quick, and may be the rollback that a cancellation needs."""
        call = ToolCall.of(TOOL_PREFIX + tool, arguments)
        self.asker.emit(Called(call))
        reply = self.bench.call(call.name, arguments, cancelled=threading.Event())
        self.asker.emit(Replied(call, reply.text, reply.envelope))
        return self._answered(call, reply)

    def may_show(self, spot: Spot) -> bool:
        return self.call("inspect", action="read", path=spot.file, start_line=spot.first, end_line=spot.last).ok

    def test_commands(self) -> list[str]:
        if self.check:
            return [self.check.command]
        if not self.has("command"):
            return []
        quoted = [span for span in self.progress.request.split("`")[1::2] if runners.identify(span)]
        return [command_line(words) for words in detection.test_commands(self.bench.workspace().root)] or quoted[:1]

    def test(self) -> TestRun | None:
        """None when no test can or may run."""
        known = self.progress.best
        for command in [known.command] if known else self.test_commands():
            reply = self._run(replace(self.check or Check(command), seconds=self._time_limit()))
            facts = reply.data if reply.ok else reply.refusal.details
            if "jobId" not in facts:
                self.note(f"`{clip(command)}` did not run. {clip(reply.text, 300)}")
                if reply.refusal.code == "NOT_FOUND":
                    continue
                return None
            job = facts["jobId"]
            if not known and runners.is_missing(command, self.output(job)):
                self.note(f"`{clip(command)}` did not run. {clip(self.output(job).strip(), 300)}")
                continue
            empty = facts.get("noTests") or ("pytest" in command and facts.get("exitCode") == PYTEST_FOUND_NOTHING)
            if known or self.check or not empty:
                ending = jobs.ending_of(self._store, job)
                counts = tally.read(self.output(job)) if reply.ok else tally.Tally(0)
                green, seconds = check.passed(reply) and not empty, ending.seconds if ending else 0
                return TestRun(command, job, green, counts, seconds, hung=not reply.ok)
        return None

    def trace(self, run: TestRun) -> tracing.Scores:
        """Left out wherever it would put one more question to the user."""
        settings = self.asker.model.settings
        command = tracing.command(run.command, run.tally)
        if run.hung or not command or settings.permission_mode == "manual" or "command" in settings.always_ask:
            return {}
        self.note("Tracing the failing tests, to see which lines they run.")
        reply = self._run(Check(command, seconds=2 * self._time_limit(), input=tracing.script()))
        return tracing.read(self.output(reply.data["jobId"])) if reply.ok else {}

    def output(self, job: str) -> str:
        return output.whole(jobs.logs(self._store, job))

    @property
    def _store(self) -> Store:
        return Store(self.bench.workspace().root)

    def _time_limit(self) -> int:
        first = self.progress.first
        if not (first and self.progress.fixing):
            return 0
        if not first.tally.passed and not any("::" in name for name in first.tally.names):
            return 0  # A suite that may not have started says nothing of how long it takes.
        most = self.asker.model.settings.max_command_seconds
        return min(most, max(MIN_TEST_SECONDS, round(first.seconds * TEST_SLACK)))

    def _run(self, command: Check) -> Reply:
        reply = command.run(self.bench, self.asker.emit, self.asker.cancelled)
        return self._answered(ToolCall("", check.TOOL, json.dumps({"command": command.command})), reply)

    def _answered(self, call: ToolCall, reply: Reply) -> Reply:
        self.calls -= 1
        self.on_call(call, reply)
        if reply.waiting:
            raise Paused(Outcome("waiting", reason=reply.text, waiting=reply.waiting))
        return reply
