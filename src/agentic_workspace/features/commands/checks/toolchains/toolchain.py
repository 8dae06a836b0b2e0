"""What we need to know about an ecosystem to find, run and read its tests."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.base.texts import small_files
from agentic_workspace.features.commands.checks import layouts
from agentic_workspace.features.commands.checks.origin import Origin
from agentic_workspace.features.commands.checks.results import MAX_FAILURE_LINES, Results

MAX_FILE_CHARS = 500_000
MAX_MESSAGE_LINES = 8
EXAMPLE = "/tmp/agentic_example"
"""The stem of an example's files. In the sandbox that folder is the workspace's own, and no part of the project."""
STARTED = "the example has started"
Words = list[str]


@dataclass(frozen=True)
class Folder:
    """A folder that may be a project."""

    root: Path
    """The top of the workspace."""
    path: Path
    names: frozenset[str]

    @classmethod
    def at(cls, root: Path, path: Path) -> "Folder":
        return cls(root, path, frozenset(layouts.names(path)))

    def has(self, *names: str) -> bool:
        """Whether it has any of them."""
        return not self.names.isdisjoint(names)

    def text(self, name: str | Path) -> str:
        return small_files.read(self.path / name, MAX_FILE_CHARS)


@dataclass(frozen=True)
class Suite:
    """The checks that one toolchain has for one folder. Every command runs in that folder."""

    toolchain: "Toolchain"
    folder: Folder
    linters: list[Words] = field(default_factory=list)
    build: list[Words] = field(default_factory=list)
    """Each must succeed before the tests run, or they would test old binaries. Most runners build by themselves."""
    tests: list[Words] = field(default_factory=list)
    """Ways to run all the tests. The first that is installed is used."""
    covers_packages: bool = False
    """Its tests include those of the same toolchain's packages in the folders below."""
    is_last_resort: bool = False
    """It likely wraps another toolchain's checks, so it is used only where there are none."""


class Selection(NamedTuple):
    """Some of a suite's tests."""

    files: list[str]
    """Test files, from the suite's folder."""
    titles: list[str]
    """The tests that failed, for runners that know nothing of files."""


class Example(NamedTuple):
    """A small program that calls the project's code. It prints `STARTED` first, and fails by ending with an error."""

    script: str
    command: str
    """A shell line for the project's folder, which takes the script on stdin, builds it and runs it."""


class Toolchain(ABC):
    title: str
    extensions: tuple[str, ...]
    programs: str
    """A pattern for the programs whose output it reads."""
    test_files: str
    """A pattern for the end of a test file's path."""
    sample_assertion = ""
    """Shows a model how to check, in an example, that `initials` of "ada king" are "AK"."""
    report_flags: tuple[str, ...] = ()
    """These make a runner print for a program, so they are left out where a command is shown as one to type."""
    builds_from_top = False
    """Build files in the folders below a project are parts of that one build."""

    @abstractmethod
    def detect(self, folder: Folder) -> Suite | None:
        """Judges by files alone. Nothing is run."""

    @abstractmethod
    def narrow(self, suite: Suite, words: Words, selection: Selection) -> Words | None:
        """`words` is one of the suite's `tests`. None if that cannot be told to run fewer."""

    @abstractmethod
    def read(self, lines: list[str], origin: Origin) -> Results | None:
        """None if this is not the output of one of its runners, nor a crash in its language."""

    def example(self, folder: Folder, file: str, statements: str) -> Example | None:
        """Wraps statements like `sample_assertion` that use the code in `file`, which is named from the folder.

        Python and JavaScript need no build, and guided work has runners that trace them statement by statement.
        """
        return None

    def holds_tests(self, name: str) -> bool:
        """Whether the runner takes tests from this file. A helper among the tests is a test file, and holds none."""
        return bool(re.search(rf"(?:^|/)(?:{self.test_files})$", name))

    def first_inline_test(self, source: str) -> int | None:
        """The line at which tests begin, in a language that keeps them in the file that they test."""
        return None


def sections(lines: Iterable[str], header: str, end: str = "(?!)") -> Iterator[tuple[re.Match[str], list[str]]]:
    """Each line that matches `header`, with the lines up to the next such line or to one that matches `end`."""
    starts, ends = re.compile(header), re.compile(end)
    heading: re.Match[str] | None = None
    body: list[str] = []
    for line in lines:
        if (found := starts.match(line)) or ends.match(line):
            if heading:
                yield heading, shortened(body)
            heading, body = found, []
        elif heading:
            body.append(line)
    if heading:
        yield heading, shortened(body)


def shortened(lines: list[str]) -> list[str]:
    """Keeps the start and the end, where messages and frames are."""
    half = MAX_FAILURE_LINES // 2
    return lines if len(lines) <= MAX_FAILURE_LINES else [*lines[:half], *lines[-half:]]


def matches(pattern: str, lines: Iterable[str]) -> list[re.Match[str]]:
    return list(filter(None, map(re.compile(pattern).match, lines)))


def total(pattern: str, text: str) -> int:
    """The sum of the numbers that the pattern's one group finds."""
    return sum(map(int, re.findall(pattern, text)))


def one_line(lines: Iterable[str]) -> str:
    """A message of several lines, as one."""
    said = dict.fromkeys(" ".join(line.split()) for line in lines if line.strip())
    return re.sub(r"([:,{\[]); ", r"\1 ", "; ".join(list(said)[:MAX_MESSAGE_LINES]))
