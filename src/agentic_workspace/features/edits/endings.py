"""Line ends: a model sees none, so new lines take those of the place they go to."""

from itertools import accumulate

from agentic_workspace.base.texts.display import sendable
from agentic_workspace.base.texts.text import Span, line_break
from agentic_workspace.files import diffs

NEARBY_CHARS = 2000


class Endings:
    """The line ends of one text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.mark = line_break(text)
        pairs = text.count("\r\n") if "\r" in text else 0
        feeds = text.count("\n") if pairs else 0
        self.mixed = 0 < pairs < feeds
        self.usual = "\r\n" if pairs * 2 > feeds else self.mark

    def plain(self, text: str) -> str:
        """With LF for each line end."""
        text = text.replace("\r\n", "\n")
        return text.replace("\r", "\n") if self.mark == "\r" else text

    def at(self, position: int) -> str:
        if not self.mixed:
            return self.usual
        feed = self.text.find("\n", position, position + NEARBY_CHARS)
        if feed < 0:
            feed = self.text.rfind("\n", max(0, position - NEARBY_CHARS), position)
        return self.usual if feed < 0 else "\r\n" if self.text[feed - 1 : feed] == "\r" else "\n"

    def fit(self, start: int, end: int, new: str) -> list[Span]:
        """The spans that put `new` there. A line that it repeats is left alone, and so keeps its bytes."""
        if not self.text:
            return [Span(0, 0, new)]
        if start and self.text[start - 1 : start + 1] == "\r\n":
            start -= 1
        old, new = self.text[start:end], self.plain(new)
        if self.mark not in old:
            return [Span(start, end, new.replace("\n", self.at(start)))]
        old_lines, new_lines = diffs.lines(old, self.mark), diffs.lines(new, "\n")
        offsets = list(accumulate(map(len, old_lines), initial=start))
        spans = []
        # Compared as a model is shown them, so that repeating a line keeps its undecodable bytes too.
        for block in diffs.blocks([sendable(self.plain(line)) for line in old_lines], list(map(sendable, new_lines))):
            # Lines that are only added take the ending of the line above.
            beside = offsets[block.old_start] - (0 < block.old_start == block.old_end)
            lines = new_lines[block.new_start : block.new_end]
            paired = len(lines) == block.old_end - block.old_start
            fitted = (
                line.replace("\n", self.at(offsets[number] if paired else beside))
                for number, line in enumerate(lines, block.old_start)
            )
            spans.append(Span(offsets[block.old_start], offsets[block.old_end], "".join(fitted)))
        return spans
