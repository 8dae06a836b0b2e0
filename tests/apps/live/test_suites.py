"""On tasks made here in the public sets' shape. These runs are never model results."""

import json

import pytest
from click.testing import CliRunner

from agentic_workspace.apps.live import suites
from agentic_workspace.apps.live.suites import downloads, planted
from agentic_workspace.apps.live.suites.parts import PARTS
from live import cli
from tests.apps.live import support
from tests.scripted import ScriptedModel
from tests.support import needs

RIGHT, WRONG = (f"```python\ndef double(x):\n    return x * {factor}\n```" for factor in (2, 3))


@pytest.fixture
def tasks(tmp_path):
    task = {
        "prompt": "def double(x):\n",
        "buggy_solution": "    return x + 2\n",
        "test": "def check(double):\n    assert double(5) == 10\n\ncheck(double)",
        "entry_point": "double",
        "instruction": "Write double(x).",
    }
    lines = (json.dumps(task | {"task_id": f"Python/{number}"}) for number in range(40))
    (path := tmp_path / "tasks.jsonl").write_text("\r\n".join(lines), encoding="utf-8-sig")
    return path


def play(scenario, driver, replies, profile="standard"):
    with ScriptedModel(replies) as model:
        model.answers = {
            "asks_to": lambda request: "write" if "new file" in request else "repair",
            "edit": "new_file",
            "forbids": "nothing",
        }
        return support.play(scenario, model, driver, profile=profile, settings={"guided": "on"}), model


def test_the_parts_are_fixed_and_share_no_task(tasks):
    for suite in ("bugs", "writing", "planted"):
        tuning, scoring = (suites.load(suite, part, tasks) for part in PARTS)
        assert len(tuning) == len(scoring) == (8 if suite == "planted" else 16) and not tuning.keys() & scoring.keys()


@pytest.mark.parametrize("driver", ["bare", "run"])
@pytest.mark.parametrize(("suite", "replies"), [("bugs", [WRONG, RIGHT]), ("writing", [RIGHT])])
def test_right_code_passes(tasks, driver, suite, replies):
    run, _ = play(next(iter(suites.load(suite, "tuning", tasks).values())), driver, replies)
    assert run["passed"] and run["measurements"]["prompt_tokens"] and run["measurements"]["output_tokens"]


def test_bare_has_no_tools_and_three_tries(tasks):
    run, model = play(next(iter(suites.load("bugs", "tuning", tasks).values())), "bare", [WRONG] * 3 + [RIGHT])
    assert not run["passed"] and len(model.prompts) == 3 and "tools" not in model.prompts[0]


def test_plain_has_escaped_results_and_no_instructions_and_one_call_can_hand_the_fix_over(tasks):
    scenario = next(iter(suites.load("bugs", "tuning", tasks).values()))
    run, model = play(scenario, "plain", [("fix_or_write_code", {"task": "Fix it"}), RIGHT], "simple")
    messages = model.prompts[-1]["messages"]
    assert run["passed"] and messages[0]["role"] == "user" and json.loads(messages[-1]["content"])[0]["type"] == "text"


def test_a_seed_plants_the_same_failing_bug_each_time(tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "from_pypi", lambda *wanted: tmp_path / "calc-1")
    (package := tmp_path / "calc-1").mkdir()
    (package / "calc.py").write_text("def double(x):\n    return x + x\n\n\ndef unused(x):\n    return x - 1\n")
    (package / "test_calc.py").write_text("from calc import double\n\n\ndef test():\n    assert double(5) == 10\n")
    monkeypatch.setitem(planted.PACKAGES, "tuning", ((planted.Target("calc", "1", "calc.py"),), 1))
    for replies in ([RIGHT], []):
        run, model = play(planted.tasks("tuning")["calc/1"], "bare", replies)
        assert run["passed"] == bool(replies) and "return x - x" in model.said(0)


def test_a_file_that_holds_no_tasks_is_named(tmp_path):
    (path := tmp_path / "other.jsonl").write_text("{}\n")
    assert (
        "Line 1"
        in CliRunner().invoke(cli.main, ["--suite", "bugs", "--tasks", str(path), "--out", str(tmp_path)]).output
    )


def with_every_number(task, path):
    lines = (json.dumps(task | {"task_id": f"{task['task_id']}/{number}"}) for number in range(17))
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize("factor", [2, 3])
def test_an_edit_is_judged_by_a_hidden_test_in_its_context(factor, tmp_path):
    task = {"task_id": "EditEval", "instruction": "Double it.", "input": "def double(x):\n    return x"}
    task |= {"context": "FIVE = 5\n{{Code}}", "test": "def check():\n    assert double(FIVE) == 10"}
    (scenario,) = suites.load("edits", "tuning", with_every_number(task, tmp_path / "tasks.jsonl")).values()
    run, model = play(scenario, "bare", [RIGHT if factor == 2 else WRONG])
    assert run["passed"] == (factor == 2)
    assert "FIVE" not in model.said(0)


@needs("make", "g++")
def test_a_compiled_language_is_tested_through_make(tmp_path):
    task = {"task_id": "CPP", "prompt": "int twice(int x) {\n", "buggy_solution": "return x + 2;\n}", "instruction": ""}
    task |= {"entry_point": "twice", "test": "#include <assert.h>\nint main() { assert(twice(5) == 10); }"}
    (scenario,) = suites.load("bugs", "tuning", with_every_number(task, tmp_path / "tasks.jsonl")).values()
    run, model = play(scenario, "bare", ["```cpp\nint twice(int x) { return x * 2; }\n```"])
    assert run["passed"]
    assert "twice(5) == 10" in model.said(0)
