"""Follows a line's `cd`s, to tell in which folders each of its commands may run."""

import os
from collections.abc import Iterator
from pathlib import Path

from agentic_workspace.features.commands.shell.parsing import Line, Part
from agentic_workspace.features.commands.words import UNKNOWN, unseen_if_remote

MAX_FOLDERS = 32
Folders = frozenset[Path] | None
"""None when they cannot be told."""


def of_parts(line: Line, cwd: Path) -> Iterator[tuple[Part, Folders]]:
    current: Folders = frozenset([cwd])
    left: Folders = frozenset()  # A cd may fail or be skipped. That matters only once its && chain is over.
    for part in line.parts:
        after = line.segments[part.segment].after
        if after != "&&" and part is line.within(part.segment)[0]:
            current = _union(current, left)
        yield part, current
        if part.name not in ("cd", "pushd"):
            continue
        moved = _moved(part, current)
        if part.is_nested or part.feeds or part.is_fed or after == "||":
            current = _union(current, moved)
        else:
            left, current = _union(left, current), moved


def _moved(part: Part, folders: Folders) -> Folders:
    if folders is None or len(part.words) != 2 or UNKNOWN in unseen_if_remote(part.words[1]) or part.words[1] == "-":
        return None
    return frozenset(Path(os.path.normpath(folder / part.words[1])) for folder in folders)


def _union(first: Folders, second: Folders) -> Folders:
    if first is None or second is None or len(first | second) > MAX_FOLDERS:
        return None
    return first | second
