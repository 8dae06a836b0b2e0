"""Turns a call's words, or its line, into the processes that the operating system starts."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.actions import Restriction
from agentic_workspace.base.system.names import is_remote
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, command_line
from agentic_workspace.features.commands import steps
from agentic_workspace.features.commands.policy import git_words
from agentic_workspace.features.commands.policy.allowlist import INTERPRETERS
from agentic_workspace.features.commands.policy.judging import Judge
from agentic_workspace.features.commands.policy.rules import Verdict
from agentic_workspace.features.commands.shell import carried, script
from agentic_workspace.features.commands.shell.parsing import Line, Part
from agentic_workspace.features.commands.steps import Step
from agentic_workspace.features.commands.words import UNKNOWN
from agentic_workspace.spawn import programs, shims

_TWINS = {"python": ("python3", "py"), "python3": ("python", "py"), "py": ("python", "python3"), "pip": ("pip3",)}


class Command(NamedTuple):
    line: str
    words: list[str]
    """Of one plain call, with the program by its bare name. Empty for a shell line."""
    steps: list[Step]
    verdict: Verdict
    restriction: Restriction | None = None
    changes_git: bool = False
    reads_only: bool = False

    @property
    def git_verbs(self) -> set[str]:
        return {each[1] for each in self.verdict.meanings if each[0] == "git" and each[1:]}


def plain(judge: Judge, words: Sequence[str], cwd: Path) -> Command:
    if is_remote(words[0]):
        judge.workspace.resolve(words[0])  # Refuses one outside the workspace, before anything looks at it.
    words = [judge.allowlist.spelled(words[0]) or words[0], *words[1:]]
    if judge.settings.shell and (runner := _interpreter(cwd / words[0])) and judge.allowlist.spelled(runner):
        words = [runner, *words]
    refused = judge.refused(words, [cwd])
    restriction = (
        judge.allowlist.restriction(refused, judge.action, refused[0] == words and cwd == judge.root)
        if refused
        else None
    )
    verdict, parts = judge.command(words, cwd, [cwd]), [Part(words, 0, 0, is_nested=False)]
    command = Command(command_line(words), words, [], verdict, restriction, _changes_git(judge, parts))
    if judge.variables or (command.changes_git and judge.allowlist.is_confined):
        return _through_bash(judge, command, Line(shlex.join(words)), cwd)
    argv = [*_started(words[0], judge.root, cwd, restriction), *words[1:]]
    return command._replace(steps=[Step(argv, cwd)], reads_only=_reads_only(judge, parts, cwd))


def of_line(judge: Judge, line: Line, cwd: Path) -> Command:
    if line.is_broken:
        script.check_syntax(judge.root, line)
        line.doubt = "a line of that form"
    verdict, refused = judge.line(line, cwd)
    restriction = judge.allowlist.restriction(refused, judge.action, is_whole=False) if refused else None
    return _through_bash(judge, Command(line.source.decode(), [], [], verdict, restriction), line, cwd)


def _through_bash(judge: Judge, command: Command, line: Line, cwd: Path) -> Command:
    root, changes_git = judge.root, _changes_git(judge, line.parts)
    lead = [*script.exports(carried.for_bash(judge.variables)), *_stand_ins(judge, line, cwd)]
    if changes_git and judge.allowlist.is_confined and not line.doubt:
        found = steps.split(line, root, cwd, lead)
    else:
        found = [Step(script.argv(root, script.text(line, 0, len(line.source), lead)), cwd)]
    is_read = not (line.doubt or command.restriction) and _reads_only(judge, line.parts, cwd)
    return command._replace(steps=found, changes_git=changes_git, reads_only=is_read)


def _changes_git(judge: Judge, parts: Sequence[Part]) -> bool:
    return judge.settings.shell and judge.may_change_git and steps.changes_git(parts)


def _reads_only(judge: Judge, parts: Sequence[Part], cwd: Path) -> bool:
    """Whether it only reads this repository, and shows no more than `workspace_vcs` would."""

    def is_read(part: Part) -> bool:
        if part.assigns or part.files or part.is_nested or not part.words or any(map(is_elsewhere, part.words)):
            return False
        if part.name == "git":
            return git_words.role(part.words) == "reads" and not {"config", "-C"} & set(part.words[:3])
        is_filter = part.is_fed and re.fullmatch(r"cat|wc( -\w)?|(head|tail)( -n)?( -?\d+)?", " ".join(part.words))
        return bool(is_filter) and not programs.find(part.name, programs.project_folders(judge.root, cwd))

    def is_elsewhere(word: str) -> bool:
        path = re.split("[:=]", word)[-1]
        is_outside = UNKNOWN in word or is_remote(path) or os.path.isabs(path) or ".." in Path(path).parts
        is_outside = is_outside or not Path(os.path.realpath(cwd / path)).is_relative_to(judge.root)
        return is_outside or judge.workspace.is_secret(path)

    if not (judge.settings.shell and judge.may_change_git) or judge.variables or cwd != judge.root:
        return False
    return all(map(is_read, parts)) and judge.repository.is_safe_to_read()


def _stand_ins(judge: Judge, line: Line, cwd: Path) -> list[str]:
    """So that a name in a line means what it would in a plain call. A line that changes PATH is left to bash."""
    names = {part.name for part in line.parts} - line.functions
    assigned = {name for part in line.parts for name, _ in part.assigns} | judge.variables.keys()
    moves = "PATH" in assigned or not names.isdisjoint(("source", ".", "cd"))
    on_path = [*programs.project_folders(judge.root, cwd), *programs.system_folders(judge.root, cwd)]
    found = []
    for name in sorted(names & {"git", "gh", *_TWINS}):
        with suppress(Refusal):
            meant, usual = _program(name, judge.root, cwd), programs.find(name, on_path)
            if meant != [usual] and (name not in _TWINS or not moves):
                found.append(script.stand_in(name, meant))
            elif not usual:
                twin = os.path.basename(meant[0])
                found.append(f'{name}() {{ "$(type -P {name} || type -P {shlex.quote(twin)})" "$@"; }}')
    return found


def _interpreter(path: Path) -> str:
    """For a script of the project's that cannot be started by itself."""
    is_script = os.path.isfile(path) and (sys.platform == "win32" or not os.access(path, os.X_OK))
    return INTERPRETERS.get(path.suffix, "") if is_script else ""


