"""Writes new files: one block for each, then one transaction. New tests that fail lead to attempts at both."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import PurePosixPath

from agentic_workspace.agent.asking import Question
from agentic_workspace.agent.guided import attempts, drafting, examples, fairness, finding, showing, testforms, testing
from agentic_workspace.agent.guided.attempts import Attempt, Edit
from agentic_workspace.agent.guided.intents import TEXT
from agentic_workspace.agent.guided.proving import Proof
from agentic_workspace.agent.guided.search import Search
from agentic_workspace.agent.guided.showing import WHOLE_FILE_LINES, joined
from agentic_workspace.agent.guided.tasks import Report, Task, failed, unverified, verified
from agentic_workspace.agent.guided.testing import TestRun
from agentic_workspace.agent.guided.work import Unusable, Work, recorded
from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.agent.suspects.sources import PROSE, Sources, file_names
from agentic_workspace.base.texts.display import fenced
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.checks import runners
from agentic_workspace.features.commands.checks.toolchains import is_test
from agentic_workspace.features.search import kinds
from agentic_workspace.features.syntax import merging
from agentic_workspace.features.syntax.languages import extension_of, language_of

MAX_FILES = 12
MAX_LISTED = 30
MAX_CONTEXT_FILES = 2
CONTEXT_TOKENS = 300
_FILES = Question(
    "List the paths of the new files that the user's request asks for, and no others.",
    "files",
    {"type": "array", "items": TEXT, "maxItems": MAX_FILES},
)
_DEMANDS = (
    "First list in a few short lines what the request asks of {file}: how it is used, and each special case. "
    "Then write the whole of {file} in one code block, with a line of code for each of those, and no other file."
)


@dataclass(frozen=True)
class Draft:
    edit: Edit
    from_examples: list[str]
    """Files of tests that we made from examples. Shown a failure, a model would bend them to fit the program."""


def create(work: Work, task: Task) -> Report:
    files, since = _choose(work, task), len(work.kept)
    if not files:
        return failed("The request names no new file that may be written. Nothing was changed.")
    has_code = any(map(kinds.is_code, files))
    proof, search = Proof(work, testing.first_run(work, task, files) if has_code else None), Search(work)
    from_examples: list[str] = []

    def drafts() -> Iterator[Edit]:
        draft = _draft(work, task, files, proof.feedback)
        from_examples[:] = draft.from_examples
        yield draft.edit

    def judge(attempt: Attempt) -> str:
        proof.after, proof.errors = testing.first_run(work, task, files) if has_code else None, attempt.errors
        if not proof.after and attempt.errors and not search.failures and not work.asks_singly():
            # With no test to judge it, the type checker does. It can be wrong, so it is heeded only once.
            proof.feedback = "\n".join(attempt.errors)
            return f"it has an error in {attempt.errors[0]}"
        if proof.after and (proof.after.spoils(proof.before) if proof.before else not proof.after.green):
            proof.after = _mend(work, task, files, from_examples, proof.after, search)
            search.most_failures = search.failures or 1
            if proof.after.spoils(proof.before) if proof.before else not proof.after.green:
                return f"{proof.after.words()}, so it was rolled back. {attempt.transaction} still shows it"
        return ""

    if not search.until_kept((drafts() for _ in count()), judge):
        return failed(f"{search.gave_up()}: {search.last_fault}. {attempts.changes(work, since)}")
    changes, passed_before = attempts.changes(work, since), (proof.before and proof.before.results.passed) or 0
    if (
        proof.after
        and proof.after.green
        and any(map(is_test, files))
        and (proof.after.results.passed or 0) > passed_before
    ):
        return verified(changes, f"The new tests pass: {proof.after.words()}.")
    if not has_code:
        return unverified(changes, "no check can judge this text, so read it with /diff.")
    return proof.report(changes, "no test covers the new code")


def _mend(work: Work, task: Task, files: Sequence[str], fixed: Sequence[str], best: TestRun, search: Search) -> TestRun:
    """Only the new files may change, so nothing of the user's is bent to suit them."""

    def judge(attempt: Attempt) -> str:
        nonlocal best
        run = testing.again(work, best)
        if not run or not (run.improves_on(best) or _standing(work, run) > _standing(work, best)):
            return "the tests did not improve, so it was rolled back"
        best = run
        return ""

    def drafts(turn: int) -> Iterator[Edit]:
        if not turn:
            yield from examples.corrections(work, task, best, fixed)
        yield _redraft(work, task, files, fixed, best, turn)

    while not best.green and search.until_kept((drafts(turn) for turn in count()), judge):
        pass
    return best


def _standing(work: Work, run: TestRun) -> tuple[int, bool]:
    """A first draft may pass a test by luck. And a test that no longer crashes can show what the code gets wrong."""
    return run.results.passed or 0, testing.first_failure(work, run).is_assertion


