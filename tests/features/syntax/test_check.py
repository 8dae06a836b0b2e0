import argparse
import random
from pathlib import Path

import pytest

from agentic_workspace.features.syntax import check_python
from agentic_workspace.features.syntax.check import new_error

CASES = [
    ("a.py", "x = 1\ndef f():\n    return 1\n", "return 1", "return (1", 3),
    (
        "a.py",
        "class A:\n    def f(self):\n        pass\n    def g(self):\n        pass\n",
        "pass\n    def",
        "pass\nx\n    def",
        5,
    ),
    ("a.py", "x = 1\ny = 2\n", "y = 2", "return 2", 2),
    ("a.py", "x = 1\r\nif x:\r\n    y = 2\r\n", "    y", "y", 3),
    ("a.json", '{\n"a": 1,\n"b": 2\n}', "1,", "1", 3),
    ("tsconfig.json", '{\n// why\n"a": "//",\n"b": 2,\n}', '"b":', '"b"', 4),
    ("a.toml", "a = 1\nb = 2\nc = 3\n", "b = 2", "b = = 2", 2),
    ("a.yaml", "a: 1\nb: !Ref x\nc: 3\n", "c: 3", "c: 3: 4", 3),
    ("a.js", "let a = 1;\nfunction f() {\n  return g(1);\n}\n", "g(1)", "g(1", 3),
    ("a.ts", "let a: number = 1;\nlet b: string = '';\n", "b: string", "b: : string", 2),
    ("a.tsx", "let a = 1;\nlet b = <p>{a}</p>;\n", "{a}", "{a +}", 2),
    ("a.go", "package a\n\nfunc f() int {\n\treturn g(1)\n}\n", "g(1)", "g(1))", 4),
    ("a.rs", "fn f() {\n    let a = 1;\n    g(a);\n}\n", "a = 1;", "a = = 1;", 2),
]


@pytest.mark.parametrize("name, old, search, replace, line", CASES)
def test_a_new_error_is_named_and_an_old_one_is_not(name, old, search, replace, line):
    broken = old.replace(search, replace)
    assert new_error(name, None, old) is None
    assert new_error(name, old, broken).line == new_error(name, None, broken).line == line
    assert new_error(name, broken, old) is None
    assert new_error(name, broken, "\n" + broken) is None


@pytest.mark.parametrize(
    "name, content",
    [
        ("a.py", "type Pair[T] = tuple[T, T]\n"),
        ("a.py", "import re\nre.compile('\\d')\nassert (1, 2)\n"),
        ("a.py", "x = " + "[" * 150 + "]" * 150),
        ("a.json", "[" * 100_000),
        ("a.yaml", "[" * 100_000 + "]" * 100_000),
        ("a.yaml", "{{- if .Values.on }}\na: 1\n{{- end }}\n"),
        ("a.txt", "((("),
    ],
    ids=range(7),
)
def test_no_false_alarm(name, content):
    assert new_error(name, None, content) is None


def test_the_block_check_never_passes_what_the_whole_file_fails():
    source = Path(argparse.__file__).read_text(encoding="utf-8")
    source = source[: source.index("\nclass ArgumentError")]
    lines, dice, shortcuts = source.splitlines(keepends=True), random.Random(1), 0
    damages = [str.lstrip, "  {}".format, lambda line: line[4:], lambda line: "", lambda line: line[:-1] + " # x\n"]
    damages += [lambda line: line[:-1] + " \\\n", lambda line: line.replace(":", ""), lambda line: line + "else:\n"]
    for _ in range(300):
        at = dice.randrange(len(lines))
        new = "".join([*lines[:at], dice.choice(damages)(lines[at]), *lines[at + 1 :]])
        if check_python.block_is_sound(source, new):
            shortcuts += 1
            assert check_python.first_error(new) is None, (at, lines[at])
    assert shortcuts > 100
