"""Utilities whose only work is to start another program or a script, and what it is that they start."""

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
PLACEHOLDER = "{}"
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_SHELL_OPTIONS = re.compile(r"(?:(?:-[euxlv]+|-[euxlv]*o \w+|--login|--noprofile|--norc) )*-[euxlv]*c[euxlv]*")


def started(words: Sequence[str]) -> Iterator[list[str]]:
    """Each command that `words` starts. One that cannot be told is just `UNKNOWN`."""
    name, *rest = words
    if name == "find":
        for at in (at for at, word in enumerate(rest) if word in _FIND_RUNS):
            end = next((end for end in range(at, len(rest)) if rest[end] in (";", "+")), len(rest))
            yield _with_placeholders(rest[at + 1 : end], PLACEHOLDER) or [UNKNOWN]
    if not (syntax := WRAPPERS.get(name)) or (name == "command" and rest[:1] in (["-v"], ["-V"])):
        return
    at = 0
    while at < len(rest) and (rest[at] in syntax.valued.split() or re.fullmatch(f"--|{syntax.flags}", rest[at])):
        at += 2 if rest[at] in syntax.valued.split() else 1
    if rest[at:] and rest[at].startswith("-"):
        yield from [[UNKNOWN]] if rest[at:] not in (["--help"], ["--version"]) else []
    elif inner := rest[at + syntax.operands :]:
        if name != "xargs":
            yield inner
        elif replaced := re.search(r"(?:^| )-I ?(\S+)", " ".join(rest[:at])):
            yield _with_placeholders(inner, replaced[1])
        else:
            yield [*inner, UNKNOWN]


def _with_placeholders(words: Sequence[str], placeholder: str) -> list[str]:
    return [word + UNKNOWN if placeholder in word else word for word in words]


def script_index(words: Sequence[str]) -> int | None:
    """Which word is the script, in `bash -c TEXT` or `trap TEXT SIGNAL`."""
    if words[0] == "trap" and len(words) > 2:
        return 1
    if words[0].removeprefix("/usr").removeprefix("/bin/") not in ("bash", "sh", "dash"):
        return None
    return next((at for at in range(2, min(len(words), 9)) if _SHELL_OPTIONS.fullmatch(" ".join(words[1:at]))), None)


def unwrapped(words: Sequence[str], depth: int = 8) -> Iterator[list[str]]:
    """The command, and all that it starts."""
    yield list(words) if depth else [UNKNOWN]
    for inner in started([words[0].rpartition("/")[2], *words[1:]]) if depth else ():
        yield from unwrapped(inner, depth - 1)
