"""Folders outside the workspace that its build needs.

A command can write the files that name them, so a name counts only if it leads to a project or to a Python.
"""

import os
import re
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from agentic_workspace.base.texts import small_files
from agentic_workspace.files.rules import repository_top
from agentic_workspace.spawn import programs

MAX_LINKED = 20
MANIFESTS = (
    *("pyproject.toml", "setup.py", "requirements.txt", "package.json", "pnpm-workspace.yaml", "tsconfig.json"),
    *("Cargo.toml", "go.mod", "go.work", "pom.xml", "settings.gradle", "settings.gradle.kts", "CMakeLists.txt"),
    *("Makefile", "Gemfile", "composer.json", "Package.swift"),
)
_UPWARD_PATH = re.compile(r"(?<![\w./])(?:\.\./)+[\w@-][\w@./-]*")
_INSTALLED_FROM = re.compile(r'"url":\s*"file://([^"]+)"')


def is_project(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in (".git", *MANIFESTS))


def enclosing(root: Path) -> list[Path]:
    """The repository or monorepo that the workspace is a part of. The home folder is never one."""
    users_home = Path(os.path.realpath(Path.home()))
    above = [folder for folder in root.parents if not users_home.is_relative_to(folder)]
    if (top := repository_top(root)) == root:
        return []
    if top in above:
        return [top]
    return [folder for folder in above if is_project(folder)][-1:]


def linked(root: Path) -> list[Path]:
    """The projects that this one depends on by path, such as `../shared` or an editable install."""
    texts = [small_files.read(root / name) for name in MANIFESTS]
    named = [root / path for text in texts for path in _UPWARD_PATH.findall(text)]
    if environment := programs.virtualenv(root, root):
        for packages in environment.glob("lib/*/site-packages"):
            named += _installed_by_path(packages, packages.stat().st_mtime_ns)
    users_home = Path(os.path.realpath(Path.home()))
    found = []
    for path in dict.fromkeys(Path(os.path.realpath(path)) for path in named):
        others = (folder for folder in (path, *path.parents) if not root.is_relative_to(folder))
        project = next(filter(is_project, others), None)
        if project and not project.is_relative_to(root) and not users_home.is_relative_to(project):
            found.append(project)
    return list(dict.fromkeys(found))[:MAX_LINKED]


@lru_cache(maxsize=8)
def _installed_by_path(packages: Path, changed_ns: int) -> list[Path]:
    records = map(small_files.read, packages.glob("*.dist-info/direct_url.json"))
    found = [Path(unquote(path)) for record in records for path in _INSTALLED_FROM.findall(record)]
    lines = (line for file in packages.glob("*.pth") for line in small_files.read(file).splitlines())
    return found + [Path(line.strip()) for line in lines if os.path.isabs(line) and "\0" not in line]


def base_python(environment: Path) -> list[Path]:
    """The installation that a virtualenv was made from."""
    named = re.findall(r"(?m)^home\s*=\s*(.+?)\s*$", small_files.read(environment / "pyvenv.cfg"))
    prefixes = [Path(folder).parent for folder in named[:1] if os.path.isabs(folder)]
    return [prefix for prefix in prefixes if any(prefix.glob("lib/py*/os.py")) or (prefix / "Lib/os.py").is_file()]
