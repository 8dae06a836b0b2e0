"""Guided fixes on real files and real test runs, and when work is guided. The model is scripted."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentic_workspace.agent import events
from agentic_workspace.agent.check import Check
from agentic_workspace.agent.conversation import Conversation
from agentic_workspace.store import evidence, transactions
from tests.agent.calc import CALC, FIXED, PADDING, RIGHT, TESTS, WRONG, block, commands
from tests.scripted import Silence
from tests.support import eventually, needs


def test_a_code_block_fixes_the_bug_and_nothing_else_changes(guided, project, model):
    loop = guided(block("def double(x):\n    return x * 2\n\nprint(double(1))\n\ndef demo():\n    pass"))
    outcome = loop.run("The tests fail.")
    assert outcome.status == "done" and "passes (0 failed, 2 passed)" in outcome.text and not outcome.reason
    assert project["calc.py"] == FIXED and evidence.current(project.store).passed
    assert "tools" not in model.prompts[0] and "return x + 2" in model.said() and "7 != 10" in model.said()
    assert "4|" not in model.said() and loop.conversation.messages[-1].text == outcome.text


def test_no_attempt_is_spent_on_a_check_whose_runner_is_not_installed(guided, project, model):
    outcome = guided(RIGHT, check=Check("python -m nox")).run("Fix it")
    assert outcome.status == "failed" and "could not run" in outcome.reason
    assert project["calc.py"] == CALC.encode() and not model.prompts


def test_a_wrong_attempt_is_rolled_back_and_the_next_does_not_see_it(guided, project, model):
    assert guided(WRONG, RIGHT).run("Fix it").status == "done" and project["calc.py"] == FIXED
    assert "x * 3" not in model.said(1) and "15" not in model.said(1)


@pytest.mark.parametrize(
    "reply",
    [WRONG, "I cannot see a bug.", block("def double(x):\n    return (x"), block("def double(x):\n    return x + 2")],
)
def test_giving_up_leaves_the_files_as_they_were_and_says_so(guided, project, model, reply):
    before = project.files()
    outcome = guided(*[reply] * 9, guided_attempts=3).run("Fix it")
    assert outcome.status == "failed" and "Gave up after 3 attempts" in outcome.reason and len(model.prompts) == 3
    assert "The files are as they were" in outcome.reason
    assert {name: project[name] for name in before} == before


def test_a_step_forward_is_kept_and_a_trade_is_not(guided, project):
    project["calc.py"] = CALC.replace("x / 2", "x / 4")
    trade = block("def double(x):\n    return x\n\ndef half(x):\n    return x / 2")
    outcome = guided(RIGHT, trade, guided_attempts=1).run("Fix it")
    assert outcome.status == "failed" and "1 failed, 1 passed" in outcome.reason and "Changed calc.py" in outcome.reason
    assert project["calc.py"] == FIXED.replace(b"x / 2", b"x / 4")


@pytest.mark.parametrize(
    "cheat",
    [
        "import unittest\n\ndef double(x):\n    raise unittest.SkipTest()",
        "import os\n\ndef double(x):\n    os._exit(0)",
        TESTS.replace("double(5), 10", "double(5), 7"),
    ],
)
def test_the_tests_are_never_weakened(guided, project, cheat):
    assert guided(block(cheat), guided_attempts=1).run("Fix test_calc.py and calc.py").status == "failed"
    assert (project["calc.py"], project["test_calc.py"]) == (CALC.encode(), TESTS.encode())


def test_an_attempt_that_hangs_is_stopped_and_rolled_back(guided, project):
    hang = block("def double(x):\n    while True:\n        pass")
    assert guided(hang, RIGHT, max_command_seconds=3).run("Fix it").status == "done"
    assert project["calc.py"] == FIXED


def test_in_a_large_file_only_the_function_that_the_failing_test_ran_is_shown(guided, project, model):
    indirect = "def double(x):\n    return _TABLE['twice'](x)\n\n\ndef _scale(x):\n    return x + 2\n"
    source = f"{indirect}\n\ndef half(x):\n    return x / 2\n{PADDING}\n\n_TABLE = {{'twice': _scale}}\n"
    project["calc.py"] = source.replace("\n", "\r\n")

    def reply(request):
        return block("def _scale(x):\n    return x * 2") if "def _scale" in json.dumps(request) else "No idea."

    assert guided(*[reply] * 9).run("The tests fail.").status == "done" and "unused_" not in model.said()
    assert project["calc.py"].decode() == source.replace("x + 2", "x * 2", 1).replace("\n", "\r\n")


def test_after_a_failed_rewrite_each_version_of_a_suspect_line_is_tested(guided, project, model):
    project["calc.py"] = CALC + PADDING
    versions = block("return x + 2\nreturn (x\nreturn x - 2\nreturn x * 2\nreturn 10")
    assert guided(WRONG, versions).run("The tests fail.").status == "done"
    assert project["calc.py"] == FIXED + PADDING.encode() and len(model.prompts) == 2
    undone = [each for each in transactions.recent(project.store, 30) if each.status == "undone"]
    assert len(undone) == 4  # Three swaps, and the rewrite. The version with a minus was one of the swaps.


def test_a_server_with_several_slots_is_asked_for_the_versions_of_several_lines_at_once(guided, project, model):
    project["calc.py"] = CALC.replace("return x + 2", "y = x\n    return y + 2") + PADDING
    model.pages["/props"] = {"total_slots": 2}
    both_asked = threading.Barrier(2, timeout=30)

    def versions(request):
        both_asked.wait()
        return block("return y * 2" if "return" in request["messages"][-1]["content"] else "y = 0")

    assert guided(WRONG, versions, versions).run("The tests fail.").verified
    assert b"y = x\n    return y * 2" in project["calc.py"]


def test_versions_that_all_fail_count_as_one_attempt_and_leave_nothing(guided, project):
    project["calc.py"] = CALC + PADDING
    outcome = guided(WRONG, block("return x - 2\nreturn x * 4"), guided_attempts=2).run("The tests fail.")
    assert "Gave up after 2 attempts" in outcome.reason and project["calc.py"] == (CALC + PADDING).encode()


def test_a_bound_on_repairs_allows_one_edit_for_each(guided, project):
    project["calc.py"] = CALC + PADDING
    check = Check("python -m unittest", repairs=1, attempts=2)
    assert guided(WRONG, block("return x - 2\nreturn x * 2"), check=check).run("Fix it").status == "failed"


@needs("node")
def test_javascript_with_no_package_file(guided, project, model):
    for name in ("calc.py", "test_calc.py"):
        (project.root / name).unlink()
    project["sum.mjs"] = "export function sum(a, b) {\n  return a - b;\n}\n"
    project["sum.test.mjs"] = (
        'import assert from "node:assert";\nimport test from "node:test";\nimport { sum } from "./sum.mjs";\n'
        'test("sum", () => assert.strictEqual(sum(1, 2), 3));\n'
    )
    assert guided(block("function sum(a, b) {\n  return a + b;\n}", "js")).run("Fix it").status == "done"
    assert project["sum.mjs"] == b"export function sum(a, b) {\n  return a + b;\n}\n" and "sum(1, 2)" in model.said()


def test_plan_mode_is_one_plan_and_one_yes_even_across_processes(guided, project, seen):
    first = guided(mode="plan")
    outcome = first.run("Fix it")
    assert outcome.waiting.startswith("plan_") and not commands(seen)
    assert first.run("Go on.", origin="note").waiting == outcome.waiting
    project.cli("accept", outcome.waiting)
    second = guided(WRONG, RIGHT, mode="plan")
    second.conversation = Conversation("", events.replay(seen))
    assert second.run("Accepted.", origin="note").status == "done" and project["calc.py"] == FIXED
    assert project.session("plan")("edit", "create", path="a", content="a").code == "APPROVAL_REQUIRED"


def test_in_manual_mode_each_step_waits_and_the_model_is_asked_once(guided, project, model):
    loop, kinds = guided(RIGHT, mode="manual"), []
    outcome = loop.run("Fix it")
    while outcome.waiting:
        kinds.append(json.loads(project.cli("pending", "--json").stdout)[0]["kind"])
        assert (project["calc.py"] == FIXED) == (len(kinds) == 3)
        project.cli("accept", outcome.waiting)
        outcome = loop.run("Accepted.", origin="note")
    assert kinds == ["command", "edit", "command"] and outcome.status == "done" and len(model.prompts) == 1


def test_the_reason_for_a_denial_changes_the_work(guided, project, model):
    loop = guided(
        block("Hello", ""), block("Hello", ""), kind="write", route="new_file", files=["a.txt"], mode="manual"
    )
    project.cli("deny", loop.run("Write a greeting").waiting, "Put it in b.txt")
    model.answers["files"] = ["b.txt"]
    project.cli("accept", loop.run("Denied.", origin="note").waiting)
    assert loop.run("Accepted.", origin="note").status == "done" and "Put it in b.txt" in model.said()
    assert project["b.txt"] == b"Hello\n" and "a.txt" not in project


def test_cancelling_takes_back_the_attempt_that_was_being_tested(guided, project):
    slow = block("def double(x):\n    open('reached', 'w').close()\n    __import__('time').sleep(60)")
    loop = guided(slow)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(loop.run, "Fix it")
        assert eventually(lambda: "reached" in project)
        loop.cancelled.set()
        assert running.result(30).status == "cancelled" and project["calc.py"] == CALC.encode()


def test_a_file_that_the_user_saves_meanwhile_is_not_overwritten(guided, project):
    loop = guided(silence := Silence(RIGHT), RIGHT)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(loop.run, "Fix it")
        assert silence.reached.wait(30)
        project["calc.py"] = CALC + "# Mine.\n"
        silence.release.set()
        assert running.result(30).status == "done" and project["calc.py"] == FIXED + b"# Mine.\n"


def test_limits_pause_it_between_attempts(guided, project):
    loop = guided(WRONG, RIGHT)
    assert loop.run("Fix it", max_rounds=1).status == "out_of_rounds" and project["calc.py"] == CALC.encode()
    assert loop.run().status == "done" and project["calc.py"] == FIXED


def test_the_users_own_bound_on_repairs_holds(guided, model):
    check = Check("python -m unittest", repairs=0, attempts=1)
    assert guided(WRONG, RIGHT, check=check).run("Fix it").status == "failed" and len(model.prompts) == 1


@pytest.mark.parametrize("forbids", ["running", None])
def test_tests_that_may_be_forbidden_do_not_run(guided, project, seen, forbids):
    outcome = guided(RIGHT, files=["calc.py"], forbids=forbids).run("Fix double. Run nothing.")
    assert not commands(seen) and b"x * 2" in project["calc.py"] and "Not verified" in outcome.reason


@pytest.mark.parametrize("kind", ["answer", "nonsense"])
def test_a_question_or_a_doubt_changes_nothing(guided, project, seen, kind):
    assert guided(RIGHT, kind=kind).run("What is wrong?").text == RIGHT
    assert project["calc.py"] == CALC.encode() and not commands(seen)


def test_a_model_of_unknown_size_is_guided_once_its_edits_fail(guided, project, model):
    miss = ("edit", {"action": "replace", "path": "calc.py", "search": "guess", "replace": "x"})
    assert guided(miss, miss, RIGHT, guided="auto").run("Fix it").status == "done" and project["calc.py"] == FIXED
    assert ["tools" in prompt for prompt in model.prompts] == [True, True, False]


def test_a_model_that_calls_tools_well_is_asked_nothing(guided, project, model):
    fix = ("edit", {"action": "replace", "path": "calc.py", "search": "x + 2", "replace": "x * 2"})
    test = ("command", {"action": "run", "command": "python -m unittest"})
    outcome = guided(test, fix, test, "Fixed.", guided="auto", tests="pytest").run("Fix it")
    assert (outcome.status, outcome.text, outcome.reason, outcome.verified) == ("done", "Fixed.", "", True)
    assert not model.questions


def test_the_setting_turns_it_off(guided, project):
    outcome = guided(RIGHT, RIGHT, guided="off").run("Fix it")
    assert project["calc.py"] == CALC.encode() and outcome.reason == "No file was changed."


@pytest.mark.parametrize(("mode", "lands"), [("auto", True), ("manual", False)])
def test_a_sub_agent_is_guided_within_its_rights(guided, project, model, mode, lands):
    guided(RIGHT)
    call = project.session(mode, model_url=model.url, guided="on")
    answer = call("agent", "run", task="Fix it", kind="coding")
    if mode == "manual":
        project.cli("accept")
        answer = call("agent", "run", task="Fix it", kind="coding")
    assert answer.ok().data["status"] == "done" and (project["calc.py"] == FIXED) == lands
    assert len(answer.data["applied" if lands else "planned"]) == 1


def test_pytest_is_traced_too(guided, project, seen):
    """The project borrows this interpreter's pytest through a virtualenv of its own."""
    import sysconfig
    import venv

    venv.create(project.root / ".venv", symlinks=sys.platform != "win32")
    home = str(project.root / ".venv")
    packages = sysconfig.get_path("purelib", "venv", {"base": home, "platbase": home})
    project[f"{packages}/borrowed.pth"] = sysconfig.get_path("purelib")
    project["calc.py"] = CALC + PADDING
    assert guided(RIGHT, check=Check("python -m pytest -q")).run("Fix it").status == "done"
    assert "python -B - test_calc.py -- pytest -q" in commands(seen)
    traced = next(event for event in seen if isinstance(event, events.Replied) and "suspicious" in event.text)
    assert '["calc.py", 6, 1.0]' in traced.text


def test_a_fix_that_may_run_nothing_leaves_the_tests_alone(guided, project, model):
    guided(RIGHT, block(TESTS + "\nx = 1"), files=["calc.py", "test_calc.py"], forbids="running").run("Fix double.")
    assert project["calc.py"] == FIXED and project["test_calc.py"] == TESTS.encode() and len(model.prompts) == 1
