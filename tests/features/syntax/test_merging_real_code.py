"""Sloppy replies about real code: whatever a reply is like, no text outside its target changes."""

import argparse
import importlib.util
import os
import random
import re
import textwrap
from pathlib import Path

import pytest

from agentic_workspace.features.syntax.definitions import definitions
from agentic_workspace.features.syntax.merging import Unplaceable, merge

TRIES = int(os.environ.get("MERGING_TRIES", "40"))
STATEMENT = re.compile(r"\s+(?:return |const \w+ =|var \w+ =|self\.\w+ = )")
ADDED = {"py": "added_here = 1", "js": "addedHere();"}
NEW = {"py": "def brand_new({self}):\n    return 1", "js": "function brandNew() {{\n  return {self};\n}}"}
DEMONSTRATIONS = {"py": "# Example usage\nvalue = 3\nprint(value)", "js": "// Example usage\nconsole.log(3);"}


def sources(extension):
    """Python's own library and Playwright's driver, or the files under the folder MERGING_SOURCES."""
    playwright = Path(importlib.util.find_spec("playwright").origin).parent / "driver/package/lib"
    usual = playwright.glob("**/*.js") if extension == "js" else Path(argparse.__file__).parent.glob("[a-t]*.py")
    folder = os.environ.get("MERGING_SOURCES")
    paths = sorted(Path(folder).glob(f"**/*.{extension}") if folder else usual)
    return [path for path in paths if path.is_file() and 2000 < path.stat().st_size < 25_000]


def samples(extension):
    """A file's name, its text, and a function of several lines that is in no other function."""
    dice, paths = random.Random(5), sources(extension)
    for _ in range(TRIES):
        functions = []
        while not functions:
            path = dice.choice(paths)
            text = path.read_text(encoding="utf-8")
            outer = (it for it in definitions(path.name, text) if all(up.kind != "function" for up in it.parents))
            functions = [it for it in outer if it.kind == "function"]
            lines = text.split("\n")
            functions = [it for it in functions if any(map(STATEMENT.match, lines[it.line : it.last]))]
        yield dice, path.name, text, dice.choice(functions)


def sloppy(dice, lines, extension):
    if dice.random() < 0.5:
        lines = [line for line in lines if not re.match(r"\s*(?:#|//) |\s*$", line)]
    code = "\n".join(lines)
    if dice.random() < 0.5:
        code = textwrap.dedent(code)
    return f"{code}\n\n{DEMONSTRATIONS[extension]}\n" if dice.random() < 0.3 and code[0] != " " else code


@pytest.mark.parametrize("extension", ["py", "js"])
def test_a_changed_function_changes_nothing_else(extension):
    landed = 0
    for dice, name, text, function in samples(extension):
        lines = text.split("\n")
        shown = lines[function.first - 1 : function.last]
        at = next(at for at, line in enumerate(shown) if at and STATEMENT.match(line))
        added = re.match(r"\s*", shown[at])[0] + ADDED[extension]
        reply = sloppy(dice, [*shown[:at], added, *shown[at:]], extension)
        try:
            new = merge(name, text, reply, target=(function.first, function.last), fixing=dice.random() < 0.5)
        except Unplaceable:
            continue
        assert new.startswith("\n".join(lines[: function.first - 1])), reply
        assert new.endswith("\n".join(lines[function.last :])), reply
        landed += [line for line in new.split("\n") if ADDED[extension] not in line] == lines != new.split("\n")
    assert landed >= 0.8 * TRIES


@pytest.mark.parametrize("extension", ["py", "js"])
def test_a_new_function_is_only_added(extension):
    for dice, name, text, function in samples(extension):
        self = ("self" if extension == "py" else "this") if function.parents else ""
        reply = sloppy(dice, NEW[extension].format(self=self).split("\n"), extension)
        new = merge(name, text, reply, after=function.line)
        remaining = iter(new)
        assert all(character in remaining for character in text)
        added = next(it for it in definitions(name, new) if it.name in ("brand_new", "brandNew"))
        assert added.first > function.last, (name, function.name)
        assert "Example usage" not in new.replace(text, "") or "Example usage" in text


@pytest.mark.parametrize("extension", ["py", "js"])
def test_a_file_that_comes_back_unchanged_stays_unchanged(extension):
    for _, name, text, _ in list(samples(extension))[: TRIES // 4]:
        assert merge(name, text, text, target=(1, text.count("\n"))) == text
