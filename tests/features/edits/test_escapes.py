import json

import pytest

CODE = 'def f():\n    print("a\\n")\n    return "one"\n'


def escaped(text):
    return json.dumps(text)[1:-1]


@pytest.mark.parametrize(
    ("action", "fields"),
    [
        ("replace", {"search": escaped(CODE), "replace": escaped(CODE.replace("one", "two"))}),
        ("replace", {"search": escaped(escaped('"one"')), "replace": escaped(escaped('"two"'))}),
        ("replace", {"search": escaped('"one"'), "replace": '"two"'}),
        ("replace", {"search": '"one"', "replace": escaped('"two"')}),
        ("rewrite", {"content": escaped(CODE.replace("one", "two"))}),
        ("define", {"content": escaped(CODE.replace("one", "two"))}),
        ("splice", {"content": escaped('    return "two"'), "start_line": 3, "end_line": 3}),
    ],
)
def test_escapes_copied_from_a_result_are_not_written(project, action, fields):
    project["a.py"], call = CODE, project.session()
    call("inspect", "read", path="a.py")
    call("edit", action, path="a.py", **fields).ok()
    assert project["a.py"].decode() == CODE.replace("one", "two")


def test_a_file_without_a_parser_is_judged_by_its_own_lines(project):
    project["run.sh"], call = 'set -e\necho "one"\necho "two"\n', project.session()
    call("inspect", "read", path="run.sh")
    call("edit", "rewrite", path="run.sh", content=escaped('set -e\necho "one"\necho "2"\n')).ok()
    assert project["run.sh"] == b'set -e\necho "one"\necho "2"\n'


def test_half_escaped_text_is_refused(project):
    project["a.py"] = CODE
    half = {"search": escaped('return "one"'), "replace": 'x = "a"\\n    return x'}
    project.session()("edit", "replace", path="a.py", **half).refused("INVALID_INPUT")
    assert project["a.py"].decode() == CODE


@pytest.mark.parametrize(("name", "content"), [("a.py", "x = 'a\\nb'"), ("a.txt", "a\\nb"), ("a.js", "s.split(/\\n/)")])
def test_escapes_that_are_meant_stay(project, name, content):
    project.session()("edit", "create", path=name, content=content).ok()
    assert project[name].decode() == content
