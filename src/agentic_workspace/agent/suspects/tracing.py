"""The command that runs `tracer` on a project's tests, and what it found."""

import json
import posixpath
from importlib.resources import files
from typing import NamedTuple

MAX_TEST_FILES = 3
Scores = dict[str, dict[int, float]]
"""By file and line, from 0 to 1."""


class Probe(NamedTuple):
    """A command that is run only to see which lines it runs."""

    words: list[str]
    input: str = ""


def probe(words: list[str], failing: list[str]) -> Probe | None:
    """None unless `words` run pytest or unittest. `failing` are the names of the tests that failed."""
    start = next((at for at, word in enumerate(words[:4]) if word in ("pytest", "unittest")), None)
    if start is None or not (start == 0 or words[0].startswith("py")):
        return None
    test_files = dict.fromkeys(name.partition("::")[0] for name in failing if "::" in name)
    script = files("agentic_workspace.agent.suspects").joinpath("tracer.py").read_text(encoding="utf-8")
    return Probe(["python", "-B", "-", *list(test_files)[:MAX_TEST_FILES], "--", *words[start:]], script)


def read(output: str, folder: str) -> Scores:
    """`folder` is where it ran."""
    from agentic_workspace.agent.suspects.tracer import MARK

    scores: Scores = {}
    try:
        for name, line, score in json.loads(output.rpartition(MARK)[2].partition("\n")[0]):
            scores.setdefault(posixpath.normpath(f"{folder}/{name}"), {})[int(line)] = float(score)
    except (ValueError, TypeError, RecursionError):
        return {}
    return scores
