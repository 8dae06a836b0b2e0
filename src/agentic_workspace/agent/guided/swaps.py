"""Edits that need no model: one operator or number of a suspect line is swapped for its neighbour."""

import re
from collections.abc import Iterator

_SWAPS = {
    "<": ("<=", ">"),
    "<=": ("<",),
    ">": (">=", "<"),
    ">=": (">",),
    "==": ("!=",),
    "!=": ("==",),
    "===": ("!==",),
    "!==": ("===",),
    "+": ("-",),
    "-": ("+",),
    "+=": ("-=",),
    "-=": ("+=",),
    "and": ("or",),
    "or": ("and",),
    "&&": ("||",),
    "||": ("&&",),
    "is": ("is not",),
    "is not": ("is",),
    "not in": ("in",),
    "True": ("False",),
    "False": ("True",),
    "true": ("false",),
    "false": ("true",),
    "min": ("max",),
    "max": ("min",),
}
_TOKEN = re.compile(
    r"""(?P<text>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\#.*|(?<!\S)//\s.*[a-z]{3}.*)"""
    r"|(?<![\w.])(?P<number>\d{1,2})(?![\w.])|\bis not\b|\bnot in\b|\w+|[-+<>=!&|]+"
)


def versions(line: str) -> Iterator[str]:
    for token in _TOKEN.finditer(line):
        others: tuple[str, ...] = _SWAPS.get(token[0], ())
        if token["number"]:
            others = tuple(str(near) for near in (int(token[0]) - 1, int(token[0]) + 1) if near >= 0)
        for other in others:
            yield line[: token.start()] + other + line[token.end() :]
