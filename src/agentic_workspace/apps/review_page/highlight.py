"""Turns a diff into rows of coloured pieces.

Every line but a file's header becomes a row and keeps all its text, so nothing can hide from the reader.
Hunks are followed by their counts: a removed line that reads `-- a/file` cannot pose as a file's header.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby, pairwise

from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.util import ClassNotFound

from agentic_workspace.base.texts.diff_colours import HUNK
from agentic_workspace.base.texts.display import visible
from agentic_workspace.files.diffs import common_ends

MAX_COLOURED_CHARS = 150_000
MAX_COLOURED_LINE = 500
_CLASSES = (
    (token.Comment, "comment"),
    (token.String, "string"),
    (token.Number, "number"),
    (token.Keyword, "keyword"),
    (token.Operator.Word, "keyword"),
    (token.Name.Function, "name"),
    (token.Name.Class, "name"),
    (token.Name.Tag, "name"),
    (token.Name.Builtin, "number"),
)
Piece = tuple[str, str]


@dataclass
class Row:
    kind: str
    """`file`, `hunk`, `note`, `same`, `added` or `removed`."""
    pieces: list[Piece] = field(default_factory=list)
    """Each a style and its text."""
    old: int | None = None
    new: int | None = None

    @property
    def text(self) -> str:
        return "".join(text for _, text in self.pieces)


def rows(diff: str) -> list[Row]:
    lines = visible(diff).removesuffix("\n").split("\n")
    found: list[Row] = []
    name, place, budget = "", 0, MAX_COLOURED_CHARS
    while place < len(lines):
        line, following = lines[place], "".join(lines[place + 1 : place + 2])
        place += 1
        if line.startswith("--- ") and following.startswith("+++ "):
            _open_file(found, line[4:], following[4:])
            name, place = (line if following == "+++ /dev/null" else following)[4:], place + 1
        elif line.startswith("diff --git "):
            found.append(Row("file", [("", _heading_from(line, lines[place : place + 5]))]))
        elif header := HUNK.match(line):
            hunk = _hunk(header, lines, place)
            place += len(hunk)
            budget -= sum(len(row.text) for row in hunk)
            if budget > 0:
                _colour(hunk, name)
                _mark_changes(hunk)
            found += [Row("hunk", [("", line)]), *hunk]
        else:
            found.append(Row("note", [("", line)]))
    return found


def _open_file(found: list[Row], before: str, after: str) -> None:
    """The heading takes the place of the one from git's own first line, and so goes above any mode line."""
    heading = Row("file", [("", _heading(before, after))])
    old, new = (after if before == "/dev/null" else before), (before if after == "/dev/null" else after)
    plain = _heading(f"a/{old[2:]}", f"b/{new[2:]}")
    for place in range(max(0, len(found) - 6), len(found)):
        if all(row.kind == "note" for row in found[place + 1 :]) and found[place] == Row("file", [("", plain)]):
            found[place] = heading
            return
    found.append(heading)


def _heading_from(first: str, following: list[str]) -> str:
    """A rename, a binary or an empty file has no other."""
    renamed = [line.split(" ", 2)[2] for line in following if line.startswith(("rename from ", "rename to "))]
    if len(renamed) == 2 and first == f"diff --git a/{renamed[0]} b/{renamed[1]}":
        return " → ".join(renamed)
    same = re.fullmatch(r"diff --git a/(.{1,4096}) b/\1", first)
    return same[1] if same else first


def _heading(before: str, after: str) -> str:
    old, new = before.removeprefix("a/"), after.removeprefix("b/")
    if "/dev/null" in (before, after):
        return f"{new} (new)" if before == "/dev/null" else f"{old} (deleted)"
    return new if old == new else f"{old} → {new}"


def _hunk(header: re.Match[str], lines: list[str], start: int) -> list[Row]:
    old, old_count, new, new_count = (int(number or 1) for number in header.groups())
    old_end, new_end = old + old_count, new + new_count
    hunk = []
    for place in range(start, len(lines)):
        sign, pieces = lines[place][:1], [("", lines[place][1:])]
        if sign == "\\":
            hunk.append(Row("note", [("", lines[place])]))
        elif sign == "-" and old < old_end:
            hunk.append(Row("removed", pieces, old=old))
            old += 1
        elif sign == "+" and new < new_end:
            hunk.append(Row("added", pieces, new=new))
            new += 1
        elif sign in ("", " ") and old < old_end and new < new_end:
            hunk.append(Row("same", pieces, old, new))
            old, new = old + 1, new + 1
        else:
            break
    return hunk


@lru_cache(maxsize=64)
def _lexer(name: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(name, stripnl=False)
    except ClassNotFound:
        return None


def _colour(hunk: list[Row], name: str) -> None:
    if not (lexer := _lexer(name.strip('"\t'))) or any(len(row.text) > MAX_COLOURED_LINE for row in hunk):
        return
    for changed in ("removed", "added"):
        side = [row for row in hunk if row.kind in ("same", changed)]
        lexed: list[list[Piece]] = [[]]
        for kind, text in lexer.get_tokens("\n".join(row.text for row in side)):
            style = next((style for parent, style in _CLASSES if kind[: len(parent)] == parent), "")
            first, *rest = text.split("\n")
            lexed[-1].append((style, first))
            lexed += [[(style, part)] for part in rest]
        for row, pieces in zip(side, lexed, strict=False):
            if "".join(text for _, text in pieces) == row.text:
                runs = groupby((piece for piece in pieces if piece[1]), key=lambda piece: piece[0])
                row.pieces = [(style, "".join(text for _, text in run)) for style, run in runs]


def _mark_changes(hunk: list[Row]) -> None:
    """Where lines were replaced one for one, marks the part of each that differs."""
    runs = [list(run) for _, run in groupby(hunk, key=lambda row: row.kind)]
    for before, after in pairwise(runs):
        if (before[0].kind, after[0].kind) != ("removed", "added") or len(before) != len(after):
            continue
        for pair in zip(before, after, strict=True):
            start, end = common_ends(pair[0].text, pair[1].text)
            if (start + end) * 3 >= max(len(row.text) for row in pair):
                for row in pair:
                    row.pieces = _marked(row.pieces, start, len(row.text) - end)


def _marked(pieces: list[Piece], start: int, end: int) -> list[Piece]:
    marked, offset = [], 0
    for style, text in pieces:
        low, high = max(0, start - offset), max(0, end - offset)
        marked += [(style, text[:low]), (f"{style} changed".strip(), text[low:high]), (style, text[high:])]
        offset += len(text)
    return [piece for piece in marked if piece[1]]
