"""Adds or changes behaviour. The most similar definition is the pattern, and new code goes beside it."""

import builtins
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle

from agentic_workspace.agent import clues
from agentic_workspace.agent.guided import attempts, drafting, fairness, finding, mending, reproducing, showing
from agentic_workspace.agent.guided.attempts import Attempt, Edit
from agentic_workspace.agent.guided.proving import Proof
from agentic_workspace.agent.guided.search import Search, try_one
from agentic_workspace.agent.guided.showing import MAX_SHOWN_LINES, joined
from agentic_workspace.agent.guided.tasks import Report, Task, failed
from agentic_workspace.agent.guided.testing import first_run
from agentic_workspace.agent.guided.work import Unusable, Work, recorded
from agentic_workspace.agent.suspects.ranking import Spot, spot_of
from agentic_workspace.agent.suspects.sources import Sources
from agentic_workspace.base.texts.display import fenced
from agentic_workspace.errors import Refusal
from agentic_workspace.features import refactoring
from agentic_workspace.features.refactoring.project import Index
from agentic_workspace.features.syntax import merging, replies
from agentic_workspace.features.syntax.definitions import Definition, definitions

ORDER = (0, 0, 1, 0, 2, 1)
"""Which place each attempt gets."""
MOST_FAILURES = 4
WHOLE_FILE_LINES = 40
HELPER_TOKENS = 200
WINDOW_LINES = 40
MAX_SIBLINGS = 4


@dataclass(frozen=True)
class Draft:
    edit: Edit
    file: str
    interface: str
    """The signatures that it adds or changes."""


def feature(work: Work, task: Task) -> Report:
    places, since = _places(work, task, finding.spots(work, task)), len(work.kept)
    if not places:
        return failed("No code was found that the request is about. Name a function or a file. Nothing was changed.")
    proof, search = Proof(work, first_run(work, task, [places[0].file])), Search(work, MOST_FAILURES)
    doubted: list[Edit] = []

    def drafts(spot: Spot) -> Iterator[Edit]:
        work.note(f"Writing at {spot.label()}")
        draft = _draft(work, task, spot, places, proof.feedback)
        if not (proof.example and proof.example.is_users and proof.example.file == draft.file):
            proof.example = reproducing.make(work, task, draft.file, draft.interface, is_new=True, tries=1)
        yield draft.edit

    def judge(attempt: Attempt) -> str:
        fault = proof.example_fault()
        is_doubtful = fault and proof.example and not proof.example.is_users
        if is_doubtful and all(each.ending != "crashed" for each in proof.failing):
            # The model made the example up, so it may be the example that is wrong. One more draft may settle it.
            doubted.append(attempt.edit)
            search.most_failures = min(search.most_failures, search.failures + (1 if doubted[1:] else 2))
        return fault or proof.tests_fault(attempt) or _type_fault(work, search, proof)

    order = [at for at in ORDER if at < len(places)]
    is_kept = search.until_kept((drafts(places[at]) for at in cycle(order)), judge)
    if is_kept:
        return proof.report(attempts.changes(work, since), "no example of the request could be made to fail before it")
    if doubted and not (proof.example and proof.example.is_users):
        proof.example, proof.failing = None, []
        if not try_one(work, doubted[0], proof.tests_fault):
            return proof.report(attempts.changes(work, since), "the model's own example disagreed with its code")
    return failed(f"{search.gave_up()}: {search.last_fault}. {attempts.changes(work, since)}")


def _type_fault(work: Work, search: Search, proof: Proof) -> str:
    """With nothing else to judge a draft, the type checker does. It can be wrong, so it is heeded only once."""
    if proof.after or proof.example or not proof.errors or search.failures or work.asks_singly():
        return ""
    proof.feedback = "\n".join(proof.errors)
    return f"it has an error in {proof.errors[0]}"


@recorded
def _places(work: Work, task: Task, spots: Sequence[Spot]) -> list[Spot]:
    """Only in code: docs and tests that were not asked for are left alone."""
    sources = work.sources()
    named = [name for name in sources.named_in(task.text) if name in sources.code]
    files = [name for name in named or sources.code if not name.endswith((".d.ts", ".pyi"))]
    found = [spot for spot in spots if spot.file in files]
    found = found or [Spot(name, 1, len(sources.lines(name))) for name in files if named or len(files) == 1]
    places = (_showable(work, sources, spot, found) for spot in found if mending.may_change(work, sources, spot.file))
    return list(dict.fromkeys(places))


