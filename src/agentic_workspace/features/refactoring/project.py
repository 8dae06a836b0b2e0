"""What every refactoring starts from and ends with."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Protocol

from agentic_workspace.base.texts.text import Span, apply
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.syntax import imports, items
from agentic_workspace.features.syntax.check import new_error
from agentic_workspace.features.syntax.items import Item
from agentic_workspace.features.syntax.languages import SCRIPTS, language_of

MAX_MENTIONING_FILES = 500
_RECORD = re.compile(
    r"(?i)(?:^|/)(?:change(?:s|log)|history|news|release[-_ ]?notes|releases|whats_?new)"
    r"(?:\.(?:md|rst|txt|adoc|d))?(?:/|$)"
    r"|\.lock$|[-.]lock\.\w+$|(?:^|/)(?:go\.sum|npm-shrinkwrap\.json)$|\.min\.\w+$|\.map$"
)

Edits = dict[str, list[Span]]
"""By the name of the file."""


class Project(Protocol):
    @property
    def names(self) -> list[str]:
        """The paths of its files, from its root and with forward slashes."""

    def text(self, name: str) -> str:
        """Empty for a file that is missing or cannot be read as text."""


@dataclass(frozen=True)
class Refactoring:
    texts: dict[str, str]
    """The new text of each file that changes or is new. A file that moves is listed under its new path."""
    evidence: str
    """One sentence on what the parser confirmed in the result."""
    moves: dict[str, str] = field(default_factory=dict)
    """From old paths to new ones."""
    leftovers: list[str] = field(default_factory=list)
    """Places such as `docs/api.md:12` that were left alone and may need the same change, the likeliest first."""


class Index:
    """A project whose files are each parsed once. `among` limits the files that are searched for a word."""

    def __init__(self, project: Project, among: Iterable[str] | None = None) -> None:
        self._project = project
        self._among = None if among is None else list(among)
        self._texts: dict[str, str] = {}
        self._files: dict[str, Item] = {}

    @cached_property
    def names(self) -> list[str]:
        return self._project.names

    @cached_property
    def known(self) -> set[str]:
        return set(self.names)

    def text(self, name: str) -> str:
        return self._texts[name] if name in self._texts else self._project.text(name)

    def file(self, name: str) -> Item:
        if name not in self._files:
            self._files[name] = items.read(language_of(name) or "", self.text(name))
        return self._files[name]

    def mentioning(self, word: str) -> list[str]:
        """The files that have the word, apart from records of the past and generated files."""
        names = (name for name in (self.names if self._among is None else self._among) if not is_record(name))
        found = [name for name in names if word in self.text(name) and any(occurrences(self.text(name), word))]
        if len(found) > MAX_MENTIONING_FILES:
            raise Refusal("TOO_LARGE", f"{clip(word)} is in {len(found):,} files; the limit is {MAX_MENTIONING_FILES}.")
        return found

    def after(self, texts: Mapping[str, str], moves: Mapping[str, str] | None = None) -> "Index":
        """The project as it would then be."""
        moves = moves or {}
        changed = Index(self, None if self._among is None else [moves.get(name, name) for name in self._among])
        changed.names = list(dict.fromkeys([*(moves.get(name, name) for name in self.names), *texts]))
        changed._texts = {new: self.text(old) for old, new in moves.items()} | dict(texts)
        changed._files = {name: file for name, file in self._files.items() if name not in texts and name not in moves}
        return changed

    def applied(self, edits: Edits) -> dict[str, str]:
        texts = {}
        for name, spans in edits.items():
            ordered = sorted(dict.fromkeys(spans), key=lambda span: span[:2])
            if any(one.end > other.start for one, other in pairwise(ordered)):
                raise Refusal("UNSUPPORTED", f"Two edits of {clip(name, 200)} would overlap, so nothing was changed.")
            texts[name] = apply(self.text(name), ordered)
        return self.checked(texts)

    def checked(self, texts: Mapping[str, str]) -> dict[str, str]:
        """Those of `texts` that differ from the files. None of them may have a new syntax error."""
        changed = {name: text for name, text in texts.items() if text != self.text(name)}
        for name, text in changed.items():
            if error := new_error(name, self.text(name), text):
                place = f"{clip(name, 200)}, line {error.line}"
                raise Refusal("INVALID_INPUT", f"That would cause a syntax error in {place}: {error.message}")
        return changed

    def place(self, name: str, offset: int) -> str:
        line = self.text(name).count("\n", 0, offset) + 1
        return f"{name}:{line}"

    def parsable(self, name: str) -> Item:
        if name not in self.known:
            raise Refusal("NOT_FOUND", f"{clip(name, 200)} is not a file of this project.")
        if not language_of(name):
            raise Refusal("UNSUPPORTED", f"{clip(name, 200)} is in a language that cannot be parsed here.")
        return self.file(name)

    def definitions(self, name: str, title: str) -> list[Item]:
        """What `total` or `Cart.total` means in the file. Only overloads and accessors give more than one."""
        owner, word = split_title(title)
        found = [each for each in self.parsable(name).named(word) if owner in ("", owner_of(each))]
        found = [each for each in found if not (each.is_listed and each.kind == "value")]
        found = [each for each in found if is_top_level(each)] or found
        if not found:
            raise Refusal("NOT_FOUND", f"{clip(name, 200)} does not define {clip(title)}.")
        if len({(each.parent, each.owner) for each in found if not is_top_level(each)}) > 1:
            titles = ", ".join(dict.fromkeys(map(title_of, found)))
            raise Refusal("AMBIGUOUS_MATCH", f"{clip(name, 200)} has several of that name: {clip(titles, 300)}.")
        return found


def family_of(name: str) -> str | None:
    """The file's language, with those that import each other counted as one."""
    language = language_of(name)
    return "javascript" if language in SCRIPTS else "c" if language == "cpp" else language


