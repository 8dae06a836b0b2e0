"""Tells whether a file holds work of the user's that git has no copy of.

It does not if git has the file as it is, or if the model alone made it so from a version that git has.
"""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from agentic_workspace.errors import Refusal
from agentic_workspace.features.git import paths, status
from agentic_workspace.features.git.repository import Repository
from agentic_workspace.features.git.status import PathStatus
from agentic_workspace.store import Store, ownership

MAX_FILES = 200
MAX_FILE_BYTES = 20_000_000


def any_in(repo: Repository, names: Sequence[str], *, index_stays: bool) -> bool:
    """Among the tracked files under `names`. Unless `index_stays`, what is only staged is not saved either."""
    entries = [entry for entry in status.read(repo, names, untracked="no").entries if not entry.submodule]
    files = _Files(repo, index_stays)
    return len(entries) > MAX_FILES or not all(map(files.is_saved, entries))


def is_recoverable(repo: Repository, name: str) -> bool:
    """Whether git tracks the file, and overwriting it would lose nothing of the user's."""
    is_tracked = bool(repo.line("ls-files", "--", paths.literal(repo.prefix + name)))
    return is_tracked and not any_in(repo, [name], index_stays=True)


class _Files:
    def __init__(self, repo: Repository, index_stays: bool) -> None:
        self._repo, self._index_stays = repo, index_stays

    def is_saved(self, entry: PathStatus) -> bool:
        path = self._repo.root / entry.name
        if entry.staged not in ".DU" and not self._index_stays and entry.unstaged != ".":
            staged = self._hashes(":0", entry.name)
            if not any(self._comes_from(["HEAD"], entry.name, sha256) for sha256 in staged):
                return False
        if not os.path.lexists(path) or (self._index_stays and entry.unstaged == "."):
            return True
        if path.is_symlink() or not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            return False
        data = path.read_bytes()
        sha256 = hashlib.sha256(data).hexdigest()
        if entry.staged == "U" and (b"<<<<<<< " in data or self._earlier(entry.name, sha256)):
            return True
        copies = ["HEAD", ":0"] if self._index_stays else ["HEAD"]
        return self._comes_from(copies, entry.name, sha256) or self._is_in_history(entry.name)

    def _comes_from(self, copies: Sequence[str], name: str, sha256: str) -> bool:
        """Whether the model made that version from nothing, or from one of git's `copies`."""
        earlier = self._earlier(name, sha256)
        return ownership.NOTHING in earlier or any(earlier & self._hashes(copy, name) for copy in copies if earlier)

    def _earlier(self, name: str, sha256: str) -> frozenset[str]:
        outer_name = (self._repo.root / name).relative_to(self._repo.outer.root).as_posix()
        return self._versions.get((outer_name, sha256), frozenset())

    @cached_property
    def _versions(self) -> ownership.Versions:
        return ownership.earlier_versions(Store(self._repo.outer.root))

    def _hashes(self, copy: str, name: str) -> set[str]:
        """Of git's copy, with either line end, since git may convert them when it checks a file out."""
        done = self._repo.ask("cat-file", "blob", f"{copy}:{self._repo.prefix}{name}")
        forms = () if done.exit_code else (done.stdout, done.stdout.replace(b"\n", b"\r\n"))
        return {hashlib.sha256(data).hexdigest() for data in forms}

    def _is_in_history(self, name: str) -> bool:
        """Whether some commit has the file as it is now, as after `git checkout OTHER -- FILE`."""
        repo, git_name = self._repo, self._repo.prefix + name
        blob = repo.line("hash-object", "--", git_name)
        if not blob or repo.ask("cat-file", "-e", blob).exit_code:
            return False
        with suppress(Refusal):
            search = ("--all", "-1", "--no-patch", "--format=%h", f"--find-object={blob}")
            return bool(repo.line("log", *search, "--", paths.literal(git_name)))
        return False
