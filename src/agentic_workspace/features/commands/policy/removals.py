"""Whether `rm`, `mv` or `find -delete` would take away anything that is the user's."""

import glob
import os
import stat
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, takewhile
from pathlib import Path

from agentic_workspace.features.commands.words import UNKNOWN
from agentic_workspace.store import Store, ownership
from agentic_workspace.store.changes import FOLDER, MAX_PATHS, State, file_state, link_state

PROGRAMS = ("rm", "mv", "unlink", "shred", "find")


class Removals:
    def __init__(self, store: Store) -> None:
        self._store = store

    def loses(self, words: Sequence[str], folders: Collection[Path] | None) -> bool:
        """`folders` are all those that it may run in, or None if they cannot be told."""
        if not (targets := _targets(words)):
            return False
        if folders is None or any(UNKNOWN in word for word in words):
            return True
        named = [path for folder in folders for path in _named(words[0], targets, folder)]
        paths = list(islice(chain.from_iterable(map(_with_contents, named)), MAX_PATHS + 1))
        return len(paths) > MAX_PATHS or not all(map(self._is_own, paths))

    @cached_property
    def _own(self) -> dict[str, State]:
        return ownership.made(self._store)

    def _is_own(self, path: Path) -> bool:
        root = self._store.root
        if not path.is_relative_to(root) or (name := path.relative_to(root).as_posix()) not in self._own:
            return False
        status = os.lstat(path)
        if stat.S_ISREG(status.st_mode) and status.st_size == self._own[name].size:
            return ownership.is_own(self._own, name, file_state(path.read_bytes(), None, {}))
        if stat.S_ISLNK(status.st_mode):
            return ownership.is_own(self._own, name, link_state(os.readlink(path)))
        return stat.S_ISDIR(status.st_mode) and ownership.is_own(self._own, name, FOLDER)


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


def _named(program: str, targets: Sequence[str], folder: Path) -> Iterator[Path]:
    """It is not known whether a word was quoted, so it counts both as a name and as a pattern."""

    def matching(word: str) -> list[str]:
        return [word, *islice(glob.iglob(word, root_dir=folder, recursive=True), MAX_PATHS + 1)]

    names = [name for word in targets for name in matching(word)]
    if program == "mv" and (folder / targets[-1]).is_dir():
        sources = [name for word in targets[:-1] for name in matching(word)]
        names = [*sources, *(os.path.join(targets[-1], Path(name).name) for name in sources)]
    for name in dict.fromkeys(names):
        parent, last = os.path.split(os.path.join(folder, name))
        # With a slash after it, a link means the folder that it leads to.
        yield Path(os.path.normpath(os.path.join(os.path.realpath(parent), last)))


def _with_contents(path: Path) -> Iterator[Path]:
    if os.path.lexists(path):
        yield path
    for folder, folders, files in os.walk(path) if not path.is_symlink() else ():
        yield from (Path(folder, name) for name in (*folders, *files))
