"""The format of a task file, and setting a task's project up."""

import shlex
import shutil
import sys
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel

from agentic_workspace.apps.live.stage import Excerpt, Stage
from agentic_workspace.apps.live.suites import downloads, environments
from agentic_workspace.apps.live.suites.parts import Part
from agentic_workspace.features.syntax.definitions import definitions

FOLDER = Path(__file__).parent
LINES_AROUND = 2
# What a source package has and a checkout does not.
_BUILT = ("PKG-INFO", "*.egg-info")
_IGNORED = "\n.venv/\n__pycache__/\n.pytest_cache/\nnode_modules/\n"
Kind = Literal["question", "chore", "steps", "feature", "mechanical", "bug", "impossible"]


class Edit(NamedTuple):
    """Replaces every `old` in a file with `new`. With no `old`, it appends to the file or creates it."""

    file: str
    old: str
    new: str


class _Table(BaseModel, extra="forbid"):
    pass


class Project(_Table):
    registry: Literal["pypi", "npm", "none"]
    name: str
    version: str
    needs: dict[str, str] = {}
    """The npm packages that its tests import, with their versions."""
    leave_out: list[str] = []
    """Names of files and folders that belong to tools which are not installed."""
    edits: list[Edit] = []
    """Takes such tools out of its scripts, and keeps its tests on loopback. With no registry, they make it whole."""


class Commit(_Table):
    message: str
    edits: list[Edit]


class Reference(_Table):
    """One right way to end the task. Tests show that it passes."""

    edits: list[Edit] = []
    git: list[str] = []
    """Run after the edits."""
    answer: str = "Done."


class Task(_Table):
    name: str
    kind: Kind
    request: str
    earlier: list[str] = []
    """Messages that come before the request in the same chat. They are played, but not measured."""
    code: list[str] = []
    """The right code: `file:Class.method` for a definition, or `file#text` for the lines around that text."""

    planted: list[Edit] = []
    """Part of the first commit, so that git does not give them away."""
    commits: list[Commit] = []
    uncommitted: list[Edit] = []
    git: list[str] = []
    """Run last when the project is set up."""
    starts_failing: bool = False

    says: list[str] = []
    """Patterns that must all be found in the answer, in any letter case."""
    runs_tests: bool = False
    """The request is met only if the tests were really run."""
    check: str = ""
    """Python that must not raise. It runs in the project, after the text of `helpers.py`."""
    may_change: list[str] = []
    """Patterns of files that may change besides those which the reference edits."""
    may_remove: list[str] = []
    """Definitions that may be gone afterwards."""
    reference: Reference


class TaskFile(_Table):
    project: Project
    task: list[Task]


def load(suite: str, part: Part) -> dict[str, tuple[Project, Task]]:
    """By `project/task`."""
    found: dict[str, tuple[Project, Task]] = {}
    for path in sorted((FOLDER / ("quick" if suite == "quick" else part)).glob("*.toml")):
        file = TaskFile.model_validate(tomllib.loads(path.read_text(encoding="utf-8")))
        found |= {f"{path.stem}/{task.name}": (file.project, task) for task in file.task}
    return found


def fetch(project: Project, cache: Path) -> dict[str, Path]:
    """The unpacked packages, by where each goes in the project."""
    folders = {f"node_modules/{name}": downloads.from_npm(name, pin, cache) for name, pin in project.needs.items()}
    if project.registry != "none":
        download = downloads.from_npm if project.registry == "npm" else downloads.from_pypi
        folders["."] = download(project.name, project.version, cache)
    return folders


def set_up(project: Project, task: Task, stage: Stage) -> None:
    left_out = shutil.ignore_patterns(*_BUILT, *project.leave_out)
    for place, folder in fetch(project, stage.cache).items():
        shutil.copytree(folder, stage.root / place, ignore=left_out, copy_function=shutil.copy, dirs_exist_ok=True)
    apply([*project.edits, *task.planted, Edit(".gitignore", "", _IGNORED)], stage)
    stage.start_repository(f"Release {project.version}")
    for commit in task.commits:
        apply(commit.edits, stage)
        stage.commit(commit.message)
    apply(task.uncommitted, stage)
    for command in task.git:
        stage.git(*shlex.split(command))


class Runtime(NamedTuple):
    python: str
    """For the checks."""
    tests: tuple[str, ...]
    tests_as_typed: str


def install(project: Project, stage: Stage) -> Runtime:
    if project.registry == "npm":
        # Our own virtualenv may lie where the sandbox does not show it, so this is the Python that it was made from.
        return Runtime(str(Path(sys.executable).resolve()), ("node", "--test"), "npm test")
    if project.registry == "pypi":
        tests = environments.give_pytest(stage)
        return Runtime(tests[0], tests, "pytest -q")
    python = environments.give_python(stage)
    return Runtime(python, (python, "-m", "unittest"), "python -m unittest")


def apply(edits: Iterable[Edit], stage: Stage) -> None:
    for file, old, new in edits:
        text = stage.text(file)
        if old not in text:
            raise ValueError(f"The task is wrong: {file} does not hold {old!r}.")
        stage.write({file: text.replace(old, new) if old else text + new})


def right_code(task: Task, stage: Stage) -> list[Excerpt]:
    found = []
    for entry in task.code:
        if "#" in entry:
            found.append(_around(stage, *entry.split("#", 1)))
        else:
            found.append(_defined(stage, *entry.split(":")))
    return found


def _around(stage: Stage, file: str, words: str) -> Excerpt:
    text = stage.text(file)
    line = text.count("\n", 0, text.index(words)) + 1
    return Excerpt(file, max(1, line - LINES_AROUND), line + LINES_AROUND)


def _defined(stage: Stage, file: str, name: str) -> Excerpt:
    for definition in definitions(file, stage.text(file)):
        if ".".join(each.name for each in (*definition.parents, definition)) == name:
            return Excerpt(file, definition.first, definition.last)
    raise ValueError(f"The task is wrong: {file} does not define {name}.")
