"""Fixes a bug. Failing tests drive the work if they are about the request, and otherwise an example does."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from agentic_workspace.agent import clues
from agentic_workspace.agent.guided import attempts, finding, mending, showing, testing
from agentic_workspace.agent.guided.attempts import Attempt, Edit
from agentic_workspace.agent.guided.mending import Case
from agentic_workspace.agent.guided.procedures import bug
from agentic_workspace.agent.guided.search import Search, try_one
from agentic_workspace.agent.guided.showing import WHOLE_FILE_LINES
from agentic_workspace.agent.guided.tasks import Report, Task, failed, verified
from agentic_workspace.agent.guided.testing import TestRun
from agentic_workspace.agent.guided.work import Work, recorded
from agentic_workspace.agent.suspects import ranking
from agentic_workspace.agent.suspects.failure import Failure
from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.agent.suspects.sources import Sources
from agentic_workspace.features.commands.checks import runners
from agentic_workspace.features.commands.checks.toolchains import is_test

HUNG = "The tests never end. A loop is probably endless."


def fix(work: Work, task: Task, *, is_described: bool = False) -> Report:
    """`is_described` is whether the request says what the code does wrong, and not only that tests fail."""
    spots = finding.spots(work, task)
    named = _named(work, task, spots)
    first = testing.first_run(work, task, [spot.file for spot in named or spots[:3]], and_nearby=not named)
    if work.check and not first:
        return failed(f"The check `{work.check.command}` could not run. The files are as they were.")
    if work.check and first and not first.green:
        return make_pass(work, task, first, [])
    if not first:
        return bug.fix(work, task, spots, None)
    is_about_tests = not named and not is_described
    if first.green:
        nothing = f"Nothing was changed, since no test fails: {first.words()}. Describe what goes wrong."
        return failed(nothing) if is_about_tests else bug.fix(work, task, spots, first)
    subjects = [] if is_about_tests else named or spots[:3]
    if not _is_about(work, first, subjects):
        work.note(f"{first.words()}, which is set aside as unrelated.")
        return bug.fix(work, task, spots, first)
    if (
        not (first.hung or work.asks_singly())
        and (second := testing.again(work, first, must_improve=True))
        and second.green
    ):
        flaky = f"{first.words()}, but passed when it was run again, so that failure is flaky."
        return bug.fix(work, task, spots, second) if subjects else failed(f"{flaky} Nothing was changed.")
    return make_pass(work, task, first, subjects)


@dataclass
class _Judge:
    """Keeps an edit if more tests pass and none that passed now fails."""

    work: Work
    best: TestRun
    seconds: int
    slow: list[Edit] = field(default_factory=list)
    """The edits whose tests ran out of time."""

    def __call__(self, attempt: Attempt) -> str:
        run = testing.again(self.work, self.best, self.seconds, must_improve=True)
        if run and run.improves_on(self.best):
            self.work.note(f"The edit is kept: {run.words()}.")
            self.best = run
            return ""
        if run and run.hung:
            self.slow.append(attempt.edit)
        return "the tests did not improve, so it was rolled back"


def make_pass(work: Work, task: Task, first: TestRun, subjects: Sequence[Spot]) -> Report:
    """Until no failure that concerns `subjects` is left. With none, every failure does."""
    since, search = len(work.kept), Search(work)
    judge = _Judge(work, first, testing.time_limit(work, first))
    while not judge.best.green and _is_about(work, judge.best, subjects):
        case = diagnose(work, task, judge.best)
        if not case.suspects:
            work.note("The failure points to no code that may be changed.")
        is_kept = not search.first_kept(mending.cheap_edits(work, case), judge)
        is_kept = is_kept or search.until_kept(mending.drafts(work, task, case), judge)
        if not is_kept and judge.slow and 0 < judge.seconds < work.settings.max_command_seconds:
            # A right fix can let a test go on to a slow part, so one such edit gets the full time.
            judge.seconds = 0
            is_kept = not try_one(work, judge.slow[0], judge)
        if not is_kept:
            limit = " The limit is max_command_seconds." if judge.best.hung else ""
            return failed(f"{search.gave_up()}: {judge.best.words()}.{limit} {attempts.changes(work, since)}")
    if judge.best.green:
        return verified(attempts.changes(work, since), f"{judge.best.words()}, and failed before the change.")
    evidence = (
        f"The failing tests for this code now pass. Unrelated ones fail as they did before: {judge.best.words()}."
    )
    return verified(attempts.changes(work, since), evidence)


@recorded
def diagnose(work: Work, task: Task, run: TestRun) -> Case:
    sources, failure = work.sources(), testing.first_failure(work, run)
    scripts = sources.named_in(" ".join(runners.split(run.command.line)))
    code = [name for name in sources.code if name not in scripts]
    is_tiny = len(code) == 1 and len(sources.lines(code[0])) <= WHOLE_FILE_LINES
    ranked = ranking.rank(sources, failure, task.text, {} if is_tiny else testing.trace(work, run))
    ranked += [Spot(name, 1, len(sources.lines(name))) for name in code if is_tiny]
    ranked = [spot for spot in ranked if spot.file not in scripts or spot.file in sources.named_in(task.text)]
    suspects = mending.framed(work, sources, ranked)
    head = _specification(sources, suspects[0], ranked) if suspects else []
    return Case(HUNG if run.hung else failure.text, suspects, run.seconds, scripts, head)


def _specification(sources: Sources, shown: Spot, ranked: Sequence[Spot]) -> list[str]:
    inside = (each for each in ranked if each.file == shown.file and shown.first <= each.first <= shown.last)
    if not (function := next((each for each in inside if each.title), None)):
        return []
    lines = sources.lines(shown.file)
    head = showing.specification(shown.file, lines[function.first - 1 : function.last])
    return [*lines[shown.first - 1 : function.first - 1], *head] if head else []


@recorded
def _named(work: Work, task: Task, spots: Sequence[Spot]) -> list[Spot]:
    return finding.subjects(work.sources(), task.text, spots)


@recorded
def _is_about(work: Work, run: TestRun, subjects: Sequence[Spot]) -> bool:
    """Whether a failing test names one of the subjects, or runs it."""
    if not subjects or run.hung:
        return True
    sources, failure = work.sources(), testing.first_failure(work, run)
    said = "\n".join([failure.text, *run.results.names, *_test_code(sources, failure)]).replace("test_", " ")
    if any(clues.has_word(said, spot.title.rpartition(".")[2]) for spot in subjects):
        return True
    scores = testing.trace(work, run)
    reached = [*failure.frames, *((file, line) for file in scores for line in scores[file])]
    return any(file == spot.file and spot.first < line <= spot.last for file, line in reached for spot in subjects)


def _test_code(sources: Sources, failure: Failure) -> list[str]:
    tests = [(file, sources.around(file, line)) for file, line in failure.frames if is_test(file)]
    return [showing.text_of(sources, Spot(file, test.first, test.last)) for file, test in tests if test]
