"""Adds and removes entries in a list that commas separate, keeping its layout."""

import re
from collections.abc import Sequence

from agentic_workspace.base.texts.text import Span
from agentic_workspace.features.syntax.parsed import Parsed

_REST_OF_LINE = re.compile(r"[ \t]*(,?)[ \t]*(?:(?:#|//|/\*).*)?(?=\r?\n|\Z)")


def inserted_after(parsed: Parsed, start: int, end: int, entries: Sequence[str], gap: str = "\n") -> list[Span]:
    """For new entries after the one from `start` to `end`. `gap` separates entries that have lines of their own."""
    rest = _REST_OF_LINE.match(parsed.text, end)
    if not parsed.starts_line(start) or not rest:
        return [Span(end, end, "".join(f", {entry}" for entry in entries))]
    added = ",".join(f"{gap}{parsed.indent_at(start)}{entry}" for entry in entries)
    if rest[1]:
        return [Span(rest.end(), rest.end(), f"{added},")]
    return [Span(end, rest.end(), f",{rest[0]}{added}")]


def inserted_before(parsed: Parsed, start: int, entries: Sequence[str], gap: str = "\n") -> list[Span]:
    space = gap + parsed.indent_at(start) if parsed.starts_line(start) else " "
    return [Span(start, start, "".join(f"{entry},{space}" for entry in entries))]


def removed(parsed: Parsed, start: int, end: int) -> list[Span]:
    """For taking out the entry from `start` to `end`, with one comma."""
    text = parsed.text
    rest = _REST_OF_LINE.match(text, end)
    before = len(text[:start].rstrip())
    last_comma = [Span(before - 1, before, "")] if text[before - 1 : before] == "," else []
    if parsed.starts_line(start) and rest:
        line = Span(parsed.line_start(start), min(len(text), parsed.line_end(end) + 1), "")
        return [line] if rest[1] else [*last_comma, line]
    comma = re.compile(r"\s*,[ \t]*").match(text, end)
    if comma and text[comma.end() : comma.end() + 1] not in "\r\n":
        return [Span(start, comma.end(), "")]
    return [Span(before - 1 if last_comma else start, end, "")]