@recorded
def _choose(work: Work, task: Task) -> list[str]:
    """Code before tests, since the tests must fit it."""
    sources = work.sources()
    listing = "\n".join(sources.names[:MAX_LISTED]) or "(none)"
    answer = work.ask(_FILES, f"{drafting.request_of(work, task)}\n\nFiles in the project:\n{listing}")
    said = [each for each in answer if isinstance(each, str)] if isinstance(answer, list) else file_names(task.text)
    spelled = {PurePosixPath(name).name: name for name in file_names("\n".join([task.text, *work.journal.additions]))}
    # A model makes folders up, such as path/to/, so the user's own spelling of a name wins.
    paths = (_new_path(sources, spelled.get(PurePosixPath(each).name, each)) for each in said[:MAX_FILES])
    return sorted(dict.fromkeys(filter(None, paths)), key=is_test)


def _new_path(sources: Sources, said: str) -> str:
    try:
        place = sources.workspace.check_writable(sources.workspace.resolve(said.removeprefix("path/to/")))
    except Refusal:
        return ""
    is_empty = place.path.is_file() and not place.path.stat().st_size
    return place.name if (is_empty or not place.path.exists()) and extension_of(place.name) != "ipynb" else ""


@recorded
def _draft(work: Work, task: Task, files: Sequence[str], errors: str) -> Draft:
    request, texts, from_examples = drafting.request_of(work, task), dict[str, str](), []
    avoid = errors and f"An earlier draft had these errors. Avoid them:\n{errors}"
    for file in files:
        work.note(f"Writing {file}")
        if is_test(file) and (tests := examples.tests_for(work, task, file, texts)):
            texts[file] = tests
            from_examples.append(file)
        else:
            prompt = _prompt(request, joined(_context(work, task, texts), avoid), file)
            texts[file] = drafting.new_text(work, prompt, file, None, partial(merging.merge, file, ""), others=files)
    return Draft(drafting.edit(work.sources(), texts), from_examples)


@recorded
def _redraft(work: Work, task: Task, files: Sequence[str], fixed: Sequence[str], run: TestRun, turn: int) -> Edit:
    """Even turns mend a file, and odd ones write it afresh, where the wrong code is not there to be copied."""
    sources, request, failure = work.sources(), drafting.request_of(work, task), testing.first_failure(work, run)
    order = [name for name in files if kinds.is_code(name) and name not in fixed]
    # An assertion blames the code. Any other error that arises in the test blames the test.
    if not failure.is_assertion and failure.frames and failure.frames[0][0] in order:
        order.sort(key=lambda name: name != failure.frames[0][0])
    file = order[turn // 2 % len(order)]
    old, told = sources.text(file), examples.in_plain_words(sources, failure, fixed) or fenced(failure.text)
    context = showing.files({name: sources.text(name) for name in order if name != file and not is_test(name)})

    def merge(code: str) -> str:
        whole = (1, len(sources.lines(file)))
        base = "" if turn % 2 or is_test(file) or not sources.definitions(file) else old
        new = merging.merge(file, base, code, target=whole if base else None, request=request)
        if is_test(file) and (fault := fairness.of_rewritten_tests(old, new)):
            raise Unusable(fault)
        return new

    if turn % 2:
        earlier = "" if is_test(file) else f"An earlier version failed this test, which must now pass:\n{told}"
        prompt = _prompt(request, joined(context, earlier), file, fairness.count_assertions(old))
    else:
        ask = f"Say in one sentence what is wrong in {file}. Then give all of it, corrected, in one code block."
        prompt = joined(request, context, showing.files({file: old}), f"A test fails. {told}", ask)
    return drafting.edit(sources, {file: drafting.new_text(work, prompt, file, old, merge, others=files)})


def _prompt(request: str, context: str, file: str, assertions: int = 0) -> str:
    """Tests that replace others are refused if they have fewer `assertions`, so that many are asked for."""
    if file.endswith(PROSE):
        return joined(
            request, context, f"Give the text that {file} should hold, and nothing else, in one fenced block."
        )
    if language_of(file) and not is_test(file):
        # Unless it is told that the file is a script, a small model writes only a function.
        command = runners.start_in(request, file)
        script = (
            command and f"{file} is a script, started as `{command}`. Its top-level code must do the work and print."
        )
        return joined(request, context, script, _DEMANDS.format(file=file))
    form = testforms.form(file, context, assertions) if is_test(file) else ""
    return joined(
        request, context, f"Write the whole of {file}, and no other file. {form}".strip(), "Reply with one code block."
    )


def _context(work: Work, task: Task, drafted: Mapping[str, str]) -> str:
    """The files just drafted, and the definitions and files that the request names."""
    sources = work.sources()
    small = {name: text for name, text in drafted.items() if showing.fits(work, text.split("\n"), WHOLE_FILE_LINES)}
    named = [Spot(name, 1, len(sources.lines(name))) for name in sources.named_in(task.text)]
    spots = [*finding.subjects(sources, task.text, finding.spots(work, task)), *named][:MAX_CONTEXT_FILES]
    shown = (showing.excerpt(sources, spot, CONTEXT_TOKENS) for spot in spots if work.may_show(spot))
    return joined(*shown, showing.files(dict(list(small.items())[-MAX_CONTEXT_FILES:])))
