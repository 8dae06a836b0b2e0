"""Splits one plain call into words. With the shell off, what only a shell could do is refused with another way."""

import glob
import os
import re
import sys
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.base.system import names
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, hint

MAX_CHARS = 30_000 if sys.platform == "win32" else 100_000
"""Windows stops at 32,767, with the quotes and the program's folder."""
MAX_MATCHES = 10_000
UNKNOWN = "\0"
"""Ends a word whose value only bash can know. No real word holds it."""
_OPERATOR = r"&&|\|\||(?<![^\s])\d>>?(?:&\d)?|&>|>>?(?:&\d)?|<<?|\$\(|[|;&`\n]"
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SHARED = rf"(?P<operator>{_OPERATOR})|(?P<space>[^\S\n]+|\\\r?\n)|'(?P<single>[^']*)'"
_PLAIN = r"""(?P<plain>[\w./-]+|[^'"])"""
_POSIX_PIECE = re.compile(rf"""{_SHARED}|"(?P<double>(?:\\["\\$`]|[^"])*+)"|\\(?P<escaped>[\s\S])|{_PLAIN}""")
# People write "C:\a b\" for a folder, though by the rules its last quote is escaped.
_FOLDER = r"""\"(?P<folder>[\w .:/\\()-]*[\w)]\\)"(?!\S)"""
_WINDOWS_PIECE = re.compile(
    rf"""{_SHARED}|{_FOLDER}|"(?P<double>(?:(?:\\\\)*+\\"|\\++|[^"])*+)"|\\(?P<escaped>")|{_PLAIN}"""
)
_SEQUENCES = ("&&", "||", ";", "\n")


class Token(NamedTuple):
    text: str
    start: int
    is_operator: bool = False
    pattern: str = ""
    """If it has a wildcard that is not quoted."""


def tokens(text: str, *, windows: bool = sys.platform == "win32") -> list[Token]:
    """Quotes group as in a POSIX shell. On Windows a backslash is part of a path, except before a quote."""
    piece = _WINDOWS_PIECE if windows else _POSIX_PIECE
    found: list[Token] = []
    parts: list[tuple[str, bool]] = []
    start = position = 0
    while position < len(text):
        if not (match := piece.match(text, position)):
            raise Refusal("INVALID_INPUT", f"A quote is not closed in: {clip(text[position:], 60)} Send it again.")
        if match.lastgroup in ("operator", "space"):
            found += [_word(parts, start)] if parts else []
            found += [Token(match[0], position, True)] if match["operator"] else []
            parts, start = [], match.end()
        elif match["double"]:
            parts.append((_unescaped(match["double"], windows), True))
        else:
            parts.append((match[match.lastgroup or 0], match.lastgroup != "plain"))
        position = match.end()
    return found + ([_word(parts, start)] if parts else [])


def _unescaped(quoted: str, windows: bool) -> str:
    if not windows:
        return re.sub(r'\\(["\\$`])', r"\1", quoted)
    return re.sub(r'(?<!\\)(\\++)(?="|\Z)', lambda run: "\\" * (len(run[1]) // 2), quoted)


def _word(parts: list[tuple[str, bool]], start: int) -> Token:
    """Each part is a text, and whether it was quoted."""
    is_wild = any(text in ("*", "?", "[") for text, is_quoted in parts if not is_quoted)
    pattern = "".join(glob.escape(text) if is_quoted else text for text, is_quoted in parts)
    return Token("".join(text for text, _ in parts), start, pattern=pattern * is_wild)


def expanded(found: list[Token], cwd: Path, root: Path) -> list[str]:
    """A pattern that matches nothing stays as it is. So does one outside `root`: the sandbox hides names there."""
    result = []
    for token in found:
        is_inside = token.pattern and Path(os.path.normpath(cwd / token.text)).is_relative_to(root)
        matches = glob.iglob(token.pattern, root_dir=cwd, recursive=True) if is_inside else iter(())
        if len(paths := sorted(islice(matches, MAX_MATCHES + 1))) > MAX_MATCHES:
            raise Refusal("TOO_LARGE", f"{clip(token.text)} matches over {MAX_MATCHES:,} paths. Name a folder instead.")
        result += paths or [token.text]
    return result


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


def split(text: str, action: str, cwd: str = "") -> list[str]:
    found = tokens(text := text.strip())
    if any(token.is_operator for token in found) or (found and _is_builtin(found[0].text)):
        raise _shell_refusal(text, found, action, cwd)
    return [token.text for token in found]


def gather(command: str | list[str], executable: str, args: str | list[str], action: str, cwd: str) -> list[str]:
    """The words of a call. Those in a list are taken as they are."""
    check([word for part in (command, executable, args) for word in listed(part)])
    whole = listed(command)
    words = split(whole[0], action, cwd) if len(whole) == 1 else whole
    if (program := split(executable, action, cwd)) and words[: len(program)] != program:
        if words and args:
            raise Refusal("INVALID_INPUT", "command and executable disagree, so nothing ran. Send only command.")
        words = program + words
    rest = split(args, action, cwd) if isinstance(args, str) else args
    words = words if rest == words[1:] else words + rest
    if not words or not words[0]:
        raise Refusal("INVALID_INPUT", f"command is missing. Send: {hint('command', action, command=...)}")
    return words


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


def _is_builtin(word: str) -> bool:
    return word in ("cd", "source", ".", "export", "set") or bool(_ASSIGNMENT.match(word))


def _shell_refusal(text: str, found: list[Token], action: str, cwd: str) -> Refusal:
    """Peels off what comes before the first real command, and cuts at the next operator."""
    reasons, at = [], 0
    while at < len(found) and not found[at].is_operator and _is_builtin(first := found[at].text):
        end = next((index for index in range(at, len(found)) if found[index].is_operator), len(found))
        if first == "cd":
            folder = found[end - 1].text if end - at > 1 else "."
            cwd = f"{cwd.rstrip('/')}/{folder}" if cwd not in ("", ".") and not folder.startswith("/") else folder
            reasons.append("Give the folder as cwd, in each call.")
        elif first in ("source", "."):
            reasons.append("The project's virtualenv is used without being activated.")
        else:
            reasons.append("Variables cannot be set: use the program's own option, or a script.")
        at = at + 1 if "=" in first else end + 1
    rest = found[at:]
    operator = next((token for token in rest if token.is_operator), None)
    command = text[rest[0].start : operator.start if operator else None].strip() if rest else ""
    if operator:
        reasons.append(_reason(operator.text))
        action = "start" if operator.text == "&" or (found[-1].is_operator and found[-1].text == "&") else action
    fields: dict[str, object] = {"command": command if 0 < len(command) <= 300 else ...} | ({"cwd": cwd} if cwd else {})
    why = " ".join(dict.fromkeys(reasons))
    return Refusal(
        "INVALID_INPUT", f"There is no shell, so nothing ran. {why} Call: {hint('command', action, **fields)}"
    )


def _reason(operator: str) -> str:
    if operator in _SEQUENCES:
        return "Send one command in each call."
    if operator == "&":
        return "start runs a command in the background."
    if operator == "|":
        return "Leave out the pipe: long output is shortened for you."
    if ">" in operator:
        return f"Leave out {operator}: both streams are shown and stored. Quote a > that is part of an argument."
    return f"{operator} does not work here. Quote it if it is part of an argument."
