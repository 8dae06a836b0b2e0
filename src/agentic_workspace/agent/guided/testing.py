"""Runs the project's tests for guided work, and compares one run with another."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from agentic_workspace.agent import check, clues
from agentic_workspace.agent.check import Check
from agentic_workspace.agent.guided import suites
from agentic_workspace.agent.guided.suites import Command, Screen
from agentic_workspace.agent.guided.tasks import Task
from agentic_workspace.agent.guided.work import Denied, Work, recorded
from agentic_workspace.agent.suspects import coverage, failure, tracing
from agentic_workspace.agent.suspects.failure import Failure
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import command_line
from agentic_workspace.features.commands import job_results, jobs, output
from agentic_workspace.features.commands.checks import runners
from agentic_workspace.features.commands.checks.results import Results
from agentic_workspace.features.commands.checks.toolchains.toolchain import Folder
from agentic_workspace.features.commands.requests import LONGER_BY

MIN_TEST_SECONDS = 20
TEST_SLACK = 10
"""An attempt's tests may take this many times as long as the first run. Beyond that it has probably made them hang."""
LONG_SUITE_SLACK = 3
SLOW_SECONDS = 10
"""If a suite takes longer, each attempt is first screened by a few of its tests."""
FLOOD_BYTES = 2_000_000
"""A run that has printed this much by its time limit is more likely in a loop than slow."""
PYTEST_FOUND_NOTHING = 5


@dataclass(frozen=True)
class TestRun:
    command: Command
    job: str
    green: bool
    results: Results
    seconds: float
    hung: bool = False
    was_busy: bool = False
    """It ran out of time while it was still making progress."""
    is_setback: bool = False
    """These are only some of the tests, or another package's, and they already speak against the change."""
    others: list["TestRun"] = field(default_factory=list)
    """The last runs in the other packages that the work concerns."""

    def improves_on(self, before: "TestRun") -> bool:
        """Green must not have come about by running fewer tests."""
        if self.is_setback:
            return False
        if not self.green:
            return self.results.beats(before.results)
        if self.results.passed is None:
            return before.results.passed is None or before.hung  # A runner that counted before has been cut short.
        return self.results.passed > (before.results.passed or 0)

    def spoils(self, before: "TestRun") -> bool:
        if self.is_setback:
            return True
        if self.green:
            return bool(before.green and self.results.broke(before.results))
        return before.green or self.results.broke(before.results)

    def words(self) -> str:
        counts = "it did not end within its time limit" if self.hung else self.results.words()
        verdict = "passes" if self.green else "fails"
        own = f"`{self.command}` {verdict} ({counts})" if counts else f"`{self.command}` {verdict}"
        return ", and ".join([own, *(other.words() for other in self.others)])


def commands(work: Work, task: Task) -> list[str]:
    """The likeliest command for each of the workspace's suites."""
    return [str(ways[0]) for ways in _suites(work, task, (), and_nearby=True)]


def first_run(work: Work, task: Task, files: Sequence[str] = (), *, and_nearby: bool = False) -> TestRun | None:
    """The tests of the packages that hold `files`, led by one that fails. None when no test can or may run."""
    runs = []
    try:
        for ways in _suites(work, task, files, and_nearby=and_nearby):
            if run := next(filter(None, (_to_its_end(work, command) for command in ways)), None):
                runs.append(run)
    except Denied:
        pass
    runs.sort(key=lambda run: run.green)
    return replace(runs[0], others=runs[1:]) if runs else None


def given(work: Work, command: str) -> TestRun | None:
    """With the command that the user typed."""
    return _to_its_end(work, Command(command))


def again(work: Work, before: TestRun, seconds: int = 0, *, must_improve: bool = False) -> TestRun | None:
    """The same tests on the files as they are now, within `seconds` if that is given.

    Of a slow suite, the failing and the related tests go first. The whole suite runs only if those give no reason to
    drop the change, which is mostly once, at the end. With `must_improve`, that none of them was fixed is a reason.
    """
    changed = [file for attempt in work.kept for file in attempt.edit.files]
    if setback := _screened_out(work, before, changed, seconds, must_improve):
        return replace(setback, is_setback=True)
    run = _run(work, before.command, _enough_for(work, before, seconds), is_known=True)
    if not run or run.spoils(before) or (must_improve and not run.improves_on(before)):
        return run
    others = []
    for other in before.others:
        rerun = again(work, other) if any(map(other.command.covers, changed)) else None
        if rerun and rerun.spoils(other):
            return replace(rerun, is_setback=True)
        others.append(rerun or other)
    return replace(run, others=others)


def time_limit(work: Work, first: TestRun) -> int:
    """For the tests of an attempt at a fix. 0 stands for the usual limit."""
    if not first.results.passed and (first.results.is_partial or not first.results.names):
        return 0  # A suite that may not have started says nothing of how long it takes.
    return min(work.settings.max_command_seconds, max(MIN_TEST_SECONDS, round(first.seconds * TEST_SLACK)))


@recorded
def first_failure(work: Work, run: TestRun) -> Failure:
    failures = job_results.of_job(work.store, run.job).failures
    return failure.first(failures, printed(work, run.job), work.sources())


