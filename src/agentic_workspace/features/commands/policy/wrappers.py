"""Utilities whose only work is to start another program, and which program that is."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agentic_workspace.features.commands.words import UNKNOWN


class Syntax(NamedTuple):
    flags: str
    """A pattern for what may come before the program and is one word."""
    valued: str = ""
    """The options whose value is the next word."""
    operands: int = 0


WRAPPERS = {
    "env": Syntax(r"-i?|--ignore-environment|--unset=.*|(?s:\w+=.*)", "-u"),
    "xargs": Syntax(r"-[0rtx]+|-[ILnPds].+|--(null|no-run-if-empty|verbose|max-\w+=.*)", "-I -L -n -P -d -s"),
    "timeout": Syntax(r"--(preserve-status|foreground|signal=.*|kill-after=.*)|-[sk].+", "-s -k", operands=1),
    "nice": Syntax(r"-n?-?\d+", "-n"),
    "stdbuf": Syntax(r"-[ioe].+", "-i -o -e"),
    "time": Syntax(r"-[pv]"),
    "nohup": Syntax("--"),
    "command": Syntax("-p"),
    "exec": Syntax("--"),
}
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")


def started(words: Sequence[str]) -> Iterator[list[str]]:
    """Each command that `words` starts. One that cannot be told is just `UNKNOWN`."""
    name, *rest = words
    if name == "find":
        for at in (at for at, word in enumerate(rest) if word in _FIND_RUNS):
            end = next((end for end in range(at, len(rest)) if rest[end] in (";", "+")), len(rest))
            yield [word + UNKNOWN * ("{}" in word) for word in rest[at + 1 : end]] or [UNKNOWN]
    if not (syntax := WRAPPERS.get(name)) or (name == "command" and rest[:1] in (["-v"], ["-V"])):
        return
    at = 0
    while at < len(rest) and (rest[at] in syntax.valued.split() or re.fullmatch(f"--|{syntax.flags}", rest[at])):
        at += 2 if rest[at] in syntax.valued.split() else 1
    if rest[at:] and rest[at].startswith("-"):
        yield from [[UNKNOWN]] if rest[at:] not in (["--help"], ["--version"]) else []
    elif inner := rest[at + syntax.operands :]:
        yield [*inner, UNKNOWN] if name == "xargs" else inner


def unwrapped(words: Sequence[str], depth: int = 8) -> Iterator[list[str]]:
    """The command, and all that it starts."""
    yield list(words) if depth else [UNKNOWN]
    for inner in started([words[0].rpartition("/")[2], *words[1:]]) if depth else ():
        yield from unwrapped(inner, depth - 1)
