"""Runs the project's tests for guided work, and compares one run with another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from agentic_workspace.agent import check, clues
from agentic_workspace.agent.check import Check
from agentic_workspace.agent.guided.tasks import Task
from agentic_workspace.agent.guided.work import Denied, Work, recorded
from agentic_workspace.agent.suspects import failure, tally, tracing
from agentic_workspace.agent.suspects.failure import Failure
from agentic_workspace.agent.suspects.tally import Tally
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import command_line
from agentic_workspace.features.commands import jobs, output
from agentic_workspace.features.commands.checks import detection, runners

MIN_TEST_SECONDS = 20
TEST_SLACK = 10
"""An attempt's tests may take this many times as long as the first run. Beyond that it has probably made them hang."""
PYTEST_FOUND_NOTHING = 5


@dataclass(frozen=True)
class TestRun:
    command: str
    job: str
    green: bool
    tally: Tally
    seconds: float
    hung: bool = False

    def improves_on(self, before: "TestRun") -> bool:
        """Green must not have come about by running fewer tests."""
        if not self.green:
            return self.tally.beats(before.tally)
        if self.tally.passed is None:
            return before.tally.passed is None or before.hung  # A runner that counted before has been cut short.
        return self.tally.passed > (before.tally.passed or 0)

    def spoils(self, before: "TestRun") -> bool:
        if self.green:
            return bool(before.green and self.tally.broke(before.tally))
        return before.green or self.tally.broke(before.tally)

    def words(self) -> str:
        counts = "it did not end within its time limit" if self.hung else self.tally.words()
        verdict = "passes" if self.green else "fails"
        return f"`{self.command}` {verdict} ({counts})" if counts else f"`{self.command}` {verdict}"


@recorded
def commands(work: Work, task: Task, files: Sequence[str] = ()) -> list[str]:
    """The ways to run the tests, best first. `files` are those that the work is about."""
    if work.check:
        return [work.check.command]
    if not (task.may_run and work.has("command")):
        return []
    quoted = [span for span in clues.in_backticks(f"{task.text}\n{task.context}") if runners.identify(span)]
    return [command_line(words) for words in detection.test_commands(work.bench.workspace().root)] or quoted[:1]


def first_run(work: Work, task: Task, files: Sequence[str] = ()) -> TestRun | None:
    """None when no test can or may run."""
    for command in commands(work, task, files):
        try:
            if run := _run(work, command, 0, is_known=False):
                return run
        except Denied:
            break
    return None


def given(work: Work, command: str) -> TestRun | None:
    """With the command that the user typed."""
    return _run(work, command, 0, is_known=False)


def again(work: Work, before: TestRun, seconds: int = 0) -> TestRun | None:
    """The same tests on the files as they are now, within `seconds` if that is given."""
    return _run(work, before.command, seconds, is_known=True)


def time_limit(work: Work, first: TestRun) -> int:
    """For the tests of an attempt at a fix. 0 stands for the usual limit."""
    if not first.tally.passed and not any("::" in name for name in first.tally.names):
        return 0  # A suite that may not have started says nothing of how long it takes.
    return min(work.settings.max_command_seconds, max(MIN_TEST_SECONDS, round(first.seconds * TEST_SLACK)))


@recorded
def first_failure(work: Work, run: TestRun) -> Failure:
    sources = work.sources()
    return failure.first(printed(work, run.job), sources, sources.workspace.root)


@recorded
def trace(work: Work, run: TestRun) -> tracing.Scores:
    """Left out wherever it would put one more question to the user."""
    command = tracing.command(run.command, run.tally)
    if run.hung or not command or work.asks_singly():
        return {}
    work.note("Tracing the failing tests, to see which lines they run.")
    reply = work.run(Check(command, seconds=2 * time_limit(work, run), input=tracing.script()))
    return tracing.read(printed(work, reply.data["jobId"])) if reply.ok else {}


def printed(work: Work, job: str) -> str:
    return output.whole(jobs.logs(work.store, job))


@recorded
def _run(work: Work, command: str, seconds: int, *, is_known: bool) -> TestRun | None:
    """`is_known` says that this command has run before, so that finding no tests now is a failure."""
    reply = work.run(replace(work.check or Check(command), seconds=seconds))
    facts = reply.data if reply.ok else reply.refusal.details
    if "jobId" not in facts:
        work.note(f"`{clip(command)}` did not run. {clip(reply.text, 300)}")
        return None
    job = facts["jobId"]
    text = printed(work, job)
    if not is_known and runners.is_missing(command, text):
        work.note(f"`{clip(command)}` did not run. {clip(text.strip(), 300)}")
        return None
    is_empty = facts.get("noTests") or ("pytest" in command and facts.get("exitCode") == PYTEST_FOUND_NOTHING)
    if is_empty and not (is_known or work.check):
        return None
    ending = jobs.ending_of(work.store, job)
    counts = tally.read(text) if reply.ok else Tally(0)
    is_green = check.passed(reply) and not is_empty
    return TestRun(command, job, is_green, counts, ending.seconds if ending else 0, hung=not reply.ok)
