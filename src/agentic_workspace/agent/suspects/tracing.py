"""The command that runs `tracer` on a project's tests, and what it found."""

import json
from importlib.resources import files
from typing import NamedTuple

from agentic_workspace.agent.suspects.tally import Tally
from agentic_workspace.errors import command_line
from agentic_workspace.features.commands.checks import runners

MAX_TEST_FILES = 3
Scores = dict[str, dict[int, float]]
"""By file and line, from 0 to 1."""


class Probe(NamedTuple):
    """A command that is run only to see which lines it runs."""

    words: list[str]
    input: str = ""


def command(tests: str, tally: Tally) -> str:
    """Empty unless `tests` runs pytest or unittest. It takes `script()` on stdin."""
    words = runners.split(tests)
    start = next((at for at, word in enumerate(words[:4]) if word in ("pytest", "unittest")), None)
    if start is None or not (start == 0 or words[0].startswith("py")):
        return ""
    failing = dict.fromkeys(name.partition("::")[0] for name in tally.names if "::" in name)
    return command_line(["python", "-B", "-", *list(failing)[:MAX_TEST_FILES], "--", *words[start:]])


def script() -> str:
    return files("agentic_workspace.agent.suspects").joinpath("tracer.py").read_text(encoding="utf-8")


def read(output: str) -> Scores:
    from agentic_workspace.agent.suspects.tracer import MARK

    scores: Scores = {}
    try:
        for name, line, score in json.loads(output.rpartition(MARK)[2].partition("\n")[0]):
            scores.setdefault(str(name), {})[int(line)] = float(score)
    except (ValueError, TypeError, RecursionError):
        return {}
    return scores
