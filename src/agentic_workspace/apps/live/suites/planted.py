"""One-line bugs, planted by seed in packages from PyPI. The request names no file."""

import ast
import os
import random
import shutil
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from agentic_workspace.apps.live.scenarios.base import DEFAULT_ROUNDS, Checks, Scenario, User
from agentic_workspace.apps.live.stage import Exercise, Stage
from agentic_workspace.apps.live.suites import downloads
from agentic_workspace.apps.live.suites.environments import give_pytest
from agentic_workspace.apps.live.suites.parts import Part
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal

MAX_TRIES = 40
REQUEST = "The tests fail. Find the bug and fix it."


class Target(NamedTuple):
    name: str
    version: str
    source: str
    """A glob of the files that may get the bug."""


PACKAGES: dict[Part, tuple[tuple[Target, ...], int]] = {
    "tuning": (
        (
            Target("inflection", "0.6.1", "inflection/*.py"),
            Target("schema", "0.7.8", "schema/*.py"),
            Target("semantic_version", "2.10.0", "semantic_version/base.py"),
            Target("xmltodict", "1.1.1", "xmltodict.py"),
        ),
        2,
    ),
    "scoring": (
        (
            Target("boltons", "26.2.0", "boltons/*.py"),
            Target("cachetools", "8.0.5", "src/cachetools/*.py"),
            Target("h11", "0.16.0", "h11/*.py"),
            Target("isodate", "0.7.2", "src/isodate/*.py"),
            Target("sqlparse", "0.6.1", "sqlparse/**/*.py"),
            Target("tabulate", "0.10.0", "tabulate/*.py"),
            Target("toolz", "1.2.0", "toolz/*.py"),
            Target("more-itertools", "10.8.0", "more_itertools/*.py"),
        ),
        1,
    ),
}
"""Each part's packages, and how many seeds each gets."""
_PAIRS = {"==": "!=", "!=": "==", "<": "<=", "<=": "<", ">": ">=", ">=": ">", "+": "-", "-": "+"}
_PAIRS |= {"and": "or", "or": "and", "is": "is not", "is not": "is", "in": "not in", "not in": "in"}


class Bug(NamedTuple):
    file: str
    line: int
    start: int
    end: int
    """`start` and `end` count bytes in the line."""
    new: str
    function: tuple[int, int]
    """The first and last line of the function that holds it."""


def tasks(part: Part) -> dict[str, Scenario]:
    packages, seeds = PACKAGES[part]
    return {
        f"{each.name}/{seed}": Scenario(f"Find a bug in {each.name}", partial(_play, each, seed), rounds=DEFAULT_ROUNDS)
        for seed in range(1, seeds + 1)
        for each in packages
    }


def _play(package: Target, seed: int, stage: Stage, user: User) -> Checks:
    shutil.copytree(downloads.from_pypi(package.name, package.version, stage.cache), stage.root, dirs_exist_ok=True)
    names = (path.relative_to(stage.root).as_posix() for path in stage.root.rglob("*.py"))
    tests = {name: stage.text(name) for name in names if "test" in name}
    command = give_pytest(stage)
    bug = plant(stage, package.source, seed, command)
    stage.exercise = Exercise(bug.file, command, bug.function)
    user.say(REQUEST)
    return {"the tests pass": stage.run(*command).returncode == 0, "the tests are untouched": stage.untouched(tests)}


def plant(stage: Stage, source: str, seed: int, command: tuple[str, ...]) -> Bug:
    """Makes the first change, in the seed's order, that fails a test without hanging or breaking an import."""
    if (before := stage.run(*command)).returncode:
        raise Refusal("UNAVAILABLE", f"The package's tests fail before any bug: {clip(before.stdout[-300:], 300)}")
    names = sorted(path.relative_to(stage.root).as_posix() for path in stage.root.glob(source))
    bugs = [bug for name in names for bug in _possible(name, (stage.root / name).read_bytes())]
    random.Random(seed).shuffle(bugs)
    for bug in bugs[:MAX_TRIES]:
        path = stage.root / bug.file
        original, status = path.read_bytes(), path.stat()
        lines = original.split(b"\n")
        line = lines[bug.line - 1]
        lines[bug.line - 1] = line[: bug.start] + bug.new.encode() + line[bug.end :]
        path.write_bytes(b"\n".join(lines))
        if not (caught := stage.run(*command).returncode == 1):
            path.write_bytes(original)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))  # Its date must not give the file away.
        if caught:
            return bug
    raise Refusal("UNAVAILABLE", f"None of {MAX_TRIES} changes to {source} fails a test.")


def _possible(name: str, data: bytes) -> list[Bug]:
    lines, found = data.split(b"\n"), {}
    functions = (node for node in ast.walk(ast.parse(data)) if isinstance(node, ast.FunctionDef))
    for function in functions:
        span = function.lineno, function.end_lineno or function.lineno
        for node in (node for statement in function.body for node in ast.walk(statement)):
            for line, start, end, new in _changes(node, lines):
                found[line, start] = Bug(name, line, start, end, new, span)
    return sorted(found.values())


def _changes(node: ast.AST, lines: list[bytes]) -> Iterator[tuple[int, int, int, str]]:
    """A swapped operator, a flipped truth value, or a number that is off by one."""
    if isinstance(node, ast.Constant) and isinstance(node.value, int) and node.end_col_offset:
        new = not node.value if isinstance(node.value, bool) else node.value + 1
        yield node.lineno, node.col_offset, node.end_col_offset, str(new)
        return
    match node:
        case ast.Compare(left, _, [right]) | ast.BinOp(left, _, right) | ast.BoolOp(_, [left, right]):
            if left.end_lineno == right.lineno and left.end_col_offset:
                between = lines[right.lineno - 1][left.end_col_offset : right.col_offset].decode()
                if (operator := between.strip(" ()")) in _PAIRS:
                    swapped = between.replace(operator, _PAIRS[operator])
                    yield right.lineno, left.end_col_offset, right.col_offset, swapped
