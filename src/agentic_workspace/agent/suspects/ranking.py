"""Orders a project's definitions by how likely each is to hold the fault."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise

from agentic_workspace.agent.suspects.failure import Failure
from agentic_workspace.agent.suspects.sources import Sources
from agentic_workspace.agent.suspects.tracing import Scores
from agentic_workspace.features.commands.checks.toolchains import is_test
from agentic_workspace.features.syntax.definitions import Definition
from agentic_workspace.features.syntax.languages import language_of

MAX_SUSPECTS = 10
MAX_PARSED_FILES = 40
MAX_NAMES = 200
CALL_DEPTH = 3
MARGIN_LINES = 8
"""Shown on each side of a suspect line that is in no definition."""
# What each clue is worth. A line that only the failing tests run scores 1 in the spectrum.
SPECTRUM = 4.0
FRAME = 0.8
CALLED = 0.6
IN_TEST_NAME = 0.4
IN_REQUEST = 2.0
NEWEST_FILE = 0.3
PLAIN_LINE = 0.6
"""The weight of a line that neither decides nor computes anything."""
_WORD = re.compile(r"[A-Za-z_]\w*")
_CONDITION = re.compile(r"(?:if|elif|while|and|or|\} else if)\b|&&|\|\|")
_HEADING = re.compile(r"(?:def|async def|class|try|else|finally|import|from)\b|@|func(?:tion)? ")
_LOGIC = re.compile(r"\b(?:if|elif|while|and|or|not|is|True|False|\d+)\b|&&|\|\||[<>]|[=!]=| [-+*/%]=? ")
_CALL = re.compile(r"([A-Za-z_]\w*)\s*\(")


@dataclass(frozen=True)
class Spot:
    """Lines of a file, from 1."""

    file: str
    first: int
    last: int
    title: str = ""
    """The definition's name. Empty for other lines."""
    hot: tuple[int, ...] = field(default=(), compare=False)
    """The lines in it that the evidence points to."""
    is_part: bool = False
    """It is only some lines from the middle of something."""
    ran: tuple[int, ...] = field(default=(), compare=False)
    """The lines in it that a failing test ran, the likeliest first."""

    def label(self) -> str:
        return f"{self.title} in {self.file}" if self.title else self.file


def spot_of(file: str, definition: Definition) -> Spot:
    title = ".".join(each.name for each in (*definition.parents, definition))
    return Spot(file, definition.first, definition.last, title)


def rank(sources: Sources, failure: Failure, request: str = "", scores: Scores | None = None) -> list[Spot]:
    """No test is among them."""
    points: dict[Spot, float] = defaultdict(float)
    hot: dict[Spot, tuple[int, ...]] = {}
    for spot, lines in _executed(sources, scores or {}):
        points[replace(spot, ran=_likeliest(sources.lines(spot.file), lines))] = SPECTRUM * max(lines.values())
        hot[spot] = _standing_out(lines)
    traced = bool(points)
    frames = dict.fromkeys(frame for frame in failure.frames if not sources.is_in_test(*frame))
    for depth, (file, line) in enumerate(frames):
        spot = _around(sources, file, line)
        points[spot] += FRAME / (1 + depth)
        hot.setdefault(spot, (line,))
    test = "\n".join([failure.text, *_test_code(sources, failure)])
    for spot, weight in _reached(sources, failure.text, test).items():
        if not traced or spot in points:
            points[spot] += CALLED * weight
    named = [name for name in sources.named_in(request) if not is_test(name)]
    newest = _newest(sources)
    for file in named or ([] if points else newest[:3]):
        if not any(spot.file == file for spot in points):
            points |= dict.fromkeys(_functions(sources, file) or [Spot(file, 1, len(sources.lines(file)))], 0.0)
    asked = set(_WORD.findall(request))
    for spot in points:
        name = spot.title.rpartition(".")[2]
        points[spot] += IN_REQUEST * ((spot.file in named) + (name in asked and _looks_like_code(name, request)))
        points[spot] += IN_TEST_NAME if name.strip("_") and name.strip("_").lower() in failure.title.lower() else 0
        points[spot] += NEWEST_FILE if spot.file in newest[:1] else 0
    best = sorted(points, key=lambda spot: -points[spot])[:MAX_SUSPECTS]
    return [replace(spot, hot=hot.get(spot, ())) for spot in best]


def _looks_like_code(name: str, request: str) -> bool:
    """A function called `find` is not meant by every request that has the word."""
    return bool(re.search(r"_|\d|.[A-Z]", name)) or f"`{name}" in request or f"{name}(" in request


