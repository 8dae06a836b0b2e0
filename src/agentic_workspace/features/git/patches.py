"""Diffs, file by file. Every diff that leaves this package, git's or GitHub's, passes through `parse`.

`parse` drops the files outside the workspace and the contents of secret ones. It splits at `diff --git` lines, which
no file's contents can imitate: each line of a hunk starts with a space, a sign or a backslash.
"""

import codecs
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agentic_workspace.base.texts.text import Encoding, sniff
from agentic_workspace.base.texts.words import count
from agentic_workspace.features.git.paths import shown
from agentic_workspace.features.git.repository import MAX_OUTPUT_BYTES, Repository, text
from agentic_workspace.spawn.running import Finished

# A submodule's own state is left alone: looking at it would run git under that submodule's config.
PLAIN = ("--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=dirty")
PATCH = (*PLAIN, "--patch", "--find-renames", "--unified=3", "--submodule=short", "--src-prefix=a/", "--dst-prefix=b/")
MAX_PREVIEW_CHARS = 500_000
LINE_CHARS = 400
_START = re.compile(rb"(?m)^diff --(?:git|cc|combined) ")
_NAMED = re.compile(rb"(?m)^(?:(---|\+\+\+) |(?:rename|copy) (from|to) )(.+?)[\t\r]*$")


class FilePatch(NamedTuple):
    name: str
    about: str
    """Such as `new`, `was a.txt` or `+3 -1`."""
    hunks: str
    added: int = 0
    removed: int = 0

    def heading(self) -> str:
        return f"{shown(self.name)} ({self.about})"

    def text(self, line_chars: int = MAX_OUTPUT_BYTES) -> str:
        lines = (shortened(line, line_chars) for line in self.hunks.split("\n"))
        return "\n".join([f"=== {self.heading()}", *lines]).rstrip("\n")


class Patch(NamedTuple):
    files: list[FilePatch]
    outside: int = 0
    """How many more files lie outside the workspace."""
    cut: bool = False

    def totals(self) -> str:
        added, removed = sum(file.added for file in self.files), sum(file.removed for file in self.files)
        cut = f", in the first {MAX_OUTPUT_BYTES:,} bytes" if self.cut else ""
        return f"{count(len(self.files), 'file')}, +{added} -{removed}{cut}"

    def preview(self) -> str:
        """For a person: every file's name, and then the diff."""
        body = "\n".join(file.text() for file in self.files)
        if len(body) > MAX_PREVIEW_CHARS or self.cut:
            body = f"{body[:MAX_PREVIEW_CHARS]}\nThe diff is too long, and the rest of it is NOT shown."
        outside = [f"And {count(self.outside, 'file')} outside the workspace."] if self.outside else []
        return "\n".join([self.totals(), *(f"  {file.heading()}" for file in self.files), *outside, "", body])

    def within(self, budget: int) -> tuple[str, list[FilePatch]]:
        """For a model: the files that fit whole, then the names of those that do not, which are returned too."""
        texts = [file.text(LINE_CHARS) for file in self.files]
        if len(texts) == 1 or sum(map(len, texts)) + len(texts) <= budget:
            return "\n".join(texts), []
        room = budget - min(budget // 2, sum(len(file.heading()) + 1 for file in self.files) + 50)
        lines, left = [], []
        for file, its_text in zip(self.files, texts, strict=True):
            if len(its_text) < room:
                lines.append(its_text)
                room -= len(its_text) + 1
            else:
                left.append(file)
        lines.append("Not shown:")
        room = budget - sum(map(len, lines)) - len(lines) - 30
        for number, file in enumerate(left):
            if (room := room - len(file.heading()) - 1) < 0:
                lines.append(f"and {len(left) - number:,} more")
                break
            lines.append(file.heading())
        return "\n".join(lines), left


def diff(repo: Repository, *words: str, specs: Sequence[str] = (), env: Mapping[str, str] | None = None) -> Patch:
    return parse(repo, repo.read("diff", *PATCH, *words, "--", *specs, env=env))


def parse(repo: Repository, done: Finished) -> Patch:
    files, outside = [], 0
    for section in _START.split(done.stdout)[1:]:
        header, at, hunks = section.partition(b"\n@@")
        old, new = _names(header)
        if (name := repo.inside(new)) is None:
            outside += 1
        elif file := _described(repo, name, repo.inside(old), header, (at + hunks)[1:]):
            files.append(file)
    return Patch(files, outside, done.truncated)


def _described(repo: Repository, name: str, old: str | None, header: bytes, hunks: bytes) -> FilePatch | None:
    about = [word for word in ("new", "deleted") if f"\n{word} file mode".encode() in header]
    about += [] if old == name else [f"was {shown(old)}" if old else "moved into the workspace"]
    about += [f"mode {text(mode[1])}"] if (mode := re.search(rb"\nnew mode (\d+)", header)) else []
    about += ["link"] if re.search(rb"(?m) 120000$", header) else []
    if old is None or repo.workspace.is_secret(name) or repo.workspace.is_secret(old):
        return FilePatch(name, ", ".join([*about, "SECRET file, not shown" if old else "not shown"]), "")
    added, removed = hunks.count(b"\n+"), hunks.count(b"\n-")
    about += ["binary"] if re.search(rb"\n(Binary files|GIT binary patch)", header) else []
    about += [f"+{added} -{removed}"] if hunks else []
    if b"\r\n" in hunks and added and _side(hunks, rb"\+") == _side(hunks, b"-"):
        about.append("line ends only")
    return FilePatch(name, ", ".join(about), readable(hunks), added, removed) if about else None


def readable(data: bytes) -> str:
    """git gives a file's bytes as they are, in whatever encoding the file has."""
    encoding = sniff(data) or Encoding("utf-8")
    return data.decode(encoding.name, "replace").replace("\r\n", "\n")


def shortened(text: str, most: int) -> str:
    """Unlike `clip`, it keeps the spacing."""
    return text if len(text) <= most else f"{text[:most]}…"


def _side(hunks: bytes, sign: bytes) -> list[bytes]:
    return re.findall(rb"(?m)^" + sign + rb"(.*?)\r?$", hunks)


def _names(header: bytes) -> tuple[str, str]:
    """The first line is ambiguous where names have spaces, so it serves only when both names are the same."""
    first, _, rest = header.partition(b"\n")
    names = {}
    for sign, word, name in _NAMED.findall(rest):
        if name != b"/dev/null":
            names["old" if (sign or word) in (b"---", b"from") else "new"] = _unquoted(name)[2 if sign else 0 :]
    if not names:
        pair = first.rstrip(b"\r")
        names["new"] = _unquoted(pair[: len(pair) // 2])[2:] if pair.startswith((b"a/", b'"a/')) else _unquoted(pair)
    return names.get("old") or names["new"], names.get("new") or names["old"]


def _unquoted(name: bytes) -> str:
    if name.startswith(b'"') and name.endswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return text(name)