@recorded
def trace(work: Work, run: TestRun) -> tracing.Scores:
    """Left out wherever it would put one more question to the user."""
    if run.hung or work.asks_singly():
        return {}
    root = work.bench.workspace().root
    folder, words = Folder.at(root, root / run.command.folder), runners.split(run.command.line)
    python = tracing.probe(words, run.results.names)
    probes = [python] if python else coverage.probes(folder, words, run.results.failures)
    if probes:
        work.note("Tracing the failing tests, to see which lines they run.")
    outputs = []
    for probe in probes:
        command = Check(command_line(probe.words), input=probe.input, is_evidence=False, cwd=run.command.folder)
        reply = work.run(replace(command, seconds=2 * time_limit(work, run)))
        if not reply.ok:
            return {}
        outputs.append(printed(work, reply.data["jobId"]))
    if python:
        return tracing.read(outputs[0], run.command.folder)
    return coverage.scores(folder, *outputs) if outputs else {}


def printed(work: Work, job: str) -> str:
    return output.whole(jobs.logs(work.store, job))


@recorded
def _suites(work: Work, task: Task, files: Sequence[str], *, and_nearby: bool) -> list[list[Command]]:
    """For each suite, the ways to run it, best first."""
    if work.check:
        return [[Command(work.check.command)]]
    if not (task.may_run and work.has("command")):
        return []
    if work.settings.test_command:
        return [[Command(work.settings.test_command)]]
    quoted = [span for span in clues.in_backticks(f"{task.text}\n{task.context}") if runners.identify(span)]
    found = suites.of_files(work.bench.workspace().root, files, and_nearby=and_nearby)
    return found or [[Command(line)] for line in quoted[:1]]


def _to_its_end(work: Work, command: Command) -> TestRun | None:
    run = _run(work, command, 0, is_known=False)
    if not (run and run.was_busy):
        return run
    work.note(f"`{clip(str(command))}` was still making progress at its time limit, so it gets more time.")
    return _run(work, command, LONGER_BY * work.settings.max_command_seconds, is_known=False)


def _enough_for(work: Work, before: TestRun, seconds: int) -> int:
    """A suite that takes minutes needs more than the usual limit."""
    needed = 0 if before.hung else round(before.seconds * LONG_SUITE_SLACK)
    return needed if needed > (seconds or work.settings.max_command_seconds) else seconds


def _screened_out(work: Work, before: TestRun, changed: list[str], seconds: int, must_improve: bool) -> TestRun | None:
    """The quick run, if it shows that the change is not worth a whole one."""
    is_comparable = before.results.passed is not None and not (before.hung or before.results.is_partial)
    if before.seconds <= SLOW_SECONDS or not is_comparable or not (screen := _screen(work, before, changed)):
        return None
    run = _run(work, screen.command, _enough_for(work, before, seconds), is_known=True)
    if not run or run.hung:
        return run
    if run.green or not run.results.failures:
        return None  # A part of a suite may fail for being a part, as under a limit on coverage.
    failing = set(run.results.names)
    if must_improve and run.results.passed is not None:
        # If a test was fixed, the whole suite decides: another one may have failed only for being run apart.
        return run if failing >= set(screen.failing) else None
    return run if not failing or not failing <= set(before.results.names) else None  # Without names, it did not build.


@recorded
def _screen(work: Work, before: TestRun, changed: list[str]) -> Screen | None:
    return suites.screen(work.bench.workspace().root, before.command, before.results.failures, changed)


@recorded
def _run(work: Work, command: Command, seconds: int, *, is_known: bool) -> TestRun | None:
    """`is_known` says that this command has run before, so that finding no tests now is a failure."""
    reply = work.run(replace(work.check or Check(""), command=command.line, cwd=command.folder, seconds=seconds))
    facts = reply.data if reply.ok else reply.refusal.details
    if "jobId" not in facts:
        work.note(f"`{clip(str(command))}` did not run. {clip(reply.text, 300)}")
        return None
    job = facts["jobId"]
    text = printed(work, job)
    if not is_known and runners.is_missing(command.line, text):
        work.note(f"`{clip(str(command))}` did not run. {clip(text.strip(), 300)}")
        return None
    ending = jobs.ending_of(work.store, job)
    took = ending.seconds if ending else 0
    if not reply.ok or facts.get("status") == "timed_out":  # Once it is in the background, a time-out is no refusal.
        is_flood = sum(log.size for log in jobs.logs(work.store, job)) > FLOOD_BYTES
        was_busy = check.was_printing(reply) and not is_flood
        return TestRun(command, job, False, Results(0), took, hung=True, was_busy=was_busy)
    results = job_results.of_job(work.store, job)
    is_pytest_empty = "pytest" in command.line and facts.get("exitCode") == PYTEST_FOUND_NOTHING
    is_empty = bool(facts.get("noTests")) or is_pytest_empty
    if is_empty and not (is_known or work.check):
        return None
    # The journal keeps every run, and what a failure printed can be read from its job again.
    brief = replace(results, failures=[replace(each, lines=[]) for each in results.failures])
    return TestRun(command, job, check.passed(reply) and not is_empty, brief, took)
