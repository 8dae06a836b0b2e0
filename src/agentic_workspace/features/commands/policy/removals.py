"""Whether `rm`, `mv` or `find -delete` would take away anything that is the user's."""

import glob
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import groupby, islice, pairwise, takewhile
from pathlib import Path

from agentic_workspace.base.settings import Settings
from agentic_workspace.features.commands.words import UNKNOWN
from agentic_workspace.files import disposable, ignores
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.spawn import sandbox
from agentic_workspace.store import Store, ownership
from agentic_workspace.store.changes import MAX_PATHS, State

PROGRAMS = ("rm", "mv", "unlink", "shred", "find")


class Removals:
    def __init__(self, workspace: Workspace, settings: Settings, is_recoverable: Callable[[str], bool]) -> None:
        """`is_recoverable` says whether git has all of the user's work in a file, so that it may be overwritten."""
        self._root, self._settings, self._is_recoverable = workspace.root, settings, is_recoverable

    def loses(self, words: Sequence[str], folders: Collection[Path] | None) -> bool:
        """`folders` are all those that it may run in, or None if they cannot be told."""
        if not (targets := _targets(words)):
            return False
        if folders is None or any(UNKNOWN in word for word in words):
            return True
        return any(self._loses_in(folder, words, targets) for folder in folders)

    def can_go(self, paths: Iterable[Path]) -> bool:
        """Whether they, and all in them, are only caches, build output, temporary files and the model's own."""
        waiting = list(islice(paths, MAX_PATHS + 1))
        for path in waiting:
            if len(waiting) > MAX_PATHS:
                return False
            if not os.path.lexists(path) or self.is_temporary(path):
                continue
            if not path.is_relative_to(self._root):
                return False
            name = path.relative_to(self._root).as_posix()
            if disposable.is_disposable(self._root, name):
                continue
            if not ownership.is_own_on_disk(self._own, self._root, name):
                return False
            if path.is_dir() and not path.is_symlink():
                waiting += path.iterdir()
        return True

    def _loses_in(self, folder: Path, words: Sequence[str], targets: list[str]) -> bool:
        if words[0] == "find":
            starts, patterns = _named(targets, folder), _name_patterns(words)
            return not self.can_go(_found(starts, patterns) if patterns else starts)
        if words[0] != "mv" or len(targets) < 2 or any(word.startswith(("-t", "--target")) for word in words):
            return not self.can_go(_named(targets, folder))
        sources, replaced = _named(targets[:-1], folder), _named(targets[-1:], folder)
        if (folder / targets[-1]).is_dir() and "-T" not in words:
            replaced = [folder.joinpath(targets[-1]).resolve() / source.name for source in sources]
        return not self.can_go([*sources, *(path for path in replaced if not self._can_be_replaced(path))])

    def _can_be_replaced(self, path: Path) -> bool:
        is_ours = path.is_relative_to(self._root) and path.is_file()
        return is_ours and self._is_recoverable(path.relative_to(self._root).as_posix())

    def is_temporary(self, path: Path) -> bool:
        """A confined command has a /tmp of its own, so the one that we see here is not the one that it changes."""
        if path.is_relative_to(self._root) or self._root.is_relative_to(path) or not path.is_relative_to("/tmp"):
            return False
        return sandbox.CAN_REDIRECT and not sandbox.obstacle(self._root, self._settings)

    @cached_property
    def _own(self) -> dict[str, State]:
        return ownership.made(Store(self._root))


def as_find_delete(words: list[str]) -> list[Sequence[str]]:
    """`find ... -exec rm -rf {} +` spelled with `-delete`, so that it is judged by what it finds. Otherwise nothing."""
    if words[0] != "find" or words.count("-exec") != 1 or not {"-execdir", "-ok", "-okdir"}.isdisjoint(words):
        return []
    at = words.index("-exec")
    started = [word for word in words[at + 1 :] if word not in ("-r", "-f", "-rf", "-fr", "-v", "--")]
    return [[*words[:at], "-delete"]] if started in (["rm", "{}", "+"], ["rm", "{}", ";"]) else []


def _targets(words: Sequence[str]) -> list[str]:
    name, *rest = words
    if name == "find":
        starts = takewhile(
            lambda word: word[:1] not in "-(!", (word for word in rest if word not in ("-L", "-H", "-P"))
        )
        return (list(starts) or ["."]) if "-delete" in rest else []
    end = rest.index("--") if "--" in rest else len(rest)
    values = [word.partition("=")[2] if word.startswith("-") else word for word in rest[:end]]
    return list(filter(None, [*values, *rest[end + 1 :]]))


def _name_patterns(words: Sequence[str]) -> list[str]:
    """Patterns of which all that `find` deletes matches one. None are given if its tests do not make that certain."""
    tests = words[: words.index("-delete")]
    is_negated = any(word in ("!", "-not") and following != "-path" for word, following in pairwise(tests))
    if is_negated or words.count("-delete") > 1 or not {"-L", "-follow", ","}.isdisjoint(tests):
        return []
    choices = [list(group) for is_or, group in groupby(tests, lambda word: word in ("-o", "-or")) if not is_or]
    deleting = [choice for choice in choices[:-1] if choice[-1] != "-prune" or "(" in tests] + choices[-1:]
    patterns = [[value for test, value in pairwise(choice) if test == "-name"] for choice in deleting]
    return [each[0] for each in patterns] if all(patterns) else []


def _found(starts: Iterable[Path], patterns: Sequence[str]) -> Iterator[Path]:
    for start in starts:
        if any(fnmatchcase(start.name, pattern) for pattern in patterns):
            yield start
        for folder, folders, files in os.walk(start):
            names = [name for name in (*folders, *files) if any(fnmatchcase(name, each) for each in patterns)]
            yield from (Path(folder, name) for name in names)
            folders[:] = [name for name in folders if name not in names and name not in ignores.DEPENDENCIES]


def _named(targets: Sequence[str], folder: Path) -> list[Path]:
    """It is not known whether a word was quoted, so it counts both as a name and as a pattern."""
    matches = (islice(glob.iglob(word, root_dir=folder, recursive=True), MAX_PATHS + 1) for word in targets)
    paths = []
    for name in dict.fromkeys([*targets, *(name for each in matches for name in each)]):
        parent, last = os.path.split(os.path.join(folder, name))
        # With a slash after it, a link means the folder that it leads to.
        paths.append(Path(os.path.normpath(os.path.join(os.path.realpath(parent), last))))
    return paths
