"""Reads the output of linters, type checkers and test runners as `file:line: message`."""

import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.base.system.names import from_file_url
from agentic_workspace.base.texts.words import clip

MESSAGE_CHARS = 220
LINE_CHARS = 600
MAX_FRAMES = 30
# Each starts the report of one failure: pytest, unittest, TAP, Jest and node:test, Vitest, Go, Rust, a traceback.
_HEADER = re.compile(
    r"_{3,} (.+) _{3,}$|(?:FAIL|ERROR): (\S+) \(|\s*not ok \d+ (?:- )?(.+)|\s*[●✖] (.+?)(?: \([\d.]+ms\))?$"
    r"|\s*FAIL +\S+ > (.+)|\s*--- FAIL: (\S+)|---- (\S+) stdout ----|(error(?:\[\w+\])?: .+)"
)
_TRACEBACK = "Traceback (most recent call last):"
_DIAGNOSTIC = re.compile(r"\s*(?:vet: )?(\S.*?\.\w+)(?::(\d+)(?::\d+)?:?|\((\d+),\d+\):) (?:- )?(\S.*)")
_ESLINT = re.compile(r"\s+(\d+):\d+\s+(error\s.+)")
_PYTHON_FRAME = re.compile(r'\s*(?:E\s+)?File "(.+)", line (\d+)|(\S.*?\.py):(\d+):(?: in | \w+$|$)')
_FRAME = re.compile(r"(?:\(|'|at |--> |❯ |^\s*+)((?:file://|[A-Za-z]:)?(?:(?! at )[^():'>❯])+\.\w+):(\d+)")
_MESSAGE = re.compile(
    r"E {3}\s*+(?!File |\^)(.+)|\s*((?:\w+\.)*\w*(?:Error|Exception)\b.*:.*|assertion.*"
    r"|(?:Expected|Received|left|right)\b.*:.+|\S+ [!=]== \S+|error: '.+)|\s+\S+\.go:\d+: (.+)"
)
_LABEL = re.compile(r"\s+\|[\s|_-]*\^+[\s^-]* (\S.*)")
"""What rustc writes under the code at fault."""
_MAVEN = re.compile(r"^\[ERROR\] (?:(\S.*?\.\w+):\[(\d+),\d+\])?")
_EXPLAINS = re.compile(r"\s+(?:symbol|required|found|reason):.*|\s{2,}(?:Type|Property|Argument) .*")
_LINKER = re.compile(r"(?:undefined reference to|multiple definition of) .*")
_COMPARED = re.compile(r"(?m)^ +(expected|actual): +(?:\|-?\n +)?(.+)")
_FOREIGN = re.compile(r"(^|/)(node_modules|site-packages|\.venv)/")


class Report(NamedTuple):
    """What a runner printed of one failure. `frames` are files and lines of the workspace, the innermost first."""

    title: str
    lines: list[str]
    frames: list[tuple[str, int]]


def reports(text: str, root: Path, cwd: Path) -> Iterator[Report]:
    for title, lines in _blocks(text):
        if title is not None:
            yield Report(title, lines, _frames(lines, root, cwd))


def places(text: str, root: Path, cwd: Path) -> list[tuple[str, int]]:
    """For output in no form that we know."""
    return _frames(_lines(text), root, cwd)


def parse(text: str, root: Path, cwd: Path) -> list[str]:
    """Only places that exist in the workspace count, which also keeps out whatever merely looks like one."""
    found: list[str] = []
    for title, lines in _blocks(text):
        failure = _failure(title, lines, root, cwd) if title is not None else None
        found += [failure] if failure else _diagnostics(lines, root, cwd)
    return list(dict.fromkeys(found))


def _lines(text: str) -> list[str]:
    return [line[:LINE_CHARS] for line in text.split("\n")]


def _blocks(text: str) -> Iterator[tuple[str | None, list[str]]]:
    title: str | None = None
    block: list[str] = []
    for line in _lines(text):
        header = _HEADER.match(line)
        if header or (line == _TRACEBACK and not title) or re.match(r"={3,} .* ={3,}$", line):
            printed = _take_comments(block) if line.lstrip().startswith("not ok") else []
            yield title, block
            title, block = header[header.lastindex or 0] if header else "" if line == _TRACEBACK else None, printed
        else:
            block.append(line)
    yield title, block


def _take_comments(block: list[str]) -> list[str]:
    """In TAP, why a file of tests crashed is told in comments above its `not ok`."""
    comments = []
    while block and block[-1].startswith("# "):
        comments.append(block.pop().removeprefix("# "))
    return [line for line in reversed(comments) if not line.startswith("Subtest: ")]


def _frames(lines: list[str], root: Path, cwd: Path) -> list[tuple[str, int]]:
    """Python prints the innermost frame last; the others print it first."""
    python = [frame for line in reversed(lines) if (frame := _PYTHON_FRAME.match(line))]
    others = (frame for line in sorted(lines, key=lambda line: "location:" in line) if (frame := _FRAME.search(line)))
    frames = (list(filter(None, frame.groups())) for frame in (python or others))
    inside = ((name, int(number)) for path, number in frames if (name := _name(path, root, cwd)))
    return list(itertools.islice(inside, MAX_FRAMES))


def _failure(title: str, lines: list[str], root: Path, cwd: Path) -> str | None:
    if not (frames := _frames(lines, root, cwd)):
        return None
    name, number = frames[0]
    said = [match[match.lastindex or 0] for line in lines if (match := _MESSAGE.match(line))]
    if not any("==" in each or each.startswith("error: ") for each in said):
        said = [f"{side}: {value}" for side, value in _COMPARED.findall("\n".join(lines))[:2]] or said
    said = said or [after for line, after in itertools.pairwise(lines) if "panicked at" in line]
    said += [match[1] for line in lines if title.startswith("error") and (match := _LABEL.match(line))]
    message = "; ".join(list(dict.fromkeys(said))[:3])
    return f"{name}:{number}: {clip(': '.join(filter(None, (title, message))), MESSAGE_CHARS)}"


def _diagnostics(lines: list[str], root: Path, cwd: Path) -> Iterator[str]:
    heading = None
    lines = [_MAVEN.sub(lambda found: f"{found[1]}:{found[2]}:" if found[1] else " ", line) for line in lines]
    for at, line in enumerate(lines):
        if (match := _ESLINT.match(line)) and heading:
            yield f"{heading}:{match[1]}: {clip(match[2], MESSAGE_CHARS)}"
        elif (match := _DIAGNOSTIC.match(line)) and (name := _name(match[1], root, cwd)):
            if not re.match(r"note:|in \S+$|\w*Warning:", match[4]):
                following = itertools.takewhile(lambda each: not _DIAGNOSTIC.match(each), lines[at + 1 : at + 6])
                message = "; ".join([match[4], *filter(_EXPLAINS.fullmatch, following)])
                yield f"{name}:{match[2] or match[3]}: {clip(message, MESSAGE_CHARS)}"
        elif match := _LINKER.search(line):
            yield clip(match[0], MESSAGE_CHARS)
        elif os.path.isabs(line):
            heading = _name(line, root, cwd)


def _name(path: str, root: Path, cwd: Path) -> str | None:
    full = Path(os.path.normpath(cwd / from_file_url(path.strip())))
    if not full.is_relative_to(root) or _FOREIGN.search(name := full.relative_to(root).as_posix()):
        return None
    # Go's tests give a file's name without its package.
    return name if os.path.isfile(full) or name.endswith("_test.go") else None
