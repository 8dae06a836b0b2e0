"""What a run of tests showed, in one form for every runner."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from agentic_workspace.base.texts.words import clip

MESSAGE_CHARS = 220
MAX_FAILURES = 500
MAX_FAILURE_LINES = 200
Frame = tuple[str, int]
"""A file of the workspace and a line in it."""


@dataclass(frozen=True)
class Failure:
    """A test that failed, a crash, or an error that a compiler or linter reported."""

    name: str = ""
    """Identifies the test from one run to the next. Empty if this is not a test."""
    title: str = ""
    """The test's short name, as its runner's filter takes it."""
    message: str = ""
    frames: list[Frame] = field(default_factory=list)
    """Only the project's own, the innermost first."""
    lines: list[str] = field(default_factory=list)
    """What the runner printed about it."""
    file: str = ""
    """The test's file, where the runner names it."""

    def line(self) -> str:
        """As `file:line: test: message`, less the parts that are unknown."""
        place = "{}:{}".format(*self.frames[0]) if self.frames else self.file
        what = clip(": ".join(filter(None, (self.title, self.message))), MESSAGE_CHARS)
        return ": ".join(filter(None, (place, what)))


@dataclass(frozen=True)
class Results:
    passed: int | None = None
    """None where the output has no counts."""
    failed: int = 0
    failures: list[Failure] = field(default_factory=list)
    is_partial: bool = False
    """A crash or a build error kept some tests from running."""
    counts_programs: bool = False
    """`passed` counts test programs, so it stays the same while a program's cases are fixed one by one."""

    @property
    def names(self) -> list[str]:
        """Of the tests that failed."""
        return [failure.name for failure in self.failures if failure.name]

    @property
    def is_empty(self) -> bool:
        """The runner found no test."""
        return self.passed == 0 and not self.failed

    def broke(self, before: "Results") -> bool:
        """Whether a test that passed `before` no longer does."""
        # After a partial run, a new name may be a test that had not been reached.
        has_new_failure = not before.is_partial and not set(self.names) <= set(before.names)
        if before.passed is None:
            return bool(before.names) and has_new_failure
        return before.passed > 0 and (has_new_failure or (self.passed or 0) < before.passed)

    def beats(self, before: "Results") -> bool:
        """Whether more tests pass than `before`, and none was broken."""
        has_more_passes = (self.passed or 0) > (before.passed or 0)
        # Where passes are counted, a failure that went without becoming one was skipped. So it is in a partial run.
        goes_by_names = (self.passed is None or self.counts_programs) and not self.is_partial
        has_fewer_failures = goes_by_names and bool(self.names) and set(self.names) < set(before.names)
        return (has_more_passes or has_fewer_failures) and not self.broke(before)

    def words(self) -> str:
        return "" if self.passed is None else f"{self.failed:,} failed, {self.passed:,} passed"


def combined(parts: Iterable[Results | None]) -> Results | None:
    """The sum of several runs, such as those of a workspace's packages. None if there was no run."""
    runs = [part for part in parts if part]
    if not runs:
        return None
    counts = [run.passed for run in runs if run.passed is not None]
    return Results(
        sum(counts) if counts else None,
        sum(run.failed for run in runs),
        [failure for run in runs for failure in run.failures],
        any(run.is_partial for run in runs),
        any(run.counts_programs for run in runs),
    )
