"""On a disk that ignores letter case or Unicode form, as macOS's does. CONTRIBUTING.md says how to get one."""

import os
import unicodedata

import pytest

from agentic_workspace.base.settings import home
from agentic_workspace.store import seal
from tests.support import Project

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "café.py") for form in ("NFC", "NFD"))


@pytest.fixture(params=[("Main.py", "main.py"), (DECOMPOSED, COMPOSED)], ids=["case", "form"])
def twins(request, project):
    """A file's name on the disk, and another spelling that leads to it."""
    real, other = request.param
    project[f"src/{real}"] = "x = 1\n"
    if f"src/{other}" not in project:
        pytest.skip("this disk tells these names apart")
    return f"src/{real}", f"src/{other}"


def test_an_edit_by_the_other_spelling_keeps_the_name_and_is_undone(project, twins):
    real, other = twins
    call = project.session()
    call("edit", "replace", path=other, search="1", replace="2").ok()
    assert project.files() == {real: b"x = 2\n"}
    call("edit", "rollback").ok()
    assert project.files() == {real: b"x = 1\n"}


def test_creating_the_other_spelling_overwrites_nothing(project, twins):
    real, other = twins
    assert project.session()("edit", "create", path=other, content="y = 2\n").code
    assert project.files() == {real: b"x = 1\n"}


def test_git_finds_the_file_by_the_other_spelling(project, twins):
    _, other = twins
    project.commit_all()
    call = project.session()
    call("edit", "replace", path=other, search="1", replace="2").ok()
    assert "+x = 2" in call("vcs", "diff", paths=[other]).ok().text
    call("vcs", "commit", message="Change x", paths=[other]).ok()
    assert project.git("status", "--porcelain") == ""


def test_a_secret_is_secret_by_the_other_spelling(project, twins):
    real, other = twins
    project.session(secret_patterns=[real])("inspect", "read", path=other).refused("PROTECTED_PATH")


@pytest.fixture
def respelled(project):
    other = Project.__new__(Project)
    other.root = project.root.with_name(project.root.name.upper())
    if not os.path.exists(other.root):
        pytest.skip("this disk tells these names apart")
    return other


def test_what_waits_in_a_folder_is_accepted_under_its_other_spelling(project, respelled):
    call = project.session("manual")
    waiting = call("edit", "create", path="a.txt", content="x").id("approval")
    assert waiting in respelled.cli("accept", waiting).stdout
    call("edit", "create", path="a.txt", content="x").ok()
    assert project.files() == {"a.txt": b"x"}


def test_what_a_release_kept_under_the_typed_spelling_still_counts(project, respelled, monkeypatch):
    with monkeypatch.context() as released:
        released.setattr(home, "one_spelling", lambda root: root)
        mark, key = seal.seal("request", b"data", respelled.root), home.folder_key(respelled.root)
    (home.state_dir() / "approvals" / key).mkdir(parents=True)
    assert seal.is_sealed(mark, "request", b"data", respelled.root) and home.folder_key(respelled.root) == key
