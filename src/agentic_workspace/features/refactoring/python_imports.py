"""Corrects the imports in one Python file when modules move, and the uses of a module whose name changes."""

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentic_workspace.base.texts.text import Span
from agentic_workspace.errors import Refusal
from agentic_workspace.features.refactoring import modules, python_uses
from agentic_workspace.features.refactoring.project import (
    Index,
)
from agentic_workspace.features.refactoring.scopes import Word
from agentic_workspace.features.syntax import lists
from agentic_workspace.features.syntax.parsed import outermost

if TYPE_CHECKING:
    from tree_sitter import Node


class PythonImports:
    """`index` is the project before `moves`, and `moved` the project after them."""

    def __init__(self, index: Index, moved: Index, moves: dict[str, str], name: str) -> None:
        self.index, self.moved, self.moves, self.name = index, moved, moves, name
        self.parsed = index.file(name).parsed

    def spans(self) -> Iterator[Span]:
        for statement in outermost(self.parsed.root, python_uses.IMPORTS):
            entries = statement.children_by_field_name("name")
            if base := statement.child_by_field_name("module_name"):
                yield from self._from_import(statement, base, entries)
            else:
                yield from (span for entry in entries for span in self._plain_import(entry))
        for attribute in self._module_attributes():
            yield from self._attribute(attribute)

    def _respelled(self, module: str) -> str | None:
        """None if the name still leads to the same module."""
        old = modules.python_file(self.index, self.name, module)
        importer, new = self.moves.get(self.name, self.name), self.moves.get(old or "", old)
        if new is None or modules.python_file(self.moved, importer, module) == new:
            return None
        return modules.python_spelling(self.moved, importer, new, is_relative=module.startswith("."))

    def _from_import(self, statement: "Node", base: "Node", entries: list["Node"]) -> Iterator[Span]:
        said = self.parsed.of(base)
        package = self._respelled(said) or said
        for entry in entries:
            word = self.parsed.field(entry, "name") or self.parsed.of(entry)
            module = self._respelled(modules.joined(said, word))
            if module is None or modules.joined(package, word) == module:
                continue
            stem = module.rpartition(".")[2]
            own_package = module.removesuffix(stem)
            own_package = own_package.removesuffix(".") if own_package.strip(".") else own_package
            spelled, uses = self._bound_as(entry, word, stem)
            yield from uses
            line = f"from {own_package} import {spelled}" if own_package else f"import {spelled}"
            if len(entries) == 1:
                yield Span(statement.start_byte, statement.end_byte, line)
                return
            if own_package == package:
                yield Span(entry.start_byte, entry.end_byte, spelled)
            else:
                yield from lists.removed(self.parsed, entry.start_byte, entry.end_byte)
                end = self.parsed.line_end(statement.end_byte)
                yield Span(end, end, f"\n{self.parsed.indent_at(statement.start_byte)}{line}")
        if package != said:
            yield Span(base.start_byte, base.end_byte, package)

    def _bound_as(self, entry: "Node", old: str, new: str) -> tuple[str, list[Span]]:
        """The new entry of an import, and the edits of its uses. The old name stays as an alias if it must."""
        if alias := self.parsed.field(entry, "alias"):
            return f"{new} as {alias}", []
        if old == new:
            return new, []
        if (
            Word(self.parsed, new.partition(".")[0]).variables
            or self.name.endswith("__init__.py")
            or f'"{old}"' in self.parsed.text
        ):
            return f"{new} as {old}", []
        word = Word(self.parsed, old)
        uses = (node for node in word.variables if not python_uses.import_around(node))
        return new, [
            Span(node.start_byte, node.end_byte, new) for node in uses if word.scope_of(node) == word.scope_of(entry)
        ]

    def _plain_import(self, entry: "Node") -> Iterator[Span]:
        said = self.parsed.field(entry, "name") or self.parsed.of(entry)
        module = self._respelled(said)
        if module is None:
            return
        if "." in said and entry.type != "aliased_import":  # Its uses are attributes.
            yield Span(entry.start_byte, entry.end_byte, module)
            return
        spelled, uses = self._bound_as(entry, said, module)
        yield from (Span(entry.start_byte, entry.end_byte, spelled), *uses)

    def _module_attributes(self) -> Iterator["Node"]:
        """Expressions such as `shop.cart` that end in the name of a moved module."""
        for stem in {posixpath.basename(each).partition(".")[0] for each in self.moves}:
            for node in Word(self.parsed, stem).nodes:
                if node.parent and node.parent.type == "attribute" and node.parent.children[-1] == node:
                    yield node.parent

    def _attribute(self, attribute: "Node") -> Iterator[Span]:
        said = python_uses.module_named(self.index, self.name, attribute)
        if not said or modules.python_file(self.index, self.name, said) not in self.moves:
            return
        module = self._respelled(said) or said
        if module.rpartition(".")[0] == said.rpartition(".")[0]:
            last = attribute.children[-1]
            yield Span(last.start_byte, last.end_byte, module.rpartition(".")[2])
        elif re.search(rf"(?m)^\s*import .*\b{re.escape(self.parsed.of(attribute))}\b(?! as)", self.parsed.text):
            yield Span(attribute.start_byte, attribute.end_byte, module)
        else:
            where = self.index.place(self.name, attribute.start_byte)
            raise Refusal("UNSUPPORTED", f"{where} reaches the module through its package, which it would leave.")
