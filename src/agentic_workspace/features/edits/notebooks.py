"""Edits a notebook's cells as spans of its JSON text, so that all else keeps its bytes."""

import hashlib
import json
import re
from typing import Any, NamedTuple

from agentic_workspace.base.texts.text import Span, apply, indent_of
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal
from agentic_workspace.features.edits import replacing
from agentic_workspace.features.edits.ladder import Ladder
from agentic_workspace.files import diffs

_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class Node(NamedTuple):
    start: int
    end: int
    value: Any


def is_notebook(name: str) -> bool:
    return name.lower().endswith(".ipynb")


def _items(text: str, start: int) -> list[Node]:
    """The items of the list that opens at `start`, or an object's keys and values by turns."""
    nodes, position = [], start + 1
    while text[position := position + len(_skip(text, position))] not in "]}":
        value, end = _DECODER.raw_decode(text, position)
        nodes.append(Node(position, end, value))
        position = end
    return nodes


def _skip(text: str, position: int) -> str:
    found = _BETWEEN.match(text, position)
    return found[0] if found else ""


def _members(text: str, start: int) -> dict[str, Node]:
    nodes = _items(text, start)
    return {key.value: value for key, value in zip(nodes[::2], nodes[1::2], strict=True)}


class Notebook:
    """Raises ValueError when `text` is no notebook."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        try:
            whole = json.loads(text)
            self.sources = ["".join(cell["source"]) for cell in whole["cells"]]
            self._list = _members(text, text.index("{"))["cells"]
            self.cells = _items(text, self._list.start)
        except (TypeError, LookupError, RecursionError) as error:
            raise ValueError(str(error)) from None
        self._has_ids = whole.get("nbformat_minor") not in (None, 0, 1, 2, 3, 4)
        layout = re.match(r"\s*\{(\r?\n)([ \t]*)", text)
        self._ending: str = layout[1] if layout else ""
        self._unit: str | None = layout[2] if layout else None
        self._escapes = text.isascii() and bool(re.search(r"\\u(?!00[01])[0-9a-fA-F]{4}", text))

    def replace(self, search: str, new: str, every: bool, cell: int, notes: list[str]) -> list[Span]:
        """In the cells' sources only. A cell with an exact match goes before those with a loose one."""
        numbers = [self._checked(cell)] if cell else range(1, len(self.sources) + 1)
        finds = {number: replacing.locate(Ladder(self.sources[number - 1]), search) for number in numbers}
        hits = [number for number, found in finds.items() if found.places]
        hits = [number for number in hits if every or not finds[number].rung] or hits
        if not hits:
            sources = "\n".join(self.sources[number - 1] for number in numbers)
            raise replacing.missed(self.name, Ladder(sources), search, new)
        if len(hits) > 1 and not every:
            message = f"search is in cells {clip(', '.join(map(str, hits)))} of {clip(self.name, 200)}."
            raise Refusal("AMBIGUOUS_MATCH", f"{message} Add a neighbouring line to pick one, or set all to true.")
        spans = []
        for number in hits:
            source = self.sources[number - 1]
            edits = replacing.replacements(self.name, source, search, new, every, notes)
            spans += self.set_source(number, apply(source, edits))
        return spans

    def set_source(self, number: int, source: str, kind: str = "") -> list[Span]:
        """Outputs and the execution count go too, since they were those of the old source."""
        cell = self.cells[self._checked(number) - 1]
        if kind and kind != cell.value.get("cell_type"):
            kept = {key: cell.value[key] for key in ("id", "metadata") if key in cell.value}
            return [Span(cell.start, cell.end, self._dump(self._new_cell(source, kind) | kept, cell.start))]
        members = _members(self.text, cell.start)
        lines = source if isinstance(cell.value["source"], str) else diffs.lines(source, "\n")
        values = {"source": lines, "outputs": [], "execution_count": None}
        changed = ((members[key], value) for key, value in values.items() if key in members)
        return sorted(Span(node.start, node.end, self._dump(value, node.start)) for node, value in changed)

    def insert(self, number: int, source: str, kind: str) -> list[Span]:
        cell = self._new_cell(source, kind or "code")
        self._checked(number, 1)
        if not self.cells:
            return [Span(self._list.start, self._list.end, self._dump([cell], self._list.start))]
        first = self.cells[0].start
        text, gap = self._dump(cell, first), "," + self.text[self._list.start + 1 : first]
        if number > len(self.cells):
            return [Span(self.cells[-1].end, self.cells[-1].end, gap + text)]
        return [Span(self.cells[number - 1].start, self.cells[number - 1].start, text + gap)]

    def delete(self, number: int) -> list[Span]:
        cell = self.cells[self._checked(number) - 1]
        if number < len(self.cells):
            return [Span(cell.start, self.cells[number].start, "")]
        if number > 1:
            return [Span(self.cells[number - 2].end, cell.end, "")]
        return [Span(self._list.start, self._list.end, "[]")]

    def _checked(self, number: int, extra: int = 0) -> int:
        if not 1 <= number <= len(self.cells) + extra:
            message = f"{clip(self.name, 200)} has {count(len(self.cells), 'cell')}, numbered from 1."
            raise Refusal("INVALID_INPUT", f"There is no cell {number}: {message}")
        return number

    def _new_cell(self, source: str, kind: str) -> dict[str, Any]:
        cell: dict[str, Any] = {"cell_type": kind, "metadata": {}, "source": diffs.lines(source, "\n")}
        if kind == "code":
            cell |= {"execution_count": None, "outputs": []}
        if self._has_ids:
            # Not random: an approval is for exact bytes, and the same call must give them again.
            cell["id"] = hashlib.sha256((self.text + source).encode("utf-8", "replace")).hexdigest()[:8]
        return dict(sorted(cell.items()))

    def _dump(self, value: object, position: int) -> str:
        """Laid out like the rest of the file, for the line that `position` is on."""
        text = json.dumps(value, indent=self._unit, ensure_ascii=self._escapes)
        if "\n" not in text:
            return text
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return text.replace("\n", self._ending + indent_of(line))
