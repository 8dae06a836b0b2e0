"""The parts of `overview` that come from the files. Only the top of the tree is looked at, whatever its size."""

import os
from collections import Counter
from itertools import islice
from typing import NamedTuple

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.reading import content
from agentic_workspace.features.search import kinds
from agentic_workspace.features.syntax.languages import extension_of
from agentic_workspace.files.walk import levels
from agentic_workspace.files.workspace import Workspace

MAX_FOLDERS = 250
GUIDES = ("AGENTS.md", "CLAUDE.md")


class Survey(NamedTuple):
    folders: list[tuple[str, list[str]]]
    """Each one's prefix and entries, the shallowest first."""
    languages: list[str]


def survey(workspace: Workspace) -> Survey:
    folders, tally = [], Counter[str]()
    for prefix, below, files in islice(levels(workspace), MAX_FOLDERS):
        names = [entry.name for entry in files]
        folders.append((prefix, [f"{name}/" for name in below] + names))
        tally.update(filter(None, (kinds.LANGUAGES.get(extension_of(name)) for name in names[:1000])))
    return Survey(folders, [language for language, files in tally.most_common(4) if files * 30 >= tally.total()])


def tree(folders: list[tuple[str, list[str]]], room: int) -> list[str]:
    """A line for each folder while there is room: the top, then those that hold source."""
    lines: list[str] = []
    for prefix, names in sorted(folders, key=lambda folder: _interest(folder[0])):
        label = f"{clip(prefix, 100)}: " if prefix else "Files: "
        most = min(room, 200 if prefix else max(200, room * 2 // 3)) - len(label)
        if names and most > 40:
            lines.append(label + _some(sorted(names, key=lambda name: name.startswith(".")), most))
            room -= len(lines[-1]) + 1
    return lines


def _interest(prefix: str) -> tuple[bool, int]:
    aside = prefix.startswith(".") or kinds.kind(prefix + "a.py") != kinds.SOURCE
    return bool(prefix), prefix.count("/") + 2 * aside


def _some(names: list[str], most: int) -> str:
    shown: list[str] = []
    for name in names:
        if (most := most - len(name := clip(name, 60)) - 2) < 15:
            break
        shown.append(name)
    if len(shown) < len(names):
        shown.append(f"+{len(names) - len(shown)} more")
    return ", ".join(shown)


def guide(workspace: Workspace, prefix: str = "") -> tuple[str, str]:
    """The name and the start of the instructions for agents: the project's, or those of the folder `prefix`."""
    for name in (prefix + each for each in GUIDES):
        try:
            place = workspace.check_readable(workspace.resolve(name, near=False))
        except Refusal:
            continue
        if os.path.isfile(place.path) and (found := (content.small_text(str(place.path), 8000) or "").strip()):
            return name, found
    return "", ""


def start_of(whole: str, most: int) -> tuple[str, bool]:
    """Whole lines where it can be, without blank ones; and whether that is all."""
    dense = "\n".join(line.rstrip() for line in whole[:20_000].splitlines() if line.strip())
    if len(dense) <= most:
        return dense, True
    end = dense.rfind("\n", 0, most + 1)
    return dense[: end if end > most // 2 else most], False
