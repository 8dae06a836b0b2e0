"""Changes a file that is not the program's code: documentation, configuration, a script or a named test."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from agentic_workspace.agent import clues
from agentic_workspace.agent.asking import Question
from agentic_workspace.agent.guided import attempts, drafting, fairness, finding, showing, testing
from agentic_workspace.agent.guided.attempts import Edit
from agentic_workspace.agent.guided.intents import one_of
from agentic_workspace.agent.guided.proving import Proof
from agentic_workspace.agent.guided.search import Search
from agentic_workspace.agent.guided.showing import joined
from agentic_workspace.agent.guided.tasks import Report, Task, failed, unverified
from agentic_workspace.agent.guided.work import Unusable, Work, recorded
from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.agent.suspects.sources import PROSE, Sources
from agentic_workspace.features.commands.checks.toolchains import is_test
from agentic_workspace.features.search import kinds
from agentic_workspace.features.syntax import merging
from agentic_workspace.features.syntax.languages import language_of

MOST_FAILURES = 3
WHOLE_FILE_LINES = 40
MAX_CHOICES = 30
_CUSTOMARY = re.compile(r"(?i)readme|changelog|contributing|dockerfile|makefile|pyproject|requirements|\.gitignore")


def text(work: Work, task: Task) -> Report:
    places, since = _places(work, task, finding.spots(work, task)), len(work.kept)
    if not places:
        return failed("No file was found that the request is about. Name one. Nothing was changed.")
    files = [spot.file for spot in places]
    is_prose = all(file.endswith(PROSE) for file in files)
    proof = Proof(work, None if is_prose else testing.first_run(work, task, files))
    were_failing = bool(proof.before and not proof.before.green)

    def drafts() -> Iterator[Edit]:
        yield _draft(work, task, places, were_failing)

    search = Search(work, MOST_FAILURES)
    if not search.until_kept((drafts() for _ in count()), proof.tests_fault):
        return failed(f"{search.gave_up()}: {search.last_fault}. {attempts.changes(work, since)}")
    if is_prose:
        return unverified(attempts.changes(work, since), "no check can judge this text, so read it with /diff.")
    return proof.report(attempts.changes(work, since), "nothing shows that the change does what you asked")


@recorded
def is_meant(work: Work, task: Task, *, tests_too: bool = True) -> bool:
    """Whether the request names files, and none of them is code that we can parse."""
    sources = work.sources()
    named = _named(sources, task.text)
    is_code = [name in sources.code and language_of(name) for name in named]
    is_for_a_fix = any(kinds.is_code(name) for name in named) or bool(clues.called(task.text))
    return bool(named) and not any(is_code) and (tests_too or not is_for_a_fix)


@recorded
def names_a_document(work: Work, task: Task) -> bool:
    return any(name.endswith(PROSE) for name in _named(work.sources(), task.text))


def _named(sources: Sources, request: str) -> list[str]:
    """People write "the readme" or "the gitignore" for a file at the top of the project."""
    tops = (name for name in sources.names if "/" not in name and not kinds.is_code(name))
    customary = [name for name in tops if _CUSTOMARY.match(name)]
    spoken = [name for name in customary if clues.has_word(request.lower(), name.lower().lstrip(".").partition(".")[0])]
    return list(dict.fromkeys([*sources.named_in(request), *spoken]))


@recorded
def _places(work: Work, task: Task, spots: Sequence[Spot]) -> list[Spot]:
    """One passage in each file that the request names, or else in the file that the model picks."""
    sources = work.sources()
    files = _named(sources, task.text)[:3]
    choices = [spot.file for spot in spots] + [name for name in sources.names if "/" not in name]
    choices = [name for name in dict.fromkeys(choices) if kinds.kind(name) in (kinds.OTHER, kinds.DOCUMENT)]
    if not files and choices:
        question = Question("Say which file the request wants changed.", "file", one_of(*choices[:MAX_CHOICES]))
        files = [work.ask(question, joined("\n".join(choices[:MAX_CHOICES]), f"Request: {task.text}"))]
    places = []
    for file in filter(None, files):
        size = len(sources.lines(file))
        best = next((spot for spot in spots if spot.file == file), Spot(file, size, size, hot=(size,)))
        whole = replace(best, first=1, last=size, title="")
        places.append(whole if size <= WHOLE_FILE_LINES else showing.window(whole, WHOLE_FILE_LINES // 2))
    return places


@recorded
def _draft(work: Work, task: Task, places: Sequence[Spot], were_failing: bool) -> Edit:
    files = [spot.file for spot in places]
    texts = {spot.file: _new_text(work, task, spot, files, were_failing) for spot in places}
    return drafting.edit(work.sources(), texts)


def _new_text(work: Work, task: Task, spot: Spot, files: Sequence[str], were_failing: bool) -> str:
    if not work.may_show(spot):
        raise Unusable(f"{spot.file} may not be read")
    sources, request = work.sources(), drafting.request_of(work, task)
    old, target = sources.text(spot.file), (spot.first, spot.last)

    def merge(code: str) -> str:
        new = merging.merge(spot.file, old, code, target=target, is_part=spot.is_part, request=request)
        if is_test(spot.file):
            # Tests that pass may be rewritten as the user asks. Failing ones must not be bent until they pass.
            fault = (
                fairness.of_users_tests(old, new, request) if were_failing else fairness.of_rewritten_tests(old, new)
            )
            if fault:
                raise Unusable(fault)
        return new

    order = f"Give only the lines of {spot.file} that are new or changed, in one code block."
    prompt = joined(showing.code_of(sources, spot), f"Request: {request}", order)
    return drafting.new_text(work, prompt, spot.file, old, merge, shown=showing.text_of(sources, spot), others=files)