def _executed(sources: Sources, scores: Scores) -> Iterator[tuple[Spot, dict[int, float]]]:
    """Each definition that a failing test ran, with the scores of its lines."""
    known = set(sources.names)
    for file in islice((name for name in scores if name in known and not is_test(name)), MAX_PARSED_FILES):
        by_spot: dict[Spot, dict[int, float]] = defaultdict(dict)
        for line, score in scores[file].items():
            if definition := sources.around(file, line):
                by_spot[spot_of(file, definition)][line] = score
        yield from by_spot.items()


def _standing_out(scores: dict[int, float]) -> tuple[int, ...]:
    """The lines with the best score, if others have less."""
    top = max(scores.values())
    best = sorted(line for line, score in scores.items() if score == top)
    # A branch that only failing tests take may be the fault, or the condition that led into it.
    before = sorted(line for line in scores if line < best[0])[-1:]
    return (*before, *best) if len(best) < len(scores) else ()


def _likeliest(text: list[str], scores: dict[int, float]) -> tuple[int, ...]:
    """A condition is as suspect as the line that it leads to."""
    weights = {}
    for line, following in pairwise([*sorted(scores), 0]):
        code = "".join(text[line - 1 : line]).strip()
        score = max(scores[line], scores.get(following, 0)) if _CONDITION.match(code) else scores[line]
        if _WORD.search(code) and not _HEADING.match(code):
            weights[line] = score if _LOGIC.search(code) else score * PLAIN_LINE
    return tuple(sorted(weights, key=lambda line: -weights[line]))


def _around(sources: Sources, file: str, line: int) -> Spot:
    definition = sources.around(file, line)
    if definition and definition.kind in ("function", "value") and definition.last > definition.first:
        return spot_of(file, definition)
    return Spot(file, max(1, line - MARGIN_LINES), min(len(sources.lines(file)), line + MARGIN_LINES), is_part=True)


def _test_code(sources: Sources, failure: Failure) -> Iterator[str]:
    """The failing test down to the line that failed."""
    for file, line in (frame for frame in failure.frames if sources.is_in_test(*frame)):
        definition = sources.around(file, line)
        first = definition.first if definition else max(1, line - MARGIN_LINES)
        yield "\n".join(sources.lines(file)[first - 1 : line])


def _reached(sources: Sources, said: str, test: str) -> dict[Spot, float]:
    """The functions that the test names, then those that they call. Each step away halves the weight."""
    weights = dict.fromkeys(_WORD.findall(test), 0.6) | dict.fromkeys(_WORD.findall(said), 1.0)
    reached: dict[Spot, float] = {}
    for _ in range(CALL_DEPTH):
        callees: dict[str, float] = {}
        for spot, weight in _defining(sources, dict(islice(weights.items(), MAX_NAMES))):
            if spot not in reached:
                reached[spot] = weight
                body = "\n".join(sources.lines(spot.file)[spot.first - 1 : spot.last])
                callees = dict.fromkeys(_CALL.findall(body), weight / 2) | callees
        weights = callees
    return reached


def _defining(sources: Sources, weights: dict[str, float]) -> Iterator[tuple[Spot, float]]:
    """A name that many functions have says little of each."""
    code = sources.code if weights else []
    shared = {name: len(weights.keys() & _WORD.findall(sources.text(name))) for name in code}
    found: dict[str, list[Spot]] = defaultdict(list)
    for file in sorted(filter(shared.get, code), key=lambda name: -shared[name])[:MAX_PARSED_FILES]:
        for spot in _functions(sources, file):
            *holders, name = spot.title.split(".")
            found[holders[-1] if holders and name in ("__init__", "constructor") else name].append(spot)
    for name in weights.keys() & found.keys():
        yield from ((spot, weights[name] / len(found[name])) for spot in found[name])


def _functions(sources: Sources, file: str) -> list[Spot]:
    functions = (each for each in sources.definitions(file) if each.kind == "function")
    outermost = [each for each in functions if not any(parent.kind == "function" for parent in each.parents)]
    if outermost and not language_of(file):
        # Without a grammar only first lines are known, so each function is taken to reach to the next.
        ends = [each.first - 1 for each in outermost[1:]] + [len(sources.lines(file))]
        outermost = [each._replace(last=max(end, each.first)) for each, end in zip(outermost, ends, strict=True)]
    return [spot_of(file, each) for each in outermost if not sources.is_in_test(file, each.first)]


def _newest(sources: Sources) -> list[str]:
    def changed(name: str) -> float:
        try:
            return (sources.workspace.root / name).stat().st_mtime
        except OSError:
            return 0.0

    return sorted(sources.code, key=changed, reverse=True)
