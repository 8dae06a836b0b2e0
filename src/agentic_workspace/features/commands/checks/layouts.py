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
_FOREIGN = re.compile(r"\..*|__pycache__|node_modules|venv|env|vendor|third_party")
_NO_PROJECT = re.compile(rf"{_FOREIGN.pattern}|build|dist|target|docs?|examples?")
_PYTHON_TEST = re.compile(r"test_.*\.py|.*_test\.py|conftest\.py")
_NODE_TEST = re.compile(r".*[.\-_]test\.[cm]?js|test(?:-.*)?\.[cm]?js")
_PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
_MANIFESTS = (*_PYTHON_MANIFESTS, "package.json", "Cargo.toml", "go.mod", "pom.xml", "CMakeLists.txt", "Makefile")


def names(folder: Path) -> list[str]:
    return [entry.name for entry in _entries(folder)]


def parts(folder: Path) -> list[Path]:
    """The folders in it, less those that hold dependencies, output or documents."""
    return [Path(entry) for entry in _entries(folder) if _is_part(entry)]


def python_tests(root: Path) -> Iterator[Path]:
    """Those that lie beside the code. The nearest come first."""
    yield from _matching(_entries(root), _PYTHON_TEST)
    # There, `build` or `examples` names what is tested.
    yield from _matching(_below(root / "tests", root / "test", skipped=_FOREIGN), _PYTHON_TEST)


def packaged_tests(root: Path) -> Iterator[Path]:
    """Those that lie inside the project's Python packages."""
    at_top = parts(root)
    if not _has_any(root, _PYTHON_MANIFESTS) and any(_has_any(each, _MANIFESTS) for each in (root, *at_top)):
        return  # Another language's project, or a folder of several. A package must not displace their checks.
    packages = filter(is_package, at_top + parts(root / "src"))
    yield from _matching(_below(*packages), _PYTHON_TEST)


def node_tests(root: Path) -> Iterator[Path]:
    homes = [root / name for name in ("test", "tests", "src", "lib")]
    # In another language's project, a script deep in `src` is no sign of how that is tested.
    inside = _below(*homes) if _has_any(root, ["package.json"]) else chain.from_iterable(map(_entries, homes))
    return _matching(chain(_entries(root), inside), _NODE_TEST)


def is_package(folder: Path) -> bool:
    return _has_any(folder, ["__init__.py"])


def _has_any(folder: Path, files: Iterable[str]) -> bool:
    return any(os.path.isfile(folder / name) for name in files)


def _is_part(entry: Entry, skipped: re.Pattern[str] = _NO_PROJECT) -> bool:
    return entry.is_dir(follow_symlinks=False) and not skipped.fullmatch(entry.name)


def _matching(entries: Iterable[Entry], pattern: re.Pattern[str]) -> Iterator[Path]:
    return (Path(entry) for entry in entries if pattern.fullmatch(entry.name))


def _below(*tops: Path, skipped: re.Pattern[str] = _NO_PROJECT) -> Iterator[Entry]:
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
