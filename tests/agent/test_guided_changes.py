"""Guided changes and new files, on real files and real test runs. The model is scripted."""

import json

from agentic_workspace.agent.guided import testforms
from agentic_workspace.store import transactions
from tests.agent.calc import CALC, FIXED, PADDING, RIGHT, TESTS, WRONG, block, commands
from tests.support import needs


def test_a_small_project_is_built_and_mended_until_its_tests_pass(looping, project, model):
    model.answers = {"asks_to": "write", "forbids": "nothing", "files": ["test_calc.py", "calc.py", "../x"]}
    outcome = looping(block(CALC), block(TESTS), RIGHT, guided="on").run("Build a calculator, with tests")
    assert outcome.status == "done" and not outcome.reason and b"x * 2" in project["calc.py"]
    assert "def half" in model.said(1) and b"def half" in project["calc.py"]
    assert transactions.recent(project.store, 9)[-1].paths == ["calc.py", "test_calc.py"]


def test_its_own_tests_may_be_mended_but_not_thinned(looping, project, model):
    model.answers = {"asks_to": "write", "forbids": "nothing", "files": ["calc.py", "test_calc.py"]}
    broken, thin = TESTS.replace("from calc", "from calk"), TESTS.partition("\n    def test_half")[0]
    replies = block(FIXED.decode()), block(broken), block(thin), block(TESTS)
    assert looping(*replies, guided="on").run("Build a calculator, with tests").status == "done"
    assert b"test_half" in project["test_calc.py"]


def test_a_change_may_not_rewrite_what_a_test_expects(guided, project):
    cheat = block(TESTS.replace("double(5), 10", "double(5), 7"))
    outcome = guided(cheat, kind="write", files=["test_calc.py"], guided_attempts=1).run("Get test_calc.py green")
    assert outcome.status == "failed" and project["test_calc.py"] == TESTS.encode()


def test_a_change_that_breaks_the_tests_for_good_is_withdrawn(guided, project):
    project["calc.py"] = FIXED
    outcome = guided(WRONG, kind="write", files=["calc.py"], guided_attempts=2).run("Make double faster")
    assert outcome.status == "failed" and project["calc.py"] == FIXED


def test_new_code_is_added_to_a_large_file_without_showing_it(guided, project, model):
    project["calc.py"] = FIXED.decode() + PADDING
    loop = guided(block("import math\n\ndef root(x):\n    return math.sqrt(x)"), kind="write", files=["calc.py"])
    assert loop.run("Add a square root, like half").status == "done"
    assert "def unused_" not in model.said()
    before_padding = FIXED.decode().replace("def double", "import math\n\n\ndef double")
    assert project["calc.py"].decode() == f"{before_padding}\n\ndef root(x):\n    return math.sqrt(x)\n{PADDING}"


def test_a_function_that_the_user_will_call_is_kept_out_of_the_entry_point(guided, project):
    entry = "def parse_args(text):\n    return text.split()\n" + PADDING
    project["calc.py"], project["__main__.py"] = FIXED.decode() + "\n\ndef trim(text):\n    return text\n", entry
    loop = guided(block("def count_args(text):\n    return len(text.split())"), kind="write", route="feature")
    loop.run("add count_args(text)")
    assert b"def count_args" in project["calc.py"]
    assert project["__main__.py"].decode() == entry


@needs("node")
def test_a_file_of_tests_that_crashes_is_shown_its_error_and_replaced(looping, project, model):
    model.answers = {"asks_to": "write", "forbids": "nothing", "files": ["up.js", "up.test.js"]}
    program = "console.log(require('fs').readFileSync(process.argv[2], 'utf8').toUpperCase());"
    jest = "describe('up', () => {\n  expect(1).toBe(1);\n});"
    form = testforms.form("up.test.js", program).partition("\n")[2]
    filled = form.replace("PROGRAM", "up.js").replace("TEXT", "quince").replace("OUTPUT", "QUINCE")
    outcome = looping(block(program, "js"), block(jest, "js"), filled, guided="on").run("Build it. Run `node --test`.")
    assert (outcome.status, outcome.reason) == ("done", "") and "describe is not defined" in model.said(2)


def test_prose_is_written_without_its_label_and_runs_no_test(guided, project, seen):
    program = block("open('note.txt', 'w').write('Hello')")
    outcome = guided(program, block("note.txt:\nHello", ""), kind="write", files=["note.txt"]).run("Write note.txt")
    assert project["note.txt"] == b"Hello\n"
    assert not commands(seen)
    assert outcome.status == "done"


