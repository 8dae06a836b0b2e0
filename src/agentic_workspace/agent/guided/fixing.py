"""Attempts at failing tests. Each starts from a clean context, and is kept only if the tests improve."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice

from agentic_workspace.actions import digest_of
from agentic_workspace.agent.guided import drafting, examples, fairness, merging, prompts, trials, variants
from agentic_workspace.agent.guided.drafting import MAX_SHOWN_LINES, WHOLE_FILE_LINES, Unusable
from agentic_workspace.agent.guided.progress import TestRun, Trial
from agentic_workspace.agent.guided.work import GuidedWork
from agentic_workspace.agent.suspects import failure, ranking
from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.agent.suspects.sources import Sources, is_test
from agentic_workspace.base.texts import display
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.checks import runners
from agentic_workspace.files.rules import matcher

ORDER = (0, 0, 1, 0, 1, 2)
"""Which suspect each attempt gets. After these, it is the next one each time."""
WHOLE_EVERY = 4
"""Not every fault is in one line, so the first attempt and one in this many rewrite their suspect."""
WHOLE_FUNCTION_LINES = 40
"""Not counting its docstring. Of a longer one only a window is shown, if it is known where to look."""
WINDOW_LINES = 24


def mend(work: GuidedWork, created: Sequence[str] = ()) -> None:
    """Until the tests pass or the attempts run out. This work made `created`, so tests among them may be at fault."""
    progress, case = work.progress, None
    while (best := progress.best) and not best.green and (progress.trial or work.may_try_again()):
        try:
            if progress.trial:
                _keep_one(work, [progress.trial], best)
            else:
                work.take_round()
                case = case if case and case.run is best else Case(work, best, created)
                if not case.suspects:
                    return work.note("The failure points to no code that may be changed.")
                progress.attempts += 1
                _keep_one(work, case.drafts(), best)
        except Unusable as why:
            progress.failures, progress.misses = progress.failures + 1, progress.misses + 1
            work.note(f"Attempt {progress.attempts} was dropped: {why}.")
        progress.trial = None
    return None


def _keep_one(work: GuidedWork, drafts: Iterable[Trial], best: TestRun) -> None:
    """The first that improves the tests."""
    progress, why = work.progress, "it offers no edit that has not been tried"
    for trial in drafts:
        progress.trial = trial
        trials.apply(work, trial)
        trial.tested = trial.tested or work.test()
        if not trial.tested:
            raise Refusal("UNAVAILABLE", "The tests could not be run again.")
        if trial.tested.improves_on(best) or _is_further_on(work, trial.tested, best):
            progress.kept.append(trial)
            progress.best, progress.misses = trial.tested, 0
            return work.note(f"Attempt {progress.attempts} is kept: {trial.tested.words()}.")
        trials.take_back(work, trial)
        progress.trial, why = None, "the tests did not improve, so it was rolled back"
    raise Unusable(why)


def _is_further_on(work: GuidedWork, new: TestRun, old: TestRun) -> bool:
    """Only where there were no tests before this work, so that nothing of the user's can get worse.

    A first draft may have passed a test by luck. And a test that no longer crashes can show what the code gets wrong.
    """
    if work.progress.first:
        return False
    sources = work.sources()

    def standing(run: TestRun) -> tuple[int, bool]:
        return run.tally.passed or 0, failure.first(work.output(run.job), sources, sources.workspace.root).is_assertion

    return standing(new) > standing(old)


def _turns(suspects: list[Spot], may_vary: bool) -> Iterator[tuple[Spot, tuple[int, ...]]]:
    """Each attempt's suspect, and the lines of it to vary. With none, it is rewritten whole."""
    order = [at for at in ORDER if at < len(suspects)] + list(range(max(ORDER) + 1, len(suspects)))
    untried = [iter(spot.ran) for spot in suspects]
    for number, at in enumerate(cycle(order)):
        most = variants.LINES_AN_ATTEMPT if may_vary and number % WHOLE_EVERY else 0
        yield suspects[at], tuple(islice(untried[at], most))


