"""A model's summary of a deep run's passages. A sentence stays only if the passages that it cites bear it out.

The check is of words, numbers and quotations, not of meaning, and the report says so.
"""

import re
import time
from threading import Event, Thread

from agentic_workspace import llm
from agentic_workspace.agent.asking import Asker
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts import ranking
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal
from agentic_workspace.features.research import quotes
from agentic_workspace.features.research.runs import Excerpt
from agentic_workspace.features.web import untrusted
from agentic_workspace.llm import tokens

MAX_SECONDS = 300
MAX_TOKENS = 1500
MIN_SHARED = 0.6
"""Of a sentence's terms, the part that must be in what it cites or in the question."""
SYSTEM = (
    "Answer the question from the numbered passages alone, in at most eight plain sentences. End each sentence with "
    "the number of the passage that says so, like this [2]. Stay close to the passages' words. Add nothing else."
)
_CITATION = re.compile(r" ?\[(\d{1,9}(?: ?[,;] ?\d{1,9})*)\]")
_SENTENCE = re.compile(r"\S.*?(?:(?<!\be\.g)(?<!\bi\.e)[.!?][\"”]?(?= |\[|$)|。|$)(?: ?\[[\d,; ]+\])*\.?")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


def write(settings: Settings, question: str, excerpts: list[Excerpt], stop: Event) -> tuple[str, str]:
    """The summary, which cites sources by id, and a line on how it was checked or why there is none."""
    over = Event()
    Thread(target=_watch, args=(stop, over), name="deep-summary", daemon=True).start()
    try:
        asker = Asker(llm.connect(settings), lambda event: None, over)
        shown = _fitting(question, excerpts, asker.model.context)
        answer = asker.text(_prompt(question, shown), SYSTEM, MAX_TOKENS).text
    except llm.Cancelled:
        return "", f"No model wrote a summary: it was stopped, or took over {MAX_SECONDS} s."
    except Refusal as refusal:
        return "", f"No model wrote a summary: {clip(refusal.message, 200)}"
    finally:
        over.set()
    kept, dropped = check(answer, question, shown)
    if not kept:
        return "", "The model's summary was dropped: the passages that it cites do not bear it out."
    checked = "Written by a model. Each sentence's words, numbers and quotations were checked against what it cites"
    return " ".join(kept), f"{checked}; that removed {count(dropped, 'sentence')}." if dropped else f"{checked}."


def check(answer: str, question: str, excerpts: list[Excerpt]) -> tuple[list[str], int]:
    """The sentences that hold, and how many did not."""
    lines = (re.sub(r"^\s*(?:[-*]|\d+[.)])\s+", "", line) for line in answer.splitlines() if not line.startswith("#"))
    sentences = list(dict.fromkeys(sentence for line in lines for sentence in _SENTENCE.findall(line)))
    kept = []
    for sentence in sentences:
        numbers = [int(number) for group in _CITATION.findall(sentence) for number in re.findall(r"\d+", group)]
        claim = _CITATION.sub("", sentence).strip()
        if all(1 <= number <= len(excerpts) for number in numbers):
            terms = set(ranking.terms(claim))
            cited = [each for number in numbers if terms & set(ranking.terms((each := excerpts[number - 1]).text))]
            if cited and _holds(claim, question, "\n".join(each.text for each in cited)):
                kept.append(f"{claim} {''.join(dict.fromkeys(f'[{each.source_id}]' for each in cited))}")
    return kept, len(sentences) - len(kept)


def _holds(claim: str, question: str, cited: str) -> bool:
    terms = set(ranking.terms(claim))
    references = re.findall(r"\w+://[^\s)>]*[^\s)>.,]|\bsource_\w+", claim)
    return (
        len(terms & set(ranking.terms(f"{question}\n{cited}"))) >= MIN_SHARED * len(terms)
        and _numbers(claim) <= _numbers(cited)
        and all(reference in cited for reference in references)
        and not quotes.missing(quotes.found_in(claim), cited)
    )


def _numbers(text: str) -> set[str]:
    return {number.replace(",", "") for number in _NUMBER.findall(text)}


def _fitting(question: str, excerpts: list[Excerpt], context: int) -> list[Excerpt]:
    shown = list(excerpts)
    while len(shown) > 1 and tokens.estimate(SYSTEM + _prompt(question, shown)) > context * 0.6:
        shown.pop()
    return shown


def _prompt(question: str, excerpts: list[Excerpt]) -> str:
    numbered = "\n\n".join(f"[{number}] {excerpt.text}" for number, excerpt in enumerate(excerpts, 1))
    return f"{untrusted.framed(numbered)}\n\nQuestion: {question}"


def _watch(stop: Event, over: Event) -> None:
    deadline = time.monotonic() + MAX_SECONDS
    while not over.wait(0.2):
        if stop.is_set() or time.monotonic() > deadline:
            over.set()
