"""Gives new code the indentation and the quotes of the file that it goes into."""

import re
from collections import Counter
from itertools import pairwise

from agentic_workspace.base.texts.text import Span, apply, indent_of
from agentic_workspace.features.syntax.languages import SCRIPTS
from agentic_workspace.features.syntax.parsed import STRINGS, Parsed, outermost

_SAMPLE_CHARS = 30_000
_USUAL_SHARE = 0.8
"""A file has a quote style if this share of its plain strings use one mark."""
_PLAIN_STRING = re.compile(r"""([a-zA-Z]{0,2})(["'])([^"'\\\n]*)\2""")
_DOMINANCE = 4
"""How many times as common as any other an indentation must be, to count as the file's own."""


def unit_of(text: str) -> str:
    """One level of indentation, or nothing if the text does not show it or mixes several."""
    lines = [line for line in text[:_SAMPLE_CHARS].split("\n") if line.strip()]
    steps = Counter(
        indent_of(below).removeprefix(indent_of(above))
        for above, below in pairwise(lines)
        if above.rstrip().endswith((":", "{")) and len(indent_of(below)) > len(indent_of(above))
    )
    (unit, count), (_, next_count) = [*steps.most_common(2), ("", 0), ("", 0)][:2]
    return unit if count > _DOMINANCE * next_count else ""


def restyled(code: str, like: Parsed) -> str:
    parsed = Parsed(like.language, code)
    spans = [*_indents(parsed, unit_of(like.text) or ("\t" if like.language == "go" else "")), *_quotes(parsed, like)]
    return apply(code, sorted(spans))


def moved(parsed: Parsed, start: int, end: int, indent: str) -> str:
    """The text from `start` to `end`, for a place whose line has `indent`. Lines inside strings stay as they are."""
    own = parsed.indent_at(start)
    first, *others = parsed.text[start:end].split("\n")
    lines, offset = [first], start + len(first) + 1
    for line in others:
        if parsed.is_in_data(offset) or (line.strip() and not line.startswith(own)):
            lines.append(line)
        else:
            lines.append(indent + line.removeprefix(own) if line.strip() else "")
        offset += len(line) + 1
    return "\n".join(lines)


def shifted(lines: list[str], old: str, new: str) -> list[str]:
    """With the margin `old` changed to `new`. A line to the left of the margin moves by as much as the others."""
    if len(new) >= len(old):
        added = new[: len(new) - len(old)]
        return [
            (new + line[len(old) :] if line.startswith(old) else added + line) if line.strip() else "" for line in lines
        ]
    return [new + line[len(old) :] if line.startswith(old) else line.removeprefix(old[len(new) :]) for line in lines]


def with_unit(line: str, old: str, new: str) -> str:
    levels, rest = divmod(len(indent_of(line)), len(old))
    return new * levels + " " * rest + line.lstrip(" \t")


def _indents(parsed: Parsed, unit: str) -> list[Span]:
    own = unit_of(parsed.text)
    if not own or not unit or own == unit:
        return []
    margins = (
        match for match in re.finditer(r"(?m)^[ \t]+(?=\S)", parsed.text) if not parsed.is_in_data(match.start())
    )
    return [Span(*match.span(), with_unit(match[0], own, unit)) for match in margins]


def _quotes(parsed: Parsed, like: Parsed) -> list[Span]:
    if like.language not in ("python", *SCRIPTS):
        return []
    marks = Counter(match[2] for _, match in _plain_strings(Parsed(like.language, like.text[:_SAMPLE_CHARS])))
    usual = next((mark for mark, count in marks.items() if count >= _USUAL_SHARE * marks.total()), None)
    if usual is None:
        return []
    strings = _plain_strings(parsed)
    return [Span(start, start + match.end(), f"{match[1]}{usual}{match[3]}{usual}") for start, match in strings]


def _plain_strings(parsed: Parsed) -> list[tuple[int, re.Match[str]]]:
    """Those that mean the same in either kind of quotes, and where each starts. JSX has a style of its own."""
    nodes = (node for node in outermost(parsed.root, STRINGS) if node.parent and node.parent.type != "jsx_attribute")
    matches = ((node.start_byte, _PLAIN_STRING.fullmatch(parsed.of(node))) for node in nodes)
    return [(start, match) for start, match in matches if match]
