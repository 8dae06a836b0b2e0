"""The cases are data: a file, a reply, and the change that must result or a part of the reason for refusing."""

import json
import os
import random
import re
from pathlib import Path

import pytest

from agentic_workspace.features.syntax.definitions import definitions
from agentic_workspace.features.syntax.merging import Unplaceable, merge

CASE = re.compile(
    r"(?ms)^=== (\S+)(?: (\{[^\n]*\}))?: ([^\n]+)\n(.*?)^--- reply\n(.*?)^--- (change|refused)\s(.*?)(?=^=== |\Z)"
)
TRIES = 10 * int(os.environ.get("MERGING_TRIES", "40"))
TEXT = "import os\n\nRATE = 2\n\n\ndef f(x):\n    y = x + 1\n    return y * RATE\n\n\nprint(f(1))\n"


def cases(outcome):
    for path in sorted(Path(__file__).with_name("cases").iterdir()):
        for name, options, title, text, code, kind, wanted in CASE.findall(path.read_text(encoding="utf-8")):
            if kind == outcome:
                yield pytest.param(name, text, code, json.loads(options or "{}"), wanted, id=f"{name}: {title}")


def with_tuples(options):
    return {key: tuple(value) if key == "target" else value for key, value in options.items()}


def patched(text, change):
    """Each hunk applies to the last place that has its lines."""
    for hunk in change.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
        before, found, after = f"\n{text}".rpartition(f"\n{old}")
        assert found
        text = f"{before}\n{new}{after}"[1:]
    return text


@pytest.mark.parametrize(("name", "text", "code", "options", "change"), list(cases("change")))
def test_a_reply_makes_exactly_its_change(name, text, code, options, change):
    assert merge(name, text, code, **with_tuples(options)) == patched(text, change)


@pytest.mark.parametrize(("name", "text", "code", "options", "reason"), list(cases("refused")))
def test_an_unsafe_reply_is_refused(name, text, code, options, reason):
    with pytest.raises(Unplaceable, match=reason.strip()):
        merge(name, text, code, **with_tuples(options))


@pytest.mark.parametrize(
    ("code", "old", "new"),
    [
        ("y = x - 1", "x + 1", "x - 1"),
        ("RATE = 3", "RATE = 2", "RATE = 3"),
        ("def f(x):\n    y = x - 1\n    return y * RATE\n\nassert f(2)", "x + 1", "x - 1"),
        ("def f(x):\n    y = x - 1\n    return y * RATE\n\ndef test_f():\n    assert f(2)", "x + 1", "x - 1"),
        (TEXT.replace("print(f(1))", "print(f(2))") + "f(9)\n", "f(1)", "f(2)"),
        ('def f(x):\n    """New."""\n    y = x + 1  # Fixed\n    return y * RATE', "", ""),
    ],
)
def test_a_fix_changes_only_what_the_block_changes(code, old, new):
    assert merge("a.py", TEXT, code, target=(1, 11), fixing=True) == TEXT.replace(old, new)


def test_a_fix_that_is_like_nothing_in_the_file_is_refused():
    with pytest.raises(Unplaceable):
        merge("a.py", TEXT, "something else entirely", target=(1, 11), fixing=True)


@pytest.mark.parametrize(
    "code",
    [
        "if size > limit:\n    total -= size",
        "def made_up():\n  count += 1\n  if size > limit:\n      total -= size\n  # and so on",
        "        count += 1\n        if size > limit:",
    ],
)
def test_lines_from_the_middle_of_a_function_are_placed_by_those_that_are_unchanged(code):
    text = "def f():\n    for size in sizes:\n        count += 1\n"
    text += "        if size < limit:\n            total -= size\n    return 1\n"
    assert merge("a.py", text, code, target=(2, 6), is_part=True, fixing=True) == text.replace("<", ">")


def test_a_mangled_reply_is_merged_or_refused_and_loses_no_definition():
    dice = random.Random(2)
    known = [each.values for each in cases("change")]
    for _ in range(TRIES):
        name, text, own, options, _ = dice.choice(known)
        lines = dice.choice([own, own, dice.choice(known)[2]]).split("\n")
        for _ in range(dice.randrange(3)):
            at = dice.randrange(len(lines))
            lines[at] = dice.choice(["", lines[at].strip(), lines[at][:-2], "...", "é" + lines[at], dice.choice(lines)])
        try:
            new = merge(name, text, "\n".join(lines), **with_tuples(options) | {"request": ""})
        except Unplaceable:
            continue
        before, after = ({it.name for it in definitions(name, each) if it.kind == "function"} for each in (text, new))
        assert before <= after, "\n".join([text, "--- reply", *lines, "--- result", new])
