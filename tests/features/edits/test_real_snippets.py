"""Snippets of real code with their white space disturbed: a match must be the right place, rightly indented."""

import argparse
import importlib.util
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from agentic_workspace.base.texts.text import apply
from agentic_workspace.errors import Refusal
from agentic_workspace.features.edits.replacing import replacements

TRIES = int(os.environ.get("SNIPPET_TRIES", "400"))


def python_files():
    return sorted(Path(argparse.__file__).parent.glob("[a-t]*.py"))


def javascript_files():
    """Playwright's driver, which the development set-up installs."""
    spec = importlib.util.find_spec("playwright")
    return sorted(Path(spec.origin).parent.glob("driver/package/lib/**/*.js")) if spec else []


def go_files():
    """Go's own library, from GOROOT, an installed Go, or Debian's golang-src."""
    roots = [os.environ.get("GOROOT"), *Path("/usr/share").glob("go-*")]
    if go := shutil.which("go"):
        roots.append(subprocess.run([go, "env", "GOROOT"], capture_output=True, text=True).stdout.strip())
    return sorted(path for root in roots if root for path in Path(root).glob("src/net/http/*.go"))


def indent_of(line):
    return line[: len(line) - len(line.lstrip())]


def disturbances(unit, margin):
    """Each treats a line as a model might, the same way in the search text and the new text."""
    other = "    " if unit == "\t" else "\t"

    def recast(line, new):
        return indent_of(line).replace(unit, new) + line.lstrip()

    return [
        lambda line: line.removeprefix(margin),
        lambda line: unit + line,
        lambda line: recast(line, other),
        lambda line: recast(line.removeprefix(margin), other),
        lambda line: recast(line, "    " if unit == "  " else "  "),
        lambda line: line.replace(", ", ",").replace(" = ", "="),
    ]


def sample(dice, texts, unit):
    """A snippet that occurs once whatever its white space, and the same with a line added."""
    while True:
        lines, squeezed = dice.choice(texts)
        at, length = dice.randrange(len(lines)), dice.randint(1, 6)
        old = lines[at : at + length]
        regular = all(line == line.rstrip() and not indent_of(line).replace(unit, "") for line in old)
        if regular and old[0] and old[-1] and squeezed.count("".join("".join(old).split())) == 1:
            after = dice.choice([index for index, line in enumerate(old) if line])
            # A deeper level is added only where the snippet shows what one level is.
            depths = {len(indent_of(line)) for line in old if line}
            deeper = unit * dice.randint(0, any(depth + len(unit) in depths for depth in depths))
            return lines, at, old, [*old[: after + 1], indent_of(old[after]) + deeper + "added()", *old[after + 1 :]]


@pytest.mark.parametrize("files, unit", [(python_files, "    "), (javascript_files, "  "), (go_files, "\t")])
def test_disturbed_snippets_land_exactly_or_are_refused(files, unit):
    found = [path.read_text(encoding="utf-8") for path in files() if 3000 < path.stat().st_size < 60_000][:80]
    if not (texts := [(text.split("\n"), "".join(text.split())) for text in found if text.count("\n") > 50]):
        (pytest.fail if os.environ.get("TESTS_NEED_ALL") else pytest.skip)("no such source here")
    dice, landed = random.Random(3), 0
    for _ in range(TRIES):
        lines, at, old, new = sample(dice, texts, unit)
        disturb = dice.choice(disturbances(unit, min((indent_of(line) for line in old if line), key=len)))
        search, replace = ("\n".join(line and disturb(line) for line in side) for side in (old, new))
        if len(old) > 1 and dice.random() < 0.3:
            search = re.sub(r"\n", " \n", search)
        ending, tail = dice.choice(["\n", "\r\n"]), dice.choice(["", "\n"])
        text, wanted = ending.join(lines), ending.join([*lines[:at], *new, *lines[at + len(old) :]])
        if search + tail in "\n".join(lines) and not search.startswith((" ", "\t")):
            continue  # An exact match, whose new text is written as sent.
        try:
            spans = replacements("f.txt", text, search + tail, replace + tail, False, [])
        except Refusal:
            continue
        got = apply(text, spans).split(ending)[max(0, at - 1) : at + len(new) + 1]
        assert apply(text, spans) == wanted, "\n---\n".join([search, replace, "\n".join(got)])
        landed += 1
    assert landed > TRIES * 0.85