def checked_path(path: str) -> str:
    normal = posixpath.normpath(path.strip().replace("\\", "/"))
    if normal.startswith(("/", "../")) or normal == ".." or ":" in normal:
        raise Refusal("OUTSIDE_WORKSPACE", f"{clip(path, 200)} is outside the project.")
    return normal


def is_record(name: str) -> bool:
    """Whether the file is a changelog, a lock file or minified."""
    return bool(_RECORD.search(name))


def occurrences(text: str, word: str) -> Iterator[re.Match[str]]:
    return re.finditer(rf"(?<![\w$]){re.escape(word)}(?![\w$])", text)


def split_title(title: str) -> tuple[str, str]:
    """The owner and the name in `Cart.total`, `Cart::total()` or `Cart.prototype.total`."""
    parts = [part for part in re.split(r"\.|::|#", title.strip().removesuffix("()")) if part != "prototype"]
    return parts[-2] if parts[1:] else "", parts[-1] if parts else ""


def owner_of(item: Item) -> str:
    owner = item.owner or next((parent.name for parent in item.parents if parent.is_definition), "")
    return owner.removesuffix(".prototype").rpartition(" ")[2]


def title_of(item: Item) -> str:
    return f"{owner_of(item)}.{item.name}".lstrip(".")


def is_top_level(item: Item) -> bool:
    """Also under an `if`, or in the function that wraps the whole file."""
    if item.owner or item.is_member:
        return False
    home = imports.home(item.parents[-1])
    return all(
        parent is home or (parent.kind in ("statement", "scope") and not parent.function) for parent in item.parents
    )


def by_urgency(places: Sequence[tuple[str, bool]]) -> list[str]:
    """Each place comes with whether it is in code. Those can break the program, and so can a configuration."""

    def rank(place: tuple[str, bool]) -> int:
        name = place[0].rpartition(":")[0]
        if place[1]:
            return 0
        return 1 if not language_of(name) and not name.endswith((".md", ".rst", ".txt", ".html")) else 2

    return list(dict.fromkeys(place for place, _ in sorted(places, key=rank)))
