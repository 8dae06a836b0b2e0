"""The first failure of a test run: its words, cut down for a prompt, and the places that it names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agentic_workspace.agent.suspects.sources import Sources
from agentic_workspace.base.texts.fitting import without_middle
from agentic_workspace.features.commands.checks import results

MAX_CHARS = 900
MAX_LINE_CHARS = 200
MAX_COMPARED = 8
_NOISE = re.compile(
    r"\s*(?:[\^~ ]+|E\s*|E +Use -v.*|E +\?.*|[-=]{5,}|---|\.\.\.|[{}]|# Subtest.*|ok \d+ - .*|\d+\.\.\d+"
    r"|Node\.js v.*|stack: .*"
    r"|(?:duration_ms|type|failureType|code|name|operator|generatedMessage|location|diff|exitCode|signal): .*"
    r"|[#ℹ] \w+ [\d.]+|Traceback \(most recent call last\):|note: run with .*|.*\bnode:[\w/]+:\d+.*|> .*@.*|Ran \d+ .*"
    r"|make: \*\*\*.*|async Promise\.all .*)"
)
_ASSERTION = re.compile(r"Assert|^E +assert |^assertion\b")
_FRAME_ONLY = re.compile(
    r'\S+\.py:\d+: in \S+|\s*File ".*", line \d+.*|\s*(?:at )?\S*(?: \S+)? ?\(?\S+:\d+:\d+\)?(?: \{)?'
    r"|\s*at .*:\d+:\d+\)?|goroutine \d+ .*|created by .*|\s+\S.*\.go:\d+(?: \+0x\w+)?"
    r"|(?:panic|[\w./-]+\.[\w.()*]+)\((?:\.\.\.|0x.*|\{.*)?\)"
)
_SOURCE_EXCERPT = re.compile(r"\s*>?\s*\d+ ?\|.*|\s*\|\s*\^")
"""Jest and Vitest quote the lines around a failure, which the model sees anyway. A compiler's quote is kept."""


@dataclass(frozen=True)
class Failure:
    title: str
    text: str
    frames: list[tuple[str, int]]
    """Each file of the project and line, the innermost first."""
    is_assertion: bool = False


def first(failures: Sequence[results.Failure], output: str, sources: Sources) -> Failure:
    """Of several failing tests the one that is told most briefly, since that is usually the simplest case."""
    root = sources.workspace.root
    placed = [each for each in failures if each.frames]
    # Of a compiler's errors the first counts, since the later ones often follow from it.
    candidates = [each for each in placed if each.name][:MAX_COMPARED] or placed[:1] or failures[:1]
    chosen = min(candidates, key=lambda each: sum(map(len, _telling(each.lines))), default=results.Failure())
    title, frames = chosen.title, chosen.frames
    lines = chosen.lines if _telling(chosen.lines) else output.strip().split("\n")
    told = [line for line in _telling(lines) if not (chosen.name and _SOURCE_EXCERPT.fullmatch(line))]
    # Node names the failing line without quoting it.
    for name, number in [frame for frame in frames if sources.is_in_test(*frame)][:1]:
        quoted = "".join(sources.lines(name)[number - 1 : number]).strip()
        if quoted and not any(quoted[: MAX_LINE_CHARS // 2] in line for line in told):
            told.insert(0, quoted)
    text = "\n".join(told).replace(f"{root}/", "").replace(f"{root}\\", "")
    text = without_middle(text, MAX_CHARS, "\n…\n")
    return Failure(title, text, frames, any(_ASSERTION.search(line) for line in lines))


def _telling(lines: list[str]) -> list[str]:
    kept = (line for line in lines if line.strip() and not _NOISE.fullmatch(line) and not _FRAME_ONLY.fullmatch(line))
    return [line if len(line) <= MAX_LINE_CHARS else f"{line[:MAX_LINE_CHARS]}…" for line in kept]
