"""Finds the code that a request is about, with no model call.

Every definition, and every short passage between definitions, is ranked by BM25 against the request. Names, paths and
stack frames that the request spells out count for more than its other words. The best matches then pass a part of
their score on to the definitions that they call, which is how a README or a test leads to the code behind it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from agentic_workspace.agent import clues
from agentic_workspace.agent.suspects.ranking import Spot, spot_of
from agentic_workspace.agent.suspects.sources import Sources
from agentic_workspace.base.texts.ranking import STOP_WORDS, rarity, saturated, terms
from agentic_workspace.base.texts.words import nearest
from agentic_workspace.features.search import kinds
from agentic_workspace.features.syntax.definitions import Definition
from agentic_workspace.features.syntax.languages import language_of

MAX_RESULTS = 12
MAX_PARSED_FILES = 80
MAX_TERMS = 40
MAX_REQUEST_CHARS = 6000
MAX_LINE_CHARS = 400
PASSAGE_LINES = 20
WRAPPER_LINES = 60
"""A longer function that holds others is a module in all but name, so its inner functions are ranked singly."""
CALLERS_FOLLOWED = 6
MAX_NAMESAKES = 4
MIN_NEAR_CHARS = 4

# What each clue is worth, where the best match by words alone scores 1.
NAME_IN_WORDS = 0.5
NAMED_AS_CODE = 1.2
USES_NAME = 0.5
IN_NAMED_FILE = 0.4
IN_FRAME = 2.5
CALLED = 0.3
KIND_WEIGHTS = {kinds.SOURCE: 1.0, kinds.OTHER: 0.6, kinds.DOCUMENT: 0.45, kinds.TEST: 0.35}
BETWEEN_DEFINITIONS = 0.7
_OPERATORS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
_VERSION = re.compile(r"(?<![\w.])v?\d+\.\d+\.\d+(?![\w.]\d)")
_WORD = re.compile(r"[A-Za-z_$][\w$]*")
_HISTORY = re.compile(r"(?i)(?:^|/)(?:change(?:s|log)|history|news|releases?|licen[cs]e|copying|authors|pkg-info)\b")


@dataclass(frozen=True)
class _Passage:
    spot: Spot
    text: str
    """For a class, only the lines that are in none of its methods."""

    @property
    def name(self) -> str:
        return self.spot.title.rpartition(".")[2]


def retrieve(sources: Sources, request: str) -> list[Spot]:
    """The likeliest first. Each spot's `hot` lines are those that match the request best."""
    request = request[:MAX_REQUEST_CHARS]
    wanted = list(dict.fromkeys([*terms(request), *_implied(request)]))[:MAX_TERMS]
    frames, named_files = clues.frames(sources, request), sources.named_in(request)
    files = dict.fromkeys([*(file for file, _ in frames), *named_files, *_likely_files(sources, wanted)])
    passages = [passage for file in files for passage in _passages(sources, file)]
    counted = [Counter(terms(passage.text)) for passage in passages]
    weights = _weights(wanted, counted)

    scores = _by_words(passages, counted, weights)
    _add_callees(scores)
    _add_clues(scores, request, named_files)
    for passage in scores:
        scores[passage] *= _weight(passage, named_files)
    hot = _add_frames(scores, frames)

    best = sorted(filter(scores.__getitem__, scores), key=lambda passage: -scores[passage])[:MAX_RESULTS]
    _cover_the_rest(best, dict(zip(passages, counted, strict=True)), weights)
    return [replace(each.spot, hot=hot.get(each) or _best_lines(sources, each.spot, weights)) for each in best]


def share_known(sources: Sources, request: str) -> float:
    """How many of the request's words occur in the project. It is low for a request in another language."""
    wanted = set(terms(request[:MAX_REQUEST_CHARS]))
    files = _likely_files(sources, sorted(wanted)[:MAX_TERMS])
    known = {term for file in files for term in terms(sources.text(file))}
    return len(wanted & known) / len(wanted) if wanted else 1.0


def _implied(request: str) -> list[str]:
    """The words that code has for what a request writes as a symbol."""
    names = [_OPERATORS[sign] for sign in re.findall(r"(?<=\s)[<>=!]=?(?=\s)", request) if sign in _OPERATORS]
    return [*names, *(terms("version") if _VERSION.search(request) else ())]


