"""Where one definition is used."""

from collections.abc import Iterator

from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.base.texts.text import numbered
from agentic_workspace.base.texts.words import count
from agentic_workspace.features.navigation.naming import Lookup, Target
from agentic_workspace.features.search import kinds
from agentic_workspace.features.search.request import Outline, excerpt

LINE_CHARS = 160


def of(lookup: Lookup, target: Target) -> tuple[Outline, int]:
    """With the number of other lines that have the word. Raises `Absent`."""
    with lookup.server(target.source.name) as server:
        if server.kind.needs_opening:
            server.study(lookup.mentions(server), lookup.for_server)
        places = lookup.ask(server, "references", target.place)
    lines: dict[str, dict[int, str]] = {}
    for source, offset in places:
        if (source, offset) != target.place:
            line = source.lines[(number := source.line_at(offset)) - 1]
            column = offset - source.start_of(number) - (len(line) - len(line.lstrip()))
            lines.setdefault(source.name, {})[number] = excerpt(line.strip(), column, LINE_CHARS)
    total = sum(map(len, lines.values()))
    summary = (
        f"{target.label()}, is used on {count(total, 'line')} in {count(len(lines), 'file')}{':' if total else '.'}"
    )
    others = sum(lookup.named.mentions.values()) - total - len(target.spans)
    return Outline(summary, list(_entries(lines))), max(0, others)


def _entries(lines: dict[str, dict[int, str]]) -> Iterator[str]:
    for name in sorted(lines, key=kinds.order):
        for place, (number, line) in enumerate(sorted(lines[name].items())):
            yield ("" if place else f"{visible_line(name)}\n") + numbered(number, line)
