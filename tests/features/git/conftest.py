import subprocess

import pytest

from tests.systems import UNDER_WINE


@pytest.fixture
def repo(project):
    """A project with one commit."""
    project["a.txt"] = "one\ntwo\nthree\n"
    project["src/b.py"] = "x = 1\n"
    project.commit_all()
    return project


@pytest.fixture
def vcs(repo):
    call = repo.session(allow_destructive=True)
    return lambda action, **fields: call("vcs", action, **fields)


@pytest.fixture
def script():
    def write(path, body):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(f"#!/bin/sh\n{body}\n".encode())
        path.chmod(0o755)
        return path

    return write


class Origin:
    """A bare repository, and a second clone of it that stands for a colleague."""

    def __init__(self, repo, folder):
        self.path, self.other = folder / "origin.git", folder / "other"
        repo.git("clone", "-q", "--bare", ".", str(self.path))
        repo.git("remote", "add", "origin", str(self.path))
        repo.git("fetch", "-q", "origin")
        repo.git("branch", "-q", "-u", "origin/main")
        repo.git("clone", "-q", str(self.path), str(self.other))

    def git(self, *words):
        return subprocess.run(["git", *words], cwd=self.path, check=True, capture_output=True, text=True).stdout.strip()

    def gains(self, name):
        (self.other / name).write_bytes(b"theirs\n")
        for words in (["add", "-f", name], ["commit", "-qm", f"Add {name}"], ["push", "-q"]):
            subprocess.run(["git", *words], cwd=self.other, check=True, capture_output=True)


@pytest.fixture
def origin(repo, tmp_path):
    if UNDER_WINE:
        pytest.skip("git reaches a remote through its sh, which crashes under Wine")
    return Origin(repo, tmp_path)


@pytest.fixture
def below(repo):
    """A workspace one folder below the top of `repo`, which has uncommitted work of the user's outside it."""
    repo["app [x]/in.txt"] = "inside\n"
    repo.commit_all()
    repo["a.txt"] = "OUTSIDE staged\n"
    repo.git("add", "a.txt")
    repo["loose.txt"] = "OUTSIDE untracked\n"
    inner = type(repo).__new__(type(repo))
    inner.root = repo.root / "app [x]"
    return inner
