"""What a lone `cd`, `export` or `source .venv/bin/activate` leaves for the later calls of one session."""

import os
import re
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.words import UNKNOWN
from agentic_workspace.files.workspace import Workspace

if TYPE_CHECKING:
    from agentic_workspace.features.commands.shell.parsing import Line, Part

MAX_CHARS = 20_000
_PIECE = re.compile(r"""'([^']*)'|\$(\w+)|\$\{(\w+)\}|"|([^'"$`\\]+)""")
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)


@dataclass
class Carried:
    folder: str = ""
    """Relative to the workspace."""
    variables: dict[str, str | None] = field(default_factory=dict)
    """None for one that is unset."""


def is_activation(words: list[str]) -> bool:
    is_script = len(words) == 2 and re.search(r"(^|/)(bin|Scripts)/activate$", words[1])
    return bool(is_script) and words[0] in ("source", ".")


def only_sets(line: "Line") -> bool:
    operators = {each.after for each in line.segments}
    return bool(line.parts) and not line.is_broken and operators <= {";", "&&"} and all(map(_sets, line.parts))


def _sets(part: "Part") -> bool:
    if part.is_nested or part.files or part.feeds or any(UNKNOWN in word for word in part.words):
        return False
    if part.name == "cd":
        return len(part.words) <= 2 and not part.assigns
    is_variable = part.name in ("export", "unset", "") and all(map(_NAME.fullmatch, part.words[1:]))
    return is_variable or part.words == ["deactivate"] or is_activation(part.words)


def take(carried: Carried, line: "Line", workspace: Workspace, cwd: Path, env: Mapping[str, str]) -> str:
    """Runs nothing. Returns what the model is told. `env` is what a command gets anyway."""
    variables, folder = dict(carried.variables), carried.folder
    for part in line.parts:
        known = {name: value or "" for name, value in {**env, **variables, "PWD": str(cwd)}.items()}
        if part.name == "cd":
            cwd = _folder(workspace, cwd, part.words[1]) if part.words[1:] else workspace.root
            folder = "" if cwd == workspace.root else cwd.relative_to(workspace.root).as_posix()
        elif part.name == "unset":
            variables |= dict.fromkeys(part.words[1:])
        elif part.name == "deactivate":
            variables = {name: value for name, value in variables.items() if name not in ("PATH", "VIRTUAL_ENV")}
        elif is_activation(part.words):
            scripts = _folder(workspace, cwd, os.path.dirname(part.words[1]))
            variables |= {"VIRTUAL_ENV": str(scripts.parent), "PATH": os.pathsep.join([str(scripts), known["PATH"]])}
        for name, value in part.assigns:
            variables[name] = known[name] = _expanded(name, value, known)
    if len(str(variables)) > MAX_CHARS:
        raise Refusal("TOO_LARGE", f"The variables that carry over may have {MAX_CHARS:,} characters in all.")
    carried.variables, carried.folder = variables, folder
    names = ", ".join(name for name, value in variables.items() if value is not None)
    return f"Later commands run in {folder or 'the top folder'}{names and f', with {clip(names, 200)} set'}."


def for_bash(variables: Mapping[str, str | None]) -> dict[str, str | None]:
    """Git's bash converts PATH only when it starts, so on Windows that one is left to the environment."""
    return {name: value for name, value in variables.items() if name != "PATH" or sys.platform != "win32"}


def _folder(workspace: Workspace, cwd: Path, name: str) -> Path:
    if not (place := workspace.existing(str(cwd / name))).path.is_dir():
        raise Refusal("INVALID_INPUT", f"{place.given} is a file, not a folder.")
    return place.path


def _expanded(name: str, value: str, known: Mapping[str, str]) -> str:
    text = value.removesuffix(UNKNOWN)
    if not _NAME.fullmatch(name) or (text != value and (_PIECE.sub("", text) or text.startswith("("))):
        way = f"Put it on one line with the command that needs it: export {name}={clip(text, 60)} && ..."
        raise Refusal("UNSUPPORTED", f"Only text and $NAME carry over to later calls. {way}")
    if text == value:
        return value
    pieces = (match[1] or match[4] or known.get(match[2] or match[3] or "", "") for match in _PIECE.finditer(text))
    return "".join(pieces)


def describe(variables: Mapping[str, str | None]) -> list[str]:
    return [f"{name}={shlex.quote(value)}" if value is not None else f"no {name}" for name, value in variables.items()]
