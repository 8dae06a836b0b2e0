"""Changes one member of a JSON file that may have comments and trailing commas, and keeps every other byte.

Comments and trailing commas are blanked with spaces of the same length. The standard parser then checks the
text and finds each member, and its positions hold in the original.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from agentic_workspace.base.texts.text import indent_of

_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENTS = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)|/\*.*", re.DOTALL)
_LAST_COMMAS = re.compile(rf"{_STRING}|[{{\[,]\s*+,|(,)(?=\s*+[}}\]])", re.DOTALL)
_GAP = re.compile(r"[\s,:]*")
_SPACE = " \t\r\n"
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str
    start: int
    value: int
    end: int


class _Object(NamedTuple):
    open: int
    close: int
    members: list[_Member]

    def find(self, key: str) -> _Member | None:
        """Of a repeated key the last one counts, as in every parser."""
        return next((member for member in reversed(self.members) if member.key == key), None)


def loads(text: str) -> dict[str, Any]:
    """Raises ValueError. A file with nothing but comments is an empty object."""
    plain = _plain(text)
    document = json.loads(plain) if plain.strip(_SPACE) else {}
    if not isinstance(document, dict):
        raise ValueError("the top level is not an object")
    return document


def put(text: str, path: Sequence[str], value: object) -> str:
    """Makes the objects on the way where they are missing."""
    newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
    if not _plain(text).strip(_SPACE):
        text += ("" if text[-1:] in "\r\n" else newline) + "{}" + newline
    plain = _plain(text)
    parent, (key, *below) = _descend(plain, path)
    for name in reversed(below):
        value = {name: value}
    step = found[1] if (found := re.search(r'[\r\n]([ \t]+)"', plain)) else "  "
    outer = _indent_at(text, parent.open)
    compact = bool(parent.members) and not re.search(r"[\r\n]", text[parent.open : parent.close])
    lead = newline + outer + step
    if parent.members and (indent := _indent_at(text, parent.members[-1].start)) != outer:
        lead = newline + indent
    spelled = json.dumps(value) if compact else json.dumps(value, indent=step).replace("\n", lead)
    if member := parent.find(key):
        return text[: member.value] + spelled + text[member.end :]
    added = f"{' ' if compact else lead}{json.dumps(key)}: {spelled}"
    return _append(text, parent, added, "" if compact else newline + outer)


def remove(text: str, path: Sequence[str]) -> str:
    while (plain := _plain(text)).strip(_SPACE):
        parent, rest = _descend(plain, path)
        if len(rest) > 1 or not (member := parent.find(rest[0])):
            break
        text = _cut(text, parent, member)
    return text


def _append(text: str, parent: _Object, added: str, closing: str) -> str:
    """After the last comment, so that each comment stays beside what it describes."""
    at = len(text[: parent.close].rstrip(_SPACE))
    tail = text[at:] if re.search(r"[\r\n]", text[at : parent.close]) else closing + text[at:]
    if not parent.members:
        return text[:at] + added + tail
    end = parent.members[-1].end
    if _comma_after(text, end) is not None:
        return f"{text[:at]}{added},{tail}"
    return f"{text[:end]},{text[end:at]}{added}{tail}"


def _cut(text: str, parent: _Object, member: _Member) -> str:
    before, after = text[: member.start], text[member.end :]
    if (comma := _comma_after(text, member.end)) is not None:
        after = text[member.end : comma] + text[comma + 1 :]
    elif len(parent.members) > 1 and (comma := _comma_after(text, parent.members[-2].end)) is not None:
        before = before[:comma] + before[comma + 1 :]
    if len(parent.members) == 1 and not before[parent.open + 1 :].strip() and after.lstrip().startswith("}"):
        return before.rstrip(_SPACE) + after.lstrip(_SPACE)
    # The line end before it may close a comment, so it goes only where another follows.
    return before.rstrip(_SPACE if re.match(r"[ \t]*[\r\n]", after) else " \t") + after


def _descend(plain: str, path: Sequence[str]) -> tuple[_Object, Sequence[str]]:
    """The deepest object that exists on the way to `path`, and the keys that are left."""
    parent = _object_at(plain, plain.index("{"))
    while len(path) > 1 and (member := parent.find(path[0])) and plain[member.value] == "{":
        parent, path = _object_at(plain, member.value), path[1:]
    return parent, path


def _object_at(plain: str, start: int) -> _Object:
    members, at = [], _skip(plain, start + 1)
    while plain[at] != "}":
        key, after = _DECODER.raw_decode(plain, at)
        value = _skip(plain, after)
        members.append(_Member(key, at, value, end := _DECODER.raw_decode(plain, value)[1]))
        at = _skip(plain, end)
    return _Object(start, at, members)


def _skip(plain: str, at: int) -> int:
    return found.end() if (found := _GAP.match(plain, at)) else at


def _comma_after(text: str, at: int) -> int | None:
    rest = _blank(_COMMENTS, text[at:]).lstrip(_SPACE)
    return len(text) - len(rest) if rest.startswith(",") else None


def _indent_at(text: str, at: int) -> str:
    line = text[max(text.rfind("\n", 0, at), text.rfind("\r", 0, at)) + 1 : at]
    return indent_of(line)


def _plain(text: str) -> str:
    return _blank(_LAST_COMMAS, _blank(_COMMENTS, text))


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub(r"[^\r\n]", " ", found[1]) if found[1] else found[0], text)
