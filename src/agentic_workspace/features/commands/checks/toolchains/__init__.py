"""One `Toolchain` for each ecosystem, and the questions that are put to all of them."""

import re
from dataclasses import replace

from agentic_workspace.features.commands.checks import diagnostics
from agentic_workspace.features.commands.checks.origin import Origin
from agentic_workspace.features.commands.checks.results import MAX_FAILURES, Results
from agentic_workspace.features.commands.checks.toolchains.cpp import Cpp
from agentic_workspace.features.commands.checks.toolchains.dotnet import Dotnet
from agentic_workspace.features.commands.checks.toolchains.go import Go
from agentic_workspace.features.commands.checks.toolchains.java import Java
from agentic_workspace.features.commands.checks.toolchains.javascript import JavaScript
from agentic_workspace.features.commands.checks.toolchains.python import Python
from agentic_workspace.features.commands.checks.toolchains.rust import Rust
from agentic_workspace.features.commands.checks.toolchains.toolchain import Toolchain

MAX_LINE_CHARS = 600
MAX_EVENT_CHARS = 20_000
"""For a line of JSON, which cannot be read once it is cut."""
ALL: tuple[Toolchain, ...] = (Python(), JavaScript(), Rust(), Go(), Java(), Dotnet(), Cpp())
_BY_EXTENSION = {extension: toolchain for toolchain in ALL for extension in toolchain.extensions}
_TEST_FOLDER = re.compile(r"(?i)(?:^|/)(?:(?:[\w.-]+[_.-])?tests?|specs?|e2e|testdata|__(?:tests|snapshots|mocks)__)/")
_OTHER_TEST_FILES = r"tests?[_.-][^/]*|[^/]*[._-](?:tests?|spec)\.\w+|[^/]*Tests?\.\w+"


def of_file(name: str) -> Toolchain | None:
    return _BY_EXTENSION.get(name.rpartition(".")[2])


def is_test(name: str) -> bool:
    """Whether a file, named from the top of the workspace, is a test or belongs to the tests."""
    toolchain = of_file(name)
    files = toolchain.test_files if toolchain else _OTHER_TEST_FILES
    return bool(_TEST_FOLDER.search(name) or re.search(rf"(?:^|/)(?:{files})$", name))


def read(command: str, output: str, origin: Origin) -> Results:
    """Any command may start any runner, as `make test` does, so the output decides who reads it."""
    lines = [line[: MAX_EVENT_CHARS if line.startswith('{"') else MAX_LINE_CHARS] for line in output.split("\n")]
    results = _from_runner(command, lines, origin)
    used = {line.strip() for failure in results.failures for line in failure.lines}
    others = [line for line in lines if line.strip() not in used and not line.startswith('{"')]
    errors = diagnostics.read(others, origin)
    unique = {(failure.name, failure.line()): failure for failure in [*results.failures, *errors]}
    return replace(results, failures=list(unique.values())[:MAX_FAILURES])


def _from_runner(command: str, lines: list[str], origin: Origin) -> Results:
    """A runner's counts are preferred to a crash, which a test may merely have printed."""
    crash = None
    for toolchain in sorted(ALL, key=lambda each: not re.search(rf"\b(?:{each.programs})\b", command)):
        results = toolchain.read(lines, origin)
        if results and results.passed is not None:
            return results
        crash = crash or results
    return crash or Results()
