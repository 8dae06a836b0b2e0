"""Code as the model is shown it. Every token is read before the first word of a reply, so little is shown."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace

from agentic_workspace.agent.guided.work import Work
from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.agent.suspects.sources import Sources
from agentic_workspace.base.texts.fitting import first_lines
from agentic_workspace.base.texts.words import clip
from agentic_workspace.features.syntax import docstrings
from agentic_workspace.features.syntax.definitions import Definition
from agentic_workspace.features.syntax.languages import language_of
from agentic_workspace.features.syntax.replies import fenced
from agentic_workspace.llm import tokens

WHOLE_FILE_LINES = 80
"""A small model rewrites a file up to this size well, and a longer one badly."""
MAX_SHOWN_LINES = 150
MAX_LINE_CHARS = 300
CLASS_CHARS = 800
GAP = "..."
PROSE_COST = 2
"""Comments and docstrings count double, which leaves room for the next passage."""
_COMMENT = re.compile(r"\s*(?:#(?!include|define|\[)|//|/\*|\* |\*/?$)")
_EXIT = re.compile(r"\s*(?:return|raise|throw)\b")


def joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def fits(work: Work, lines: Sequence[str], most: int) -> bool:
    """The context must hold it twice: as shown, and as written."""
    return len(lines) <= most and tokens.estimate("\n".join(lines)) <= work.asker.model.context // 4


def text_of(sources: Sources, spot: Spot) -> str:
    return "\n".join(sources.lines(spot.file)[spot.first - 1 : spot.last])


def code_of(sources: Sources, spot: Spot) -> str:
    heading = f"Part of {spot.label()}" if spot.is_part else spot.label()
    return f"{heading}:\n{fenced(spot.file, text_of(sources, spot))}"


def files(texts: Mapping[str, str]) -> str:
    return joined(*(f"{name}:\n{fenced(name, text)}" for name, text in texts.items()))


def excerpt(sources: Sources, spot: Spot, most: int) -> str:
    """For reading only. To fit `most` tokens it loses comments first, and then the code furthest from the hot lines."""
    texts = [line[:MAX_LINE_CHARS] for line in text_of(sources, spot).split("\n")]
    lines = {number: line for number, line in enumerate(texts, spot.first) if line.strip()}
    prose = prose_lines(sources, spot)
    definition = definition_at(sources, spot)
    is_function = definition and definition.kind == "function"

    def cost(number: int) -> tuple[bool, int]:
        distance = min(abs(number - centre) for centre in (spot.first, *spot.hot[:2]))
        is_exit = is_function and _EXIT.match(lines[number])
        return number in prose and distance > 0, min(distance, 5) if is_exit else distance

    kept = set[int]()
    for number in sorted(lines, key=cost):
        most -= tokens.estimate(lines[number]) * (PROSE_COST if number in prose else 1) + 1
        if most < 0 and kept:
            break
        kept.add(number)
    shown: list[str] = []
    for number, line in lines.items():
        if number in kept:
            shown.append(line)
        elif number not in prose and shown[-1:] != [GAP]:
            shown.append(GAP)
    code = textwrap.dedent("\n".join(shown))
    return f"{spot.label()}:\n{fenced(spot.file, code)}"


def prose_lines(sources: Sources, spot: Spot) -> set[int]:
    """The numbers of the comments, and of the docstring after its summary."""
    texts = text_of(sources, spot).split("\n")
    span = docstrings.span(texts) if language_of(spot.file) == "python" else None
    prose = {number for number, line in enumerate(texts, spot.first) if language_of(spot.file) and _COMMENT.match(line)}
    return prose | (set(range(spot.first + span[0] + 2, spot.first + span[1] - 1)) if span else set())


def specification(file: str, lines: Sequence[str]) -> list[str]:
    """A Python function's lines down to the end of its docstring, if it has one."""
    span = docstrings.span(list(lines)) if language_of(file) == "python" else None
    return list(lines[: span[1]]) if span and span[1] > span[0] else []


def without_docstring(file: str, code: str) -> str:
    """Asked for a function again, a model copies its docstring, which is slow. Merging puts it back."""
    lines = code.split("\n")
    span = docstrings.span(lines) if language_of(file) == "python" else None
    return "\n".join(lines[: span[0]] + lines[span[1] :]) if span and lines[span[1] :] else code


def definition_at(sources: Sources, spot: Spot) -> Definition | None:
    name = spot.title.rpartition(".")[2]
    around = (each for each in sources.definitions(spot.file) if each.first <= spot.first <= each.last)
    return next((each for each in around if each.name == name), None)


def class_around(sources: Sources, spot: Spot) -> str:
    """The constructor and the other methods' names. Shown one method alone, a model invents the rest of its class."""
    definition = definition_at(sources, spot)
    holder = definition.parents[-1] if definition and definition.parents else None
    if not holder or holder.kind == "function":
        return ""
    members = [each for each in sources.definitions(spot.file) if each.parents[-1:] == (holder,) and each != definition]
    parts = [f"The code is in `{holder.signature}`."]
    for each in members:
        if each.name in ("__init__", "constructor", holder.name):
            code = without_docstring(spot.file, text_of(sources, Spot(spot.file, each.first, each.last)))
            bare = (re.sub(r"\s+(?:#|//) .*", "", line) for line in code.split("\n") if not _COMMENT.match(line))
            parts.append(fenced(spot.file, "\n".join(first_lines(filter(str.strip, bare), CLASS_CHARS))))
    names = [each.name for each in members if not each.name.startswith("__")]
    if names:
        parts.append(f"Its other members: {clip(', '.join(names), 300)}")
    return "\n".join(parts)


def window(spot: Spot, size: int) -> Spot:
    """`size` lines around the first hot line."""
    first = max(spot.first, (spot.hot or (spot.first,))[0] - size // 2)
    last = min(spot.last, first + size)
    return replace(spot, first=first, last=last, hot=tuple(line for line in spot.hot if line <= last), is_part=True)
