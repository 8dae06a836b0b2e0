"""Chooses the commands that test a piece of work: all of a package's tests, or the few that concern a change."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agentic_workspace.errors import command_line
from agentic_workspace.features.commands.checks import detection, related
from agentic_workspace.features.commands.checks.results import Failure
from agentic_workspace.features.commands.checks.toolchains.toolchain import Suite, Words

MAX_FILES = 20


@dataclass(frozen=True)
class Command:
    line: str
    folder: str = "."
    """Where it runs, from the top of the workspace."""

    def __str__(self) -> str:
        return self.line if self.folder == "." else f"{command_line(['cd', self.folder])} && {self.line}"

    def covers(self, file: str) -> bool:
        return Path(file).is_relative_to(self.folder)


@dataclass(frozen=True)
class Screen:
    """A quick run of some of a suite's tests."""

    command: Command
    failing: list[str]
    """The names of those among them that failed in the last whole run."""


def of_files(root: Path, files: Sequence[str], *, and_nearby: bool = False) -> list[list[Command]]:
    """For each package that holds one of the files, the ways to run its tests. Without any, the workspace's own."""
    found = [suite for file in files[:MAX_FILES] if (suite := detection.holding(root, file))]
    if and_nearby or not found:
        found = detection.nearby(root, root, files)
    unique = {(suite.folder.path, suite.toolchain): suite for suite in found if suite.tests}
    return [[_command(suite, words) for words in suite.tests] for suite in unique.values()]


def screen(root: Path, whole: Command, failures: Sequence[Failure], changed: Sequence[str]) -> Screen | None:
    """None unless `whole` is a command that we detected, since only then do we know how to narrow it."""
    for suite in detection.suites(root, root / whole.folder):
        for words in (words for words in suite.tests if _command(suite, words) == whole):
            selection = related.selection(suite, failures, changed)
            if narrowed := suite.toolchain.narrow(suite, words, selection):
                files = {Path(whole.folder, name).as_posix() for name in selection.files}
                inside = [each for each in failures if related.file_of(each) in files or each.title in selection.titles]
                return Screen(_command(suite, narrowed), [each.name for each in inside if each.name])
    return None


def _command(suite: Suite, words: Words) -> Command:
    folder = suite.folder.path
    line = detection.line_for(suite, [*suite.build, words], folder)
    return Command(line, folder.relative_to(suite.folder.root).as_posix())
