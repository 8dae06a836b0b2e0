"""Places a patch's hunks in a text. Their lines decide where; a line number only chooses between equal places."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

from agentic_workspace.base.texts.text import Span
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.edits import guards, replacing
from agentic_workspace.features.edits.ladder import Found, Ladder
from agentic_workspace.features.edits.patches import Hunk
from agentic_workspace.files import diffs


class Placer:
    def __init__(self, name: str, text: str, notes: list[str]) -> None:
        self.name, self.text, self.notes = name, text, notes
        self.ladder = Ladder(text)
        self._starts = [0, *accumulate(map(len, diffs.lines(text, self.ladder.endings.mark)))]
        self._unended = bool(text) and not text.endswith(self.ladder.endings.mark)
        self._reached = 0

    def spans(self, hunks: Sequence[Hunk], tick: Callable[[], None]) -> list[Span]:
        spans: list[Span] = []
        for number, hunk in enumerate(hunks, 1):
            tick()
            new = guards.clean(self.name, self.text, hunk.new, self.notes)
            spans += self._replace(hunk, new, f"Hunk {number}") if hunk.old else self._insert(hunk, new, number)
        spans.sort(key=lambda span: span[:2])
        if any(one.end > other.start for one, other in pairwise(spans)):
            raise Refusal("INVALID_INPUT", f"Two hunks change the same lines of {clip(self.name, 200)}. Merge them.")
        return spans

    def _insert(self, hunk: Hunk, new: str, number: int) -> list[Span]:
        if hunk.line is not None and hunk.line > len(self._starts):
            message = (
                f"Hunk {number} is past the end of {clip(self.name, 200)}, which has {len(self._starts) - 1} lines."
            )
            raise Refusal("NO_MATCH", f"{message} Give it a line of context.")
        if hunk.line is not None:
            position: int | None = self._starts[max(0, hunk.line - 1)]
        else:
            position = self._below(hunk.anchors) if hunk.anchors and not hunk.at_end else len(self.text)
        if position is None:
            raise replacing.missed(self.name, self.ladder, hunk.anchors[-1], new, f"The @@ line of hunk {number}")
        if position == len(self.text) and self._unended:
            new = "\n" + new.removesuffix("\n")
        return self.ladder.endings.fit(position, position, new)

    def _replace(self, hunk: Hunk, new: str, what: str) -> list[Span]:
        found = self._at_stated_line(hunk) or replacing.locate(self.ladder, hunk.old, lines=True)
        new = guards.strip_numbers(new) if found.rung == replacing.NUMBERS else new
        if not found.places:
            raise replacing.missed(self.name, self.ladder, found.search, new, what)
        if hunk.anchors and found.places[-1][1] <= self.text.find(hunk.anchors[-1]):
            message = f"{what} is in {clip(self.name, 200)} only above its @@ line, {clip(hunk.anchors[-1])}"
            raise Refusal("NO_MATCH", f"{message}\nCorrect the hunk's lines, or leave out the text after @@.")
        place = self._choose(hunk, found.places)
        if place is None:
            message = f"{what} fits {len(found.places):,} places in {clip(self.name, 200)}."
            raise Refusal("AMBIGUOUS_MATCH", f"{message} Give it more lines of context.")
        if found.rung and found.rung != "line ends" and not (self._unended and place[1] == len(self.text)):
            self.notes.append(f"Matched ignoring {found.rung}.")
        self._reached = place[1]
        if not hunk.old.endswith("\n") and not (self._unended and self.ladder.ends_line(place[1])):
            new = new.removesuffix("\n")  # The file does have the line end that the patch says it lacks.
        return replacing.spans_for(self.name, self.ladder, found._replace(places=[place]), new)

    def _at_stated_line(self, hunk: Hunk) -> Found | None:
        count = len(diffs.lines(hunk.old, "\n"))
        if hunk.line and hunk.line + count <= len(self._starts):
            start, end = self._starts[hunk.line - 1], self._starts[hunk.line - 1 + count]
            if self.ladder.endings.plain(self.text[start:end]) == hunk.old:
                return Found("line ends", hunk.old, [(start, end)])
        return None

    def _choose(self, hunk: Hunk, places: list[tuple[int, int]]) -> tuple[int, int] | None:
        if len(places) == 1:
            return places[0]
        if hunk.at_end or not hunk.old.endswith("\n"):
            return places[-1] if not self.text[places[-1][1] :].strip() else None
        if hunk.anchors and (below := self._below(hunk.anchors)) is not None:
            first = next((place for place in places if place[1] >= below), None)
            again = self._below(hunk.anchors, first[1]) if first else None
            return first if again is None or places[-1][1] < again else None
        if hunk.line and hunk.line < len(self._starts):
            stated = [place for place in places if self._starts[hunk.line - 1] <= place[0] < self._starts[hunk.line]]
            if stated:
                return stated[0]
        later = [place for place in places if place[0] >= self._reached]
        return later[0] if len(later) == 1 else None

    def _below(self, anchors: Sequence[str], position: int | None = None) -> int | None:
        """The start of the line after the last of the anchors, each of which is below the one before."""
        if position is None:
            return self._below(anchors, self._reached) or self._below(anchors, 0)
        for anchor in anchors:
            whole = self.ladder.find(anchor, lines=True).places
            later = [start for start, _ in whole if start >= position]
            if (index := min(later, default=-1) if whole else self.text.find(anchor, position)) < 0:
                return None
            position = self.text.find(self.ladder.endings.mark, index) + 1 or len(self.text)
        return position