def _started(word: str, root: Path, cwd: Path, restriction: Restriction | None) -> list[str]:
    if not re.search(r"[/\\]", word):
        try:
            return _program(word, root, cwd)
        except Refusal:
            if not restriction:
                raise
            return [word]
    if not os.path.isfile(cwd / word) and not restriction:
        raise Refusal("NOT_FOUND", f"{clip(word)} does not exist.")
    return [os.path.normpath(cwd / word)]


def _program(name: str, root: Path, cwd: Path) -> list[str]:
    # The rules on git and gh assume the real ones.
    own = [] if name in ("git", "gh") else programs.project_folders(root, cwd)
    system = programs.system_folders(root, cwd)
    # On Windows without Python, these names lead to a stub that opens the Store.
    system.sort(key=lambda folder: sys.platform == "win32" and "windowsapps" in folder.lower())
    names, shim = (name, *_TWINS.get(name, ())), ""
    for folder in (*own, *system):
        for path in filter(None, (programs.find(each, [folder]) for each in names)):
            if name == "pip" and folder not in own and (python := programs.virtualenv(root, cwd)):
                return [path, "--python", str(python)]  # uv makes virtualenvs without pip.
            if not shims.is_shim(path):
                return [path]
            if words := shims.words_for(shim := path, programs.find("node", system)):
                return words
    if shim:
        message = f"{os.path.basename(shim)} is a batch file, and those cannot be run safely."
        raise Refusal("UNSUPPORTED", f"{message} Ask the user to put the folder of {name}.exe on PATH.")
    message = f"{name} is not installed: it is not in .venv, node_modules/.bin, PATH or the usual folders."
    raise Refusal("NOT_FOUND", f"{message} Install it in the project, or ask the user to.")
