"""Tells whether a command checks the project, and which check it is."""

import os
import re
import shlex
from itertools import dropwhile, groupby, pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.words import tokens

_PROGRAMS = (
    "pytest py.test unittest doctest tox nox mypy pyright flake8 pylint tsc eslint jest vitest mocha ctest rspec"
)
_VERBS = {
    "ruff": "check",
    "cargo": "test nextest check clippy build",
    "go": "test vet build",
    "deno": "test lint check",
    "dotnet": "test build",
    "swift": "test build",
    "hatch": "test",
    "node": "--test --check",
    "cmake": "--build",
}
_TASK_RUNNERS = ("npm", "pnpm", "yarn", "bun", "make", "just", "mvn", "gradle", "rake", "mix")
_LAUNCHERS = (
    *(["npx"], ["uvx"], ["pnpm", "exec"]),
    *([manager, "run"] for manager in ("uv", "poetry", "pdm", "pipenv", "hatch")),
    ["python", "-m"],
)
_INTERPRETERS = ("python", "node", "bash", "sh", "ruby", "php", "perl", "tsx")
_CHECKING = re.compile(r"(?i)(?<![a-z])(?:(?:run|self)?tests?|(?:type)?checks?|spec|lint|verify|ci)(?![a-z])")
_RUNS_NOTHING = re.compile(r"--version|-V|--help|-h|--co|--collect-only|--list(?:Tests)?|--no-run|--fixtures|--dry-run")
_HARMLESS = re.compile(
    r"-[qvxsBu]+|-r\w+|-json|discover|run|cleanTest|\.|\./\.\.\.|--"
    r"|--(?:quiet|verbose|silent|no-fix|noEmit|no-header|exitfirst|batch-mode|no-daemon|nologo|noinput|workspace)"
    r"|--(?:no-fail-fast|fail-at-end|continue|output-on-failure)"
    r"|--(?:tb|color|console|output-format|maxfail|test-reporter|verbosity)=.*"
)
_HARMLESS_PAIRS = ("-o", "-p", "-n", "--tb", "--test-dir")


class Identity(NamedTuple):
    runner: str
    targets: list[str]
    """Empty when it checks all that the runner finds."""


def split(command: str) -> list[str]:
    try:
        return shlex.split(command.replace("\\", "/"))
    except ValueError:
        return command.split()


def identify(command: str, *, declared: bool = False) -> Identity | None:
    """None for a command that proves nothing by passing. One that was `declared` a check may be any program."""
    if (place := _deciding(command)) is None:
        return Identity(command, []) if declared else None
    folders, found = place
    identity = _identify(_plain(found), declared)
    return identity and identity._replace(runner=": ".join([*folders, identity.runner]))


def moves(command: str) -> list[str]:
    """The folders that a line moves to before its last command."""
    return (_deciding(command) or ([], []))[0]


def is_missing(command: str, output: str) -> bool:
    """Whether `python -m` did not find the runner. It then exits as failing tests do."""
    identity = identify(command)
    return bool(identity and output.strip().endswith(f": No module named {identity.runner}"))


def lacks_script(command: str, cwd: Path) -> bool:
    """Whether it starts a script that is not there. Its failure then says nothing of the project."""
    folders, found = _deciding(command) or ([], [])
    program, script, *_ = [*_plain(found), "", ""]
    is_plain_name = re.fullmatch(r"\w[\w./-]*\.\w+", script)
    return bool(program in _INTERPRETERS and is_plain_name and not folders and not os.path.lexists(cwd / script))


def start_in(request: str, file: str) -> str:
    """The command in backticks, if there is one, by which an interpreter starts `file`."""
    for command in request.split("`")[1::2]:
        words = _plain(split(command))
        if words[1:2] == [file] and words[0] in _INTERPRETERS:
            return command
    return ""


def _deciding(command: str) -> tuple[list[str], list[str]] | None:
    """The folders that a line moves to, and the command without which it cannot end well, if that is its last."""
    try:
        found = tokens(command.replace("\\\n", " ").replace("\\", "/"), windows=False)
    except Refusal:
        return [], command.split()
    if any(token.is_operator and token.text in ("||", ";", "\n", "&", "$(", "`") for token in found):
        return None
    runs = groupby(found, lambda token: token.is_operator and token.text == "&&")
    groups = [list(group) for is_between, group in runs if not is_between]
    folders = [group[1].text for group in groups if group[0].text == "cd" and group[1:]]
    last = [token.text for token in takewhile(lambda token: not token.is_operator, groups[-1])] if groups else []
    return folders, list(dropwhile(lambda word: re.match(r"\w+=", word), last))


def _identify(words: list[str], declared: bool) -> Identity | None:
    if not words or any(map(_RUNS_NOTHING.fullmatch, words)):
        return None
    program, *rest = words
    verb = rest[0] if rest else ""
    if words[:3] == ["python", "manage.py", "test"]:
        return Identity("manage.py test", words[3:])
    if program == "ctest" and rest[-2:-1] == ["-C"]:
        rest = rest[:-2]  # On Windows it must be told which build to test.
    if program in _PROGRAMS.split():
        return Identity(program, rest)
    is_task = program in _TASK_RUNNERS and (verb == "build" or words == ["make"] or _CHECKING.search(verb))
    is_script = program in _INTERPRETERS and not verb.startswith("-") and _CHECKING.search(verb)
    if is_task or is_script or verb in _VERBS.get(program, "").split():
        return Identity(f"{program} {verb}", rest[1:])
    return Identity(" ".join(words), []) if declared else None


def _plain(words: list[str]) -> list[str]:
    """Without launchers, and without the flags that change only how it reports."""
    words = [re.sub(r"^.*/bin/|^[./]*(mvn|gradle)w$", r"\1", word) for word in words[:1]] + words[1:]
    words = [re.sub(r"^(?:python[\d.]*|py)$", "python", word) for word in words]
    for launcher in _LAUNCHERS:
        bare = [word for word in words if word not in ("-B", "-u")]
        if bare[: len(launcher)] == launcher:
            words = bare[len(launcher) :]
    kept = words[:1]
    for before, word in pairwise(words):
        if not (_HARMLESS.fullmatch(word) or word in _HARMLESS_PAIRS or before in _HARMLESS_PAIRS):
            kept.append(word.removeprefix("./"))
    return kept
