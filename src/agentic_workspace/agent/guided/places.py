"""Where a change goes. Retrieval offers a few definitions, and the model chooses among them by their signatures."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from agentic_workspace.agent import clues
from agentic_workspace.agent.asking import Question
from agentic_workspace.agent.guided import drafting, finding, mending, showing
from agentic_workspace.agent.guided.intents import TEXT, fields, one_of
from agentic_workspace.agent.guided.showing import MAX_SHOWN_LINES, joined
from agentic_workspace.agent.guided.tasks import Task
from agentic_workspace.agent.guided.work import Work, recorded
from agentic_workspace.agent.suspects.ranking import Spot, spot_of
from agentic_workspace.agent.suspects.sources import Sources
from agentic_workspace.base.texts.ranking import terms
from agentic_workspace.base.texts.words import clip
from agentic_workspace.features.search import kinds
from agentic_workspace.features.syntax.definitions import Definition

MAX_CHOICES = 7
MAX_PARSED_FILES = 200
MEMBERS_OF_A_CLASS = 2
WHOLE_FILE_LINES = 30
WINDOW_LINES = 40
MAX_LINE_CHARS = 80
_NEVER_IMPORTED = ("__main__.py", "setup.py", "manage.py", "noxfile.py")
_ORDER = (
    "Some definitions of a project come before a request. Give the name of the function that must be added or changed "
    "for it. Then pick the definition that it is, or for a new function the one that it should be written next to."
)
_EXAMPLES = (
    (
        "slug: def slug(text)\nStack.pop: def pop(self)\nStack.push: def push(self, item)\n\n"
        "Request: i need to see the top of a stack without removing it",
        {"function": "peek", "definition": "Stack.pop"},
    ),
    (
        "save: def save(data, path)\n    json.dump(data, file)\nload: def load(path)\n\n"
        "Request: saving should take an indent option",
        {"function": "save", "definition": "save"},
    ),
)


@dataclass(frozen=True)
class Places:
    spots: list[Spot]
    """What to show for each attempt, the likeliest first."""
    new_name: str = ""
    """Of the function to add. Empty if existing code is to change."""


@recorded
def choose(work: Work, task: Task) -> Places:
    """Only in code: docs and tests that were not asked for are left alone."""
    sources = work.sources()
    named = [name for name in sources.named_in(task.text) if name in sources.code]
    files = [name for name in named or sources.code if not name.endswith((".d.ts", ".pyi"))]
    is_addition = _calls_new_function(sources, task.text, files)
    if is_addition and not named:  # The user means to call it, so it must be in a file that can be imported.
        files = [name for name in files if PurePosixPath(name).name not in _NEVER_IMPORTED] or files
    found = [spot for spot in finding.spots(work, task) if spot.file in files]
    found = found or [Spot(name, 1, len(sources.lines(name))) for name in files if named or len(files) == 1]
    found = [spot for spot in found if mending.may_change(work, sources, spot.file)]
    spots = list(dict.fromkeys(each for spot in found for each in _members(sources, task, spot)))
    if is_addition:
        spots.sort(key=lambda spot: not clues.speaks_of(task.text, spot.title.partition(".")[0]))
    spots = _in_named_class_first(task.text, [spot for spot in spots if spot.title != "__all__"] or spots)
    offered = {spot.title: spot for spot in reversed(spots[:MAX_CHOICES]) if spot.title}
    name, title = _ask(work, task, sources, list(reversed(offered.values())))
    existing = [spot for spot in spots if spot.title.rpartition(".")[2] == name]
    is_new = name not in _defined(sources, files)
    # Unless the request has the words of the name, the prompt leaves it open whether anything is new.
    is_asked_for = set(terms(name)) <= set(terms(task.text))
    first = [offered[title]] if title in offered else []
    if first and (picked := showing.definition_at(sources, first[0])) and picked.kind == "value":
        is_asked_for = clues.has_word(task.text, name)  # A request about a table shares its words.
    ordered = [*first, *spots] if first and first[0] in existing else [*existing, *first, *spots]
    shown = [_showable(work, sources, spot, is_named=spot.file in named) for spot in ordered]
    return Places(list(dict.fromkeys(shown)), name if is_new and is_asked_for else "")


def _defined(sources: Sources, files: Sequence[str]) -> set[str]:
    return {each.name for file in files[:MAX_PARSED_FILES] for each in sources.definitions(file)}


def _calls_new_function(sources: Sources, request: str, files: Sequence[str]) -> bool:
    called = clues.called(request)
    return bool(called) and not set(called) & _defined(sources, files)


def likeliest(work: Work, task: Task, spots: Sequence[Spot]) -> list[Spot]:
    """Those of the first few `spots` that the model picks or names."""
    offered = [spot for spot in spots[:MAX_CHOICES] if spot.title]
    name, title = _ask(work, task, work.sources(), offered)
    return [spot for spot in offered if spot.title == title] or [spot for spot in offered if spot.title == name]


def _ask(work: Work, task: Task, sources: Sources, offered: Sequence[Spot]) -> tuple[str, str]:
    definitions = {spot.title: showing.definition_at(sources, spot) for spot in offered}
    if not definitions:
        return "", ""
    # A small model leans to what it read last, so the likeliest stands there.
    listing = "\n".join(_entry(sources, spot, definitions[spot.title]) for spot in reversed(offered))
    form = fields(function=TEXT | {"maxLength": 60}, definition=one_of(*definitions))
    answer = work.ask(
        Question(_ORDER, "place", form, _EXAMPLES), joined(listing, f"Request: {drafting.request_of(work, task)}")
    )
    if not isinstance(answer, dict):
        return "", ""
    said = str(answer.get("function", "")).partition("(")[0].strip()
    name = "" if kinds.looks_like_a_file(said) else said.rpartition(".")[2]
    return name if re.fullmatch(r"[\w$]+", name) else "", str(answer.get("definition"))


def _in_named_class_first(request: str, spots: list[Spot]) -> list[Spot]:
    """If the request calls a method that is nowhere yet, as in `Cart().drop(1)`, only that class is left."""
    named, known = clues.code_words(request), {spot.title.rpartition(".")[2] for spot in spots}
    inside = [spot for spot in spots if "." in spot.title and spot.title.partition(".")[0] in named]
    calls_new_method = any(f".{name}(" in request and name not in known for name in clues.called(request))
    if inside and calls_new_method:
        return inside
    pointed_at = [spot for spot in spots if spot.title.rpartition(".")[2] in named]
    return list(dict.fromkeys([*pointed_at, *inside, *spots]))


def _entry(sources: Sources, spot: Spot, definition: Definition | None) -> str:
    """Its signature, and the line of its code that best matches the request. A name alone often misleads."""
    lines = sources.lines(spot.file)
    prose = showing.prose_lines(sources, spot)
    matching = [lines[number - 1].strip() for number in spot.hot if number not in prose]
    signature = definition.signature if definition else ""
    best = next((line for line in matching if line.rstrip(":{ ") not in signature), "")
    return f"{spot.title}: {signature}\n    {clip(best, MAX_LINE_CHARS)}".rstrip()


def _members(sources: Sources, task: Task, spot: Spot) -> list[Spot]:
    """A large class or module is no pattern. Its members that best match the request stand for it."""
    inside = [each for each in sources.definitions(spot.file) if spot.first <= each.first <= spot.last]
    definition = showing.definition_at(sources, spot)
    members = [spot_of(spot.file, each) for each in inside if each.kind == "function" and each != definition]
    is_function = definition and definition.kind == "function" and spot.last - spot.first < MAX_SHOWN_LINES
    if not members or is_function or spot.last - spot.first <= WHOLE_FILE_LINES:
        return [spot]
    said = set(terms(task.text))

    bodies = {each: set(clues.called(showing.text_of(sources, each))) for each in members}

    def fitness(member: Spot) -> tuple[bool, int, float]:
        """Where the request's words say nothing, the member that is most like the others is the best pattern."""
        name = member.title.rpartition(".")[2]
        shared = sum(len(bodies[member] & others) for others in bodies.values()) / (1 + len(bodies[member]))
        return not name.startswith("_"), len(said & set(terms(name))), shared

    return sorted(members, key=fitness, reverse=True)[:MEMBERS_OF_A_CLASS]


def _showable(work: Work, sources: Sources, spot: Spot, *, is_named: bool) -> Spot:
    lines = sources.lines(spot.file)
    if showing.fits(work, lines, showing.WHOLE_FILE_LINES if is_named else WHOLE_FILE_LINES):
        return replace(spot, first=1, last=len(lines), title="")
    body = showing.without_docstring(spot.file, showing.text_of(sources, spot)).split("\n")
    return spot if showing.fits(work, body, MAX_SHOWN_LINES) else showing.window(spot, WINDOW_LINES)
