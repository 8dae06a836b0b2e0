"""Reads a patch, as a unified diff or in the `*** Begin Patch` form.

Models get hunk counts wrong, and a parser that trusts them drops lines in silence. So a hunk runs to the next header,
and is recounted before unidiff reads it. A line that fits nowhere is refused rather than passed over.
"""

import codecs
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal

EXAMPLE = "--- a/src/main.py\n+++ b/src/main.py\n@@\n def main():\n-    return 1\n+    return 2\n"
MAX_ANCHORS = 8
"""Each costs a pass over the file, so only the innermost are used."""
_RANGE = re.compile(r"@@+ *-(\d{1,9})(?:,(\d{1,9}))? +\+\d+(?:,\d+)? *@@")
_NAME = r'"(?:[^"\\]|\\.)*"'
_GIT = re.compile(r"diff --git (.+)")
_ONE_NAME = re.compile(r"((?:[^/]+/)?(.+)) ((?:[^/]+/)?\2)")
_TWO_NAMES = re.compile(rf"({_NAME}|.+?) ({_NAME}|[bciow2]/.+|\S+)")
_HEREDOC = re.compile(r"\s*apply_?patch\s*<<-?\s*(['\"]?)(\w+)\1\r?\n(.*\n)\2\s*", re.S)
_USUAL_PREFIXES = ("a/", "b/")
_MARKED = re.compile(r"\*\*\* (Add File|Delete File|Update File|Move to): *(.+)")
_FACT = re.compile(r"(new file mode|deleted file mode|new mode|rename from|rename to|copy from|copy to) (.+)")
_NOISE = re.compile(r"index [0-9a-f]|old mode |(dis)?similarity index |diff |Index: |={10}|\*\*\* (Begin|End) Patch")


@dataclass
class Hunk:
    line: int | None = None
    """Where its header says the old lines start; for a hunk without any, the line that they go before."""
    anchors: list[str] = field(default_factory=list)
    """Lines somewhere above it."""
    at_end: bool = False
    body: list[str] = field(default_factory=list)
    old: str = ""
    new: str = ""


@dataclass
class FilePatch:
    """`old` is None for a file that is created, and `new` for one that is deleted."""

    old: str | None
    new: str | None
    hunks: list[Hunk] = field(default_factory=list)
    mode: int | None = None
    copies: bool = False
    moves: bool = False


def parse(content: str, path: str = "") -> list[FilePatch]:
    """`path` is for hunks that come without a file header."""
    reader = _Reader(path)
    lines = _unfenced(_unwrapped(content)).split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        reader.take(line, following)
    for patch in reader.files:
        patch.hunks = [_counted(hunk) for hunk in patch.hunks if hunk.body]
        if not (patch.hunks or patch.old != patch.new or patch.mode):
            raise _malformed(f"The patch has no changed lines for {clip(patch.old or '')}.")
    if not reader.files:
        raise _malformed("content holds no patch.")
    return reader.files


def _malformed(cause: str) -> Refusal:
    return Refusal("INVALID_INPUT", f"{cause} Nothing was done. A patch looks like this:\n{EXAMPLE}")


def _unwrapped(content: str) -> str:
    """Models trained with Codex send the command that would apply the patch: as a list of words, or a shell line."""
    with suppress(ValueError, RecursionError):
        match json.loads(content, strict=False):
            case {"command": [*_, str(last)]} | {"cmd": [*_, str(last)]} | {"input": str(last)} | [*_, str(last)]:
                content = last
    return heredoc[3] if (heredoc := _HEREDOC.fullmatch(content)) else content


def _unfenced(content: str) -> str:
    """The patch alone, without Markdown fences and the talk around them."""
    kept, inside = [], False
    # Where only a hunk's lines end in CRLF, as in git's diff of such a file, those line ends are content.
    retyped = re.search(r"(?m)^(?:@@|\+\+\+ |\*\*\* )[^\n]*\r$|^\r$", content)
    lines = (content.replace("\r\n", "\n") if retyped else content).split("\n")
    for line in lines:
        if line.startswith(("```", "~~~")):
            inside = not inside
        elif inside:
            kept.append(line)
        elif line.startswith(("@@", "+++ ", "*** ")):
            kept = [line for line in lines if not line.startswith(("```", "~~~"))]
            break
    text = re.sub(r"\n-- \n\d+\.\d[^\n]*\n*\Z", "", "\n".join(kept or lines))  # How `git format-patch` signs off.
    return text.partition("\n*** End Patch")[0] if text.count("\n*** End Patch") == 1 else text


