"""`replace`: from a search text and a new text to spans, or to a refusal that shows the way."""

from itertools import count, pairwise

from agentic_workspace.base.texts import secrets
from agentic_workspace.base.texts.text import Span, numbered
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.edits import escapes, guards
from agentic_workspace.features.edits.indenting import refit
from agentic_workspace.features.edits.ladder import MAX_MATCHES, Found, Ladder
from agentic_workspace.features.edits.nearest import nearest_lines

MAX_GROWTH_CHARS = 40_000_000
SHOWN_WHOLE = 350
"""A model that guessed at a file this short is shown it, which saves a round."""
NUMBERS = "line numbers"


def locate(ladder: Ladder, search: str, *, lines: bool = False) -> Found:
    """The ladder, and below it one more rung: the search text without the line numbers it was copied with."""
    search = secrets.unmask(search, ladder.text)
    found = ladder.find(search, lines=lines)
    if not found.places and (bare := guards.unnumbered(search)) and bare.strip():
        return ladder.find(bare, lines=lines)._replace(rung=NUMBERS)
    return found


def replacements(name: str, text: str, search: str, new: str, every: bool, notes: list[str]) -> list[Span]:
    if search == new:
        way = f"Put the corrected text in replace. See the file first: {hint('inspect', 'read', path=name)}"
        raise Refusal("INVALID_INPUT", f"search and replace are the same, so nothing changed. {way}")
    ladder = Ladder(text)
    found = locate(ladder, search)
    new = guards.strip_numbers(new) if found.rung == NUMBERS else new
    if not found.places:
        raise missed(name, ladder, found.search, new)
    sent = new
    if found.rung == "escapes":
        new = escapes.like_search(ladder.endings.plain(search), found.search, new)
    elif "\\" not in search:
        new = escapes.in_place(name, text, found.places[0], new)
    if len(found.places) > 1 and not every:
        way = "Add a neighbouring line to search to pick one, or set all to true."
        raise Refusal("AMBIGUOUS_MATCH", f"search {_where(ladder, found)} of {clip(name, 200)}. {way}")
    if len(found.places) > MAX_MATCHES or len(found.places) * len(new) > MAX_GROWTH_CHARS:
        message = f"One replace may change {MAX_MATCHES:,} places and write {MAX_GROWTH_CHARS:,} characters."
        raise Refusal("TOO_LARGE", f"{message} Use a longer search.")
    line = text.count(ladder.endings.mark, 0, found.places[0][0]) + 1
    spans = spans_for(name, ladder, found, guards.clean(name, text, new, notes, line))
    if all(text[span.start : span.end] == span.new for span in spans):
        raise Refusal(
            "NO_MATCH", f"{clip(name, 200)} already has the new text at line {line}: the edit was already made."
        )
    if found.rung:
        notes.append(f"Matched ignoring {found.rung}.")
    if new != sent:
        notes.append(escapes.NOTE)
    if every:
        overlaps = sum(one[1] > other[0] for one, other in pairwise(found.places))
        notes.append(f"Replaced {len(found.places) - overlaps:,} in {name}.")
    return spans


def spans_for(name: str, ladder: Ladder, found: Found, new: str) -> list[Span]:
    spans: list[Span] = []
    reached = 0
    # Texts that differ only in their line ends are meant to change those.
    literal = not found.rung and ladder.endings.plain(found.search) == ladder.endings.plain(new)
    for start, end in found.places:
        start -= literal and ladder.text[max(0, start - 1) : start + 1] == "\r\n" and start > reached
        span = refit(ladder, (start, end), found.search, new) if found.loose else Span(start, end, new)
        if span is None:
            message = (
                f"search is indented differently from {clip(name, 200)}, so the new text's indentation is unclear."
            )
            raise Refusal("NO_MATCH", message + _suggestion(name, ladder, found.search))
        if span.start >= reached:
            spans += [span] if literal else ladder.endings.fit(*span)
            reached = span.end
    return spans


def missed(name: str, ladder: Ladder, search: str, new: str, what: str = "search") -> Refusal:
    plain, wanted = ladder.endings.plain(ladder.text), ladder.endings.plain(new).strip()
    message = f"{what} is not in {clip(name, 120)}."
    if len(wanted) > 3 and plain.count(wanted) == 1:
        line = plain.count("\n", 0, plain.find(wanted)) + 1
        message += f" The new text is there, at line {line}: this edit may be already made. If so, go on. If not:"
    return Refusal("NO_MATCH", message + _suggestion(name, ladder, search))


def _suggestion(name: str, ladder: Ladder, search: str) -> str:
    if near := nearest_lines(ladder.endings.plain(ladder.text), ladder.endings.plain(search)):
        return f" The nearest lines:\n{near}\nCopy the text exactly, without the line numbers."
    lines = ladder.endings.plain(ladder.text).rstrip().split("\n") if len(ladder.text) <= SHOWN_WHOLE else []
    if any(lines) and len(whole := "\n".join(map(numbered, count(1), lines))) <= SHOWN_WHOLE:
        return f" The whole file:\n{whole}\nSend the edit again, with search copied from it without the line numbers."
    return f" Copy it from the file: {hint('inspect', 'read', path=name)}"


def _where(ladder: Ladder, found: Found) -> str:
    lines = dict.fromkeys(ladder.text.count(ladder.endings.mark, 0, start) + 1 for start, _ in found.places[:8])
    times = f"over {MAX_MATCHES:,}" if len(found.places) > MAX_MATCHES else f"{len(found.places):,}"
    listed = ", ".join(map(str, lines)) + ("…" if len(found.places) > 8 else "")
    return f"matches {times} places, at line{'s' if len(lines) > 1 else ''} {listed}"
