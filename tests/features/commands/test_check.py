import json
import os
import shutil
import sys
import sysconfig

import pytest

from agentic_workspace.spawn.programs import SCRIPTS
from agentic_workspace.store import evidence
from tests.features.commands.helpers import program
from tests.support import needs
from tests.systems import needs_bash


@pytest.fixture
def python_tools(project, monkeypatch):
    """The test run's own pytest and ruff, as the project's. On PATH, so that the sandbox shows them."""
    ours = sysconfig.get_path("scripts")
    for name in ("pytest", "ruff"):
        code = f"import subprocess, sys\nsys.exit(subprocess.call([{shutil.which(name, path=ours)!r}, *sys.argv[1:]]))"
        program(project, f".venv/{SCRIPTS}/{name}", code)
    monkeypatch.setenv("PATH", os.environ["PATH"] + os.pathsep + sys.prefix)


def test_a_python_project_fails_and_then_passes(project, call, python_tools):
    project["ruff.toml"] = "lint.select = ['F']"
    project["calc.py"] = "import os\ndef add(a, b):\n    return a + b + 1\n"
    project["tests/test_calc.py"] = "from calc import add\n\ndef test_add():\n    assert add(1, 2) == 3\n"
    answer = call("command", "check").ok()
    assert answer.text.startswith("2 of 2 checks failed") and len(answer.text) < 700, answer.text
    assert "calc.py:1: F401" in answer.text and "tests/test_calc.py:4: test_add: assert 4 == 3" in answer.text
    call("edit", "replace", path="calc.py", search=" + 1", replace="").ok()
    assert "1 passed" in call("command", "check").text and not evidence.current(project.store).passed
    call("edit", "replace", path="calc.py", search="import os\n", replace="").ok()
    assert call("command", "check").data["passed"] and evidence.current(project.store).passed


def test_unittest_stands_in_and_skips_are_named(project):
    project[".flake8"] = ""
    project["test_a.py"] = (
        "import unittest\nclass T(unittest.TestCase):\n    def test_x(self):\n        self.fail('no')\n"
    )
    text = project.session(allowed_executables="python")("command", "check").ok().text
    assert "test_a.py:4: test_x: AssertionError: no" in text and "allowed_executables flake8 --add" in text
    project.session(allowed_executables="git")("command", "check").refused("NOT_ALLOWED")


@pytest.mark.parametrize("allowed", ["pytest", "python"])
@pytest.mark.parametrize("package", ["shop", "src/shop"])
def test_tests_inside_a_package_are_run(project, python_tools, package, allowed):
    project[f"{package}/__init__.py"] = "PRICE = 4\n"
    project[f"{package}/tests/__init__.py"] = ""
    project[f"{package}/tests/test_price.py"] = (
        "import unittest\nfrom .. import PRICE\n"
        "class T(unittest.TestCase):\n    def test_x(self):\n        self.assertEqual(PRICE, 3)\n"
    )
    text = project.session(allowed_executables=allowed)("command", "check").ok().text
    assert f"{package}/tests/test_price.py:5: " in text and "4 != 3" in text, text


@needs("npm")
def test_a_node_project(project, call):
    project["package.json"] = json.dumps({"scripts": {"test": "node --test"}})
    project["a.test.js"] = (
        "const t = require('node:test');\nt('adds', () => {\n  require('assert').strictEqual(4, 3);\n});\n"
    )
    text = call("command", "check").ok().text
    assert "a.test.js:3: adds" in text and "4 !== 3" in text and len(text) < 600, text


def test_many_failures_are_counted_and_unknown_output_is_excerpted(project, call):
    project["ruff.toml"] = project["pytest.ini"] = project["a.py"] = ""
    program(project, f".venv/{SCRIPTS}/ruff", "for n in range(1, 501): print(f'a.py:{n}:1: F1 bad')\nexit(1)")
    program(project, f".venv/{SCRIPTS}/pytest", "exit('something odd')")
    answer = call("command", "check")
    assert "a.py:1: F1 bad" in answer.text and " more\n" in answer.text and "something odd" in answer.text
    assert len(answer.text) < 3000 and answer.data["failures"] == 500


def test_no_checks_is_a_refusal_not_a_pass(call):
    call("command", "check").refused("NOT_FOUND")


@needs("npm")
def test_a_node_project_that_was_never_installed_is_told_so(project, call):
    project["package.json"] = json.dumps({"scripts": {"test": "absent-runner"}, "devDependencies": {"tape": "5"}})
    assert "Run `npm install` first" in call("command", "check").ok().text
    project["node_modules/tape/index.js"] = ""
    assert "npm install" not in call("command", "run", command="npm test").ok().text