def _showable(work: Work, sources: Sources, spot: Spot, found: Sequence[Spot]) -> Spot:
    """A small file whole. For a large class or module, the member that is the best pattern."""
    lines = sources.lines(spot.file)
    if showing.fits(work, lines, WHOLE_FILE_LINES):
        return Spot(spot.file, 1, len(lines))
    inside = [each for each in sources.definitions(spot.file) if spot.first <= each.first <= spot.last]
    members = [spot_of(spot.file, each) for each in inside if each.kind == "function" and each.first > spot.first]
    definition = showing.definition_at(sources, spot)
    is_function = definition and definition.kind == "function" and spot.last - spot.first < MAX_SHOWN_LINES
    if members and not is_function and spot.last - spot.first > WHOLE_FILE_LINES:
        public = [each for each in members if not each.title.rpartition(".")[2].startswith("_")]
        spot = next((each for each in found if each in members), (public or members)[-1])
    body = showing.without_docstring(spot.file, showing.text_of(sources, spot)).split("\n")
    return spot if showing.fits(work, body, MAX_SHOWN_LINES) else showing.window(spot, WINDOW_LINES)


@recorded
def _draft(work: Work, task: Task, spot: Spot, places: Sequence[Spot], feedback: str) -> Draft:
    if not work.may_show(spot):
        raise Unusable(f"{spot.file} may not be read")
    sources, request = work.sources(), drafting.request_of(work, task)
    file, old = spot.file, sources.text(spot.file)
    code = (
        showing.without_docstring(file, showing.text_of(sources, spot))
        if spot.title
        else showing.text_of(sources, spot)
    )

    def merge(reply: str) -> str:
        target = spot.first, spot.last
        new = merging.merge(file, old, reply, target=target, is_part=spot.is_part, request=request, after=spot.last)
        if fault := _fault(sources, task, spot, new):
            raise Unusable(fault)
        return new

    what = "lines that change" if spot.is_part else "new or changed functions, whole,"
    prompt = joined(
        _helpers(work, task, sources, spot, places),
        f"{spot.label()}:\n{replies.fenced(file, code)}",
        showing.class_around(sources, spot),
        f"Request: {request}",
        feedback and f"An earlier draft failed like this, so avoid it:\n{fenced(feedback)}",
        f"Write the code for this request, in the style of the code above. Give only the {what} in one code block, "
        "with no tests and no examples.",
    )
    new = drafting.new_text(work, prompt, file, old, merge, shown=code)
    changed = [spot_of(file, each) for each in _changed(file, old, new)]
    texts = _with_exports(sources, file, new, changed, spot)
    label = ", ".join([each.label() for each in changed[:3]] or [file])
    return Draft(drafting.edit(sources, texts, label), file, reproducing.interface(work, changed, new))


def _with_exports(sources: Sources, file: str, new: str, changed: Sequence[Spot], shown: Spot) -> dict[str, str]:
    """Each new definition is exported wherever its sibling is."""
    texts, known = {file: new}, [each for each in sources.definitions(file) if each.kind in ("function", "type")]
    siblings = [each for each in known if shown.first <= each.line <= shown.last] or known
    siblings = [each for each in siblings if not each.parents and not each.name.startswith("_")]
    added = [spot.title for spot in changed if "." not in spot.title and all(spot.title != each.name for each in known)]
    for name in (name for name in added if not name.startswith("_")):
        for sibling in siblings[:MAX_SIBLINGS]:
            with suppress(Refusal):
                if exports := refactoring.export_like(Index(sources).after(texts), file, name, sibling.name).texts:
                    texts |= exports
                    break
    return texts


def _helpers(work: Work, task: Task, sources: Sources, spot: Spot, places: Sequence[Spot]) -> str:
    """Other definitions that the request names. Without them, a small model guesses how they are called."""
    named = [each for each in finding.subjects(sources, task.text, places) if each != spot and each.title]
    return joined(*(showing.excerpt(sources, each, HELPER_TOKENS) for each in named[:2] if work.may_show(each)))


def _changed(file: str, old: str, new: str) -> list[Definition]:
    """The innermost definitions of `new` whose text is not in `old`."""
    lines = new.split("\n")
    known = [
        each for each in definitions(file, new) if "\n".join(lines[each.first - 1 : each.last]) + "\n" not in old + "\n"
    ]
    holders = {parent for each in known for parent in each.parents if parent.kind != "function"}
    return [each for each in known if each not in holders and all(it in holders for it in each.parents)] or known[-1:]


def _fault(sources: Sources, task: Task, spot: Spot, new: str) -> str:
    """Why `new` is not what was asked for, going by the names in it."""
    old = sources.text(spot.file)
    for name in clues.called(task.text):
        is_new = not hasattr(builtins, name) and not any(name in sources.text(file) for file in sources.code)
        if is_new and not clues.has_word(new, name):
            return f"it does not define {name}"
    before = {spot_of(spot.file, each).title: each for each in sources.definitions(spot.file)}
    for each in _changed(spot.file, old, new):
        twin = before.get(spot_of(spot.file, each).title)
        was_shown = twin and (spot.first <= twin.last and twin.first <= spot.last)
        if twin and twin.kind == "function" and not was_shown and each.name not in ("__init__", "constructor"):
            return f"it rewrites {each.name}, which it was not shown"
    if fairness.count_tests(new) > fairness.count_tests(old):
        return "it puts tests among the code"
    return fairness.of_source(old, new, is_check=False)
