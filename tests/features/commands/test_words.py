import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentic_workspace.features.commands import words
from tests.systems import needs_bash


@given(st.lists(st.text("aé2 \t\n\r'\"\\$`(;|&<>=*"), min_size=1, max_size=5))
def test_quoted_words_come_back_as_they_were(given_words):
    found = words.tokens(shlex.join(given_words), windows=False)
    assert [token.text for token in found] == given_words and not any(token.is_operator for token in found)


@pytest.mark.parametrize(
    ("text", "windows", "expected"),
    [
        (r'python -c "print(\"a; b\n\")"', False, ["python", "-c", r'print("a; b\n")']),
        (r"pytest my\ file.py ''", False, ["pytest", "my file.py", ""]),
        ("pytest \\\n  -q", False, ["pytest", "-q"]),
        (r'pytest tests\unit "C:\my dir\a.py"', True, ["pytest", r"tests\unit", r"C:\my dir\a.py"]),
        ("pip install 'a>=1' --x=\"b c\"", False, ["pip", "install", "a>=1", "--x=b c"]),
    ],
)
def test_splitting(text, windows, expected):
    assert [token.text for token in words.tokens(text, windows=windows)] == expected


@pytest.mark.parametrize(
    ("command", "instead"),
    [
        ("npm ci && npm test", {"action": "run", "command": "npm ci"}),
        ("npm ci\nnpm test", {"action": "run", "command": "npm ci"}),
        ("cd web && npm test", {"action": "run", "command": "npm test", "cwd": "web"}),
        ("pytest -k 'a or b' | tail", {"action": "run", "command": "pytest -k 'a or b'"}),
        ("pytest 2>&1", {"action": "run", "command": "pytest"}),
        ("python3 a.py>out", {"action": "run", "command": "python3 a.py"}),
        ("node server.js > log &", {"action": "start", "command": "node server.js"}),
        ("A=1 B=2 pytest -q", {"action": "run", "command": "pytest -q"}),
        ("source .venv/bin/activate && pytest", {"action": "run", "command": "pytest"}),
    ],
)
def test_without_the_shell_its_syntax_is_refused_with_the_call_that_does_it(project, command, instead):
    call = project.session(shell=False)
    assert call("command", "run", command=command).refused("INVALID_INPUT").calls == [("command", instead)]
    assert ".agentic/jobs" not in project


@pytest.mark.parametrize(
    "fields",
    [
        ("python -m x", "", []),
        (["python -m x"], "", []),
        (["python", "-m", "x"], "", []),
        ("", "python", ["-m", "x"]),
        ("", "python", "-m x"),
        ("python", "", ["-m", "x"]),
        ("-m x", "python", []),
        ("python -m x", "python", ["-m", "x"]),
    ],
)
def test_each_way_to_give_a_command(fields):
    assert words.gather(*fields, "run") == ["python", "-m", "x"]


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("", "INVALID_INPUT"),
        pytest.param("python 'a", "INVALID_INPUT", marks=needs_bash),
        ("python a\0", "INVALID_INPUT"),
        ("x " * 60_000, "TOO_LARGE"),
    ],
    ids=["empty", "quote", "nul", "long"],
)
def test_what_is_no_command(call, command, code):
    call("command", "run", command=command).refused(code)


def test_without_the_shell_a_variable_is_not_passed_as_its_name(project):
    project.session(shell=False)("command", "run", command='python a.py "$PWD"').refused("INVALID_INPUT")


@pytest.mark.parametrize(
    ("typed", "for_bash"),
    [
        (r'pytest tests\unit "C:\my dir\a.py"', r"pytest 'tests\unit' 'C:\my dir\a.py'"),
        (r"ruff check src\*.py", "ruff check src/*.py"),
        (r"grep a\|b x | wc -l", r"grep a\|b x | wc -l"),
    ],
)
def test_a_plain_call_keeps_its_windows_paths(typed, for_bash):
    assert words.from_windows(typed) == for_bash
