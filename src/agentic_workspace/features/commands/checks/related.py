"""Picks the few tests by which a change can be judged quickly."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import PurePosixPath

from agentic_workspace.features.commands.checks import layouts, toolchains
from agentic_workspace.features.commands.checks.results import Failure
from agentic_workspace.features.commands.checks.toolchains.toolchain import Selection, Suite

MAX_FILES = 20
MAX_TITLES = 20
MAX_SEARCHED = 2000
_NAMED_BY_FOLDER = ("__init__", "index", "mod", "lib", "main")
_AFFIX = re.compile(r"^[Tt]ests?_?|[._-]?(?:[Tt]ests?|[Ss]pec)$")


def selection(suite: Suite, failures: Sequence[Failure], changed: Sequence[str]) -> Selection:
    """The tests that fail, those that were changed, and those of the changed code, in that order."""
    named = [*filter(None, map(file_of, failures)), *filter(toolchains.is_test, changed)]
    paths = (suite.folder.root / name for name in named)
    inside = [path for path in paths if path.is_relative_to(suite.folder.path) and path.is_file()]
    files = [path.relative_to(suite.folder.path).as_posix() for path in inside]
    files += _of_code(suite, [name for name in changed if not toolchains.is_test(name)])
    own = [name for name in dict.fromkeys(files) if toolchains.of_file(name) is suite.toolchain]
    titles = [failure.title for failure in failures if failure.name and failure.title]
    return Selection(own[:MAX_FILES], titles[:MAX_TITLES])


def file_of(failure: Failure) -> str:
    """The test's file, which is the outermost of them in its stack. The inner ones are helpers."""
    return failure.file or next((name for name, _ in reversed(failure.frames) if toolchains.is_test(name)), "")


def _test_files(suite: Suite) -> Iterator[str]:
    """From the suite's folder. Helpers and data in a folder of tests are left out."""
    for path in layouts.files(suite.folder.path):
        name = path.relative_to(suite.folder.path).as_posix()
        if toolchains.of_file(name) is suite.toolchain and suite.toolchain.holds_tests(name):
            yield name


def _of_code(suite: Suite, changed: Sequence[str]) -> list[str]:
    """The tests that are named after a changed file or, if there are none, those that import it."""
    stems = {_stem(name) for name in changed} - {""}
    tests = list(islice(_test_files(suite), MAX_SEARCHED)) if stems else []
    if named := [name for name in tests if _AFFIX.sub("", PurePosixPath(name).stem) in stems]:
        return named
    imports = re.compile(
        rf"(?m)^.*\b(?:import|from|require|include|use|using)\b.*\b(?:{'|'.join(map(re.escape, stems))})\b"
    )
    return [name for name in tests if imports.search(suite.folder.text(name))]


def _stem(name: str) -> str:
    path = PurePosixPath(name)
    return path.parent.name if path.stem in _NAMED_BY_FOLDER else path.stem
