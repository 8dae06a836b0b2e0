"""Scores lines in Node and Go by two runs with coverage: the failing tests alone, then with the tests around them.

A line is as suspect as the share of its runs that came from failing tests. Lines that only those run score 1.
"""

import re
import sys
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files

from agentic_workspace.agent.suspects.tracing import Probe, Scores
from agentic_workspace.features.commands.checks import related
from agentic_workspace.features.commands.checks.results import Failure, Frame
from agentic_workspace.features.commands.checks.toolchains import go, javascript
from agentic_workspace.features.commands.checks.toolchains.toolchain import Folder, Words

MAX_TESTS = 10
MAX_BLOCK_LINES = 500
_BLOCK = re.compile(r"(?m)^(.+):((\d{1,9})\.\d+,(\d{1,9})\.\d+) \d+ ([1-9]\d{0,17})$")


def probes(folder: Folder, command: Words, failures: Sequence[Failure]) -> list[Probe]:
    """The two runs, or none if the runner has no cheap coverage."""
    located = [(each.title, folder.root / related.file_of(each)) for each in failures if related.file_of(each)]
    tests = [(title, path) for title, path in located if title and path.is_relative_to(folder.path)][:MAX_TESTS]
    titles = [title for title, _ in tests]
    test_files = list(dict.fromkeys(path.relative_to(folder.path).as_posix() for _, path in tests))
    if not tests:
        return []
    if command[:2] == ["go", "test"]:
        return _go(titles, test_files)
    runner = javascript.runner_of(folder, command)
    return _node(runner, titles, test_files) if runner and runner[0] != "vitest" else []


def scores(folder: Folder, of_failing: str, of_all: str) -> Scores:
    """From the outputs of the two probes. The square root puts them on the scale of the Python tracer's."""
    failing, everything = _counts(folder, of_failing), _counts(folder, of_all)
    found: Scores = {}
    for (file, line), count in failing.items():
        found.setdefault(file, {})[line] = round((count / max(count, everything[file, line])) ** 0.5, 3)
    return found


def _go(titles: list[str], test_files: list[str]) -> list[Probe]:
    if sys.platform == "win32":
        return []  # It has no /dev/stdout, and a file would be a change to the project.
    else:
        words = ["go", "test", "-covermode=count", "-coverpkg=./...", "-coverprofile=/dev/stdout"]
        packages = list(dict.fromkeys(map(go.package_of, test_files)))
        pattern = "|".join("/".join(f"^{re.escape(part)}$" for part in title.split("/")) for title in titles)
        return [Probe([*words, "-run", pattern, *packages]), Probe([*words, *packages])]


def _node(runner: Words, titles: list[str], test_files: list[str]) -> list[Probe]:
    script = files(__package__).joinpath("line_counts.js").read_text(encoding="utf-8")
    flag = {"node": "--test-name-pattern", "mocha": "--grep", "jest": "--testNamePattern"}[runner[0]]
    pattern = "|".join(re.escape(title.replace(" › ", " ")) for title in titles)
    choices: list[Words] = [[f"{flag}=^(?:{pattern})$"], []]
    return [Probe(["node", "-", *runner, *choice, *test_files], script) for choice in choices]


def _counts(folder: Folder, profile: str) -> Counter[Frame]:
    """Each test binary lists a block again, and the blocks of an `if` share its line."""
    blocks: Counter[tuple[str, int, int, str]] = Counter()
    for path, extent, start, end, runs in _BLOCK.findall(profile):
        blocks[path, int(start), int(end), extent] += int(runs)
    names = {path: _name(folder, path) for path, *_ in blocks}
    lines: Counter[Frame] = Counter()
    for (path, first, last, _), count in blocks.items():
        for line in range(first, min(last, first + MAX_BLOCK_LINES) + 1) if names[path] else ():
            lines[names[path], line] = max(count, lines[names[path], line])
    return lines


def _name(folder: Folder, path: str) -> str:
    file = folder.path / go.file_in(folder.path, path)
    return file.relative_to(folder.root).as_posix() if file.is_relative_to(folder.root) and file.is_file() else ""
