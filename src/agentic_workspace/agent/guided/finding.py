"""Retrieval as a step of guided work. The model helps only when the request's own words find too little."""

from collections.abc import Sequence
from itertools import chain, zip_longest

from agentic_workspace.agent import clues, retrieval
from agentic_workspace.agent.asking import Question
from agentic_workspace.agent.guided.intents import MAX_REQUEST_TOKENS, TEXT
from agentic_workspace.agent.guided.tasks import Task
from agentic_workspace.agent.guided.work import Work, recorded
from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.agent.suspects.sources import Sources
from agentic_workspace.features.commands.checks.toolchains import is_test
from agentic_workspace.llm import tokens

MIN_SHARE_KNOWN = 0.35
_SEARCH_WORDS = Question(
    "Give up to eight English words that the source code for this request would contain.",
    "words",
    TEXT | {"maxLength": 100},
    (
        ("wie lange warten wir vor dem nächsten Versuch?", "retry wait delay backoff sleep seconds"),
        ("the cart total looks off with coupons", "total price sum discount coupon cart"),
    ),
)


@recorded
def spots(work: Work, task: Task) -> list[Spot]:
    """The code that the task is about, the likeliest first."""
    sources, text = work.sources(), "\n".join([task.text, *work.journal.additions])
    found = retrieval.retrieve(sources, text)
    if not sources.code or subjects(sources, text, found):
        return found
    return further(work, task, found) if retrieval.share_known(sources, text) < MIN_SHARE_KNOWN else found


@recorded
def further(work: Work, task: Task, found: Sequence[Spot]) -> list[Spot]:
    """What the model's own search words find, in turns with what was found before."""
    sources = work.sources()
    more = [spot for spot in retrieval.retrieve(sources, _search_words(work, task)) if not is_test(spot.file)]
    return list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(more, found)))))


def subjects(sources: Sources, text: str, found: Sequence[Spot]) -> list[Spot]:
    """Those of `found` that the text points at beyond doubt: by their name written as code, or by a stack frame."""
    names, frames = clues.code_words(text), clues.frames(sources, text)

    def is_meant(spot: Spot) -> bool:
        in_frame = any(file == spot.file and spot.first <= line <= spot.last for file, line in frames)
        return in_frame or spot.title.rpartition(".")[2] in names

    return [spot for spot in found if spot.file in sources.code and is_meant(spot)]


def _search_words(work: Work, task: Task) -> str:
    words = work.ask(_SEARCH_WORDS, tokens.shorten(task.text, MAX_REQUEST_TOKENS))
    return words if isinstance(words, str) else ""