@needs("node")
def test_a_failed_assertion_of_new_node_tests_blames_the_code_first(looping, project, model):
    model.answers = {"asks_to": "write", "forbids": "nothing", "files": ["one.js", "one.test.js"]}
    tests = 'require("node:test")("one", () => require("node:assert").strictEqual(require("./one"), 1));'
    replies = (block(code, "js") for code in ("module.exports = 2;", tests, "module.exports = 1;"))
    assert looping(*replies, guided="on").run("Build it").status == "done" and len(model.prompts) == 3


def test_a_block_that_runs_on_into_the_next_file_is_cut_there(guided, project):
    both = block("def one():\n    return 1\n\n# test_one.py\nfrom one import one")
    outcome = guided(
        both, block("x = 1"), kind="write", files=["one.py", "test_one.py"], route="new_file", forbids="running"
    ).run("Add")
    assert outcome.status == "done" and project["one.py"].strip() == b"def one():\n    return 1"


def test_a_new_file_that_fails_its_tests_is_written_afresh(guided, project, model):
    project["calc.py"] = FIXED
    tests = (
        "import unittest\nimport one\n\n\nclass T(unittest.TestCase):\n    def test(self):\n        assert one.x == 1"
    )
    replies = block("stale = x = 0"), block(tests), block("stale = x = 2"), block("x = 1")
    assert (
        guided(*replies, kind="write", route="new_file", files=["one.py", "test_one.py"]).run("Add one").status
        == "done"
    )
    assert project["one.py"] == b"x = 1\n" and "stale" not in model.said()


def test_new_files_whose_tests_never_pass_are_taken_back_whole(looping, project, model):
    tests = "import unittest\nimport one\n\n\nclass T(unittest.TestCase):\n"
    tests += "".join(f"    def test_{name}(self):\n        assert one.{name}\n" for name in "abc")
    drafts = "a, b, c = 1, 0, 0", tests, "a, b, c = 0, 1, 1"
    model.answers = {"asks_to": "write", "forbids": "nothing", "files": ["one.py", "test_one.py"]}
    outcome = looping(*map(block, drafts), guided="on", guided_attempts=1).run("Write `python one.py N`, with tests")
    assert "1 failed, 2 passed" in outcome.reason
    assert "one.py" not in project
    assert "one.py is a script, started as `python one.py N`" in json.dumps(model.prompts)


def test_a_new_test_that_no_longer_crashes_is_kept_and_then_shows_the_codes_fault(looping, project, model):
    tests = (
        "import unittest\nimport one\n\n\nclass T(unittest.TestCase):\n    def test(self):\n        assert {}.x == 1"
    )
    drafts = "x = 0", tests.format("two"), tests.format("one"), "x = 1"
    model.answers = {"asks_to": "write", "forbids": "nothing", "files": ["one.py", "test_one.py"]}
    assert looping(*map(block, drafts), guided="on").run("Add one").status == "done"
    assert project["one.py"] == b"x = 1\n" and b"assert one.x" in project["test_one.py"]


def test_tests_that_are_written_afresh_are_asked_to_be_as_many_as_they_must_be(looping, model):
    tests = "import unittest\n\n\nclass T(unittest.TestCase):\n    def test(self):\n" + "        assert two.x\n" * 5
    model.answers = {"asks_to": "write", "forbids": "nothing", "files": ["one.py", "test_one.py"]}
    looping(block("x = 1"), *[block(tests)] * 3, guided="on", guided_attempts=2).run("Add one")
    assert "Write 5 short tests" in model.said()


def test_a_change_is_shown_what_it_calls_and_its_packages_rules(guided, project, model):
    project["shop/AGENTS.md"] = "Prices are in cents."
    guided(block("x = 1"), kind="write", files=["shop/a.py"], forbids="running").run("Make shop/a.py call `double`")
    assert "Prices are in cents." in model.said() and "Twice as much" in model.said()


def test_with_no_tests_a_draft_with_a_type_error_is_written_again(guided, project, model, monkeypatch):
    monkeypatch.setattr("agentic_workspace.features.navigation.problems.RECEIPT_SECONDS", 20)
    replies = block("print(sep)"), block("from os import sep\n\nprint(sep)")
    loop = guided(*replies, kind="write", route="new_file", files=["a.py"], forbids="running", language_servers="on")
    assert loop.run("Print the separator").reason.startswith("Not verified")
    assert b"import sep" in project["a.py"]
    assert "Name `sep` used when not defined" in model.said()
