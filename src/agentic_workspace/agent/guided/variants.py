"""Other versions of one suspect line. A small model that rewrites a whole function tends to copy its fault.

It sees the line alone. Shown the function and the failure too, it takes three times as long, and mostly rewords it.
"""

from collections.abc import Sequence
from functools import partial

from agentic_workspace.agent.asking import Asker
from agentic_workspace.agent.guided.work import Work
from agentic_workspace.features.syntax import replies
from agentic_workspace.llm import Completion

LINES_AN_ATTEMPT = 5
MAX_VERSIONS = 4
SPARE_TOKENS = 40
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


def are_affordable(work: Work, seconds: float) -> bool:
    """Not where the user has counted the attempts, since one of these makes many edits."""
    return seconds <= MAX_TEST_SECONDS and not (work.check and work.check.attempts is not None)


def versions(work: Work, file: str, lines: Sequence[str]) -> list[list[str]]:
    """For each line. The model is asked about all of them at once."""
    for _ in lines:
        work.take_round()
    answers = work.asker.together([partial(_ask, file=file, line=line) for line in lines])
    return [_offered(file, line, answer.text) for line, answer in zip(lines, answers, strict=True)]


def _ask(asker: Asker, file: str, line: str) -> Completion:
    examples = [
        (replies.fenced(file, example), replies.fenced(file, "\n".join(versions)))
        for example, versions in _EXAMPLES.items()
    ]
    most = SPARE_TOKENS + MAX_VERSIONS * len(line)
    return asker.text(replies.fenced(file, line), ORDER, most, replies.until(file, bool), examples)


def _offered(file: str, line: str, reply: str) -> list[str]:
    offered = (each.strip() for block in replies.found(file, reply) for each in block.split("\n"))
    new = [each for each in dict.fromkeys(offered) if each and each != line and not each.startswith("#")]
    return new[:MAX_VERSIONS]