class _Reader:
    def __init__(self, path: str) -> None:
        self.path = path
        self.files: list[FilePatch] = []
        self._hunk: Hunk | None = None
        self._in_git_header = False
        self._old_name: str | None = None
        self._marked = False
        self._prefixes = _USUAL_PREFIXES

    def take(self, line: str, following: str) -> None:
        if self._old_name is not None:
            self._name_file(self._old_name, _file_name(line[4:]))
        elif line.startswith("--- ") and following.startswith("+++ ") and not self._marked:
            self._old_name = _file_name(line[4:])
        elif line.startswith("@@"):
            self._open_hunk(line)
        elif not self._take_header(line.rstrip()):
            self._take_body(line)

    def _take_header(self, line: str) -> bool:
        if len(line) > 10_000:
            return False
        if (found := _GIT.fullmatch(line)) and (names := _git_names(found[1])):
            self._prefixes = _prefixes_of(*names)
            self._open(FilePatch(*_unprefixed(*names, self._prefixes)))
            self._in_git_header = True
        elif found := _MARKED.fullmatch(line):
            self._take_marked(found[1], found[2])
        elif self._in_git_header and (found := _FACT.fullmatch(line)):
            self._take_fact(found[1], found[2])
        elif line.startswith(("GIT binary patch", "Binary files ")):
            raise Refusal("UNSUPPORTED", "A patch cannot change a binary file. Leave that file out.")
        elif line == "*** End of File" and self._hunk:
            self._hunk.at_end = True
        elif _NOISE.match(line):
            self._hunk = None
        else:
            return False
        return True

    def _take_body(self, line: str) -> None:
        if self._hunk is None and line[:1] in ("+", "-", " ") and line.strip() and self._expects_lines(line):
            self._open_hunk("@@")
        if self._hunk is None:
            if self.files and line[:1] in ("+", "-") and line.strip("- "):
                raise _malformed(f"This line is in no hunk: {clip(line)}")
        elif line[:1] in ("+", "-", " ", "\\", ""):
            self._hunk.body.append(line)
        else:
            raise _malformed(f"Each line of a hunk must start with a space, + or -, and this does not: {clip(line)}")

    def _expects_lines(self, line: str) -> bool:
        return not self._in_git_header and (bool(self.files) or (bool(self.path) and line[0] != " "))

    def _take_marked(self, verb: str, name: str) -> None:
        self._marked = True
        if verb != "Move to":
            self._open(FilePatch(None if verb == "Add File" else name, None if verb == "Delete File" else name))
        elif self.files:
            self.files[-1].new, self.files[-1].moves = name, True

    def _take_fact(self, fact: str, value: str) -> None:
        patch = self.files[-1]
        if fact.endswith("mode") and fact != "deleted file mode":
            if not re.fullmatch("100[0-7]{3}", value):
                raise Refusal("UNSUPPORTED", "A patch can make plain files only, not links or submodules.")
            patch.mode = int(value[3:], 8)
        if fact in ("new file mode", "rename from", "copy from"):
            patch.old = None if fact == "new file mode" else _file_name(value)
        elif fact in ("deleted file mode", "rename to", "copy to"):
            patch.new = None if fact == "deleted file mode" else _file_name(value)
            patch.copies, patch.moves = fact == "copy to", fact == "rename to"

    def _name_file(self, old: str, new: str) -> None:
        self._old_name = None
        patch = FilePatch(*_unprefixed(old, new, self._prefixes if self._in_git_header else _USUAL_PREFIXES))
        if patch.old is None and patch.new is None:
            raise _malformed("The patch names no file.")
        last = self.files[-1] if self._in_git_header else None
        if last and (last.moves or last.copies) and new.endswith(last.new or ""):
            self._in_git_header = False  # Its header gave both names, without prefixes.
        elif last and {last.old, last.new} & ({patch.old, patch.new} - {None}):
            last.old, last.new, self._in_git_header = patch.old, patch.new, False
        else:
            self._open(patch)

    def _open(self, patch: FilePatch) -> None:
        self.files.append(patch)
        self._hunk, self._in_git_header = None, False

    def _open_hunk(self, header: str) -> None:
        if not self.files:
            if not self.path:
                raise _malformed("The patch does not say which file it changes.")
            self._open(FilePatch(self.path, self.path))
        if self._hunk is None or self._hunk.body:
            self._hunk = Hunk()
            self.files[-1].hunks.append(self._hunk)
        self._in_git_header = False
        if found := _RANGE.match(header):
            self._hunk.line = int(found[1]) + (found[2] == "0")
        elif anchor := header.strip("@ .\t"):
            self._hunk.anchors = [*self._hunk.anchors, anchor][-MAX_ANCHORS:]


