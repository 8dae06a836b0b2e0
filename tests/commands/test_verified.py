import pytest

from agentic_workspace.commands.runners import identify
from agentic_workspace.store import evidence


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
