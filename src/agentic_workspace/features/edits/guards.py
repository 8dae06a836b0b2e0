"""Keeps what a tool printed, and stand-ins for omitted code, out of files.

Each guard is narrow, and yields to the file: what the old text already has is never held against the new.
"""

import re
from itertools import pairwise

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.syntax import stubs
from agentic_workspace.features.syntax.languages import extension_of, language_of

_OURS = re.compile(r"(?m)^ {0,6}(\d{1,9})\|")
_ANY_NUMBER = re.compile(r"(?m)^ {0,6}(\d{1,9})(?:[|\t→]|: ?)")
_PROSE = ("md", "markdown", "rst", "txt", "adoc", "diff", "patch", "")
_CODE = (
    "json",
    "toml",
    "yaml",
    "yml",
    "html",
    "css",
    "scss",
    "xml",
    "sh",
    "rb",
    "php",
    "cs",
    "kt",
    "swift",
    "sql",
    "vue",
)
_READ = r'(?:workspace_inspect \{"action":"read",|read_file \{)"path": ?"'
_NOTES = (
    r"""[^\n"'`#/]{0,160}""" + _READ + r'[^\n]{1,400}"(?:start_line|offset)": ?\d.*',
    r"\[[\d,]+ characters left out to fit the context\]",
)
_HEADING = r"(?: \([^\n]{1,40}\))?, lines? \d+(?:-\d+)? of \d+(?:, [^\n]{1,60})?:"


def unnumbered(search: str) -> str | None:
    """`search` without the line numbers that it was copied with, or None if it has none."""
    numbers = _numbers(search, _ANY_NUMBER)
    return _ANY_NUMBER.sub("", search) if numbers else None


def strip_numbers(new: str) -> str:
    """For new text whose search text was numbered. Lines that the model added may have no number."""
    return _ANY_NUMBER.sub("", new) if _ANY_NUMBER.match(new.lstrip("\r\n")) else _OURS.sub("", new)


def clean(name: str, old: str, new: str, notes: list[str], line: int = 0) -> str:
    """`new` as it may be written into `name`, which holds `old`. `line` is where it goes, if that is known."""
    if note := _tool_note(name, old, new):
        message = f"The new text holds a note from a tool's result: {clip(note, 100)}"
        raise Refusal("INVALID_INPUT", f"{message}\nNothing was written. Send only the file's own text.")
    if "\b" in new and "\b" not in old:
        notes.append(r"The new text has a backspace character. For a regex's \b, write \\b in the JSON.")
    if _is_our_numbering(name, old, new, line):
        notes.append("Line numbers were removed from the new text.")
        new = _OURS.sub("", new)
    if extension_of(name) not in _PROSE and (stand_in := _stand_in(old, new)):
        message = f"The new text has a stand-in for omitted code: {clip(stand_in)}\nThat would delete the real code"
        raise Refusal(
            "INVALID_INPUT", f"{message}, so nothing was written. Write it out, or replace only what changes."
        )
    return new


def _tool_note(name: str, old: str, new: str) -> str:
    """A line with which we head, continue or cut a read."""
    if not any(sign in new for sign in ("workspace_inspect {", "read_file {", " left out ", ", line")):
        return ""
    notes = re.findall(rf"(?m)^({'|'.join([*_NOTES, re.escape(name) + _HEADING])})\r?$", new)
    known = set(map(str.strip, old.splitlines())) if notes else set()
    return next((note for note in notes if note.strip() not in known), "")


def _numbers(text: str, prefix: re.Pattern[str]) -> list[int]:
    """The number of each line, if every line that is not blank has one and they never fall."""
    if not prefix.match(text.lstrip("\r\n")):
        return []
    found = [prefix.match(line) for line in text.split("\n") if line.strip()]
    numbers = [int(each[1]) for each in found if each]
    return numbers if len(numbers) == len(found) and all(a <= b for a, b in pairwise(numbers)) else []


def _is_our_numbering(name: str, old: str, new: str, line: int) -> bool:
    """`1|Ada` may be data, so it counts as ours only in code, or beside a file that shows it to be."""
    if not (numbers := _numbers(new, _OURS)) or _OURS.search(old) or any(b - a > 1 for a, b in pairwise(numbers)):
        return False
    if (language_of(name) or extension_of(name) in _CODE) and (len(numbers) > 1 or line in (0, numbers[0])):
        return len(numbers) > 1 or not re.fullmatch(r"\s*\d+\|[\w| ]+\s*", new)
    known = set(filter(None, map(str.strip, old.splitlines())))
    return bool(known) and (numbers[0] == line or any(each.strip() in known for each in _OURS.sub("", new).split("\n")))


def _stand_in(old: str, new: str) -> str:
    """A comment that says nothing but that code was left out. Without an ellipsis it must say so outright."""
    stand_ins = [line.strip() for line in new.splitlines() if stubs.says_code_is_omitted(line)]
    known = set(map(str.strip, old.splitlines())) if stand_ins else set()
    return next((line for line in stand_ins if line not in known), "")
