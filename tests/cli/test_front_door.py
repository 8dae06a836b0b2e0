import json
import subprocess
import sys

import pytest

from agentic_workspace import cli
from agentic_workspace.cli import _shorthand
from tests.support import PROGRAM


def run(*words, cwd):
    return subprocess.run([*PROGRAM, *words], cwd=cwd, input="", capture_output=True, encoding="utf-8", timeout=60)


@pytest.mark.parametrize(
    ("words", "status", "says"),
    [
        (["serve", "missing"], 1, "missing does not exist"),
        (["-C", "missing", "pending"], 1, "missing does not exist"),
        (["serve", "--set", "sandbx=off"], 1, "Did you mean sandbox"),
        (["serve", "--set", "sandbox"], cli.WRONG_USAGE, "KEY=VALUE"),
        (["acept"], cli.WRONG_USAGE, "accept"),
        (["call", "edit", "{"], 1, "not a JSON object"),
    ],
)
def test_a_mistake_gets_a_line_or_two(project, words, status, says):
    done = run(*words, cwd=project.root)
    assert done.returncode == status and says in done.stderr and len(done.stderr.splitlines()) <= 2 and not done.stdout


def test_call_is_gated_as_a_model_is(project):
    create = '{"action": "create", "path": "a.txt", "content": "é"}'
    assert "APPROVAL_REQUIRED" in project.cli("call", "edit", create, ok=False).stderr
    assert json.loads(project.cli("call", "edit", "-", "--mode", "auto", "--json", stdin=create).stdout)["ok"]
    assert project["a.txt"] == "é".encode()


def test_deciding_finds_the_enclosing_workspace_or_else_the_one_in_use(project, private_home):
    project["deep/er/a.txt"] = ""
    plan = project.session("plan")("plan", "propose", title="One", steps=["a"]).id("plan")
    assert plan in run("pending", cwd=project.root / "deep/er").stdout
    assert plan not in run("pending", cwd=private_home).stdout
    project.cli("use", str(project.root))
    shown = run("accept", cwd=private_home).stdout
    assert plan in shown and str(project.root) in shown


def test_accept_loads_nothing_heavy(project):
    project.session("plan")("plan", "propose", title="One", steps=["a"])
    words = [sys.executable, "-X", "importtime", *PROGRAM[1:], "accept"]
    done = subprocess.run(words, cwd=project.root, capture_output=True, encoding="utf-8", check=True)
    assert not {"mcp", "pydantic", "rich"} & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize(
    ("typed", "has_terminal", "meant"),
    [
        ([], True, ["chat"]),
        (["fix the tests"], True, ["chat", "fix the tests"]),
        (["修复测试"], True, ["chat", "修复测试"]),
        (["-C", "a b", "fix the tests"], False, ["-C", "a b", "run", "fix the tests"]),
        (["--mode", "auto", "-p", "status"], True, ["run", "--mode", "auto", "status"]),
        (["--continue"], True, ["chat", "--continue"]),
        (["stauts"], True, ["stauts"]),
        (["--json", "status"], True, ["--json", "status"]),
    ],
)
def test_a_line_with_no_command_means_chat_or_run(typed, has_terminal, meant):
    assert _shorthand.expand(typed, {"status"}, has_terminal) == meant


def test_print_takes_piped_input_and_continue_goes_on(project, model):
    url = f"--set=model_url={model.url}"
    project.cli("-p", "Explain this log", url, stdin="ERROR: no quince left\n")
    project.cli("--continue", "And now?", url)
    assert "no quince left" in model.said()
    assert "And now?" in model.said()


def test_a_pipe_that_stays_silent_does_not_hang_a_run(project, model):
    argv = [*PROGRAM, "-C", str(project.root), "run", "Hello", f"--set=model_url={model.url}"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.wait(60) == 0
        assert "stdin" in process.stderr.read()
