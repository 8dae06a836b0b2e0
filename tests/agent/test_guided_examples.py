"""A new program whose tests are made from examples. The tests really run; the model is scripted."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentic_workspace.agent.guided.example_tests import Example, example_in, expecting, node_tests, python_tests
from agentic_workspace.features.commands.checks import runners
from tests.agent.calc import block
from tests.support import needs

PROGRAMS = {
    "python up.py": ("test_up.py", "import sys\nprint(open(sys.argv[1], encoding='utf-8').read(){})", ".upper()"),
    "node up.js": (
        "up.test.js",
        "console.log(require('fs').readFileSync(process.argv[2], 'utf8'){});",
        ".toUpperCase()",
    ),
}
either = pytest.mark.parametrize("start", ["python up.py", pytest.param("node up.js", marks=needs("node"))])


def example(text, prints, rule="prints FILE in capitals", name="a.txt"):
    return {"rule": rule, "files": {name: text}, "arguments": [name], "prints": prints}


@pytest.fixture
def build(looping, model, project, monkeypatch):
    """Each of `drafts` says whether that draft of the program is right. Returns the outcome and the tests' text."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("AGENTIC_INHERIT_ENVIRONMENT", "on")

    def run(start, examples, *drafts, worked_out=None, it="prints", more="", edit=None, **settings):
        tests, code, mend = PROGRAMS[start]
        model.answers = {"asks_to": "write", "forbids": "nothing", "files": [start.split()[1], tests], "it": it}
        model.answers |= {"examples": examples, "answer": {"steps": "…", "prints": worked_out}, "edit": edit}
        replies = (block(code.format(mend * is_right), "") for is_right in drafts)
        outcome = looping(*replies, guided="on", **settings).run(f"`{start} FILE` prints FILE in capitals. {more}")
        return outcome, project[tests].decode() if tests in project else ""

    return run


@either
def test_examples_become_tests_and_their_text_stays_text(build, start, model):
    odd = 'é "); ${x} {y} \\n `z`\nb'
    outcome, _ = build(start, [example("a", "A"), example(odd, odd.upper())], True)
    assert outcome.status == "done" and "2 passed" in outcome.text and len(model.prompts) == 1


@either
def test_a_wrong_program_is_mended_and_a_right_example_stands(build, start, model):
    outcome, tests = build(start, [example("quince", "QUINCE")], False, True, worked_out="QUINCE")
    assert outcome.status == "done" and '"QUINCE"' in tests and "a.txt:\n```\nquince\n```" in model.said()


@either
def test_a_wrong_example_is_worked_out_again_without_sight_of_either_answer(build, start, model):
    outcome, tests = build(start, [example("quince", "QUINSE")], True, worked_out="QUINCE")
    assert outcome.status == "done" and "QUINSE" not in tests and len(model.prompts) == 1
    assert "quince" in (asked := json.dumps(model.questions[-1])) and "QUIN" not in asked


def test_an_example_is_never_rewritten_to_suit_the_program(build, model):
    outcome, _ = build("python up.py", [example("a", "A")], False, worked_out="B", guided_attempts=3)
    assert outcome.status == "failed"
    assert "test_up.py" not in model.said()


def test_made_up_rules_repeats_and_paths_are_left_out(build):
    unsound = [example("b", "?", rule="a missing file is an error"), example("c", "?", name="../c"), example("a", "?")]
    outcome, tests = build("python up.py", [example("a", "A"), *unsound], True)
    assert "1 passed" in outcome.text and "?" not in tests


@pytest.mark.parametrize(
    "unfit", [{"examples": [{"rule": 1}]}, {"examples": []}, {"it": "keeps running"}, {"more": "Test it with Jest."}]
)
def test_where_examples_do_not_fit_the_model_writes_the_tests(build, model, unfit):
    fields = {"examples": [example("a", "A")], "guided_attempts": 1} | unfit
    build("node up.js", fields.pop("examples"), True, **fields)
    assert "Write the whole of up.test.js" in model.said()


def test_an_existing_program_gets_tests_that_the_model_writes(build, model, project):
    project["up.py"] = PROGRAMS["python up.py"][1].format("")
    build("python up.py", [example("a", "A")], True, guided_attempts=1, edit="test")
    assert "test_up.py, which tests" in model.said()


@given(st.lists(st.text()), st.dictionaries(st.text(), st.text()), st.text(), st.text())
def test_an_example_reads_back_from_its_line(arguments, files, prints, other):
    written = [Example("rule", files, arguments, prints)]
    for text in (python_tests("a.py", written), node_tests("a.js", written, is_module=False)):
        (line,) = filter(example_in, text.split("\n"))
        assert example_in(line) == Example("", files, arguments, prints.strip())
        assert example_in(expecting(line, other)) == Example("", files, arguments, other)


@pytest.mark.parametrize(
    ("command", "starts"),
    [("python3 new.py N", True), ("uv run python ./new.py", True), ("mypy new.py", False), ("pytest new.py", False)],
)
def test_only_an_interpreter_starts_a_script(command, starts):
    assert runners.start_in(f"Write it, and run `{command}`.", "new.py") == command * starts
