"""Ranked search over all notes."""

from typing import NamedTuple

from agentic_workspace.features.notes import files
from agentic_workspace.store import Store

MAX_HITS = 12
LINE_CHARS = 300


class Hit(NamedTuple):
    note: str
    line: int
    text: str


def search(store: Store, query: str) -> tuple[list[Hit], int]:
    """The best lines, and how many matched. Lines that hold the query word for word come first."""
    from agentic_workspace.base.texts.ranking import rank

    lines = [
        Hit(note.name, number, line)
        for note, text in files.readable(store)
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip()
    ]
    # A note's name counts as part of its first line, so that a search for the name finds the note once.
    firsts = {hit.note: index for index, hit in reversed(list(enumerate(lines)))}
    passages = [f"{hit.note} {hit.text}" if firsts[hit.note] == n else hit.text for n, hit in enumerate(lines)]
    scores = dict(rank(query, passages))
    wanted = query.strip().casefold()
    exact = {index for index, passage in enumerate(passages) if wanted in passage.casefold()}
    order = sorted(exact | scores.keys(), key=lambda index: (index not in exact, -scores.get(index, 0), index))
    return [lines[index]._replace(text=_window(lines[index].text, wanted)) for index in order[:MAX_HITS]], len(order)


def _window(line: str, query: str) -> str:
    line = line.strip()
    if len(line) <= LINE_CHARS:
        return line
    places = (line.lower().find(word) for word in (query, *sorted(query.split(), key=len, reverse=True)))
    start = max(0, next((place for place in places if place >= 0), 0) - LINE_CHARS // 3)
    return ("…" if start else "") + line[start : start + LINE_CHARS] + ("…" if start + LINE_CHARS < len(line) else "")
