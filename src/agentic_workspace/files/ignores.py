"""Which files are left out of listings, searches and the index.

In falling order: `.agenticignore` and `.ignore`; the folders that tools own, unless git tracks files in them;
`.gitignore`. Among files of one kind the deeper wins, and within a file the later line. A `!` line brings back what a
lower kind hides only from the workspace's top folder, so that one look tells whether ripgrep, which knows only
`.gitignore`, sees enough.
"""

import os
import re
import shutil
import stat
import subprocess
import sys
from collections.abc import Container
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.files import globs
from agentic_workspace.files.rules import git_folder, repository_top

FILES = (".gitignore", ".ignore", ".agenticignore")
NEVER = frozenset({".git", ".agentic", ".hg", ".svn"})
DEPENDENCIES = frozenset({"node_modules", "bower_components", ".venv", "venv", "site-packages"})
CACHES = frozenset(
    {"__pycache__", ".tox", ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".gradle"}
    | {".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".terraform"}
)
BUILDS = frozenset({"build", "target"})
"""These often hold source, so they count only where a tool has left one of its `MARKS`."""
MARKS = ("CACHEDIR.TAG", "CMakeCache.txt")
USUAL = DEPENDENCIES | CACHES | BUILDS
MAX_FILE_BYTES = 1_000_000
GIT_SECONDS = 10
_GIT = "git.exe" if sys.platform == "win32" else "git"
_WILD = re.compile(r"[*?\[\\]")


class Patterns:
    """One ignore file. Most names match no line, and a set, a suffix test and two regexes tell so at once."""

    def __init__(self, text: str) -> None:
        self.lines: list[tuple[str, bool, bool, bool]] = []
        names, suffixes, wild_names, paths = set(), [], [], []
        for line in text.split("\n"):
            line = line.removesuffix("\r")
            line = line.rstrip(" ") + (" " if line.endswith(" ") and line.rstrip(" ").endswith("\\") else "")
            glob = line.removeprefix("!").removesuffix("/")
            if not glob or line.startswith("#"):
                continue
            anchored, expression = "/" in glob, globs.translate(glob.removeprefix("/"))
            self.lines.insert(0, (expression, anchored, line.endswith("/"), not line.startswith("!")))
            if anchored:
                paths.append(expression)
            elif not _WILD.search(glob):
                names.add(glob)
            elif glob[0] == "*" and not _WILD.search(glob, 1):
                suffixes.append(glob[1:])
            else:
                wild_names.append(expression)
        self.brings_back = not all(hides for *_, hides in self.lines)
        self._names, self._suffixes = names, tuple(suffixes)
        self._wild, self._paths = (re.compile("|".join(each), re.S) if each else None for each in (wild_names, paths))
        self._ordered: dict[tuple[bool, bool], tuple[re.Pattern[str], list[int]]] = {}

    def verdict(self, folder: str, name: str, is_folder: bool) -> bool | None:
        """Whether the last line that matches hides it. `folder` is relative to the file, and ends in a slash."""
        if not (
            name in self._names
            or name.endswith(self._suffixes)
            or (self._wild and self._wild.fullmatch(name))
            or (self._paths and self._paths.fullmatch(folder + name))
        ):
            return None
        places = [*self._latest(name, False, is_folder), *self._latest(folder + name, True, is_folder)]
        return self.lines[min(places)][3] if places else None

    def _latest(self, text: str, anchored: bool, is_folder: bool) -> list[int]:
        if (anchored, is_folder) not in self._ordered:
            places = [at for at, line in enumerate(self.lines) if line[1] == anchored and (is_folder or not line[2])]
            either = "|".join(f"{self.lines[at][0]}()" for at in places)
            self._ordered[anchored, is_folder] = re.compile(either, re.S), places
        expression, places = self._ordered[anchored, is_folder]
        found = expression.fullmatch(text)
        return [places[found.lastindex - 1]] if found and found.lastindex else []


class Layer(NamedTuple):
    patterns: Patterns
    depth: int
    """How many characters of a workspace name lead to the file's folder."""
    above: str = ""
    """For a file above the workspace: the way down from it."""


class Rules(NamedTuple):
    """What holds in one folder, the strongest layer first."""

    root: str
    """Absolute, and ends in a separator."""
    private: frozenset[str] = frozenset()
    usual: frozenset[str] = USUAL
    own: tuple[Layer, ...] = ()
    git: tuple[Layer, ...] = ()
    heeds_gitignore: bool = True

    def within(self, folder: str, present: Container[str] | None = None) -> "Rules":
        """With the ignore files of `folder`, which is empty or ends in a slash. `present` saves looking for them."""
        rules = self
        for name in FILES if self.heeds_gitignore else FILES[1:]:
            there = os.access(self.root + folder + name, os.F_OK) if present is None else name in present
            if there and (patterns := _load(self.root + folder + name)):
                layer = (Layer(patterns, len(folder)),)
                rules = (
                    rules._replace(git=layer + rules.git) if name == FILES[0] else rules._replace(own=layer + rules.own)
                )
        return rules

    def hides(self, folder: str, name: str, is_folder: bool) -> bool:
        if name in NEVER or (is_folder and folder + name in self.private):
            return True
        for patterns, depth, _ in self.own:
            if (verdict := patterns.verdict(folder[depth:], name, is_folder)) is not None:
                if verdict or not depth:
                    return verdict
                break
        if is_folder and name in self.usual and (name not in BUILDS or self._is_marked(folder + name)):
            return True
        for patterns, depth, above in self.git:
            if (verdict := patterns.verdict(above + folder[depth:], name, is_folder)) is not None:
                return verdict
        return False

    @property
    def overrules_git(self) -> bool:
        return any(layer.patterns.brings_back and not layer.depth for layer in self.own)

    def _is_marked(self, folder: str) -> bool:
        return any(os.access(f"{self.root}{folder}/{name}", os.F_OK) for name in MARKS)


def rules_above(root: Path, private: frozenset[str], folder: str) -> Rules:
    """What the folders above `folder` lay down. One that is asked for by name is shown even if they hide it."""
    top = repository_top(root)
    bare = Rules(os.path.join(root, ""), private, _untracked(top) if top else USUAL)
    rules, passed = bare._replace(git=_repository_layers(root, top) if top else ()), ""
    for name in folder.split("/")[:-1]:
        rules = rules.within(passed)
        is_hidden = rules.hides(passed, name, True)
        passed += name + "/"
        # A virtualenv's own .gitignore hides all of it, and its packages are in a folder that is usually left out.
        if (is_hidden and name in DEPENDENCIES) or _hides_itself(bare.root + passed):
            bare = bare._replace(usual=bare.usual - DEPENDENCIES, heeds_gitignore=False)
        if is_hidden or not bare.heeds_gitignore:
            rules = bare
    return rules


def _hides_itself(folder: str) -> bool:
    patterns = _load(folder + FILES[0])
    return bool(patterns and not patterns.brings_back and patterns.verdict("", "any name", False))


def _untracked(top: Path) -> frozenset[str]:
    """The usual names under which git tracks nothing."""
    try:
        status = (git_folder(top) / "index").stat()
        return _ask_git(top, status.st_mtime_ns, status.st_size) if stat.S_ISREG(status.st_mode) else USUAL
    except (OSError, subprocess.TimeoutExpired):
        return USUAL


@lru_cache(maxsize=8)
def _ask_git(top: Path, *index_version: int) -> frozenset[str]:
    """Never a git from inside the project, and with the one setting off through which this would start a program."""
    found = (shutil.which(os.path.join(folder, _GIT)) for folder in os.get_exec_path() if os.path.isabs(folder))
    git = next((path for path in found if path and not Path(os.path.realpath(path)).is_relative_to(top)), None)
    if git is None:
        return USUAL
    words = [git, f"--git-dir={top / '.git'}", "-c", "core.fsmonitor=", "ls-files", "-z"]
    env = os.environ | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
    done = subprocess.run(words, cwd=top, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=GIT_SECONDS)
    folders = {name.rpartition("/")[0] for name in os.fsdecode(done.stdout).split("\0")}
    return USUAL.difference(part for folder in folders for part in folder.split("/"))


def _repository_layers(root: Path, top: Path) -> tuple[Layer, ...]:
    """`.git/info/exclude`, and the `.gitignore` files between the repository's top and the workspace."""
    parts = root.relative_to(top).parts
    files = [(0, top / ".git/info/exclude"), *((at, top.joinpath(*parts[:at], FILES[0])) for at in range(len(parts)))]
    loaded = [(at, patterns) for at, path in reversed(files) if (patterns := _load(str(path)))]
    for end, name in enumerate(parts):
        verdicts = (each.verdict(_slashed(parts[at:end]), name, True) for at, each in loaded if at <= end)
        if next((verdict for verdict in verdicts if verdict is not None), False):
            return ()  # The workspace is no part of that repository, as under a home folder that ignores `*`.
    return tuple(Layer(patterns, 0, _slashed(parts[at:])) for at, patterns in loaded)


def _slashed(parts: tuple[str, ...]) -> str:
    return "".join(part + "/" for part in parts)


def _load(path: str) -> Patterns | None:
    try:
        if not stat.S_ISREG(os.lstat(path).st_mode):
            return None
        with open(path, "rb") as file:
            return _compiled(file.read(MAX_FILE_BYTES))
    except OSError:
        return None


@lru_cache(maxsize=512)
def _compiled(data: bytes) -> Patterns | None:
    patterns = Patterns(data.decode("utf-8-sig", "surrogateescape"))
    return patterns if patterns.lines else None
