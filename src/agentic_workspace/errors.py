"""Refusals, and the hints that say who must do what next."""

import json
import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import EllipsisType
from typing import Any, Literal, NamedTuple

Code = Literal[
    "INVALID_INPUT",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "OUTSIDE_WORKSPACE",
    "PROTECTED_PATH",
    "APPROVAL_REQUIRED",
    "DENIED",
    "DESTRUCTIVE_DISABLED",
    "READ_REQUIRED",
    "STALE",
    "NO_MATCH",
    "AMBIGUOUS_MATCH",
    "NOT_ALLOWED",
    "TOO_LARGE",
    "UNSUPPORTED",
    "TIMEOUT",
    "BUSY",
    "UNAVAILABLE",
    "IO_ERROR",
    "INTERNAL",
]
TOOL_PREFIX = "workspace_"
_BLANK_WORDS = {"search": "old text", "replace": "new text", "content": "text", "ref": "name"}
_FOR_A_PERSON = {
    "The user can ": "You can ",
    ", the user can ": ", you can ",
    "so the user can ": "so you can ",
    "Ask the user to.": "Do it yourself.",
    "or ask the user to.": "or do it yourself.",
    "or ask the user to ": "or ",
    "; ask the user to ": "; ",
}
Hints = dict[str, tuple[str, dict[str, Any]]]
"""The tool and the arguments of offered calls, by how each is spelled."""
_hints: ContextVar[Hints] = ContextVar("hints")


class Refusal(Exception):
    """A failure that a model or a person can act on.

    `message` names the cause and the way out in under 700 characters. `output` is for what was
    produced before the failure, such as a command's lines before its time-out.
    """

    def __init__(
        self, code: Code, message: str, *, cure: str = "", output: str = "", details: dict[str, Any] | None = None
    ) -> None:
        """`cure` ends the message. It is given apart where a caller may offer another way out."""
        self.cause, self.cure = message, cure
        message = f"{message} {cure}" if cure else message
        super().__init__(f"{code}: {message}")
        self.code: Code = code
        self.message = message
        self.output = output
        self.details = details or {}

    def __reduce__(self) -> tuple[Any, ...]:
        """For the way back from a worker. `Exception` would pickle what our constructor does not take."""
        return Refusal, (self.code, self.message), vars(self)


class Changed(Refusal):
    """A file changed between preparing an effect and running it, so the call may be prepared again."""

    def __init__(self, message: str) -> None:
        super().__init__("STALE", message)


class Finding(NamedTuple):
    """One line of `doctor`."""

    subject: str
    level: Literal["ok", "note", "problem"]
    text: str
    cure: str = ""


def io_refusal(error: OSError | Refusal) -> Refusal:
    if isinstance(error, Refusal):
        return error
    where = f" ({error.filename})" if error.filename else ""
    return Refusal("IO_ERROR", f"{error.strerror or error}{where}.")


def blank(field: str) -> str:
    """What stands in an offered call for a value that only the caller knows. A call that still has it is refused."""
    return f"<the {_BLANK_WORDS.get(field, field.replace('_', ' '))}>"


def hint(tool: str, action: str | EllipsisType, /, **fields: object) -> str:
    """A call for the model to copy. Tests find calls by this spelling, so every suggested call comes from here.

    Each value must be the caller's own or real state. For any other, give `...`. Make it during the call that
    offers it, so that `noting_hints` sees it.
    """
    call = _with_blanks("", {"action": action, **fields})
    spelled = f"{TOOL_PREFIX}{tool} {json.dumps(call, ensure_ascii=False, separators=(',', ':'))}"
    note_hints({spelled: (tool, call)})
    return spelled


@contextmanager
def noting_hints() -> Iterator[Hints]:
    """Collects the calls that this thread offers meanwhile. Text that only looks like one is not among them."""
    token = _hints.set(noted := Hints())
    try:
        yield noted
    finally:
        _hints.reset(token)


def note_hints(hints: Hints) -> None:
    _hints.get({}).update(hints)


def _with_blanks(field: str, value: object) -> Any:
    if isinstance(value, dict):
        return {name: _with_blanks(name, its) for name, its in value.items()}
    if isinstance(value, list):
        return [_with_blanks(field, item) for item in value]
    return blank(field) if value is ... else value


def command_line(words: Iterable[str]) -> str:
    """`words` quoted for the user's own shell."""
    if sys.platform == "win32":
        return " ".join(map(windows_word, words))
    else:
        return shlex.join(words)


def windows_word(word: str) -> str:
    """`subprocess.list2cmdline` leaves `&` and `|` unquoted, and a shell would act on them."""
    if re.fullmatch(r"[\w./\\:=,+-]+", word):
        return word
    doubled = re.sub(r'(?<!\\)(\\++)(?="|\Z)', r"\1\1", word)
    return '"' + doubled.replace('"', r"\"") + '"'


def user_command(*words: str, folder: Path | None = None) -> str:
    return command_line(["agentic-workspace", *(["-C", str(folder)] if folder else []), *words])


def setting_cure(key: str, value: str, *, add: bool = False) -> str:
    """`add` is for one more item in a list."""
    return f"The user can run: {user_command('config', 'set', key, value, *(['--add'] if add else []))}"


def to_a_person(message: str) -> str:
    """Most messages are written for a model, which must know that a step is not its own to take."""
    for to_a_model, replacement in _FOR_A_PERSON.items():
        message = message.replace(to_a_model, replacement)
    return re.sub(r"(?:Stop and ask|Ask) the user to (\w)", lambda found: found[1].upper(), message)
