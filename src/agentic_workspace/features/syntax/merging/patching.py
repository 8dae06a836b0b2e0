"""Applies a reply that is a list of replacements: SEARCH/REPLACE blocks, or the hunks of a diff."""

import re
from typing import NamedTuple

from agentic_workspace.base.texts.text import indent_of
from agentic_workspace.base.texts.words import clip
from agentic_workspace.features.syntax import stubs
from agentic_workspace.features.syntax.languages import extension_of
from agentic_workspace.features.syntax.likeness import normal
from agentic_workspace.features.syntax.merging.brief import Ambiguous, Brief, Unplaceable
from agentic_workspace.features.syntax.style import shifted

_MARKER = re.compile(r"(?m)^[ \t]*(?:<{5,9} ?SEARCH|>{5,9} ?REPLACE)\b")
_BLOCK = re.compile(r"(?ms)^[ \t]*<{5,9} ?SEARCH[^\n]*\n(.*?)^[ \t]*={5,9}[ \t]*\n(.*?)^[ \t]*>{5,9} ?REPLACE")
_DIFF_HEADER = re.compile(r"diff --git |index [0-9a-f]+\.\.|--- \S|\+\+\+ \S|\\ No newline|\*\*\* ")


class Replacement(NamedTuple):
    old: list[str]
    new: list[str]


def replacements(name: str, text: str, code: str) -> list[Replacement]:
    """Empty if `code` is plain code."""
    if _MARKER.search(code) and not _MARKER.search(text):
        blocks = _BLOCK.findall(code)
        if len(_MARKER.findall(code)) != 2 * len(blocks):
            raise Unplaceable("one of its SEARCH/REPLACE blocks is incomplete")
        return [Replacement(old.split("\n")[:-1], new.split("\n")[:-1]) for old, new in blocks]
    if extension_of(name) in ("diff", "patch") or not _is_diff(text, code):
        return []
    hunks = [Replacement([], [])]
    for line in code.rstrip("\n").split("\n"):
        if line.startswith("@@"):
            hunks.append(Replacement([], []))
        elif not (_DIFF_HEADER.match(line) and (not any(hunks[-1]) or line[0] == "\\")):
            content = line[1:] if line[:1] in "+- " else line
            if not line.startswith("+"):
                hunks[-1].old.append(content)
            if not line.startswith("-"):
                hunks[-1].new.append(content)
    return [hunk for hunk in hunks if hunk.old != hunk.new]


def applied(text: str, replacement: Replacement, brief: Brief) -> str:
    """The old lines must be in the text once, or once among the lines that were shown. Their spacing may differ."""
    lines, (old, new) = text.split("\n"), replacement
    if any(stubs.is_elision(line) and line not in old for line in new):
        raise Unplaceable("it puts a stand-in in the place of code")
    wanted = [normal(line) for line in old if line.strip()]
    filled = [at for at, line in enumerate(lines) if line.strip()]
    keys = [normal(lines[at]) for at in filled]
    starts = [at for at in range(len(keys)) if keys[at] == wanted[0] and keys[at : at + len(wanted)] == wanted]
    places = [(filled[at], filled[at + len(wanted) - 1] + 1) for at in starts]
    if len(places) > 1:
        places = [(start, end) for start, end in places if brief.shows(start + 1, end)] or places
    first = next(filter(str.strip, old))
    if len(places) > 1:
        raise Ambiguous(f"the lines that it replaces are in several places: {clip(first)}")
    if not places:
        part = "\n".join(old).strip()
        if text.count(part) != 1:
            raise Unplaceable(f"the lines that it replaces are not in the file: {clip(first)}")
        return text.replace(part, "\n".join(new).strip())
    start, end = places[0]
    if not old[0].strip() and new and not new[0].strip():
        new = new[1:]
    if not old[-1].strip() and new and not new[-1].strip():
        new = new[:-1]
    return "\n".join([*lines[:start], *shifted(new, indent_of(first), indent_of(lines[start])), *lines[end:]])


def _is_diff(text: str, code: str) -> bool:
    """Without a header, signs may be a list's bullets. Then the removed lines must be lines of the file."""
    if re.search(r"(?m)^(?:@@(?: .*)?$|--- \S.*\n\+\+\+ \S)", code) and not re.search(r"(?m)^@@", text):
        return "```" not in code
    lines, known = code.split("\n"), set(map(str.strip, text.split("\n")))
    added = [line for line in lines if re.match(r"\+(?!\+)", line) and line.strip() not in known]
    removed = [line for line in lines if line.startswith("-") and line.strip() not in known]
    if not all(line[1:].strip() in known for line in removed):
        return False
    return bool(added) and not re.search(r"(?m)^\+ ", text)