def _file_name(text: str) -> str:
    """Without the date that `diff` adds, or git's quoting."""
    if quoted := re.match(_NAME, text):
        try:
            return codecs.escape_decode(quoted[0][1:-1].encode())[0].decode("utf-8", "surrogateescape")
        except ValueError:
            raise _malformed(f"The file name {clip(text)} is quoted wrongly.") from None
    return re.sub(r" \d{4}-\d\d-\d\d \d\d:.*", "", text.partition("\t")[0]).strip()


def _git_names(text: str) -> tuple[str, str] | None:
    """Git does not quote a name for its spaces, so the two are told apart by being alike."""
    if alike := _ONE_NAME.fullmatch(text):
        return _file_name(alike[1]), _file_name(alike[3])
    two = _TWO_NAMES.fullmatch(text)
    return (_file_name(two[1]), _file_name(two[2])) if two else None


def _prefixes_of(old: str, new: str) -> tuple[str, str]:
    """Git's settings and flags choose them: `i/` and `w/`, any of the user's own, or none."""
    if old == new:
        return "", ""
    (first, _, old_rest), (second, _, new_rest) = old.partition("/"), new.partition("/")
    are_gits = first != second and {first, second} <= set("abciow12")
    return (f"{first}/", f"{second}/") if are_gits or old_rest == new_rest != "" else ("", "")


def _unprefixed(old: str, new: str, prefixes: tuple[str, str]) -> tuple[str | None, str | None]:
    """Prefixes go only as a pair, since a real folder may be called `a`."""
    absent = [name in ("/dev/null", "dev/null", "a/dev/null", "b/dev/null") for name in (old, new)]
    if (absent[0] or old.startswith(prefixes[0])) and (absent[1] or new.startswith(prefixes[1])):
        old, new = old.removeprefix(prefixes[0]), new.removeprefix(prefixes[1])
    return None if absent[0] else old, None if absent[1] else new


def _counted(hunk: Hunk) -> Hunk:
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    while hunk.body and not hunk.body[-1]:
        hunk.body.pop()
    # Editors and models drop the one space of a blank context line.
    body = [line or " " for line in hunk.body if not line.startswith("\\")]
    old, new = (sum(line[0] in (" ", sign) for line in body) for sign in "-+")
    try:
        lines = [f"{line}\n" for line in ("--- a", "+++ b", f"@@ -1,{old} +1,{new} @@", *body)]
        read = PatchSet(lines)[0][0] if body else []
    except UnidiffParseError as error:
        raise _malformed(f"A hunk cannot be read: {clip(str(error))}") from None
    hunk.old = "".join(line.value for line in read if not line.is_added)
    hunk.new = "".join(line.value for line in read if not line.is_removed)
    for line, following in zip(hunk.body, hunk.body[1:], strict=False):
        if following.startswith("\\"):
            hunk.old = hunk.old.removesuffix("\n") if line[:1] != "+" else hunk.old
            hunk.new = hunk.new.removesuffix("\n") if line[:1] != "-" else hunk.new
    return hunk
