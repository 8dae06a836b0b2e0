"""Compares pieces of code, disregarding their spacing and their kind of quotes."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

ALIKE = 0.6
"""From this ratio on, one text is taken for an edited form of the other."""
_TOKEN = re.compile(r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|[\w$]+|\S""")
_MAX_COMPARED_CHARS = 400


def tokens(code: str) -> list[str]:
    found = _TOKEN.findall(code)
    return [f'"{token[1:-1]}"' if token[0] == "'" and token[1:] else token for token in found]


def normal(code: str) -> str:
    """The same for two spellings of one piece of code."""
    return " ".join(tokens(code.rstrip().removesuffix(";")))


def words(text: str) -> set[str]:
    return set(re.findall(r"[\w$]+", text))


def likeness(old: str, new: str) -> float:
    """From 0 to 1. Short texts are compared by their characters, and long ones by their tokens, which is faster."""
    if max(len(old), len(new)) <= _MAX_COMPARED_CHARS:
        return SequenceMatcher(None, " ".join(old.split()), " ".join(new.split()), autojunk=False).ratio()
    return SequenceMatcher(None, tokens(old), tokens(new)).ratio()


def only_adds(old: str, new: str) -> bool:
    """Whether `new` has every token of `old`, in order."""
    remaining = iter(tokens(new))
    return all(token in remaining for token in tokens(old) if token not in ";,")


def pairs(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """For each new line that is an edited form of an old one, the index of that one. Pairs keep their order."""
    found: dict[int, int] = {}
    start = 0
    for index, line in enumerate(new):
        scores = {at: likeness(old[at], line) for at in range(start, min(len(old), start + 8))}
        best = max(scores, key=scores.__getitem__, default=None)
        if best is None or scores[best] < ALIKE:
            continue
        if all(likeness(old[best], later) <= scores[best] for later in new[index + 1 : index + 8]):
            found[index], start = best, best + 1
    return found
