"""Where a project keeps its parts and its test files. Only names are looked at."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from agentic_workspace.files.walk import Entry

MAX_NAMES = 2000
MAX_TEST_FOLDERS = 200
MAX_FILES = 50_000
_FOREIGN = re.compile(r"\..*|__pycache__|node_modules|venv|env|vendor|third_party")
_OUTPUT = re.compile(r"build|dist|target|obj|cmake-build-.*")
_NO_PROJECT = re.compile(rf"{_FOREIGN.pattern}|{_OUTPUT.pattern}|docs?|examples?")
PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "manage.py")
MANIFESTS = (*PYTHON_MANIFESTS, "package.json", "Cargo.toml", "go.mod", "pom.xml", "CMakeLists.txt", "Makefile")


def names(folder: Path) -> list[str]:
    return [entry.name for entry in _entries(folder)]


def parts(folder: Path) -> list[Path]:
    """The folders in it, less those that hold dependencies, output or documents."""
    return [Path(entry) for entry in _entries(folder) if _is_part(entry)]


def upwards(root: Path, folder: Path) -> list[Path]:
    """The folder and those above it, up to the top of the workspace."""
    return [each for each in (folder, *folder.parents) if each.is_relative_to(root)]


def files(top: Path) -> Iterator[Path]:
    """The project's own files below `top`, without dependencies and build output."""
    return islice(_files(top), MAX_FILES)


def matching(pattern: str, *folders: Path) -> Iterator[Path]:
    """What lies directly in these folders and has such a name."""
    return _matching(chain.from_iterable(map(_entries, folders)), pattern)


def matching_below(pattern: str, *folders: Path, among_tests: bool = False) -> Iterator[Path]:
    """The nearest come first. Among tests, a folder such as `build` or `examples` names what is tested."""
    return _matching(_below(*folders, skipped=_FOREIGN if among_tests else _NO_PROJECT), pattern)


def has_any(folder: Path, names: Iterable[str]) -> bool:
    return any(os.path.isfile(folder / name) for name in names)


def _files(top: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(top):
        is_source = "src" in Path(folder).relative_to(top).parts  # There, `build` may be a package.
        inner[:] = [name for name in sorted(inner) if _is_own(name, is_source)]
        yield from (Path(folder, name) for name in sorted(names))


def _is_own(folder: str, is_source: bool) -> bool:
    return not _FOREIGN.fullmatch(folder) and (is_source or not _OUTPUT.fullmatch(folder))


def _is_part(entry: Entry, skipped: re.Pattern[str] = _NO_PROJECT) -> bool:
    return entry.is_dir(follow_symlinks=False) and not skipped.fullmatch(entry.name)


def _matching(entries: Iterable[Entry], pattern: str) -> Iterator[Path]:
    return (Path(entry) for entry in entries if re.fullmatch(pattern, entry.name))


def _below(*tops: Path, skipped: re.Pattern[str]) -> Iterator[Entry]:
    """What is in these folders, then in their parts, level by level."""
    waiting = deque(tops)
    for _ in range(MAX_TEST_FOLDERS):
        if not waiting:
            return
        entries = _entries(waiting.popleft())
        yield from entries
        waiting.extend(Path(entry) for entry in entries if _is_part(entry, skipped))


def _entries(folder: Path) -> list[Entry]:
    try:
        with os.scandir(folder) as entries:
            return sorted(islice(entries, MAX_NAMES), key=lambda entry: entry.name)
    except OSError:
        return []
