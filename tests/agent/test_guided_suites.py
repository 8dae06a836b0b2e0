"""Which tests guided work runs: in a monorepo, in a slow suite, and with a command that the user stated."""

import os

import pytest

from agentic_workspace.agent import events
from agentic_workspace.agent.guided import testing
from tests.agent.calc import FIXED, RIGHT, WRONG, block, commands
from tests.support import needs

WHOLE = "python -m unittest discover"
OTHER = "import unittest\nimport {}\nclass T(unittest.TestCase):\n    def test(self):\n        {}\n"
SLOW_THE_FIRST_TIME = """import os, time
if not os.path.exists("warm"):
    os.mkdir("warm")
    while True:
        print("one more")
        time.sleep(0.2)
"""


@pytest.fixture
def fix(guided):
    """Without pytest, each run is one call."""

    def run(*replies, request="The tests fail.", **settings):
        return guided(*replies, allowed_executables="python", **settings).run(request)

    return run


def move(project, folder):
    for name in ("calc.py", "test_calc.py"):
        project[f"{folder}/{name}"] = project[name]
        (project.root / name).unlink()
    project[f"{folder}/pyproject.toml"] = ""


def test_the_package_whose_tests_fail_is_found_and_judges_the_fix(fix, project):
    move(project, "services/prices")
    project["services/mail/pyproject.toml"] = ""
    project["services/mail/test_mail.py"] = OTHER.format("os", "pass")
    outcome = fix(WRONG, RIGHT)
    assert project["services/prices/calc.py"] == FIXED
    assert f"`cd services/prices && {WHOLE}` passes" in outcome.text


def test_the_stated_command_is_the_one_that_is_run(fix, project, seen):
    assert fix(RIGHT, test_command="python -m unittest test_calc").status == "done"
    assert WHOLE not in commands(seen)


def test_a_slow_suite_runs_whole_only_at_the_start_and_the_end(fix, project, seen, monkeypatch):
    monkeypatch.setattr(testing, "SLOW_SECONDS", 0)
    project["test_other.py"] = OTHER.format("os", "pass")
    outcome = fix(WRONG, RIGHT)
    assert "passes (0 failed, 3 passed)" in outcome.text
    assert commands(seen).count(WHOLE) == 2
    assert commands(seen).count("python -m unittest test_calc.py") > 2


def test_what_the_few_tests_miss_is_caught_by_the_whole_suite(fix, project, monkeypatch):
    monkeypatch.setattr(testing, "SLOW_SECONDS", 0)
    project["test_other.py"] = OTHER.format("calc", "assert calc.double(2) == 4")
    fix(block("def double(x):\n    return 10"), guided_attempts=1)
    assert b"return 10" not in project["calc.py"]


def test_a_slow_suite_that_already_fails_elsewhere_does_not_block_a_fix(fix, project, monkeypatch):
    monkeypatch.setattr(testing, "SLOW_SECONDS", 0)
    project["test_other.py"] = OTHER.format("os", "self.fail('it has always failed, for reasons of its own')")
    assert fix(RIGHT, request="Fix `double`").status == "done"
    assert project["calc.py"] == FIXED


def test_a_suite_that_is_still_printing_at_its_limit_is_run_again_with_more_time(fix, project, seen):
    project["warm_up.py"] = SLOW_THE_FIRST_TIME
    project["test_other.py"] = OTHER.format("warm_up", "pass")
    assert fix(RIGHT, reply_seconds=1, max_command_seconds=6).status == "done"
    calls = [event.call.parsed() for event in seen if isinstance(event, events.Called)]
    assert [call.get("timeout_seconds") for call in calls if call.get("command") == WHOLE][:2] == [None, 60]


@needs("cc", "bwrap")
def test_an_example_proves_a_fix_in_a_compiled_language(guided, project, model):
    for name in ("calc.py", "test_calc.py"):
        os.unlink(project.root / name)
    project["calc.c"] = "int twice(int x) {\n    return x + 2;\n}\n"
    model.examples = [block("assert(twice(5) == 10);", "c")]
    fixed = block("int twice(int x) {\n    return x * 2;\n}", "c")
    outcome = guided(fixed).run("`twice` of 5 gives 7, but should give 10")
    assert b"x * 2" in project["calc.c"]
    assert outcome.verified
