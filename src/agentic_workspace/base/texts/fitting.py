"""Making text fit a number of characters."""

from collections.abc import Iterable


def without_middle(text: str, most: int, mark: str = "…") -> str:
    """The cause is usually at the start, and the way out at the end."""
    if len(text) <= most:
        return text
    half = max(1, (most - len(mark)) // 2)
    return text[:half] + mark + text[-half:]


def first_lines(lines: Iterable[str], budget: int) -> list[str]:
    """As many as fit, and at least one, so that paging always moves on."""
    shown: list[str] = []
    for line in lines:
        if len(line) >= budget and shown:
            break
        shown.append(line[:budget])
        budget -= len(line) + 1
    return shown


def shares(chars: int, needs: list[int]) -> list[int]:
    """Divides `chars` evenly, and hands on what one does not need."""
    given = [0] * len(needs)
    for served, at in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        given[at] = min(needs[at], chars // (len(needs) - served))
        chars -= given[at]
    return given
