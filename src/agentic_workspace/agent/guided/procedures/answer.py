"""Answers a question from the code that retrieval finds. Nothing is changed or run."""

import builtins
import re
from collections.abc import Sequence

from agentic_workspace.agent import clues
from agentic_workspace.agent.guided import drafting, finding, showing
from agentic_workspace.agent.guided.showing import joined
from agentic_workspace.agent.guided.tasks import Report, Task, failed
from agentic_workspace.agent.guided.work import Unusable, Work, recorded
from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.agent.suspects.sources import Sources, file_names
from agentic_workspace.base.texts.ranking import terms
from agentic_workspace.base.texts.words import some
from agentic_workspace.features.search import kinds
from agentic_workspace.llm import tokens

FIRST_TOKENS = 750
FURTHER_TOKENS = 1300
MIN_PASSAGE_TOKENS = 100
MAX_PASSAGES = 4
ANSWER_TOKENS = 160
MAX_CITATIONS = 3
MAX_CONSTANTS = 5
NOT_FOUND = "NOT FOUND"
ROLE = "You answer questions about the user's project, in the user's language."
ORDER = (
    "Answer in one or two sentences, from the code above only. Give the exact names and values. "
    f"If the code above does not show the answer, say only {NOT_FOUND}."
)
_CONSTANT = re.compile(
    r""" {0,4}(?:(?:export )?(?:const|var|let) )?(\w+)(?:: *\w+)? = (?:-?\d|["']|[Tt]rue|[Ff]alse).{0,80}"""
)
_NUMBER = re.compile(r"(?<![\w.])\d{2,}(?![\w.]\d)")
_FENCED = re.compile(r"(?s)```.*?(?:```|\Z)")


def answer(work: Work, task: Task) -> Report:
    spots = finding.spots(work, task)
    seen: list[Spot] = []
    for room in (FIRST_TOKENS, FURTHER_TOKENS):
        if room == FURTHER_TOKENS:
            spots = finding.further(work, task, spots)
        shown = _passages(work, [spot for spot in spots if spot not in seen], room)
        if seen and not shown:
            break
        seen += [spot for spot, _ in shown]
        try:
            return _answer_from(work, task, shown, is_last=room == FURTHER_TOKENS or not spots[len(shown) :])
        except Unusable as why:
            work.note(f"The answer was dropped: {why}.")
    looked = f" I read {some(map(Spot.label, seen), 6)}." if seen else ""
    return failed(f"The answer was not found in this project.{looked}")


@recorded
def _passages(work: Work, spots: Sequence[Spot], room: int) -> list[tuple[Spot, str]]:
    """The first passage may take half of the room, so that a long one leaves some for the others."""
    sources, shown = work.sources(), list[tuple[Spot, str]]()
    room = min(room, work.asker.model.context // 3)
    for spot in spots:
        if room < MIN_PASSAGE_TOKENS or len(shown) == MAX_PASSAGES:
            break
        if work.may_show(spot):
            text = showing.excerpt(sources, spot, max(MIN_PASSAGE_TOKENS, room * 3 // 5))
            room -= tokens.estimate(text)
            shown.append((spot, text))
    return shown


@recorded
def _answer_from(work: Work, task: Task, shown: Sequence[tuple[Spot, str]], *, is_last: bool) -> Report:
    sources, request = work.sources(), drafting.request_of(work, task)
    # A small model heeds most what it read last, so the best passage stands next to the question.
    constants = _constants(work, sources, shown)
    prompt = joined(constants, *(text for _, text in reversed(shown)), f"Question: {request}", ORDER)
    work.take_round()
    pieces: list[str] = []

    def has_given_up(piece: str) -> bool:
        pieces.append(piece)
        return NOT_FOUND in "".join(pieces[-8:])

    reply = work.quietly.text(prompt, drafting.system_of(work, role=ROLE), ANSWER_TOKENS, has_given_up, temperature=0)
    said = reply.text.strip()
    if reply.finish == "length":
        said = said[: said.rfind(". ") + 1] or said
    if not said or NOT_FOUND in said:
        raise Unusable("the code that was shown does not hold it")
    if invented := unknown_names(sources, said, prompt):
        raise Unusable(f"it names {some(invented)}, which the project does not have")
    # A number that is not in the code may be worked out from it, so it is only a reason to look further.
    numbers = [each for each in _NUMBER.findall(said.replace(",", "")) if each not in prompt.replace("_", "")]
    if numbers and not is_last:
        raise Unusable(f"the code that was shown does not have the number {numbers[0]}")
    doubt = f"The number {numbers[0]} does not stand in the code that was read." if numbers else ""
    return Report("done", joined(said, _citations(sources, said, [spot for spot, _ in shown])), doubt)


def _constants(work: Work, sources: Sources, shown: Sequence[tuple[Spot, str]]) -> str:
    """The lines that give a plain value to a name which the passages only use."""
    passages = "\n".join(text for _, text in shown)
    used, lines = set(clues.code_words(passages)) | set(re.findall(r"\b[A-Z]{3,}\b", passages)), list[str]()
    for file in dict.fromkeys(spot.file for spot, _ in shown):
        for number, line in enumerate(sources.lines(file), 1):
            found = _CONSTANT.fullmatch(line)
            if found and found[1] in used and line.strip() not in passages and len(lines) < MAX_CONSTANTS:
                lines += [line.strip()] if work.may_show(Spot(file, number, number)) else []
    return "\n".join(lines)


def unknown_names(sources: Sources, said: str, prompt: str) -> list[str]:
    """The files and identifiers in an answer that are nowhere in the project. Its code blocks are only suggestions."""
    prose = _FENCED.sub("", said)
    files = [name for name in file_names(prose) if kinds.looks_like_a_file(name) and name not in prompt]
    unknown = [name for name in files if not sources.named_in(name) and not _is_anywhere(sources, name)]
    for word in clues.code_words(prose):
        # A plain word in backticks may be a value or a keyword, so only a compound name can count as invented.
        is_compound = "_" in word.strip("_") or (word[1:] != word[1:].lower() and not word.isupper())
        if is_compound and word not in prompt and not hasattr(builtins, word) and not _is_anywhere(sources, word):
            unknown.append(word)
    return unknown


def _is_anywhere(sources: Sources, word: str) -> bool:
    word = word.lower()
    return any(word in name.lower() or word in sources.text(name).lower() for name in sources.names)


def _citations(sources: Sources, said: str, shown: Sequence[Spot]) -> str:
    """The passages that the answer names, or else the one with which it shares most words."""
    named = [spot for spot in shown if clues.has_word(said, spot.title.rpartition(".")[2])]
    wanted = set(terms(said))
    closest = sorted(shown, key=lambda spot: -len(wanted & set(terms(showing.text_of(sources, spot)))))
    cited = list(dict.fromkeys([*named, *closest[:1]]))[:MAX_CITATIONS]
    places = [f"{spot.file}:{spot.first}" + (f" ({spot.title})" if spot.title else "") for spot in cited]
    return f"See {', '.join(places)}." if places else ""
