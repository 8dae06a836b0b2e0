"""Turns a request into steps, each with its route. The model proposes the parts, and we check them."""

import re
from dataclasses import dataclass, replace

from agentic_workspace.agent import clues
from agentic_workspace.agent.guided import intents, routing
from agentic_workspace.agent.guided.intents import MAX_REQUEST_TOKENS, Intent
from agentic_workspace.agent.guided.routing import DO_BOARD, ROUTES, TWO_JOBS
from agentic_workspace.agent.guided.tasks import Task
from agentic_workspace.agent.guided.work import Work, recorded
from agentic_workspace.base.texts.ranking import terms
from agentic_workspace.features.commands.checks import runners
from agentic_workspace.llm import tokens

_NEXT_SENTENCE = re.compile(r"[.!?;,]\s+\S")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_MERGED = {("new_file", "test"), ("new_file", "new_file"), ("web", "memory_save"), ("web", "new_file")}
"""Pairs of routes in which the first does the second's work too."""
_NEVER_TWICE = ("web", DO_BOARD, "tests")
_HARMLESS = ("server_wait", "review_changes", "memory_read")
"""Routes that may be taken on a doubtful reading of a part."""


@dataclass(frozen=True)
class Step:
    text: str
    route: str
    only_if: str = "nothing"

    @property
    def tool(self) -> str:
        return "tasks" if self.route == DO_BOARD else ROUTES[self.route].tool


@dataclass(frozen=True)
class Part:
    """One job, as the model's split names it."""

    text: str
    kind: str
    only_if: str


@recorded
def split(work: Work, request: str, kind: str = "") -> list[Step]:
    """Empty if the model cannot say what kind of request it is."""
    intent = Intent(kind) if kind else intents.of(work.asker, request)
    if not intent.kind:
        return []
    task = Task(request)
    route = TWO_JOBS if _has_more_steps(intent, request) else routing.choose(work, task, intent, may_be_two=True)
    parts = _parts(work, request) if route == TWO_JOBS or _is_a_list(Step(request, route)) else []
    if len(parts) < 2:
        return [Step(request, routing.choose(work, task, intent) if route == TWO_JOBS else route)]
    steps: list[Step] = []
    for part in parts:
        last = steps[-1].route if steps else ""
        route = _route(work, part, intent, last)
        if not route or (last, route) in _MERGED or (last == route and route in _NEVER_TWICE):
            steps[-1] = replace(steps[-1], text=f"{steps[-1].text}\n{part.text}")
        elif route != "small_talk":
            steps.append(Step(part.text, route, part.only_if))
    return [replace(steps[0], text=request)] if len(steps) == 1 else steps


def _route(work: Work, part: Part, whole: Intent, last: str) -> str:
    """Empty if the part only says something about the step before it, whose route is `last`."""
    task, own = Task(part.text), _intent_of(work, part)
    if own.edits and not whole.edits and not (alone := intents.of(work.asker, part.text)).edits:
        return _doubtful_route(work, task, alone, last)
    # A split repeats what one step waits for in the step after it, which then sounds like waiting too.
    return routing.choose(work, task, own, other_than=last if last == "server_wait" else "")


def _doubtful_route(work: Work, task: Task, alone: Intent, last: str) -> str:
    """For a part that only the split took for an edit. Such a part never changes anything."""
    if alone.kind == "operate" and (route := routing.choose(work, task, alone)) in _HARMLESS:
        return route
    if last:
        return ""
    return "small_talk" if alone.topic == "small_talk" else routing.choose(work, task, Intent("answer"))


def _is_a_list(step: Step) -> bool:
    """Several sentences about one edit usually describe it. About anything else, they are usually a list of jobs."""
    return step.tool not in ("edit", "inspect") and bool(_NEXT_SENTENCE.search(step.text))


def _parts(work: Work, request: str) -> list[Part]:
    answer = work.ask(intents.SPLIT, request) if tokens.estimate(request) <= MAX_REQUEST_TOKENS else None
    said = [each for each in answer if isinstance(each, dict) and each.get("do")] if isinstance(answer, list) else []
    parts = [Part(str(each["do"]), str(each.get("kind")), str(each.get("only_if", "nothing"))) for each in said]
    if parts and any(map(runners.identify, clues.in_backticks(parts[0].text))):
        parts[0] = replace(parts[0], only_if="nothing")  # It runs the tests, so it cannot depend on them.
    return _without_quotations(parts, request)


def _without_quotations(parts: list[Part], request: str) -> list[Part]:
    """What the user quotes, such as a commit message or an item for a board, is no job. The sentence around it is."""
    quoted = {each.casefold() for each in clues.literals(request)} - set(map(str.casefold, clues.in_backticks(request)))
    kept: list[Part] = []
    for part in parts:
        sentence = next((each for each in _SENTENCE_END.split(request) if part.text.casefold() in each.casefold()), "")
        if part.text.casefold() not in quoted or not sentence:
            kept.append(part)
        elif not kept or not set(terms(kept[-1].text)) <= set(terms(sentence)):
            kept.append(Part(sentence, "operate", part.only_if))
        elif part.text.casefold() not in kept[-1].text.casefold():
            kept[-1] = replace(kept[-1], text=f'{kept[-1].text} "{part.text}"')
    return kept


def _intent_of(work: Work, part: Part) -> Intent:
    """A part of no known kind counts as a question, which changes nothing."""
    if part.kind in ("repair", "write", "operate"):
        return Intent(part.kind)
    return Intent("answer", topic=intents.of(work.asker, part.text).topic)


def _has_more_steps(intent: Intent, request: str) -> bool:
    """The opening question often misses a commit or a branch that comes on top, and then it would never be done."""
    expected_git_verbs = 1 if intent.kind == "operate" else 0
    is_a_question = intent.kind in ("answer", "unclear")
    return bool(intent.then) or (not is_a_question and len(routing.git_verbs(request)) > expected_git_verbs)
