"""A diff in colour, with the words that changed inside a line picked out."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, groupby

from rich.text import Text

from agentic_workspace.base.texts.diff_colours import colours

MAX_COMPARED_CHARS = 500
MAX_COMPARED_LINES = 50
MIN_LIKENESS = 0.5
"""Below this the line is simply another one, and marks would be noise."""


def coloured(lines: Sequence[str]) -> Iterator[Text]:
    styled = map(Text, lines, colours(lines))
    for _, run in groupby(styled, key=lambda text: text.style in ("green", "red")):
        texts = list(run)
        old, new = ([text for text in texts if text.style == style] for style in ("red", "green"))
        if len(old) == len(new) <= MAX_COMPARED_LINES:
            for pair in zip(old, new, strict=True):
                _mark_changes(*pair)
        yield from texts


def _mark_changes(old: Text, new: Text) -> None:
    if max(len(old), len(new)) > MAX_COMPARED_CHARS:
        return
    words = [re.findall(r"\w+|\s+|.", text.plain[1:]) for text in (old, new)]
    matcher = SequenceMatcher(None, words[0], words[1], autojunk=False)
    if matcher.ratio() < MIN_LIKENESS:
        return
    old_starts, new_starts = (list(accumulate(map(len, each), initial=1)) for each in words)
    for kind, old_first, old_end, new_first, new_end in matcher.get_opcodes():
        if kind != "equal":
            old.stylize("reverse", old_starts[old_first], old_starts[old_end])
            new.stylize("reverse", new_starts[new_first], new_starts[new_end])
