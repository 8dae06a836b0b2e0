"""Reads the errors of compilers, type checkers and linters. Nearly all print a form of `file:line: message`."""

import os
import re
from collections.abc import Iterator
from itertools import takewhile

from agentic_workspace.features.commands.checks.origin import Origin
from agentic_workspace.features.commands.checks.results import Failure

MAX_FOLLOWING = 5
_DIAGNOSTIC = re.compile(r"\s*(?:vet: |e: )?(\S.*?\.\w+)(?::(\d{1,9})(?::\d+)?:?|\((\d{1,9}),\d+\):) (?:- )?(\S.*)")
_NO_ERROR = re.compile(r"note:|in \S+$|\w*Warning:|\s*required from|\+0x\w+$")
_ESLINT = re.compile(r"\s+(\d{1,9}):\d+\s+(error\s.+)")
_MAVEN = re.compile(r"^\[ERROR\] (?:(\S.*?\.\w+):\[(\d+),\d+\])?")
_MSBUILD_PROJECT = re.compile(r" \[[^\[\]]+proj[^\[\]]*\]$")
_EXPLAINS = re.compile(r"\s+(?:symbol|required|found|reason):.*|\s{2,}(?:Type|Property|Argument) .*")
_LINKER = re.compile(r"(?:undefined reference to|multiple definition of) .*")


def read(lines: list[str], origin: Origin) -> list[Failure]:
    """Errors come before warnings, of which a build may print hundreds."""
    found = _each([_in_usual_form(line) for line in lines], origin)
    return sorted(found, key=lambda failure: failure.message.startswith("warning"))


def _in_usual_form(line: str) -> str:
    line = _MSBUILD_PROJECT.sub("", line)
    return _MAVEN.sub(lambda found: f"{found[1]}:{found[2]}:" if found[1] else " ", line)


def _each(lines: list[str], origin: Origin) -> Iterator[Failure]:
    heading = None  # ESLint names a file once, above its errors.
    for at, line in enumerate(lines):
        if (match := _ESLINT.match(line)) and heading:
            yield Failure(message=match[2], frames=[(heading, int(match[1]))], lines=[line])
        elif (match := _DIAGNOSTIC.match(line)) and not _NO_ERROR.match(match[4]) and (name := origin.name(match[1])):
            following = list(takewhile(_continues, lines[at + 1 : at + 1 + MAX_FOLLOWING]))
            message = "; ".join([match[4], *(each.strip() for each in following if _EXPLAINS.fullmatch(each))])
            yield Failure(message=message, frames=[(name, int(match[2] or match[3]))], lines=[line, *following])
        elif match := _LINKER.search(line):
            yield Failure(message=match[0], lines=[line])
        elif os.path.isabs(line):
            heading = origin.name(line)


def _continues(line: str) -> bool:
    return line[:1].isspace() and not _DIAGNOSTIC.match(line)
