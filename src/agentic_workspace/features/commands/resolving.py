"""Turns a call's words, or its line, into the processes that the operating system starts."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.actions import Restriction
from agentic_workspace.base.settings.schema import UTILITIES
from agentic_workspace.base.system.names import is_remote
from agentic_workspace.base.texts.words import clip, some
from agentic_workspace.errors import Refusal, command_line
from agentic_workspace.features.commands import steps
from agentic_workspace.features.commands.policy import git_words, readers, secret_files
from agentic_workspace.features.commands.policy.allowlist import INTERPRETERS
from agentic_workspace.features.commands.policy.judging import Judge
from agentic_workspace.features.commands.policy.rules import Verdict
from agentic_workspace.features.commands.shell import carried, script, wrappers
from agentic_workspace.features.commands.shell.parsing import Line, Part
from agentic_workspace.features.commands.steps import Step
from agentic_workspace.features.commands.words import UNKNOWN
from agentic_workspace.spawn import programs, shims

_TWINS = {"python": ("python3", "py"), "python3": ("python", "py"), "py": ("python", "python3"), "pip": ("pip3",)}


class Command(NamedTuple):
    line: str
    words: list[str]
    """Of one simple command, with the program by its bare name. Empty for any other line."""
    steps: list[Step]
    verdict: Verdict
    restriction: Restriction | None = None
    changes_git: bool = False
    reading: readers.Reading | None = None
    typed: str = ""
    """The text exactly as the call sent it, for a person to read."""

    @property
    def reads_only(self) -> bool:
        return self.reading is not None

    @property
    def git_verbs(self) -> set[str]:
        return {each[1] for each in self.verdict.meanings if each[0] == "git" and each[1:]}


def plain(judge: Judge, words: Sequence[str], cwd: Path) -> Command:
    """One program with its arguments as they are."""
    if is_remote(words[0]):
        judge.workspace.resolve(words[0])  # Refuses one outside the workspace, before anything looks at it.
    words = [judge.allowlist.spelled(words[0]) or words[0], *words[1:]]
    if judge.settings.shell and (runner := _interpreter(cwd / words[0])) and judge.allowlist.spelled(runner):
        words = [runner, *words]
    if judge.settings.shell and (judge.variables or _needs_bash(words, judge.root, cwd)):
        return of_line(judge, Line(shlex.join(words)), cwd)._replace(line=command_line(words))
    parts, refused = [Part(words, 0, 0, is_nested=False)], judge.refused(words, [cwd])
    verdict = judge.command(words, cwd, frozenset([cwd]))
    is_whole = refused[:1] == [words] and cwd == judge.root
    command = _judged(judge, Command(command_line(words), words, [], verdict), parts, cwd, refused, is_whole)
    argv = [*_started(words[0], judge.root, cwd, command.restriction), *words[1:]]
    if command.changes_git and (call := git_words.split(words)):
        step = steps.of_plain_git(argv, call, judge.root, cwd, is_confined=judge.allowlist.is_confined)
        return command._replace(steps=[step])
    return command._replace(steps=[Step(argv, cwd)])


def of_line(judge: Judge, line: Line, cwd: Path) -> Command:
    if line.is_broken:
        script.check_syntax(judge.root, line)
        line.doubt = "a line of that form"
    verdict, refused = judge.line(line, cwd)
    words = [] if any(UNKNOWN in word for word in line.words) or line.parts[1:] else line.words
    command = _judged(judge, Command(line.source.decode(), words, [], verdict), line.parts, cwd, refused, False)
    if line.doubt:
        command = command._replace(changes_git=False, reading=None)
    lead = [*script.exports(carried.for_bash(judge.variables)), *_stand_ins(judge, line, cwd)]
    if command.changes_git:
        return command._replace(steps=steps.split(line, judge.root, cwd, lead, is_confined=judge.allowlist.is_confined))
    text = script.text(line, 0, len(line.source), lead, outlasts=line.leaves_a_job and judge.action != "check")
    return command._replace(steps=[Step(script.argv(judge.root, text), cwd)])


def _judged(
    judge: Judge, command: Command, parts: Sequence[Part], cwd: Path, refused: list[list[str]], is_whole: bool
) -> Command:
    """With what the gate must know besides the verdict. `is_whole` means that the refused command is all of it."""
    changes_git = judge.may_change_git and steps.changes_git(parts)
    found = [
        judge.allowlist.restriction(refused, judge.action, is_whole) if refused else None,
        secret_files.restriction(parts, cwd, judge.workspace),
        _committing_secrets(judge, command.verdict) if changes_git else None,
    ]
    if not (restrictions := list(filter(None, found))):
        return command._replace(changes_git=changes_git, reading=readers.reading(judge, parts, cwd))
    # One yes lifts them all, so the user must hear of each.
    message = " ".join(each.message for each in restrictions)
    return command._replace(changes_git=changes_git, restriction=replace(restrictions[0], message=message))


def _committing_secrets(judge: Judge, verdict: Verdict) -> Restriction | None:
    if not (names := judge.repository.committed_secrets(verdict.meanings)):
        return None
    message = f"This would commit changes to a secret file: {some(names)}."
    return Restriction("PROTECTED_PATH", message, "Unstage it, and name the files to commit.")


def _needs_bash(words: Sequence[str], root: Path, cwd: Path) -> bool:
    """For a script or a git that another program starts, and on Windows for the utilities that come with Git."""
    started = list(wrappers.unwrapped(words))
    if any(wrappers.script_index(each) for each in started) or any(map(git_words.split, started[1:])):
        return True
    is_utility = sys.platform == "win32" and words[0] in UTILITIES
    # Windows has a find, a sort and a timeout of its own, which take other arguments.
    found = programs.find(words[0], programs.system_folders(root, cwd)) if is_utility else None
    return is_utility and (not found or words[0] in ("find", "sort", "timeout"))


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


def _systems_pip(path: str) -> list[str]:
    """After `pip` or `python -m pip`, pyenv rewrites its shims, which fails in the sandbox. `-mpip` avoids that."""
    folder = os.path.dirname(path)
    python = programs.find("python", [folder]) if os.path.basename(folder) == "shims" else None
    return [python, "-mpip"] if python else [path]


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
                return [*_systems_pip(path), "--python", str(python)]  # uv makes virtualenvs without pip.
            if not shims.is_shim(path):
                return [path]
            if words := shims.words_for(shim := path, programs.find("node", system)):
                return words
    if shim:
        message = f"{os.path.basename(shim)} is a batch file, and those cannot be run safely."
        raise Refusal("UNSUPPORTED", f"{message} Ask the user to put the folder of {name}.exe on PATH.")
    message = f"{name} is not installed: it is not in .venv, node_modules/.bin, PATH or the usual folders."
    raise Refusal("NOT_FOUND", f"{message} Install it in the project, or ask the user to.")
