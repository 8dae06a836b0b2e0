"""A model sends the call that a refusal offers as it is. That must never do what was not asked."""

import ast
from pathlib import Path

import pytest

import agentic_workspace
from agentic_workspace import tools
from tests.support import is_form

ACTIONS = [(tool, action) for tool in tools.load() for action in tool.actions.values()]
CHANGING = {(tool.name, action.name) for tool, action in ACTIONS if action.changes}
FLAWS = [
    {},
    {"path": "old.txt"},
    {"path": "old.txt", "only_if_empty": True},
    {"transaction_id": [1, 2], "job_id": [1, 2], "ref": [1, 2], "content": 1.5},
]


@pytest.mark.parametrize(("tool", "action"), ACTIONS, ids=lambda each: each.name)
def test_no_flawed_call_is_offered_a_change_that_would_run(project, tool, action):
    project["old.txt"] = "mine\n"
    call = project.session("manual", allow_destructive=True, model_url="http://127.0.0.1:1/v1")
    for fields in FLAWS:
        for word in (action.name, f"un{action.name}"):
            answer = call.send(tool.name, {"action": word, **fields})
            for name, offered in answer.calls if answer.code == "INVALID_INPUT" else ():
                if is_form(offered):
                    assert call.send(name, offered).code == "INVALID_INPUT", answer.text
                else:
                    assert (name, offered["action"]) not in CHANGING, answer.text


def test_no_offer_in_the_source_has_a_made_up_text():
    real = {"query='edit'", "ref='stash@{0}'", "ref='continue'", "replace=''", "status='done'", "paths=['.']"}
    for path in Path(agentic_workspace.__file__).parent.rglob("*.py"):
        calls = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call))
        for field in (field for call in calls if ast.unparse(call.func) == "hint" for field in call.keywords):
            value = field.value.elts[0] if isinstance(field.value, ast.List) else field.value
            is_literal = isinstance(value, ast.Constant) and type(value.value) in (str, int)
            assert not is_literal or ast.unparse(field) in real, f"{path.name}: {ast.unparse(field)}"


def test_a_form_keeps_the_callers_own_fields(project):
    answer = project.session()("edit", "move", path="a.txt").refused("INVALID_INPUT")
    assert answer.calls == [("edit", {"action": "move", "path": "a.txt", "destination": "<the destination>"})]


def test_a_slip_in_the_action_is_offered_whole(project):
    answer = project.session()("edit", "creat", path="a", content="b").refused("INVALID_INPUT")
    assert answer.calls == [("edit", {"action": "create", "path": "a", "content": "b"})]


def test_a_read_sent_to_the_wrong_tool_is_answered_and_a_change_is_not(project):
    project["a.txt"], call = "hello\n", project.session()
    assert "hello" in call("edit", "read", path="a.txt").ok().text
    call("inspect", "create", path="b.txt", content="b").refused("INVALID_INPUT")


@pytest.mark.parametrize(
    ("fields", "before", "after"),
    [
        ({"action": "append"}, b"x\r\ny\r\n", b"x\r\ny\r\nz\r\n"),
        ({"action": "append"}, b"x\ny", b"x\ny\nz"),
        ({"action": "append"}, b"", b"z\n"),
        ({"action": "insert", "start_line": 2}, b"x\ny\n", b"x\nz\ny\n"),
        ({"action": "insert", "start_line": 2, "end_line": 2}, b"x\ny\n", b"x\nz\ny\n"),
        ({"action": "insert", "start_line": 3}, b"x\ny\n", b"x\ny\nz\n"),
        ({"action": "insert", "insert_line": 0}, b"x\n", b"z\nx\n"),
    ],
)
def test_append_and_insert_keep_every_line(project, fields, before, after):
    project["a.txt"], call = before, project.session()
    call("inspect", "read", path="a.txt")
    call.send("edit", {"path": "a.txt", "content": "z", **fields}).ok()
    assert project["a.txt"] == after
