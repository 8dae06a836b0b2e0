"""Nothing half-written lands, and a call is found wherever a server leaves it."""

import json

import pytest

from tests.scripted import Raw, Reasoning, events


def making(path, content="text"):
    return {"action": "create", "path": path, "content": content}


def native(index, name, arguments):
    return {"tool_calls": [{"index": index, "function": {"name": name, "arguments": json.dumps(arguments)}}]}


def printed(path):
    return f"<tool_call>{json.dumps({'name': 'workspace_edit', 'arguments': making(path)})}</tool_call>"


def test_of_a_cut_reply_the_last_call_never_runs_and_the_model_is_told(looping, project, model):
    calls = [native(at, "workspace_edit", making(name)) for at, name in enumerate(["a.md", "b.md"])]
    looping(events(*calls, finish="length")).run("Write both")
    assert list(project.files()) == ["a.md"] and "cut off" in model.said(1)


def test_markup_that_the_server_left_in_an_argument_is_asked_for_again(looping, project):
    spoiled = making("a.md", "text\n</function>\n</tool_call>\n<tool_call>\n<function=workspace_inspect>")
    looping(("edit", spoiled), ("edit", making("a.md"))).run("Write it")
    assert project["a.md"] == b"text"


def test_a_file_about_call_markup_can_be_written(looping, project):
    text = "<tool_call>\n<function=f>\n<parameter=a>\n1\n</parameter>\n</function>\n</tool_call>\n"
    looping(("edit", making("a.md", text))).run("Write it")
    assert project["a.md"] == text.encode()


def test_harmony_tokens_are_taken_off_a_name(looping, project):
    looping(events(native(0, "functions.workspace_edit<|channel|>commentary", making("a.md")))).run("Write it")
    assert "a.md" in project


@pytest.mark.parametrize(("ending", "made"), [("", ["b.md"]), (" But no.", [])])
def test_only_the_call_that_ends_the_reasoning_is_taken(looping, project, ending, made):
    looping(Reasoning(f"Perhaps {printed('a.md')} No, rather {printed('b.md')}{ending}")).run("Write it")
    assert list(project.files()) == made


def test_a_servers_parser_error_is_asked_again(looping, project):
    looping(Raw('data: {"error": "XML syntax error on line 5"}\n\n'), ("edit", making("a.md"))).run("Write it")
    assert "a.md" in project


def test_markup_in_an_unknown_form_is_never_the_answer(looping):
    outcome = looping(*["<|act|>workspace_edit -> create a.md<|/act|>"] * 20, guided="off").run("Write it")
    assert outcome.status == "stalled" and "could not be read" in outcome.reason


def test_a_file_that_twice_fails_as_json_comes_as_a_path_and_a_block(looping, project, model):
    broken = ("edit", '{"action": "create", "path": "a.py", "content": "print("hi")"}')
    head = json.dumps({"name": "workspace_edit", "arguments": {"action": "create", "path": "a.py"}})
    looping(broken, broken, Reasoning(head), '```python\nprint("hi")\n```').run("Write it")
    assert project["a.py"] == b'print("hi")\n' and "content" not in json.dumps(model.prompts[2]["response_format"])
