"""Fills in the variables whose value a line itself makes certain, so that they need not count as unknown."""

import re

from agentic_workspace.features.commands.shell.parsing import Line
from agentic_workspace.features.commands.words import UNKNOWN

_PLAIN_VALUE = re.compile(r"[\w./-]+")
_MKTEMP = re.compile(rf'"?\$\(mktemp(?: -[dt]+)*(?: [\w./-]+)?\)"?{UNKNOWN}')
_USE = re.compile(rf'"?\$\{{?(\w+)\}}?"?((?:/[\w*-][\w.*-]*)*/?)"?{UNKNOWN}')


def fill_in(line: Line) -> None:
    """After `CC=cc`, the word `$CC` becomes `cc`. After `d=$(mktemp -d)`, `"$d/a"` becomes a new path in /tmp."""
    known: dict[str, str] = {}
    for part in line.parts:
        for at, word in enumerate(part.words):
            use = _USE.fullmatch(word)
            if use and use[1] in known and part.at >= 0:
                part.words[at] = known[use[1]] + use[2]
        if part.words or part.is_nested or part.feeds or line.segments[part.segment].after == "||":
            continue
        for name, value in part.assigns:
            if not _is_set_once(line, name):
                continue
            if _MKTEMP.fullmatch(value):
                known[name] = f"/tmp/mktemp.{name}"
            elif _PLAIN_VALUE.fullmatch(value) and line.segments[part.segment].after == ";":
                known[name] = value


def _is_set_once(line: Line, name: str) -> bool:
    """Any other mention without a `$` may set it again, as `read NAME` and `for NAME in` do."""
    mentions = re.findall(rf"(?<![\w$/.-])(?<!\$\{{){re.escape(name)}(?![\w./-])", line.source.decode())
    return len(mentions) == 1
