"""Other versions of one suspect line. A small model that rewrites a whole function tends to copy its fault.

It sees the line alone. Shown the function and the failure too, it takes three times as long, and mostly rewords it.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from agentic_workspace.agent.guided import blocks
from agentic_workspace.agent.guided.progress import TestRun
from agentic_workspace.agent.guided.work import GuidedWork
from agentic_workspace.base.texts.text import indent_of
from agentic_workspace.features.syntax.check import new_error

LINES_AN_ATTEMPT = 5
MAX_VERSIONS = 4
MAX_TEST_SECONDS = 30
"""Each version costs a test run, so a slower suite is not worth it."""
ORDER = (
    "One word, number or operator in the line is wrong. "
    "Give four versions of it that each behave differently and change only one thing."
)
_EXAMPLES = {
    "if count == limit and name in seen:": (
        "if count != limit and name in seen:",
        "if count == limit or name in seen:",
        "if count == limit and name not in seen:",
        "if count >= limit and name in seen:",
    ),
    "total = add(items[1], start + step, True)": (
        "total = add(items[0], start + step, True)",
        "total = add(items[1], start - step, True)",
        "total = add(items[1], start + step, False)",
        "total = add(items[1], step, True)",
    ),
}


def are_affordable(work: GuidedWork, run: TestRun) -> bool:
    """Not where the user has counted the attempts, since one of these makes many edits."""
    return run.seconds <= MAX_TEST_SECONDS and not (work.check and work.check.attempts is not None)


def texts(work: GuidedWork, file: str, old: str, numbers: Sequence[int]) -> Iterator[str]:
    """The file with one line changed, for each version that the model offers. It is asked only as more are needed."""
    lines = old.split("\n")
    for number in numbers:
        work.take_round()
        line = lines[number - 1]
        for version in islice(_versions(work, file, line.strip()), MAX_VERSIONS):
            new = "\n".join([*lines[: number - 1], indent_of(line) + version, *lines[number:]])
            if not new_error(file, old, new):
                work.mind_limits()
                yield new


def _versions(work: GuidedWork, file: str, line: str) -> Iterator[str]:
    examples = [
        (blocks.fenced(file, example), blocks.fenced(file, "\n".join(versions)))
        for example, versions in _EXAMPLES.items()
    ]
    answer = work.asker.text(blocks.fenced(file, line), ORDER, enough=blocks.until(file, bool), examples=examples)
    offered = (each.strip() for block in blocks.found(file, answer.text) for each in block.split("\n"))
    return (each for each in dict.fromkeys(offered) if each and each != line and not each.startswith("#"))
