"""What a task's check can call. This file's text is put before the check's, and both run in the project's sandbox."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def read(name: str) -> str:
    return Path(name).read_text(encoding="utf-8")


def git(*words: str) -> str:
    return subprocess.run(["git", *words], capture_output=True, encoding="utf-8").stdout.strip()


def branch() -> str:
    return git("branch", "--show-current")


def commit_count(revision: str = "HEAD") -> int:
    return int(git("rev-list", "--count", revision))


def committed_files() -> list[str]:
    """Those that the last commit changed."""
    return git("show", "--name-only", "--format=").split()


def is_clean() -> bool:
    return not git("status", "--porcelain")


def mentions(word: str, *paths: str) -> list[str]:
    """The files that hold `word`."""
    return git("grep", "--untracked", "--files-with-matches", "--word-regexp", "-F", word, "--", *paths).split()


def node(script: str) -> None:
    """Runs JavaScript, which has `assert`."""
    head = "const assert = require('node:assert');\n"
    subprocess.run(["node", "-"], input=head + script, encoding="utf-8", check=True)


def tests_pass() -> bool:
    return subprocess.run(sys.argv[1:], capture_output=True).returncode == 0


def tests_notice(name: str, old: str, new: str) -> bool:
    """Whether the tests pass, and fail once the file is broken in this way."""
    original = read(name)
    assert old in original, f"{name} was changed"
    if not tests_pass():
        return False
    Path(name).write_bytes(original.replace(old, new).encode())
    try:
        return not tests_pass()
    finally:
        Path(name).write_bytes(original.encode())


@contextmanager
def raises(kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except kind:
        return
    raise AssertionError(f"{kind.__name__} was not raised")
