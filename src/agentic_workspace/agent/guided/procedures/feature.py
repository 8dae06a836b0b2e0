"""Adds or changes behaviour. The most similar definition is the pattern, and new code goes beside it."""

import builtins
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

from agentic_workspace.agent import clues
from agentic_workspace.agent.check import Check
from agentic_workspace.agent.guided import (
    attempts,
    drafting,
    fairness,
    finding,
    following_up,
    places,
    reproducing,
    showing,
    testing,
)
from agentic_workspace.agent.guided.attempts import Attempt, Edit
from agentic_workspace.agent.guided.places import Places
from agentic_workspace.agent.guided.proving import Proof
from agentic_workspace.agent.guided.search import Search
from agentic_workspace.agent.guided.showing import joined
from agentic_workspace.agent.guided.tasks import Report, Task, failed
from agentic_workspace.agent.guided.work import Unusable, Work, recorded
from agentic_workspace.agent.suspects.ranking import Spot, spot_of
from agentic_workspace.agent.suspects.sources import Sources
from agentic_workspace.base.texts.display import fenced
from agentic_workspace.base.texts.text import indent_of
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import command_line
from agentic_workspace.features.syntax import formatters, merging, replies
from agentic_workspace.features.syntax.definitions import Definition, definitions
from agentic_workspace.features.syntax.languages import language_of
from agentic_workspace.files.diffs import common_ends

ORDER = (0, 0, 0, 1)
"""Which place each attempt gets."""
MOST_FAILURES = 4
FIRST_TEMPERATURE = 0.2
"""The likeliest draft comes first. Later ones are sampled as usual, so that they differ."""
HELPER_TOKENS = 200
MAX_NEIGHBOURS = 15
MAX_PATTERN_LINES = 36
SUMMARY_CHARS = 70
_GENERAL = "Write general code that is right for every input. Call the existing functions where they help."


@dataclass(frozen=True)
class Draft:
    edit: Edit
    file: str
    interface: str
    """The signatures that it adds or changes."""
    formatter: str
    """The project's own command that formats the changed lines, if it has one."""


def feature(work: Work, task: Task) -> Report:
    chosen, since = places.choose(work, task), len(work.kept)
    if not chosen.spots:
        return failed("No code was found that the request is about. Name a function or a file. Nothing was changed.")
    _read_ahead(work, task, chosen)
    proof = Proof(work, testing.first_run(work, task, [chosen.spots[0].file]))
    search, drafted, doubted = Search(work, MOST_FAILURES), list[Draft](), list[Edit]()

    def drafts(spot: Spot) -> Iterator[Edit]:
        work.note(f"Writing at {spot.label()}")
        drafted.append(draft := _draft(work, task, spot, chosen, proof.feedback, is_retry=search.made > 1))
        is_settled = (
            proof.example and proof.example.is_users and all(each.ending != "invalid" for each in proof.failing)
        )
        if not (is_settled and proof.example and proof.example.file == draft.file):
            advice = f"Your last example was wrong:\n{proof.failing[0].words()}" if proof.failing else ""
            interface = joined(draft.interface, advice)
            proof.example, proof.failing = reproducing.make(work, task, draft.file, interface, is_new=True), []
        yield draft.edit

    def judge(attempt: Attempt) -> str:
        if drafted[-1].formatter and task.may_run and not work.asks_singly():
            work.run(Check(drafted[-1].formatter, is_evidence=False))
        fault = proof.example_fault()
        if (fault or not proof.example) and attempt.errors and not work.asks_singly() and not search.failures:
            # Where no example vouches for a draft, the type checker judges it. It can be wrong, so it is heeded once.
            return proof.type_fault(attempt)
        if fault and not (proof.example and proof.example.is_users) and proof.failing[0].ending == "invalid":
            proof.feedback = ""  # The example never reached the code. Shown it, the model bends the code to suit it.
        if fault and proof.may_be_the_examples_fault() and not attempt.errors:
            doubted.append(attempt.edit)
            search.most_failures = min(search.most_failures, search.failures + (1 if doubted[1:] else 2))
        return fault or proof.tests_fault(attempt)

    order = [at for at in ORDER if at < len(chosen.spots)]
    if search.until_kept((drafts(chosen.spots[at]) for at in cycle(order)), judge):
        return proof.report(attempts.changes(work, since), "no example of the request could be made to fail before it")
    if doubted and (report := proof.without_example(doubted[0], since)):
        return report
    return failed(f"{search.gave_up()}: {search.last_fault}. {attempts.changes(work, since)}")


