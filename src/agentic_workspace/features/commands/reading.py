"""Tells what a call sent: one plain call, a line for bash, or only a change of folder or variables."""

import sys
from pathlib import Path

from agentic_workspace.actions import Result
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.commands import words
from agentic_workspace.features.commands.jobs import Kind
from agentic_workspace.features.commands.policy.allowlist import SYNTAX
from agentic_workspace.features.commands.policy.judging import Judge
from agentic_workspace.features.commands.shell import carried as carrying
from agentic_workspace.features.commands.shell import wrappers
from agentic_workspace.features.commands.shell.carried import Carried
from agentic_workspace.features.commands.shell.parsing import Line
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.spawn.environment import environment

_BUILTINS = SYNTAX | {"source", ".", "eval", "kill", "trap"}


def folder(workspace: Workspace, cwd: str, carried: Carried) -> Path:
    if not cwd and carried.folder:
        if (workspace.root / carried.folder).is_dir():
            workspace.notes.append(f"In {carried.folder}, after your cd.")
        else:
            workspace.notes.append(f"{carried.folder} is gone, so commands run in the top folder again.")
            carried.folder = ""
    way = "Send the call again without cwd, to run at the project's top."
    try:
        place = workspace.existing(cwd or carried.folder or ".")
    except Refusal as refusal:
        raise Refusal(refusal.code, f"cwd: {refusal.cause} {way}") from None
    if not place.path.is_dir():
        raise Refusal("INVALID_INPUT", f"cwd must be a folder, and {place.given} is a file. {way}")
    return place.path


def read(
    command: str | list[str], executable: str, args: str | list[str], judge: Judge, cwd: Path, kind: Kind
) -> tuple[list[str] | Line, Kind]:
    """The words of a plain call, or a line for bash. A line that leaves a job in the background is a `start`."""
    whole = words.listed(command)
    words.check([*whole, executable, *words.listed(args)])
    if executable or args or len(whole) != 1 or not whole[0].strip():
        found = words.gather(command, executable, args, kind)
        text = _whole_script(found) if judge.settings.shell else ""
        return _read_line(text, kind) if text else (found, kind)
    text = whole[0].strip().replace("\r\n", "\n")
    if sys.platform == "win32":
        text = words.from_windows(text)
    if judge.settings.shell:
        return _read_line(text, kind)
    return _without_shell(Line(text), judge, cwd, kind), kind


def _read_line(text: str, kind: Kind) -> tuple[list[str] | Line, Kind]:
    line = Line(text)
    if script := _whole_script(line.words):
        return _read_line(script, kind)
    if kind != "check" and line.background_jobs == 1 and text.endswith("&"):
        return _read_line(text.removesuffix("&").rstrip(), "start")
    if kind != "check" and line.leaves_a_job:
        return line, "start"
    # Starting the program directly does what bash would, and works where there is no bash.
    is_plain = line.words and not line.expands and line.words[0] not in _BUILTINS
    return line.words if is_plain else line, kind


def _whole_script(found: list[str]) -> str:
    """The text of `bash -c TEXT` or `bash -lc TEXT`, which some models put around every line."""
    is_wrapped = len(found) == 3 and found[1] in ("-c", "-lc") and wrappers.script_index(found) == 2
    return found[2].strip() if is_wrapped and words.UNKNOWN not in found[2] else ""


def _without_shell(line: Line, judge: Judge, cwd: Path, kind: Kind) -> list[str]:
    """The words of one simple command. Anything else is refused, with a call that does its first step."""
    if line.words and line.words[0] not in _BUILTINS and not any(words.UNKNOWN in word for word in line.words):
        return line.words
    fields: dict[str, object] = {"command": ...}
    folder = cwd.relative_to(judge.root)
    for part in line.parts:
        if part.name == "cd" and part.words[1:]:
            folder /= part.words[1]
        elif part.name not in _BUILTINS:
            if not any(words.UNKNOWN in word for word in part.words) and part.end - part.at <= 300:
                fields["command"] = line.source[part.at : part.end].decode()
            break
    if folder.parts:
        fields["cwd"] = clip(folder.as_posix().replace(words.UNKNOWN, ""), 200)
    way = hint("command", "start" if line.background_jobs else kind, **fields)
    message = "The shell is off, so nothing ran. Send one command in each call, without pipes, redirects or variables."
    raise Refusal("INVALID_INPUT", f"{message} Call: {way}")


def carry_over(line: Line, carried: Carried, judge: Judge, cwd: Path) -> Result | None:
    """None unless that is all the line does."""
    if not carrying.only_sets(line):
        return None
    said = carrying.take(carried, line, judge.workspace, cwd, environment(judge.root, judge.settings, cwd))
    judge.workspace.notes.clear()
    return Result(said, data={"status": "exited", "exitCode": 0, "cwd": carried.folder or "."})
