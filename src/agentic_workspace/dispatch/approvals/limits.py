"""The paths to which the person limits a plan, as `.gitignore` patterns."""

import os
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.files.rules import matcher
from agentic_workspace.files.walk import walk
from agentic_workspace.files.workspace import Workspace

MAX_FILES = 20_000
MAX_PATTERNS = 100
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")


def read(root: Path, typed: Sequence[str]) -> list[str]:
    patterns = [_pattern(root, each) for each in _expanded(typed)]
    matcher(tuple(patterns))
    return patterns


def split(text: str) -> list[str]:
    """A list that is separated by commas. A comma inside braces belongs to its pattern."""
    return [part.strip() for part in re.findall(r"(?:\{[^{}]*\}|[^,])+", text) if part.strip()]


def allow(patterns: Sequence[str], name: str) -> bool:
    """The last pattern that matches decides. A list that starts with an exception allows everything else."""
    for pattern in reversed(patterns):
        if matcher((pattern.removeprefix("!"),))(name):
            return not pattern.startswith("!")
    return not patterns or patterns[0].startswith("!")


def _expanded(typed: Sequence[str]) -> list[str]:
    """`*.{py,js}` is two patterns in a shell, and `.gitignore` has no such form."""
    done: list[str] = []
    left = list(typed)
    while left:
        if len(done) + len(left) > MAX_PATTERNS:
            raise Refusal("TOO_LARGE", f"Nothing was accepted: a plan may be limited to {MAX_PATTERNS} patterns.")
        text = left.pop(0)
        if found := _BRACES.search(text):
            left[:0] = [text[: found.start()] + choice + text[found.end() :] for choice in found[1].split(",")]
        else:
            done.append(text)
    return list(dict.fromkeys(done))


def matching_nothing(root: Path, patterns: Sequence[str]) -> list[str]:
    """They may be meant for files that are still to be made, so this is no refusal."""
    names = [name for name, _ in islice(walk(Workspace(root)), MAX_FILES)] if patterns else []
    wanted = [each for each in patterns if not each.startswith("!")] if len(names) < MAX_FILES else []
    return [each for each in wanted if not any(map(matcher((each,)), names))]


def _pattern(root: Path, typed: str) -> str:
    """People write paths as their shell does, and in a pattern those forms would match nothing."""
    sign, text = ("!", typed[1:]) if typed.startswith("!") else ("", typed)
    text = os.path.expanduser(text).replace(os.sep, "/")
    if os.path.isabs(text) and (name := Workspace(root).name_of(os.path.realpath(text))):
        text = f"./{name}"
    top = text.lstrip("/").partition("/")[0]
    is_elsewhere = os.path.isabs(text) and os.path.lexists(f"/{top}") and not os.path.lexists(root / top)
    if is_elsewhere or ".." in text.split("/") or os.path.splitdrive(text)[0]:
        raise Refusal("INVALID_INPUT", f"Nothing was accepted: {clip(typed)} is not a path inside {root}.")
    if text in (".", "./", "./."):
        return f"{sign}**"
    return sign + (text.removeprefix(".") if text.startswith("./") else text)