@needs("npm")
def test_failures_that_two_checks_share_are_listed_once(project, call):
    project["package.json"] = json.dumps({"scripts": {"lint": "node lint.js", "test": "npm run lint"}})
    project["lint.js"] = "console.log('lint.js:1:1: error no-console'); process.exit(1)"
    text = call("command", "check").ok().text
    assert "2 of 2 checks failed" in text and text.count("no-console") == 1


def test_a_long_failed_run_shows_its_one_error_and_not_its_passes(project, call):
    lines = [f"  {n}:1  warning  No magic{' ' * 60}rule\nok {n} fine" for n in range(300)]
    lines[150] = "  150:3  error  Keys out of order"
    project["out.txt"] = "\n".join(lines)
    text = call("command", "run", command="python -c \"print(open('out.txt').read()); exit(1)\"").ok().text
    assert "Keys out of order" in text and " fine" not in text and "No magic  rule" in text


@pytest.mark.parametrize(
    ("printed", "points"),
    [("'odd'", False), ("'a.py:1:1: bad'", False), ("'a.py:1:1: bad' + chr(10) + 'why'", True), ("'x' * 9000", True)],
)
def test_a_check_points_to_its_log_only_when_that_holds_more(project, call, printed, points):
    project["a.py"] = f"exit({printed})"
    answer = call("command", "check", command="python a.py").ok()
    assert [name for name, _ in answer.calls] == ["inspect"] * points and "shortened" not in answer.text


def test_a_check_that_was_stopped_did_not_pass(project, call):
    project["a.py"] = "import signal, time\nsignal.signal(15, lambda *_: exit(0))\ntime.sleep(99)"
    text = call("command", "check", command="python a.py", timeout_seconds=1).refused("TIMEOUT").text
    assert "STOPPED: python a.py" in text and "passed" not in text


@needs("node")
def test_nodes_output_loses_its_noise_and_an_empty_test_run_says_so(project, call):
    assert "proves nothing" in call("command", "check", command="node --test").ok().text
    assert not evidence.current(project.store).passed
    project["a.test.js"] = "require('node:test')('adds', () => {});"
    text = call("command", "run", command="node --test --test-reporter=tap").ok().text
    assert "ok 1 - adds\n1..1" in text and "proves nothing" not in text
    project["bad.js"] = "null.x"
    text = call("command", "run", command="node bad.js").ok().text
    assert "bad.js:1:" in text and "node:internal" not in text


def test_checking_the_command_of_a_background_job_gives_its_status(project, call):
    project["serve.py"] = (
        "import os, time\nwhile not os.path.exists('go'): time.sleep(0.2)\nprint('ready', flush=True)\n"
    )
    project["serve.py"] += b"time.sleep(60)"
    job = call("command", "start", command="python serve.py").ok().id("job")
    project["go"] = ""
    answer = call("command", "check", command="python serve.py", until="ready").ok()
    call("command", "cancel")
    assert answer.data["jobId"] == job and "ready" in answer.text


FAILS = "import unittest\nclass T(unittest.TestCase):\n    def test_x(self):\n        self.fail('it ran')\n"


@needs_bash
def test_the_stated_command_takes_the_place_of_the_detected_tests(project):
    project["test_a.py"] = FAILS
    project["verify.py"] = "exit('the stated one')"
    text = project.session(test_command="python verify.py && echo fine")("command", "check").ok().text
    assert "the stated one" in text
    assert "it ran" not in text


def test_the_package_that_was_edited_is_checked_too(project):
    project["test_top.py"] = FAILS.replace("self.fail('it ran')", "pass")
    project["tools/sync/pyproject.toml"], project["tools/sync/test_a.py"] = "", FAILS
    call = project.session(allowed_executables="python")
    assert call("command", "check").ok().data["passed"]
    call("edit", "create", path="tools/sync/new.py", content="X = 1\n").ok()
    assert "tools/sync/test_a.py:4: test_x" in call("command", "check").ok().text


def test_tests_do_not_run_on_old_binaries_after_a_failed_build(project, call):
    project["CMakeLists.txt"] = "enable_testing()"
    program(project, f".venv/{SCRIPTS}/cmake", "exit('no compiler')")
    program(project, f".venv/{SCRIPTS}/ctest", "print('old binaries pass')")
    answer = call("command", "check").ok()
    assert "no compiler" in answer.text
    assert "old binaries" not in answer.text
