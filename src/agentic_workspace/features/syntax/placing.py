"""Puts new code in the place of the definitions that it names. All texts have LF line ends."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agentic_workspace.base.texts.text import indent_of
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.syntax import docstrings
from agentic_workspace.features.syntax.definitions import Definition, definitions
from agentic_workspace.features.syntax.languages import language_of

_IMPORT = re.compile(
    r"(?:from [\w.]+ )?import [^\n({]+|import \{[^}\n]+\} from .+|(?:const|let|var) [^=\n]+= require\(.+"
    r"|use [\w:{}, *]+;|#include\b.+"
)
_KEYWORDS = re.compile(r"\s*((?:export (?:default )?|pub(?:\(\w+\))? )?)")
_HOLDERS = ("type", "scope")


class LineEdit(NamedTuple):
    """`lines` take the place of the old lines `start` to `end`, counted as a slice is."""

    start: int
    end: int
    lines: list[str]


def place(
    name: str, text: str, code: str, *, near: int = 0, wanted: str | None = None, keep_docstrings: bool = False
) -> str:
    """`text` with the definitions in `code`, and the imports that they use. The rest of `code` is left out.

    Of two definitions with one name, the one around the line `near` is meant. With `wanted`, a definition that the
    file lacks is added only if that text or the other new code names it: models like to append demonstrations.
    """
    code, new = _parsed(name, code)
    if not new:
        raise Refusal("INVALID_INPUT", "The new code holds no whole function or class. Send one from its first line.")
    placer = _Placer(name, text, code, new, near, keep_docstrings)
    changes = list(placer.changes([each for each in new if not each.parents], None, wanted))
    changes += placer.imports(changes)
    lines, reached = placer.old_lines, len(placer.old_lines)
    changes.sort(key=lambda change: change[:2])
    for start, end, replacement in reversed(changes):
        if end <= reached:  # A definition that was sent twice counts once, as the later one.
            lines[start:end], reached = replacement, start
    return "\n".join(lines)


def shifted(lines: Sequence[str], to: str, like: Sequence[str] = ()) -> list[str]:
    """With the first line's margin changed `to` another, and with tabs if the lines it must be `like` have them."""
    own = indent_of(next((line for line in lines if line.strip()), ""))
    lines = [line.removeprefix(own) if line.startswith(own) else f"\0{line}" for line in lines]
    if any(line.startswith("\t") for line in like):
        lines = [indent_of(line).replace("    ", "\t") + line.lstrip(" \t") for line in lines]
    # A line to the left of the first one is inside a string, and stays where it is.
    return [line[1:] if line.startswith("\0") else to + line if line.strip() else line for line in lines]


def _parsed(name: str, code: str) -> tuple[str, list[Definition]]:
    code = "\n".join(shifted(code.strip("\n").split("\n"), ""))
    if (found := definitions(name, code)) or language_of(name) not in ("javascript", "typescript", "tsx"):
        return code, found
    # A method of these languages parses only inside a class.
    members = (each for each in definitions(name, f"class _ {{{code}\n}}") if len(each.parents) == 1)
    return code, [each._replace(parents=()) for each in members if each.name not in ("if", "for", "while", "switch")]


