"""Tells what a call sent: one plain call, a line for bash, or only a change of folder or variables."""

import re
from pathlib import Path

from agentic_workspace.actions import Result
from agentic_workspace.base.settings.schema import LANGUAGE_TOOLS, PROJECTS_OWN
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands import words
from agentic_workspace.features.commands.jobs import Kind
from agentic_workspace.features.commands.policy.allowlist import SYNTAX
from agentic_workspace.features.commands.policy.judging import Judge
from agentic_workspace.features.commands.shell import carried as carrying
from agentic_workspace.features.commands.shell.carried import Carried
from agentic_workspace.features.commands.shell.parsing import Line
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.spawn.environment import environment

_EXPANDS = re.compile(r"[$`~{#(]")
_FOR_BASH = re.compile(r"[A-Za-z_]\w*=.*|[({!#].*|\[\[|source|\.|eval|kill", re.DOTALL)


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
    """And its kind, since a line that ends in `&` is a `start`."""
    whole = words.listed(command)
    if not judge.settings.shell or executable or args or len(whole) != 1 or not whole[0].strip():
        where = "" if cwd == judge.root else cwd.relative_to(judge.root).as_posix()
        return words.gather(command, executable, args, kind, where), kind
    words.check(whole)
    text = whole[0].strip()
    try:
        found = words.tokens(text)
    except Refusal:
        found = []  # A here-document or a comment may hold a lone quote.
    if found and not any(token.is_operator for token in found) and _is_plain(text, found[0].text, judge):
        return words.expanded(found, cwd, judge.root), kind
    if found and found[-1].is_operator and found[-1].text == "&" and kind != "check":
        text, kind = text[:-1].rstrip(), "start"
    return Line(text.replace("\r\n", "\n")), kind


def _is_plain(text: str, program: str, judge: Judge) -> bool:
    """A language's tool is often sent code with `$` or braces in it, so its words are taken as they are."""
    names = judge.allowlist.names
    if any(re.search(rf"\$\{{?{name}\b", text) for name in judge.variables):
        return False
    if program in LANGUAGE_TOOLS or (program in names and PROJECTS_OWN not in names):
        return True
    return not (program in SYNTAX or _FOR_BASH.fullmatch(program) or _EXPANDS.search(text))


def carry_over(line: Line, carried: Carried, judge: Judge, cwd: Path) -> Result | None:
    """None unless that is all the line does."""
    if not carrying.only_sets(line):
        return None
    said = carrying.take(carried, line, judge.workspace, cwd, environment(judge.root, judge.settings, cwd))
    judge.workspace.notes.clear()
    return Result(said, data={"status": "exited", "exitCode": 0, "cwd": carried.folder or "."})
