"""A search query, and the two shortcuts that find its lines without trying it on every one.

Only `Pattern.expression` decides what matches. The shortcuts may let too much through, never too little:
`needle` is text that every match holds, and `coarse` is an expression for ripgrep that works on bytes. In `coarse`
each ASCII character is judged by the real expression, and any other may be any run of high bytes, so neither a
file's encoding nor ripgrep's own dialect can hide a match.
"""

import re
from typing import NamedTuple

import regex

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal

_TOKEN = re.compile(
    r"(?P<atom>\[\^?+\]?+(?:\[:\^?\w+:\]|\\.|[^\]])*+\]|\\[pP]\{[^}]*\}|\\x\w\w|\\u\w{4}|\\[dDwWsStrfv]|\.)"
    r"|(?P<repeat>[*+?]|\{\d+(?:,\d*)?\})\??+(?![*+?{])|(?P<open>\((?:\?:|\?P?<\w+>|(?![?*])))|(?P<edge>\\[bB])"
    r"|(?P<sign>[|)^$])|\\(?P<escaped>[^\w])|(?P<plain>[^\\({\[*+?])|(?P<other>.)",
    re.DOTALL,
)
_ASCII = "".join(map(chr, range(1, 128))).replace("\n", "")
# The later bytes of a character may be ASCII in Shift-JIS, GBK and Big5.
_HIGH = r"[\x80-\xff][\x30-\xff]{0,3}"
_SIGNS = {"^": r"(?:^|\r)", "$": r"(?:\r|$)", "|": "|", ")": ")"}
_SPANS_LINES = re.compile(r"\[\^|\\[WDP]")


class Pattern(NamedTuple):
    expression: "regex.Pattern[str]"
    """For one line, without its end."""
    finder: "regex.Pattern[str]"
    """For many lines: it matches from within each line that `expression` does."""
    ignore_case: bool
    needle: bytes
    """ASCII, in lower case if case is ignored. May be empty."""
    coarse: str
    """Empty when the expression has a part that ripgrep cannot be given."""
    exact: bool
    """`coarse` needs no second look on a line of ASCII."""
    literal: bool
    """It is plain text, which cannot run away."""


def parse(query: str, is_regex: bool) -> Pattern:
    """Smart case: a query without capitals matches any case."""
    source = query if is_regex else re.escape(query)
    forced = source.startswith("(?i)")
    source = source.removeprefix("(?i)")
    letters = re.sub(r"\\[pP]\{[^}]*\}|\\.|\(\?P?<\w+>", "", source)
    ignore_case = forced or letters == letters.lower()
    flags = regex.MULTILINE | (regex.IGNORECASE if ignore_case else 0)
    try:
        _check_size(source)
        expression = regex.compile(source, flags)
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        message = f"{clip(query)} is not a valid regex ({clip(str(error))}). Leave out regex to search for it as text."
        raise Refusal("INVALID_INPUT", message) from None
    tokens = _tokens(source)
    present = {kind for kind, _ in tokens}
    needle = "" if "other" in present else _needle(tokens)
    if len(needle) > 2 or not is_regex:
        finder = regex.compile(re.escape(needle), flags) if is_regex else expression
    else:
        finder = regex.compile("^", flags) if "other" in present or _SPANS_LINES.search(source) else expression
    coarse = "" if "other" in present else "(?-u)" + "".join(_coarse(kind, text, flags) for kind, text in tokens)
    literal = present <= {"plain", "escaped"}
    exact = "edge" not in present and source.isascii()
    return Pattern(
        expression, finder, ignore_case, (needle.lower() if ignore_case else needle).encode(), coarse, exact, literal
    )


def _tokens(source: str) -> list[tuple[str, str]]:
    """`coarse` spends a CR on an anchor, so one that is not at either end is left to the second look, like `\\b`."""
    tokens = [(str(token.lastgroup), token[str(token.lastgroup)]) for token in _TOKEN.finditer(source)]
    for place, (kind, text) in enumerate(tokens):
        opens = place == 0 and not any(following == "repeat" for following, _ in tokens[1:2])
        if kind == "sign" and ((text == "^" and not opens) or (text == "$" and place < len(tokens) - 1)):
            tokens[place] = "edge", text
    return tokens


def _check_size(source: str) -> None:
    """`regex` writes out each counted repeat, so nested ones can take all the memory there is."""
    size = 1
    for times in re.findall(r"\)\{(\d+)", source):
        size *= max(1, int(times))
    if size * max(map(int, re.findall(r"(?<![\\)])\{(\d+)", source)), default=1) > 1_000_000:
        raise ValueError("its repeat counts are too large")


def _coarse(kind: str, text: str, flags: int) -> str:
    if kind == "atom":
        fitting = "".join(f"\\x{ord(each):02x}" for each in regex.findall(text, _ASCII, flags))
        narrow = text.isascii() and not re.search(r"^\.|^\[\^|\\[^-\]\[\\.trfv]|\[:", text)
        return f"[{fitting}]" if narrow and fitting else f"(?:[{fitting}]|{_HIGH})" if fitting else f"(?:{_HIGH})"
    if kind in ("plain", "escaped"):
        return f"\\x{ord(text):02x}" if text.isascii() else f"(?:{_HIGH})"
    # To ripgrep a word would end at each high byte, so `\b` is left to the second look.
    return {"open": "(?:", "edge": "(?:)", "repeat": text}.get(kind) or _SIGNS[text]


def _needle(tokens: list[tuple[str, str]]) -> str:
    """The longest run of plain characters outside any group or choice."""
    runs, depth = [""], 0
    for kind, text in tokens:
        if kind in ("plain", "escaped") and text.isascii() and not depth:
            runs[-1] += text
            continue
        if (kind, text) == ("sign", "|") and not depth:
            return ""
        if kind == "repeat":
            runs[-1] = runs[-1][:-1]
        depth += (kind == "open") - ((kind, text) == ("sign", ")"))
        runs.append("")
    return max(runs, key=len)