def _weights(wanted: list[str], counted: list[Counter[str]]) -> dict[str, float]:
    """A word that the project lacks may be misspelled or foreign. The project's nearest word stands in, for less."""
    having = Counter(term for counts in counted for term in counts)
    weights = {term: rarity(having[term], len(counted)) for term in wanted if having[term]}
    for term in (term for term in wanted if not having[term] and len(term) >= MIN_NEAR_CHARS):
        alike = [each for each in having if each[:2] == term[:2]]
        for near in nearest(term, alike, cutoff=0.8):
            weights.setdefault(near, rarity(having[near], len(counted)) / 2)
    return weights


def _likely_files(sources: Sources, wanted: list[str]) -> list[str]:
    """Parsing is the costly part, so a large project is first narrowed by a plain search for the terms."""
    names = [name for name in sources.names if kinds.kind(name) != kinds.GENERATED]
    if len(names) <= MAX_PARSED_FILES:
        return names
    stems = [term.removesuffix("y") for term in wanted]
    found = {}
    for name in sorted(names, key=kinds.kind):
        text = f"{name} {sources.text(name)}".lower()
        found[name] = [stem for stem in stems if stem in text]
    having = Counter(stem for held in found.values() for stem in held)

    def score(name: str) -> float:
        matched = sum(rarity(having[stem], len(names)) * (2 if stem in name.lower() else 1) for stem in found[name])
        return matched * KIND_WEIGHTS[kinds.kind(name)]

    return sorted(filter(found.__getitem__, found), key=score, reverse=True)[:MAX_PARSED_FILES]


def _passages(sources: Sources, file: str) -> Iterator[_Passage]:
    lines = [line[:MAX_LINE_CHARS] for line in sources.lines(file)]
    owners: list[Definition | None] = [None] * len(lines)
    for definition in _ranked_definitions(sources, file):  # An inner one comes later, and takes its lines over.
        first, last = _with_comments(lines, definition.first), min(definition.last, len(lines))
        owners[first - 1 : last] = [definition] * (last - first + 1)
    owned: dict[Definition, list[int]] = defaultdict(list)
    loose: list[list[int]] = []
    for number, (line, owner) in enumerate(zip(lines, owners, strict=True), 1):
        if owner:
            owned[owner].append(number)
        elif loose and loose[-1][-1] == number - 1 and len(loose[-1]) < PASSAGE_LINES:
            loose[-1].append(number)
        elif line.strip():
            loose.append([number])
    for definition, numbers in owned.items():
        yield _Passage(spot_of(file, definition), "\n".join(lines[number - 1] for number in numbers))
    for numbers in loose:
        yield _Passage(Spot(file, numbers[0], numbers[-1]), "\n".join(lines[number - 1] for number in numbers))


def _ranked_definitions(sources: Sources, file: str) -> list[Definition]:
    def is_hidden_by(parent: Definition) -> bool:
        is_wrapper = not parent.parents and parent.last - parent.first > WRAPPER_LINES and members[parent] > 2
        return parent.kind == "function" and not is_wrapper

    found = sources.definitions(file) if language_of(file) else []
    members = Counter(each.parents[-1] for each in found if each.parents)
    return [each for each in found if not any(map(is_hidden_by, each.parents))]


def _with_comments(lines: list[str], first: int) -> int:
    """The first line of the comment that stands directly above a definition."""
    while first > 1 and lines[first - 2].lstrip().startswith(("#", "//", "/*", "*")):
        first -= 1
    return first


def _by_words(
    passages: list[_Passage], counted: list[Counter[str]], weights: dict[str, float]
) -> dict[_Passage, float]:
    """From 0 to 1. A term in a definition's name counts most, and more if it is most of that name."""
    usual = sum(counts.total() for counts in counted) / max(1, len(counted)) or 1
    scores = {}
    for passage, counts in zip(passages, counted, strict=True):
        name = set(terms(passage.name))
        around = set(terms(f"{passage.spot.title} {passage.spot.file.rpartition('.')[0]}"))
        share_of_name = len(name & weights.keys()) / max(1, len(name))
        score = 0.0
        for term, weight in weights.items():
            score += weight * saturated(counts[term], (counts.total() / usual) ** 0.7)
            if term in name:
                score += weight * (0.6 + share_of_name)
            elif term in around:
                score += weight * 0.5
        scores[passage] = score
    best = max(scores.values(), default=0) or 1
    return {passage: score / best for passage, score in scores.items()}


