"""Fixes a bug that no test shows: one told in words, or by a pasted traceback. It is reproduced first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from agentic_workspace.agent import clues
from agentic_workspace.agent.guided import attempts, finding, mending, proving, reproducing, showing
from agentic_workspace.agent.guided.attempts import Attempt, Edit
from agentic_workspace.agent.guided.mending import Case
from agentic_workspace.agent.guided.places import likeliest
from agentic_workspace.agent.guided.reproducing import Example
from agentic_workspace.agent.guided.search import Search
from agentic_workspace.agent.guided.tasks import Report, Task, failed
from agentic_workspace.agent.guided.testing import TestRun
from agentic_workspace.agent.guided.work import Work, recorded
from agentic_workspace.agent.suspects import ranking
from agentic_workspace.agent.suspects.failure import Failure
from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.agent.suspects.sources import Sources

SHOWN_SIGNATURES = 3
MAX_USERS = 4
WHOLE_FILE_LINES = 30
EXAMPLE_SECONDS = 1.0
DOUBTFUL_FAILURES = 2
_UNREPRODUCED = (
    "The bug could not be reproduced, so nothing was changed. "
    "Name the function, or give an input and the result that you expect."
)
OFFER = "Ask me if you want to keep that example as a regression test."


def fix(work: Work, task: Task, spots: Sequence[Spot], tests: TestRun | None) -> Report:
    """`tests` is the run before any change. No test that passed in it may fail afterwards."""
    places, since = _places(work, task, spots), len(work.kept)
    if not places:
        return failed("No code was found that the request is about. Name a function or a file. Nothing was changed.")
    functions = [spot for spot in places if spot.title and spot.file == places[0].file][:SHOWN_SIGNATURES]
    file = places[0].file
    example = reproducing.from_traceback(work, task, file)
    if not example:
        interface = reproducing.interface(work, functions)
        example = reproducing.from_written_call(work, task, file, interface)
        example = example or reproducing.make(work, task, file, interface, is_new=False)
    pointed_at = _pointed_at(work, task, places)
    is_pointed_at = places[0] in pointed_at
    if not example and not is_pointed_at:
        return failed(_UNREPRODUCED)
    case, proof = _case(work, task, places if example else pointed_at, example), proving.Proof(work, tests, example)

    doubted: list[Edit] = []

    def judge(attempt: Attempt) -> str:
        fault = proof.example_fault()
        if fault and proof.may_be_the_examples_fault():
            doubted.append(attempt.edit)
        return fault or proof.tests_fault(attempt)

    # An example that the model made up is worth few attempts, since it may be what is wrong.
    is_made_up = example and not example.is_users and example.failing[0].ending != "crashed"
    search = Search(work, DOUBTFUL_FAILURES if is_made_up or not example else 0)
    is_kept = bool(example and example.is_users) and not search.first_kept(mending.cheap_edits(work, case), judge)
    if is_kept or search.until_kept(mending.drafts(work, task, case, may_vary=bool(example) and not is_made_up), judge):
        report = proof.report(attempts.changes(work, since), "the bug could not be reproduced")
        return replace(report, text=f"{report.text} {OFFER}") if example else report
    if is_pointed_at and doubted and (doubtful := proof.without_example(doubted[0], since)):
        return doubtful
    shown = f" This still fails: {' '.join(example.failing[0].words().split())}." if example else ""
    return failed(f"{search.gave_up()}: {search.last_fault}.{shown} {attempts.changes(work, since)}")


@recorded
def _places(work: Work, task: Task, spots: Sequence[Spot]) -> list[Spot]:
    """Only code: a bug is never fixed in the changelog or the tests."""
    sources = work.sources()
    named = [name for name in sources.named_in(task.text) if name in sources.code]
    whole = [
        Spot(name, 1, len(sources.lines(name))) for name in named or sources.code[:1] if not sources.code[1:] or named
    ]
    found = [spot for spot in spots if spot.file in sources.code and not _is_class(sources, spot)]
    found = [spot for spot in found if not spot.file.endswith((".d.ts", ".pyi"))]
    if found[1:] and not any(_is_function(sources, spot) for spot in finding.subjects(sources, task.text, found)):
        users = _few_users(sources, task, found)
        found = list(dict.fromkeys([*likeliest(work, task, users or found), *users, *found]))
    return found or whole


@recorded
def _pointed_at(work: Work, task: Task, places: Sequence[Spot]) -> list[Spot]:
    """An edit that nothing can test is worth making only where the user has said that the fault is."""
    sources = work.sources()
    with_class = [spot for spot in places if "." in spot.title and clues.has_word(task.text, spot.title)]
    subjects = [*finding.subjects(sources, task.text, places), *_few_users(sources, task, places)]
    files = sources.named_in(task.text)

    def is_meant(spot: Spot) -> bool:
        return spot in subjects or spot.file in files or clues.has_word(task.text, spot.title.rpartition(".")[2])

    return list(places) if len(places) == 1 else with_class or list(filter(is_meant, places))


def _few_users(sources: Sources, task: Task, spots: Sequence[Spot]) -> list[Spot]:
    """The functions that use a class or a constant which the request names, unless they are too many to be a clue."""
    names = [spot.title for spot in finding.subjects(sources, task.text, spots) if not _is_function(sources, spot)]
    functions = [spot for spot in spots if _is_function(sources, spot)]
    users = [spot for spot in functions if any(clues.has_word(showing.text_of(sources, spot), name) for name in names)]
    return users if len(users) <= MAX_USERS else []


def _is_class(sources: Sources, spot: Spot) -> bool:
    definition = showing.definition_at(sources, spot)
    return bool(definition and definition.kind != "function" and definition.last - definition.first > WHOLE_FILE_LINES)


@recorded
def _case(work: Work, task: Task, places: Sequence[Spot], example: Example | None) -> Case:
    sources = work.sources()
    if not example:
        functions_first = sorted(places, key=lambda spot: not _is_function(sources, spot))
        return Case("", mending.framed(work, sources, functions_first, WHOLE_FILE_LINES), EXAMPLE_SECONDS)
    scores: dict[str, dict[int, float]] = defaultdict(dict)
    for file, line in example.failing[0].lines:
        scores[file][line] = 1.0
    words = "\n".join(each.words() for each in example.failing[:2])
    ran = ranking.rank(sources, Failure("", words, example.failing[0].frames), task.text, scores)
    retrieved = {spot: at for at, spot in enumerate(places)}

    def doubt(spot: Spot) -> float:
        """The fault is in code that the example ran, and likelier where the request's words point too."""
        is_wrapper = len(spot.ran) < 2 and not spot.hot
        return ran.index(spot) / 2 + min(retrieved.get(spot, 4), 4) + 2 * is_wrapper

    traced = sorted((spot for spot in ran if spot.ran or spot.hot), key=doubt)
    values = [spot for spot in places[:3] if spot not in traced and not _is_function(sources, spot)]
    ranked = [*traced[:2], *values, *traced[2:]] if traced else list(places)
    ranked = [*_lacking_classes(sources, example), *ranked]
    return Case(words, mending.framed(work, sources, ranked, WHOLE_FILE_LINES), EXAMPLE_SECONDS)


def _lacking_classes(sources: Sources, example: Example) -> list[Spot]:
    """An error outside the project, such as "'Result' has no len()", names the class that lacks something."""
    failure = example.failing[0]
    files = dict.fromkeys([example.file, *(file for file, _ in failure.lines)]) if failure.ending == "invalid" else ()
    named = clues.literals(failure.message)
    every = ((file, each) for file in files for each in sources.definitions(file))
    return [ranking.spot_of(file, each) for file, each in every if each.kind == "type" and each.name in named]


def _is_function(sources: Sources, spot: Spot) -> bool:
    """Tables and constants never show in a trace, though they can hold the fault."""
    definition = showing.definition_at(sources, spot)
    return bool(definition and definition.kind == "function")
