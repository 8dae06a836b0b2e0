"""What tools make and can make again: caches, installed packages and build output.

Where the project ignores such a path, undo does not save it, and deleting it is not destructive. A name alone is not
enough, since `build` may hold source. Being ignored is not enough either, since data and local settings are too.
"""

import os
import re
from itertools import accumulate
from pathlib import Path

from agentic_workspace.files import ignores

_FOLDERS = frozenset(
    {*ignores.BUILDS, "dist", "_build", ".build", ".output", "DerivedData", "zig-out", "dist-newstyle"}
    | {"vendor", "Pods", "deps", "jspm_packages", "elm-stuff", ".yarn", ".pnpm-store", ".bundle", ".pixi", ".eggs"}
    | {".cache", ".dart_tool", ".angular", ".expo", ".docusaurus", ".astro", ".vite", ".zig-cache", ".stack-work"}
    | {"coverage", "htmlcov", ".nyc_output", "_site", "storybook-static", ".idea", ".vs", ".direnv"}
)
_FOLDER_FORMS = re.compile(r"cmake-build-.*|.*\.egg-info")
_MARKS = (*ignores.MARKS, "pyvenv.cfg", "conda-meta", "project.assets.json")
"""A folder that holds one of these belongs to a tool, whatever its name."""
_FILES = re.compile(
    r".*\.(?:py[co]|o|class|tsbuildinfo|sw[op])|\.coverage(?:\..*)?|\.eslintcache|\.DS_Store|Thumbs\.db", re.DOTALL
)
_BINARIES = re.compile(r".+\.(?:a|so|dylib|gcda|gcno)")
_PACKAGE_LISTS = ("pyproject.toml", "requirements*.txt", "setup.py", "Pipfile")
_MAY_HOLD_WORK = frozenset({"vendor", "deps", "site-packages", ".idea", ".vs", ".yarn", ".bundle", ".terraform"})
"""People keep settings or patched code in these, so they are not deleted unasked."""


def is_disposable(root: Path, name: str) -> bool:
    """Whether deleting the path, which is relative to `root`, loses nothing."""
    above = accumulate(name.split("/"), lambda parent, child: f"{parent}/{child}")
    is_in_data = False
    for each in () if name == "." else above:
        is_ignored = _is_ignored(root, each)
        if (is_ignored or is_in_data) and _is_generated(root / each, is_in_data):
            return True
        is_in_data = is_in_data or is_ignored
    return False


def _is_generated(path: Path, is_in_data: bool) -> bool:
    if not path.is_dir():
        return bool(_BINARIES.fullmatch(path.name)) or (is_file(path.name) and not path.suffix.startswith(".sw"))
    if path.name in ("venv", ".venv") or any(os.path.lexists(path / mark) for mark in ("pyvenv.cfg", "conda-meta")):
        # Packages can be installed again only if the project says which.
        is_listed = any(next(path.parent.glob(pattern), None) for pattern in _PACKAGE_LISTS)
        return is_listed and os.path.isfile(path / "pyvenv.cfg")
    return path.name not in _MAY_HOLD_WORK and is_folder(str(path), is_in_data=is_in_data)


def _is_ignored(root: Path, name: str) -> bool:
    """By git's rules. The user may hide source from searches with `.agenticignore`."""
    parent, slash, last = name.rpartition("/")
    rules = ignores.rules_above(root, frozenset(), parent + slash).within(parent + slash)
    return rules._replace(own=()).hides(parent + slash, last, (root / name).is_dir())


def is_folder(path: str, *, is_in_data: bool = False) -> bool:
    """Inside an ignored folder of the user's own, `vendor` or `coverage` is as likely to be the name of some data."""
    parent, name = os.path.split(path)
    if name in ignores.DEPENDENCIES or name in ignores.CACHES:
        return True
    if not is_in_data and (name in _FOLDERS or _FOLDER_FORMS.fullmatch(name)):
        return True
    if name == "bin":  # .NET builds into bin and obj. Elsewhere bin holds scripts.
        return os.path.isfile(os.path.join(parent, "obj", "project.assets.json"))
    return any(os.path.lexists(os.path.join(path, mark)) for mark in _MARKS)


def is_file(name: str) -> bool:
    return bool(_FILES.fullmatch(name.rpartition("/")[2]))