class Case:
    """One failing run, and the code that may be to blame."""

    def __init__(self, work: GuidedWork, run: TestRun, created: Sequence[str]) -> None:
        self.work, self.run, self.created = work, run, created
        self.own_tests = [name for name in created if is_test(name) and name not in work.progress.examples]
        sources = work.sources()
        self.failure = failure.first(work.output(run.job), sources, sources.workspace.root)
        if run.hung:
            self.failure = replace(self.failure, text=prompts.HUNG)
        self.example = examples.failed(work, sources, self.failure)
        self.scripts = sources.named_in(" ".join(runners.split(run.command)))
        self.suspects = self._suspects(sources)

    def drafts(self) -> Iterator[Trial]:
        """The edits of the next attempt."""
        work, sources = self.work, self.work.sources()
        if self.example and not work.progress.misses:
            yield from examples.corrections(work, sources, self.example)
        turns = _turns(self.suspects, variants.are_affordable(work, self.run))
        *earlier, (spot, numbers) = islice(turns, work.progress.misses + 1)
        work.note(f"Attempt {work.progress.attempts}: {spot.label()}")
        if not work.may_show(spot):
            raise Unusable(f"{spot.file} may not be read")
        old = sources.text(spot.file)
        turn = earlier.count((spot, ()))
        for new in self._varied(spot, old, numbers) if numbers else [self._rewritten(sources, spot, old, turn)]:
            if (digest := digest_of(spot.file, new)) not in work.progress.tried:
                work.progress.tried.append(digest)
                yield Trial([drafting.operation(sources, spot.file, old, new)], spot.label())

    def _rewritten(self, sources: Sources, spot: Spot, old: str, turn: int) -> str:
        request, context = drafting.request_of(self.work), self._context(sources, spot)
        is_own_program = spot.file in self.created and spot.file not in self.own_tests
        if turn % 2 and is_own_program and not (spot.title or spot.is_part):
            prompt = prompts.create_again(request, context, spot.file, self._told())
            return drafting.new_text(self.work, prompt, spot.file, old, lambda code: self._fair(spot, old, code))
        prompt = self._prompt(request, context, sources, spot, turn)
        return drafting.new_text(self.work, prompt, spot.file, old, lambda code: self._merged(spot, old, code))

    def _told(self) -> str:
        if self.example:
            return examples.in_plain_words(self.example.example, self.failure)
        return display.fenced(self.failure.text)

    def _varied(self, spot: Spot, old: str, numbers: Sequence[int]) -> Iterator[str]:
        texts = variants.texts(self.work, spot.file, old, numbers)
        return (new for new in texts if not fairness.of_source(old, new, is_check=spot.file in self.scripts))

    def _suspects(self, sources: Sources) -> list[Spot]:
        work, progress = self.work, self.work.progress
        code = [name for name in sources.code if name not in self.scripts]
        is_tiny = len(code) == 1 and len(sources.lines(code[0])) <= WHOLE_FILE_LINES
        named = " ".join([progress.request, *progress.files])
        ranked = ranking.rank(sources, self.failure, named, {} if is_tiny else work.trace(self.run))
        ranked += [Spot(name, 1, len(sources.lines(name))) for name in code if is_tiny]
        spots = list(dict.fromkeys(self._framed(sources, spot) for spot in ranked if self._may_change(sources, spot)))
        for name in self.own_tests:
            # An assertion blames the code. Any other error that arises in the test blames the test.
            is_broken = [file for file, _ in self.failure.frames[:1]] == [name] and not self.failure.is_assertion
            spots.insert(0 if is_broken else 1, Spot(name, 1, len(sources.lines(name))))
        return spots

    def _may_change(self, sources: Sources, spot: Spot) -> bool:
        if spot.file in self.scripts and spot.file not in sources.named_in(self.work.progress.request):
            return False
        plan = self.work.bench.approvals().plan()
        outside_the_plan = plan and plan.only and not matcher(tuple(plan.only))(spot.file)
        return bool(sources.text(spot.file)) and not (outside_the_plan or sources.workspace.protection(spot.file))

    def _framed(self, sources: Sources, spot: Spot) -> Spot:
        """What to show for it: a small file whole, and of a huge function only a window."""
        lines = sources.lines(spot.file)
        if drafting.fits(self.work, lines, WHOLE_FILE_LINES):
            return Spot(spot.file, 1, len(lines), ran=spot.ran)
        body = lines[spot.first - 1 : spot.last]
        is_long = len(body) - len(prompts.specification(spot.file, body)) > WHOLE_FUNCTION_LINES
        if drafting.fits(self.work, body, MAX_SHOWN_LINES) and not (is_long and spot.hot):
            return spot
        first = max(spot.first, (spot.hot or (spot.first,))[0] - WINDOW_LINES // 2)
        last = min(spot.last, first + WINDOW_LINES)
        return replace(spot, first=first, last=last, hot=tuple(line for line in spot.hot if line <= last), is_part=True)

    def _context(self, sources: Sources, spot: Spot) -> str:
        progress = self.work.progress
        others = [name for name in progress.files if name not in (spot.file, *progress.examples)]
        small = [name for name in others if drafting.fits(self.work, sources.lines(name), WHOLE_FILE_LINES)]
        return prompts.others({name: sources.text(name) for name in small[:1]})

    def _prompt(self, request: str, context: str, sources: Sources, spot: Spot, turn: int) -> str:
        lines = sources.lines(spot.file)
        if spot.file in self.own_tests:
            if turn % 2:
                assertions = fairness.count_assertions(sources.text(spot.file))
                return prompts.create(request, context, spot.file, is_test=True, assertions=assertions)
            return prompts.mend_test(request, context, spot, lines, self.failure.text)
        if self.example and spot.file in self.created:
            return prompts.mend_program(request, spot, lines, self._told())
        if turn % 3 == 2 and not spot.is_part and (head := self._specification(sources, spot)):
            return prompts.start_over(spot.file, head, self.failure.text)
        return prompts.mend(request, context, spot, lines, self.failure.text, turn)

    def _specification(self, sources: Sources, spot: Spot) -> list[str]:
        """Of the likeliest function in the spot."""
        ranked = ranking.rank(sources, self.failure, spot.file)
        inside = (each for each in ranked if each.file == spot.file and spot.first <= each.first <= spot.last)
        if not (function := next((each for each in inside if each.title), None)):
            return []
        lines = sources.lines(spot.file)
        head = prompts.specification(spot.file, lines[function.first - 1 : function.last])
        return head and [*lines[spot.first - 1 : function.first - 1], *head]

    def _merged(self, spot: Spot, old: str, code: str) -> str:
        if spot.file in self.own_tests:
            return self._fair(spot, old, code)
        if spot.file in self.work.progress.files and not spot.title:
            return self._fair(spot, old, merging.changed(spot, old, code, ""))
        return self._fair(spot, old, merging.mended(spot, old, code, self.failure.text))

    def _fair(self, spot: Spot, old: str, new: str) -> str:
        if spot.file in self.own_tests:
            fault = fairness.of_rewritten_tests(old, new)
        else:
            fault = fairness.of_source(old, new, is_check=spot.file in self.scripts)
        if fault:
            raise Unusable(fault)
        return new
