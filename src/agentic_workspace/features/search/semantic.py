"""`semantic_search`: the index chooses files, and their text on disk settles the order. This runs in a worker."""

import os
import re
import sqlite3
from collections import Counter
from contextlib import closing
from heapq import nlargest
from itertools import islice, pairwise
from pathlib import Path

from agentic_workspace.base.texts import ranking
from agentic_workspace.base.texts.text import numbered
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.reading import content
from agentic_workspace.features.search import freshness, index, kinds
from agentic_workspace.features.search.request import Match, Ranked, Request, excerpt
from agentic_workspace.features.search.selection import Selection
from agentic_workspace.features.syntax.definitions import LOOKS_DEFINED
from agentic_workspace.files.walk import prefix_of

KIND_WEIGHTS = {kinds.SOURCE: 1, kinds.OTHER: 0.6, kinds.TEST: 0.55, kinds.DOCUMENT: 0.55, kinds.GENERATED: 0.3}
MAX_TERMS = 24
LINES_A_FILE = 3
WAIT_SECONDS = 12
_FILLER = frozenset(ranking.terms("code thing implemented located logic happens"))
_ASKS_FOR = {kinds.TEST: {"test", "spec"}, kinds.DOCUMENT: set(ranking.terms("doc docs documentation readme guide"))}
_keepers: dict[Path, freshness.Keeper] = {}


def search(request: Request, cache: Path) -> Ranked:
    """A damaged index is built again."""
    path = index.location(cache, request.workspace.root)
    try:
        try:
            return _search(request, path)
        except sqlite3.DatabaseError as error:
            if "locked" in str(error):
                raise Refusal("BUSY", "Another server is writing the search index. Try again.") from None
            index.discard(path)
            _keepers.pop(path, None)
            return _search(request, path)
    except (sqlite3.Error, OSError) as error:
        message = f"The search index in {path.parent} cannot be used ({clip(str(error))}). Use search instead."
        raise Refusal("UNAVAILABLE", message) from None


def _search(request: Request, path: Path) -> Ranked:
    workspace, terms = request.workspace, _terms(request.query)
    keeper = _keepers.get(path)
    if not keeper or keeper.workspace.secret_patterns != workspace.secret_patterns:
        keeper = _keepers[path] = freshness.Keeper(workspace, path)
    complete = keeper.catch_up(min(WAIT_SECONDS, request.seconds * 0.6))
    with closing(index.Index(path)) as opened:
        rows, rarities = opened.scores(terms), opened.rarities(terms)
    weights = KIND_WEIGHTS | {kind: 1.2 for kind, words in _ASKS_FOR.items() if words.intersection(terms)}
    if request.glob or request.start != ".":
        takes, prefix = Selection(workspace, request.start, request.glob).takes, prefix_of(request.start)
        below = (row for row in rows if (row.name + b"/").startswith(os.fsencode(prefix)))
        rows = [row for row in below if takes(os.fsdecode(row.name))]
    best = nlargest(request.offset + request.limit, rows, key=lambda row: _worth(row) * weights[row.kind])
    names = [os.fsdecode(row.name) for row in best[request.offset :]]
    found = [Match(name, _best_lines(request, name, rarities)) for name in names]
    return Ranked(found, len(rows), "" if complete else f"{keeper.done:,} of {keeper.total:,}", keeper.left_out)


def _terms(query: str) -> list[str]:
    """Neighbours are also tried as one word: "file system" finds `filesystem`."""
    terms = list(dict.fromkeys(ranking.terms(query)))
    joined = (ranking.stem(one + other) for one, other in pairwise(re.findall("[a-z]{2,}", query.lower())))
    return [*([term for term in terms if term not in _FILLER] or terms)[:MAX_TERMS], *islice(joined, MAX_TERMS)]


def _worth(row: index.Scores) -> float:
    """The best passage rewards words that stand close together. Where there are no passages, the body stands in."""
    return 0.3 * row.path + 0.5 * row.names + row.body + 0.7 * (row.passage or row.body)


def _best_lines(request: Request, name: str, rarities: dict[str, float]) -> list[str]:
    path = os.path.join(request.workspace.root, name)
    # The index may be behind, and a folder on the way may since have become a link.
    if request.workspace.is_secret(name) or os.path.realpath(path) != os.path.normpath(path):
        return []
    whole = content.with_line_feeds(content.small_text(path, index.MAX_FILE_BYTES) or "")
    lines, lowered = whole.split("\n"), whole.lower()
    rough = Counter[int]()
    for term, rarity in rarities.items():
        for row in _rows_with(lowered, _opening(term)):
            rough[row] += round(rarity * 100) + 1
    scores = {row: _score(lines[row], rarities) for row, _ in rough.most_common(40)}
    chosen: dict[str, int] = {}
    for row in sorted(filter(scores.__getitem__, scores), key=lambda row: (-scores[row], row)):
        if len(chosen) < LINES_A_FILE:
            chosen.setdefault(lines[row].strip(), row)
    return [numbered(row + 1, _shown(lines[row], rarities)) for row in sorted(chosen.values())]


def _opening(term: str) -> str:
    """What the words with this stem begin with: "retry" also stands for "retried"."""
    return term.removesuffix("y") if len(term) > 3 else term


def _rows_with(lowered: str, word: str) -> list[int]:
    rows: list[int] = []
    row = position = 0
    while (found := lowered.find(word, position)) >= 0 and len(rows) < 2000:
        rows.append(row := row + lowered.count("\n", position, found))
        if (position := lowered.find("\n", found)) < 0:
            break
    return rows


def _score(line: str, rarities: dict[str, float]) -> float:
    words = ranking.terms(excerpt(line, _first(line, rarities), 400))
    worth = sum(rarities[term] for term in rarities.keys() & words)
    return worth * (
        1.6 if LOOKS_DEFINED.match(line[:400]) else 0.4 if re.search(r"\b(import|require|include)\b", line[:400]) else 1
    )


def _first(line: str, rarities: dict[str, float]) -> int:
    """Where the rarest term stands, in a line too long to take whole."""
    lowered = line.lower() if len(line) > 160 else ""
    places = (lowered.find(_opening(term)) for term in sorted(rarities, key=lambda term: -rarities[term]))
    return next((place for place in places if place >= 0), 0)


def _shown(line: str, rarities: dict[str, float]) -> str:
    return excerpt(line, _first(line, rarities), 160)
