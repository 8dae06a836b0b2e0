"""The paths to which the person limits a plan, as `.gitignore` patterns."""

import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.files.rules import matcher
from agentic_workspace.files.walk import walk
from agentic_workspace.files.workspace import Workspace

MAX_FILES = 20_000


def read(root: Path, typed: Sequence[str]) -> list[str]:
    patterns = [_pattern(root, each) for each in typed]
    matcher(tuple(patterns))
    return patterns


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
