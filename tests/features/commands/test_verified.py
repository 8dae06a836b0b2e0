import errno

import pytest

from agentic_workspace.features.commands.checks.runners import identify
from agentic_workspace.features.commands.undo import listing, recording
from agentic_workspace.store import commit, evidence
from tests.features.commands.helpers import script


@pytest.mark.parametrize(
    "command", ["python --version", "pytest --version", "pytest --co", "npm install", "python main.py", "node -e 1"]
)
def test_what_verifies_nothing(command):
    assert identify(command) is None


@pytest.mark.parametrize(
    "spellings",
    [
        ("pytest", "python3 -B -m pytest -q --tb=short -o pythonpath=.", "uv run pytest -x"),
        ("npm test", "npm run test --silent"),
        ("python test_a.py", "python3 -B ./test_a.py"),
    ],
)
def test_spellings_of_one_check(spellings):
    assert identify(spellings[0]) and all(identify(each) == identify(spellings[0]) for each in spellings)


def test_a_failure_stands_until_that_check_passes(project):
    project["test_a.py"] = "import unittest\nclass A(unittest.TestCase):\n    def test(self): open('ok').close()\n"
    project["test_b.py"], call = "", project.session()

    def verified(command):
        call("command", "run", command=command).ok()
        return evidence.current(project.store).passed

    assert not verified("python --version") and verified("python test_b.py")
    assert not verified("python -m unittest test_a") and not verified("python --version")
    call("edit", "create", path="ok", content="").ok()
    assert not verified("python test_b.py")
    assert (
        "FAILED earlier and not passed since: `python -m unittest test_a`" in evidence.current(project.store).sentence()
    )
    assert verified("python -m unittest")


def test_evidence_of_the_first_format_opens(project):
    project.session()("edit", "create", path="a", content="")
    project[".agentic/evidence.json"] = '{"last_edit": "tx_aaaaa", "exits": {"pytest": 0}}'
    assert evidence.current(project.store).passed


def test_the_last_edit_is_named_through_edits_and_previews(project):
    call = project.session()
    for name in "ab":
        made = call("edit", "create", path=name, content="").id("tx")
        call("edit", "preview", operations=[{"action": "create", "path": "c", "content": ""}]).ok()
        assert evidence.current(project.store).last_edit == made


def test_an_edit_follows_the_last_edit_that_the_first_format_names(project):
    call = project.session()
    call("edit", "create", path="a", content="").ok()
    project[".agentic/evidence.json"] = '{"last_edit": "tx_aaaaa", "exits": {}}'
    made = call("edit", "create", path="b", content="").id("tx")
    assert evidence.current(project.store).last_edit == made


def test_a_check_is_overtaken_by_a_second_change_of_the_same_name(project):
    store = project.store
    evidence.edited(store, "git checkout")
    started = evidence.current(store).moment
    evidence.edited(store, "git checkout")
    evidence.ran(store, evidence.CheckRun("pytest", 0, "pytest", []), started)
    assert not evidence.current(store).passed


def test_a_check_whose_changes_are_recorded_at_the_second_try_still_counts(project, monkeypatch):
    def full(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    call = project.session()
    call("edit", "create", path="test_a.py", content="open('made', 'w')").ok()
    with monkeypatch.context() as patched:
        patched.setattr(commit, "_keep", full)
        assert "not recorded yet" in call("command", "run", command="python test_a.py").text
    call("inspect", "list").ok()
    assert evidence.current(project.store).passed


def test_a_run_whose_changes_cannot_be_seen_voids_earlier_checks_but_not_itself(project, monkeypatch):
    call = project.session(sandbox="off")
    monkeypatch.setattr(listing, "MAX_NAMES", 1)
    project["a.py"] = project["test_a.py"] = ""
    assert "not recorded" in call("command", "run", command="python test_a.py").text
    assert evidence.current(project.store).passed
    assert "not recorded" in script(call, "open('a.py', 'w').write('broken')").text
    assert not evidence.current(project.store).passed


def test_a_run_whose_changes_are_not_seen_yet_voids_earlier_checks(project, call, monkeypatch):
    def full(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    project["test_a.py"] = ""
    call("command", "run", command="python test_a.py").ok()
    assert evidence.current(project.store).passed
    monkeypatch.setattr(recording, "_record", full)
    assert "not recorded yet" in script(call, "open('a.py', 'w')").text
    assert not evidence.current(project.store).passed