class _Placer:
    def __init__(self, name: str, text: str, code: str, new: list[Definition], near: int, keep_docstrings: bool):
        self.name, self.near = name, near
        self.keep_docstrings = keep_docstrings and language_of(name) == "python"
        self.old_lines, self.new_lines = text.split("\n"), code.split("\n")
        self.old, self.new = definitions(name, text), new

    def changes(self, sent: list[Definition], holder: Definition | None, wanted: str | None) -> Iterator[LineEdit]:
        """For the definitions that were `sent` for the inside of `holder`, or for the top of the file."""
        twins = {each: self._twin(each, holder) for each in sent}
        for each, twin in twins.items():
            if twin and _members(twin, self.old).keys() - _members(each, self.new).keys() and each.kind in _HOLDERS:
                inner = [member for member in self.new if member.parents[-1:] == (each,)]
                yield from self.changes(inner, twin, wanted)  # Members that were left out are kept.
            elif twin:
                yield self._replacing(twin, each)
        for each in (each for each, twin in twins.items() if not twin):
            users = [other for other in sent if twins[other] or other.kind != "value"]
            others = "\n".join(line for other in users if other is not each for line in self._lines(other))
            asked_for = each.kind != "value" if wanted is None else _names(wanted, each.name)
            if asked_for or _names(others, each.name):
                yield self._adding(each, holder, next(filter(None, twins.values()), None))

    def imports(self, changes: list[LineEdit]) -> list[LineEdit]:
        """Those that the file lacks and the placed code uses."""
        placed = "\n".join(line for change in changes for line in change.lines)
        module, known = self.name.rpartition("/")[2].partition(".")[0], set(self.old_lines)

        def is_needed(line: str) -> bool:
            words = set(re.findall(r"\w+", line)) - {"import", "from", "const", "let", "var", "as", "use"}
            return module not in words and (line.startswith("#") or any(_names(placed, word) for word in words))

        missing = [line for line in self.new_lines if _IMPORT.fullmatch(line) and line not in known and is_needed(line)]
        if not (missing and changes):
            return []
        top = min(change.start for change in changes)
        above = [number for number, line in enumerate(self.old_lines[:top], 1) if _IMPORT.fullmatch(line)]
        if above:
            return [LineEdit(above[-1], above[-1], missing)]
        at = min([top, *(each.first - 1 for each in self.old)])
        return [LineEdit(at, at, [*missing, "", *[""] * (language_of(self.name) == "python")])]

    def _twin(self, sent: Definition, holder: Definition | None) -> Definition | None:
        same = [each for each in self.old if each.name == sent.name and (not holder or each.parents[-1:] == (holder,))]
        same = [each for each in same if _takes_self(each) == _takes_self(sent) or each.first <= self.near <= each.last]
        if sent.kind != "function":
            same = [each for each in same if holder or not each.parents]
        around = [each for each in same if any(it.first <= self.near <= it.last for it in (each, *each.parents[-1:]))]
        closest = [each for each in around if each.first <= self.near <= each.last] or around
        alike = [each for each in same if each.signature == sent.signature]
        for found in (closest, same, alike, [each for each in same if not each.parents]):
            if len(found) == 1:
                return found[0]
        if same:
            lines = ", ".join(str(each.line) for each in same[:8])
            message = f"{clip(self.name, 200)} defines {clip(sent.name)} at lines {lines}."
            raise Refusal("AMBIGUOUS_MATCH", f"{message} Send it inside its class, or use replace.")
        return None

    def _lines(self, sent: Definition) -> list[str]:
        return self.new_lines[sent.first - 1 : sent.last]

    def _replacing(self, old: Definition, sent: Definition) -> LineEdit:
        # Decorators and keywords that were left out are kept: the model was thinking of the body.
        first = old.line if sent.first == sent.line and self._is_decorated(old) else old.first
        before = self.old_lines[first - 1 : old.last]
        lines = shifted(self._lines(sent), indent_of(before[0]), like=before)
        if (keywords := _keywords(before[0])) and not _keywords(lines[0]):
            lines[0] = indent_of(lines[0]) + keywords + lines[0].lstrip()
        return LineEdit(first - 1, old.last, docstrings.restored(before, lines) if self.keep_docstrings else lines)

    def _is_decorated(self, old: Definition) -> bool:
        return self.old_lines[old.first - 1].lstrip().startswith("@")

    def _adding(self, sent: Definition, holder: Definition | None, neighbour: Definition | None) -> LineEdit:
        lines = self._lines(sent)
        if not holder and _takes_self(sent):
            holder = self._class_around(neighbour.line if neighbour else self.near)
        if holder and (members := list(_members(holder, self.old).values())):
            last = max(members, key=lambda member: member.last)
            return LineEdit(last.last, last.last, ["", *shifted(lines, indent_of(self.old_lines[last.line - 1]))])
        gap = [""] * (2 if language_of(self.name) == "python" else 1)
        if neighbour and sent.kind == "value":
            at = (*neighbour.parents, neighbour)[0].first - 1
            return LineEdit(at, at, [*shifted(lines, ""), *gap])
        filled = len(self.old_lines) - (not self.old_lines[-1])
        at = max((each.last for each in self.old if not each.parents and each.kind != "value"), default=filled)
        return LineEdit(at, at, [*(gap if at else []), *shifted(lines, "")])

    def _class_around(self, line: int) -> Definition | None:
        holders = [each for each in self.old if each.kind in _HOLDERS]
        around = [each for each in holders if each.first <= line <= each.last]
        if not around and len(holders) > 1:
            raise Refusal("AMBIGUOUS_MATCH", f"{clip(self.name, 200)} has several classes. Send it inside its class.")
        return (around or holders)[-1] if holders else None


def _members(holder: Definition, every: list[Definition]) -> dict[str, Definition]:
    return {each.name: each for each in every if each.parents[-1:] == (holder,)}


def _takes_self(definition: Definition) -> bool:
    return bool(re.search(r"\((?:self|cls|&self|&mut self)\b", definition.signature))


def _keywords(line: str) -> str:
    return found[1] if (found := _KEYWORDS.match(line)) else ""


def _names(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))
