"""A command's words: how quotes group them, and the forms in which a call can send them."""

import re
import shlex
import sys
from typing import NamedTuple

from agentic_workspace.base.system import names
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, hint

MAX_CHARS = 30_000 if sys.platform == "win32" else 100_000
"""Windows stops at 32,767, with the quotes and the program's folder."""
UNKNOWN = "\0"
"""Ends a word whose value only bash can know. No real word holds it."""
_OPERATOR = r"&&|\|\||(?<![^\s])\d>>?(?:&\d)?|&>|>>?(?:&\d)?|<<?|\$\(|[|;&`\n]"
_SHARED = rf"(?P<operator>{_OPERATOR})|(?P<space>[^\S\n]+|\\\r?\n)|'(?P<single>[^']*)'"
_PLAIN = r"""(?P<plain>[\w./-]+|[^'"])"""
_POSIX_PIECE = re.compile(rf"""{_SHARED}|"(?P<double>(?:\\["\\$`]|[^"])*+)"|\\(?P<escaped>[\s\S])|{_PLAIN}""")
# People write "C:\a b\" for a folder, though by the rules its last quote is escaped.
_FOLDER = r"""\"(?P<folder>[\w .:/\\()-]*[\w)]\\)"(?!\S)"""
_WINDOWS_PIECE = re.compile(
    rf"""{_SHARED}|{_FOLDER}|"(?P<double>(?:(?:\\\\)*+\\"|\\++|[^"])*+)"|\\(?P<escaped>")|{_PLAIN}"""
)
_QUOTED = re.compile(r"""(?s)'[^']*'|"(?:\\.|[^"\\])*"|\\.""")


class Token(NamedTuple):
    text: str
    start: int
    is_operator: bool = False


def tokens(text: str, *, windows: bool = sys.platform == "win32") -> list[Token]:
    """Quotes group as in a POSIX shell. On Windows a backslash is part of a path, except before a quote."""
    piece = _WINDOWS_PIECE if windows else _POSIX_PIECE
    found: list[Token] = []
    parts: list[str] = []
    start = position = 0
    while position < len(text):
        if not (match := piece.match(text, position)):
            raise Refusal("INVALID_INPUT", f"A quote is not closed in: {clip(text[position:], 60)} Send it again.")
        if match.lastgroup in ("operator", "space"):
            found += [Token("".join(parts), start)] if parts else []
            found += [Token(match[0], position, True)] if match["operator"] else []
            parts, start = [], match.end()
        elif match["double"]:
            parts.append(_unescaped(match["double"], windows))
        else:
            parts.append(match[match.lastgroup or 0])
        position = match.end()
    return found + ([Token("".join(parts), start)] if parts else [])


def _unescaped(quoted: str, windows: bool) -> str:
    if not windows:
        return re.sub(r'\\(?:(["\\$`])|\n)', r"\1", quoted)
    return re.sub(r'(?<!\\)(\\++)(?="|\Z)', lambda run: "\\" * (len(run[1]) // 2), quoted)


def has_wildcard(word: str) -> bool:
    """For a word as it was typed, with its quotes."""
    return bool(re.search(r"[*?\[]", _QUOTED.sub("", word)))


def from_windows(text: str) -> str:
    """One plain call with Windows paths, as bash must be given it. Any other line is already in bash's syntax."""
    try:
        found = tokens(text, windows=True)
    except Refusal:
        return text
    if "\\" not in text or "$" in text or any(token.is_operator for token in found):
        return text

    def spelled(token: Token) -> str:
        is_pattern = re.search("[*?]", token.text) and re.fullmatch(r"[\w.*?/\\-]+", token.text)
        is_quoted = not text.startswith(token.text, token.start)
        return token.text.replace("\\", "/") if is_pattern and not is_quoted else shlex.quote(token.text)

    return " ".join(map(spelled, found))


def segments(script: str) -> list[list[str]]:
    """The simple commands in a line that is meant for a shell, as well as they can be told."""
    try:
        found = tokens(script, windows=False)
    except Refusal:
        return [script.split()]
    commands: list[list[str]] = [[]]
    for token in found:
        if token.is_operator:
            commands.append([])
        else:
            commands[-1].append(token.text)
    return [words for words in commands if words]


def gather(command: str | list[str], executable: str, args: str | list[str], action: str) -> list[str]:
    """The words of a call that sends a list, or a program and its arguments. Nothing in them expands."""
    whole = listed(command)
    words = _split(whole[0]) if len(whole) == 1 else whole
    if (program := _split(executable)) and words[: len(program)] != program:
        if words and args:
            raise Refusal("INVALID_INPUT", "command and executable disagree, so nothing ran. Send only command.")
        words = program + words
    rest = _split(args) if isinstance(args, str) else args
    words = words if rest == words[1:] else words + rest
    if not words or not words[0]:
        raise Refusal("INVALID_INPUT", f"command is missing. Send: {hint('command', action, command=...)}")
    return words


def _split(text: str) -> list[str]:
    found = tokens(text.strip())
    if operator := next((token.text for token in found if token.is_operator), ""):
        message = f"{operator!r} does not work together with executable or args, so nothing ran."
        raise Refusal("INVALID_INPUT", f"{message} Send the whole line as command.")
    return [token.text for token in found]


def check(texts: list[str]) -> None:
    if sum(len(text) + 1 for text in texts) > MAX_CHARS:
        raise Refusal("TOO_LARGE", f"A command may have {MAX_CHARS:,} characters at most. Put the script in a file.")
    if any(re.search("[\0\ud800-\udfff]", text) for text in texts):
        raise Refusal("INVALID_INPUT", "The command holds a character that no argument can. Send it again.")


def unseen_if_remote(word: str) -> str:
    """A path on another host is judged as a word of unknown value is: without looking at it."""
    is_remote = any(map(names.is_remote, (word, word.partition("=")[2])))
    return word + UNKNOWN if is_remote and UNKNOWN not in word else word


def listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value