def _add_callees(scores: dict[_Passage, float]) -> None:
    defined: dict[str, list[_Passage]] = defaultdict(list)
    for passage in scores:
        if passage.name and kinds.kind(passage.spot.file) == kinds.SOURCE:
            defined[passage.name].append(passage)
    gains: dict[_Passage, float] = defaultdict(float)
    for caller in sorted(scores, key=lambda passage: -scores[passage])[:CALLERS_FOLLOWED]:
        used = set(clues.called(caller.text)) | set(clues.code_words(caller.text))
        for name in used - {caller.name}:
            namesakes = defined.get(name, [])
            for callee in namesakes if len(namesakes) <= MAX_NAMESAKES else ():
                gains[callee] = max(gains[callee], CALLED * scores[caller] / len(namesakes))
    for passage, gain in gains.items():
        scores[passage] += gain


def _add_clues(scores: dict[_Passage, float], request: str, named_files: list[str]) -> None:
    as_code, words = set(clues.code_words(request)), {word.lower() for word in _WORD.findall(request)} - STOP_WORDS
    namesakes = Counter(passage.name for passage in scores)
    for passage in scores:
        holders = passage.spot.title.lower().split(".")[:-1]
        share = 1 if words.intersection(holders) else namesakes[passage.name] ** -0.5
        if passage.name in as_code:
            scores[passage] += NAMED_AS_CODE * share
        elif passage.name.lower() in words or clues.speaks_of(request, passage.name):
            scores[passage] += NAME_IN_WORDS * share * min(1, 2 * scores[passage])
        if passage.spot.file in named_files:
            scores[passage] += IN_NAMED_FILE
    for word in as_code:
        users = [each for each in scores if each.name != word and word in each.text and each.spot.title]
        users = [
            each for each in users if kinds.kind(each.spot.file) == kinds.SOURCE and clues.has_word(each.text, word)
        ]
        for user in users:
            scores[user] += USES_NAME / len(users) ** 0.5


def _weight(passage: _Passage, named_files: list[str]) -> float:
    file = passage.spot.file
    weight = 1.0 if file in named_files else KIND_WEIGHTS.get(kinds.kind(file), 0.1)
    if file not in named_files and (_HISTORY.search(file) or file.endswith((".d.ts", ".pyi"))):
        weight *= 0.4
    if language_of(file) and not passage.spot.title:
        weight *= BETWEEN_DEFINITIONS
    return weight


def _add_frames(scores: dict[_Passage, float], frames: list[tuple[str, int]]) -> dict[_Passage, tuple[int, ...]]:
    """Raises the smallest passage around each frame, and gives the frame's line for it."""
    hot: dict[_Passage, tuple[int, ...]] = {}
    for depth, (file, line) in enumerate(frames):
        around = [each for each in scores if each.spot.file == file and each.spot.first <= line <= each.spot.last]
        if around:
            smallest = min(around, key=lambda each: each.spot.last - each.spot.first)
            scores[smallest] += IN_FRAME * KIND_WEIGHTS.get(kinds.kind(file), 0) / (1 + depth / 2)
            hot.setdefault(smallest, (line,))
    return hot


def _cover_the_rest(best: list[_Passage], counted: dict[_Passage, Counter[str]], weights: dict[str, float]) -> None:
    """A rare word can hold the whole answer, as a key in a table does. The code with such words gets third place."""
    left = {term: weight for term, weight in weights.items() if not any(counted[each][term] for each in best[:2])}

    def gain(passage: _Passage) -> float:
        is_source = _weight(passage, []) >= BETWEEN_DEFINITIONS
        return sum(weight for term, weight in left.items() if counted[passage][term]) if is_source else 0

    # Among equals, the one that is ranked already wins.
    found = max([*best[2:], *counted], key=gain, default=None)
    if found and gain(found) >= rarity(MAX_NAMESAKES, len(counted)):
        best[:] = dict.fromkeys([*best[:2], found, *best[2:]])


def _best_lines(sources: Sources, spot: Spot, weights: dict[str, float]) -> tuple[int, ...]:
    lines = sources.lines(spot.file)[spot.first - 1 : spot.last]
    worth = {
        number: sum(weights.get(term, 0) for term in set(terms(line[:MAX_LINE_CHARS])))
        for number, line in enumerate(lines, spot.first)
    }
    return tuple(sorted(filter(worth.__getitem__, worth), key=lambda number: -worth[number])[:4])
