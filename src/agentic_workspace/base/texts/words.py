"""Small pieces of a message."""

from collections.abc import Iterable

SWITCHES = dict.fromkeys(("true", "on", "yes", "1"), True) | dict.fromkeys(("false", "off", "no", "0"), False)


def clip(text: str, limit: int = 80) -> str:
    """Text from outside, on one line and short enough to quote in a message."""
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit and len(text) <= limit * 4 else line[: limit - 1] + "…"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def nearest(word: str, choices: Iterable[str], most: int = 1, cutoff: float = 0.6) -> list[str]:
    from difflib import get_close_matches

    return get_close_matches(word[:200], list(choices), most, cutoff)


def some(names: Iterable[str], most: int = 4) -> str:
    """The first few, and how many more there are."""
    every = list(names)
    shown = ", ".join(clip(name, 60) for name in every[:most])
    return f"{shown} and {len(every) - most:,} more" if every[most:] else shown