def _shown(sources: Sources, spot: Spot, chosen: Places) -> str:
    """Of a long pattern, only its two ends. A small model makes a new function as long as the one that it saw."""
    code = showing.text_of(sources, spot)
    if not spot.title:
        return code
    lines = showing.without_docstring(spot.file, code).split("\n")
    if chosen.new_name and len(lines) > MAX_PATTERN_LINES:
        half = MAX_PATTERN_LINES // 2
        lines = [*lines[:half], indent_of(lines[half]) + showing.GAP, *lines[-half // 3 :]]
    return "\n".join(lines)


@recorded
def _prompt(work: Work, task: Task, spot: Spot, chosen: Places, feedback: str) -> str:
    if not work.may_show(spot):
        return ""
    sources = work.sources()
    if chosen.new_name:
        order = f"Write the new function {chosen.new_name}, in the style of the code above. Give only {chosen.new_name}"
    else:
        what = "lines that change" if spot.is_part else "definitions that change or are new, whole,"
        order = f"Change or extend the code above as requested. Give only the {what}"
    return joined(
        _helpers(work, task, sources, spot, chosen.spots),
        showing.class_around(sources, spot) or _neighbours(sources, spot, is_described=bool(feedback)),
        f"{spot.label()}:\n{replies.fenced(spot.file, _shown(sources, spot, chosen))}",
        f"Request: {drafting.request_of(work, task)}",
        feedback and f"An earlier draft failed like this:\n{fenced(feedback)}\n{_GENERAL}",
        f"{order} in one code block, with no tests and no examples.",
    )


@recorded
def _read_ahead(work: Work, task: Task, chosen: Places) -> None:
    """The model reads its first prompt while the tests run."""
    file = chosen.spots[0].file
    if testing.commands(work, task) and (prompt := _prompt(work, task, chosen.spots[0], chosen, "")):
        work.asker.read_ahead(prompt, drafting.system_of(work, file))


@recorded
def _draft(work: Work, task: Task, spot: Spot, chosen: Places, feedback: str, *, is_retry: bool) -> Draft:
    if not (prompt := _prompt(work, task, spot, chosen, feedback)):
        raise Unusable(f"{spot.file} may not be read")
    sources, request = work.sources(), drafting.request_of(work, task)
    file, old = spot.file, sources.text(spot.file)
    # Without a target, the pattern cannot be changed by a careless copy of it.
    target = None if chosen.new_name else (spot.first, spot.last)

    def merge(reply: str) -> str:
        is_part = spot.is_part and bool(target)
        reply = _callable_as_asked(reply, task.text)
        new = merging.merge(file, old, reply, target=target, is_part=is_part, request=request, after=spot.last)
        if fault := _fault(sources, task, file, new):
            raise Unusable(fault)
        return new

    temperature, shown = None if is_retry else FIRST_TEMPERATURE, _shown(sources, spot, chosen)
    new = drafting.new_text(work, prompt, file, old, merge, shown=shown, temperature=temperature)
    changed = [spot_of(file, each) for each in _changed(file, old, new)]
    before = {spot_of(file, each).title for each in sources.definitions(file)}
    texts = following_up.texts(work, file, new, [each for each in changed if each.title not in before], spot)
    edit = drafting.edit(sources, texts, ", ".join(each.label() for each in changed[:3]))
    return Draft(edit, file, reproducing.interface(work, changed, new), _formatter(sources, file, texts[file]))


def _callable_as_asked(code: str, request: str) -> str:
    """Shown a property as its pattern, a model writes one more, even where the user calls the new name."""
    for name in clues.called(request):
        code = re.sub(rf"(?m)^[ \t]*@property\n(?=[ \t]*def {re.escape(name)}\()", "", code)
    return code


def _formatter(sources: Sources, file: str, new: str) -> str:
    """None that would reformat the user's other lines."""
    after = new.split("\n")
    head, tail = common_ends(sources.text(file).split("\n"), after)
    words = formatters.formatter_command(sources.workspace.root, file, head + 1, len(after) - tail)
    is_compact = len(after) - tail - head <= showing.MAX_SHOWN_LINES
    return command_line(words) if words and is_compact and not formatters.formats_whole_file(words) else ""


def _helpers(work: Work, task: Task, sources: Sources, spot: Spot, others: Sequence[Spot]) -> str:
    """Other definitions that the request names. Without them, a small model guesses how they are called."""
    named = [each for each in finding.subjects(sources, task.text, others) if each != spot and each.title]
    return joined(*(showing.excerpt(sources, each, HELPER_TOKENS) for each in named[:2] if work.may_show(each)))


def _neighbours(sources: Sources, spot: Spot, *, is_described: bool) -> str:
    """A retry is told what each does. Given only names, a model that has failed once calls them at random."""
    tops = [each for each in sources.definitions(spot.file) if each.kind == "function" and not each.parents]
    others = [each for each in tops if not spot.first <= each.line <= spot.last]
    nearest = sorted(others, key=lambda each: abs(each.line - spot.first))[:MAX_NEIGHBOURS]
    entries = [f"\n{_described(sources, spot.file, each)}" if is_described else f" {each.name}" for each in nearest]
    return f"{spot.file} also has these functions, which you may call:{','.join(entries)}" if entries else ""


def _described(sources: Sources, file: str, function: Definition) -> str:
    lines = sources.lines(file)[function.first - 1 : function.last]
    head = "\n".join(showing.specification(file, lines))
    summary = " ".join(head.partition('"""')[2].replace('"""', "").split()).partition(". ")[0]
    return f"{function.signature}  {clip(summary, SUMMARY_CHARS)}".strip()


def _changed(file: str, old: str, new: str) -> list[Definition]:
    """The definitions of `new` whose text is not in `old`. Of a class, those are its changed members."""
    lines = new.split("\n")
    every = definitions(file, new)
    known = [each for each in every if "\n".join([*lines[each.first - 1 : each.last], ""]) not in f"{old}\n"]
    holders = {parent for each in known for parent in each.parents if parent.kind != "function"}
    return [each for each in known if each not in holders and all(it in holders for it in each.parents)] or known[-1:]


def _fault(sources: Sources, task: Task, file: str, new: str) -> str:
    """Why `new` is not what was asked for, going by the names and values in it."""
    old = sources.text(file)
    for name in clues.called(task.text):
        is_added = clues.count_word(new, name) > clues.count_word(old, name)
        if _is_new(sources, task, name) and not is_added:
            return f"it does not define {name}"
    if fairness.count_tests(new) > fairness.count_tests(old):
        return "it puts tests among the code"
    return fairness.special_case(old, new, task.text) or fairness.of_source(old, new, is_check=False)


def _is_new(sources: Sources, task: Task, name: str) -> bool:
    """That the project calls `table.get(key)` somewhere does not make a plain `get(key)` in the request an old name."""

    def has_it(file: str) -> bool:
        if f".{name}(" in task.text or not language_of(file):
            return True
        is_called = re.search(rf"(?<![\w.]){re.escape(name)}\(", sources.text(file))
        return bool(is_called) or any(each.name.rpartition(".")[2] == name for each in sources.definitions(file))

    return not hasattr(builtins, name) and not any(has_it(file) for file in sources.code if name in sources.text(file))
