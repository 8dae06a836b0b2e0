"""Takes one change out of a file that has been changed again since, as `git revert` would."""

import codecs

from agentic_workspace.files import diffs

_WIDE_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def revert(before: bytes, after: bytes, now: bytes) -> bytes | None:
    """`now` without the change from `before` to `after`.

    None if the file is binary, or if a later change touches the same lines or the lines next to them.
    """
    # Latin-1 gives every byte back as it was, and finds the line ends of any encoding that extends ASCII.
    encoding = _WIDE_ENCODINGS.get(after[:2], "latin-1")
    try:
        texts = [data.decode(encoding) for data in (before, after, now)]
    except UnicodeDecodeError:
        return None
    if any("\0" in text for text in texts):
        return None
    old, base, current = (diffs.lines(text, "\n") for text in texts)
    merged, position = list[str](), -1
    for start, end, lines in sorted(_hunks(base, old) | _hunks(base, current)):
        if start <= position:
            return None
        merged += base[max(position, 0) : start]
        merged += lines
        position = end
    merged += base[max(position, 0) :]
    return "".join(merged).encode(encoding)


def _hunks(base: list[str], other: list[str]) -> set[tuple[int, int, tuple[str, ...]]]:
    """Each stretch of `base` that `other` replaces, with the lines that it has there."""
    found = diffs.blocks(base, other)
    return {(each.old_start, each.old_end, tuple(other[each.new_start : each.new_end])) for each in found}
