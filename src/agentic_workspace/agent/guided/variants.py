"""Other versions of one suspect line. A small model that rewrites a whole function tends to copy its fault."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from agentic_workspace.agent.guided import blocks, drafting, prompts
from agentic_workspace.agent.guided.desk import Desk
from agentic_workspace.agent.guided.progress import TestRun
from agentic_workspace.suspects.ranking import Spot
from agentic_workspace.syntax import placing
from agentic_workspace.syntax.check import new_error

LINES_AN_ATTEMPT = 4
MAX_VERSIONS = 4
MAX_TEST_SECONDS = 30
"""Each version costs a test run, so a slower suite is not worth it."""


def are_affordable(desk: Desk, run: TestRun) -> bool:
    """Not where the user has counted the attempts, since one of these makes many edits."""
    return run.seconds <= MAX_TEST_SECONDS and not (desk.check and desk.check.attempts is not None)


def texts(desk: Desk, spot: Spot, old: str, failure: str, numbers: Sequence[int]) -> Iterator[str]:
    """The file with one line changed, for each version that the model offers. It is asked only as more are needed."""
    lines = old.split("\n")
    for number in numbers:
        desk.take_round()
        line = lines[number - 1]
        if not spot.first <= number <= spot.last:
            half = (spot.last - spot.first) // 2
            spot = replace(spot, first=max(1, number - half), last=number + half)
        prompt = prompts.vary(drafting.request_of(desk), spot, lines, failure, line.strip())
        answer = desk.asker.text(prompt, drafting.system_of(desk), enough=blocks.until(spot.file, bool))
        offered = (each.strip() for block in blocks.found(spot.file, answer.text) for each in block.split("\n"))
        versions = (each for each in dict.fromkeys(offered) if each and each != line.strip())
        for version in islice(versions, MAX_VERSIONS):
            new = "\n".join([*lines[: number - 1], placing.margin(line) + version, *lines[number:]])
            if not new_error(spot.file, old, new):
                desk.mind_limits()
                yield new
