"""Go. Its JSON events say which package a line is from, which the text leaves out."""

import json
import os
import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.features.commands.checks import diagnostics
from agentic_workspace.features.commands.checks.origin import Origin
from agentic_workspace.features.commands.checks.results import Failure, Results
from agentic_workspace.features.commands.checks.toolchains.toolchain import (
    EXAMPLE,
    STARTED,
    Example,
    Folder,
    Selection,
    Suite,
    Toolchain,
    Words,
    matches,
    one_line,
    shortened,
)

_PLACE = r"\s+(?:Error Trace:\s+)?(\S.*?\.go):(\d{1,9})(?::(?: |$)| \+0x|$)"
_PROGRESS = re.compile(r"\s*(?:=== (?:RUN|PAUSE|CONT|NAME)|--- (?:FAIL|PASS|SKIP):|(?:FAIL|PASS|exit status \d+)$)")
_PANIC = r"(?:panic|fatal error): "
_EXAMPLE = """package {package}
import ("fmt"; "testing")
func TestAgenticExample(t *testing.T) {{
    assertEqual := func(got, want interface{{}}) {{
        if fmt.Sprint(got) != fmt.Sprint(want) {{ t.Fatalf("it gave %v", got) }}
    }}
    fmt.Println("{started}")
    {statements}
}}
"""


class Event(NamedTuple):
    action: str
    package: str
    test: str = ""
    output: str = ""


class Go(Toolchain):
    title = "Go"
    extensions = ("go",)
    programs = "go"
    sample_assertion = 'assertEqual(Initials("ada king"), "AK")'
    report_flags = ("-json",)
    test_files = r"[^/]*_test\.go"

    def detect(self, folder: Folder) -> Suite | None:
        if not folder.has("go.mod"):
            return None
        return Suite(self, folder, [["go", "vet", "./..."]], tests=[["go", "test", "-json", "./..."]])

    def narrow(self, suite: Suite, words: Words, selection: Selection) -> Words | None:
        packages = dict.fromkeys(map(package_of, selection.files))
        return [*words[:-1], *packages] if packages else None

    def read(self, lines: list[str], origin: Origin) -> Results | None:
        if events := list(_from_json(lines)):
            return _results(events, origin)
        if matches(r"(?:ok  |FAIL)\t\S+[\t ]|\s*--- FAIL: ", lines):
            results = _results(list(_from_text(lines)), origin)
            # Without -v, the tests that passed are not listed.
            return results if matches("=== RUN ", lines) else replace(results, passed=None)
        crash = _failure("", "", lines, origin) if matches(r"goroutine \d+ ", lines) else None
        return Results(failures=[crash]) if crash else None

    def example(self, folder: Folder, file: str, statements: str) -> Example | None:
        if not (package := re.search(r"(?m)^package (\w+)", folder.text(file))):
            return None
        # An overlay shows Go a test file in the package, where it can call unexported names, without writing one.
        seen_as = posixpath.join(posixpath.dirname(file), "agentic_example_test.go")
        overlay = json.dumps({"Replace": {seen_as: f"{EXAMPLE}.go"}})
        test = [
            "go",
            "test",
            "-v",
            "-vet=off",
            f"-overlay={EXAMPLE}.json",
            "-run=^TestAgenticExample$",
            package_of(file),
        ]
        command = f"cat > {EXAMPLE}.go && echo {shlex.quote(overlay)} > {EXAMPLE}.json && {shlex.join(test)}"
        return Example(_EXAMPLE.format(package=package[1], started=STARTED, statements=statements), command)


def package_of(file: str) -> str:
    folder = posixpath.dirname(file)
    return f"./{folder}" if folder else "."


def _from_json(lines: list[str]) -> Iterator[Event]:
    for line in lines:
        if line.startswith(('{"Time":', '{"Action":', '{"ImportPath":')):
            with suppress(ValueError, RecursionError):
                event = json.loads(line)
                yield Event(*(str(event.get(key, "")) for key in ("Action", "Package", "Test", "Output")))


def _from_text(lines: list[str]) -> Iterator[Event]:
    """The events that `-json` would have given. A package is named only after its tests."""
    waiting: list[Event] = []
    test = ""
    for line in lines:
        if end := re.match(r"(ok  |FAIL)\t(\S+)", line):
            yield from (event._replace(package=end[2]) for event in waiting)
            yield Event("output", end[2], "", line)
            yield Event("fail" if end[1] == "FAIL" else "pass", end[2])
            waiting, test = [], ""
        elif step := re.match(r"\s*(?:=== \w+ +|--- (FAIL|PASS|SKIP): )(\S+)", line):
            test = step[2]
            waiting.append(Event((step[1] or "run").lower(), "", test))
        elif test:
            waiting.append(Event("output", "", test, line))
    yield from waiting


def _results(events: list[Event], origin: Origin) -> Results:
    printed: dict[tuple[str, str], list[str]] = defaultdict(list)
    outcomes: dict[tuple[str, str], str] = {}
    for action, package, test, output in events:
        if action in ("output", "build-output"):
            printed[package, test].append(output.rstrip("\n"))
        elif action in ("run", "pass", "fail", "skip"):
            outcomes[package, test] = action
    # A test that began and never ended was ended by a time limit or a fatal error.
    failed = [key for key, outcome in outcomes.items() if outcome in ("fail", "run")]
    explained = {(package, parent) for package, test in failed for parent in _parents(test)}
    failures = []
    for package, test in (key for key in failed if key not in explained):
        # A subtest's panic is printed under its parents, and that of a test binary under its package.
        above = [printed[package, parent] for parent in _parents(test)]
        panic = next((lines for lines in above if matches(_PANIC, lines)), [])
        failures.append(_failure(package, test, [*printed[package, test], *panic], origin))
    is_partial = any(not each.title or matches(_PANIC, each.lines) for each in failures)
    passed = sum(1 for (_, test), outcome in outcomes.items() if test and outcome == "pass")
    return Results(passed, len(failures), [*diagnostics.read(printed["", ""], origin), *failures], is_partial)


def _parents(test: str) -> list[str]:
    """The tests that a subtest is in, the nearest first, and last the package's own empty name."""
    parts = test.split("/") if test else []
    return ["/".join(parts[:length]) for length in reversed(range(len(parts)))]


def _failure(package: str, test: str, printed: list[str], origin: Origin) -> Failure:
    lines = shortened([line for line in printed if not _PROGRESS.match(line)])
    places = matches(_PLACE, lines)
    panics = [found.string for found in matches(_PANIC, lines)]
    if panics:
        places.sort(key=lambda found: not found.string.startswith("\t"))  # Its stack goes before what was logged.
    frames = origin.frames((_in_package(found[1], package, origin), found[2]) for found in places)
    said = (re.sub(_PLACE, "", line) for line in lines if not re.match(r"\s*(?:Test:|Diff:|Error Trace:)", line))
    message = one_line(re.sub(r" \[recovered.*\]$", "", panic) for panic in panics[:1]) or one_line(said)
    return Failure(f"{package} {test}".strip(), test, message, frames, lines)


def _in_package(path: str, package: str, origin: Origin) -> str:
    """A test's message has only the name of its file."""
    return path if "/" in path else file_in(origin.cwd, posixpath.join(package, path))


def file_in(module: Path, import_path: str) -> str:
    """A file's path in its module is some end of its import path. The shortest end is the file's bare name."""
    parts = import_path.split("/")
    ends = ["/".join(parts[start:]) for start in range(len(parts))]
    return next((end for end in ends if os.path.isfile(module / end)), ends[-1])
