"""Moves a top-level definition to another file, with the imports that it needs, and corrects its importers."""

import re
from typing import TYPE_CHECKING

from agentic_workspace.base.texts.text import Span, apply
from agentic_workspace.base.texts.words import clip, count, some
from agentic_workspace.errors import Refusal
from agentic_workspace.features.refactoring import entries, exporting, script_uses
from agentic_workspace.features.refactoring.project import Index, Project, Refactoring, checked_path, family_of
from agentic_workspace.features.refactoring.rewiring import Rewiring, imports_of
from agentic_workspace.features.refactoring.scopes import Word, is_within
from agentic_workspace.features.refactoring.script_uses import ScriptUses
from agentic_workspace.features.syntax import imports, items
from agentic_workspace.features.syntax.items import Item
from agentic_workspace.features.syntax.languages import language_of

if TYPE_CHECKING:
    from tree_sitter import Node


def move_definition(project: Project, source: str, name: str, target: str) -> Refactoring:
    """`target` is made if it does not exist. Helpers that only this definition uses move with it."""
    original, target = Index(project), checked_path(target)
    first = original.definitions(source, name)[0]
    if family_of(source) not in ("python", "javascript") or family_of(target) != family_of(source):
        raise Refusal("UNSUPPORTED", "A definition can be moved only between two Python files, or two scripts.")
    if source == target:
        raise Refusal("INVALID_INPUT", f"{clip(name)} is in {clip(target, 200)} already.")
    index = original.after({source: _with_a_declaration(first)}) if first.owner in script_uses.EXPORTS else original
    for each in index.definitions(source, name):
        if each.parent is not index.file(source) or each.owner or each.code.startswith("export default"):
            raise Refusal("UNSUPPORTED", f"Only a plain top-level definition can be moved, and {clip(name)} is none.")
    move = _Move(index, source, first.name, target)
    texts = original.checked(move.texts())
    result, involved = index.after(texts), {first.name, *move.needed}
    for file in texts:
        if lost := _undefined(result, file, involved) - _undefined(index, file, involved):
            raise Refusal("UNSUPPORTED", f"{some(sorted(lost))} would be undefined in {clip(file, 200)}.")
    changed = count(len(texts), "file")
    evidence = f"{first.name} is now in {target}, and every name that it involves is defined in the {changed} changed."
    stubs = (each for each in index.mentioning(first.name) if _is_stub(each))
    return Refactoring(texts, evidence, leftovers=[index.place(it, index.text(it).find(first.name)) for it in stubs])


def _is_stub(name: str) -> bool:
    return name.endswith((".pyi", ".d.ts"))


def _with_a_declaration(item: Item) -> str:
    """The file with `exports.total = function () {}` turned into a function and an export, which can then part."""
    parsed, function = item.parsed, item.function
    if function is None or re.search(r"\b(?:exports|this)\b", parsed.of(function)):
        return parsed.text
    keywords = re.match(r"(?:async )?function\b\*?", parsed.of(function))
    parameters = function.child_by_field_name("parameters")
    if keywords and parameters:
        code = f"{keywords[0]} {item.name}{parsed.text[parameters.start_byte : function.end_byte]}"
    else:
        code = f"const {item.name} = {parsed.of(function)};"
    return apply(parsed.text, [Span(item.start, item.end, f"{code}\n\n{item.owner}.{item.name} = {item.name};")])


def _undefined(index: Index, file: str, names: set[str]) -> set[str]:
    words = (Word(index.file(file).parsed, name) for name in names)
    return {word.word for word in words if any(word.scope_of(node) is None for node in word.variables)}


def _uses(file: Item, name: str) -> list["Node"]:
    """The places where the file uses its top-level `name`, apart from those that declare it."""
    word = Word(file.parsed, name)
    declared = word.declarations.get(file.node, [])
    return [node for node in word.variables if node not in declared and word.scope_of(node) == file.node]


def _is_in(node: "Node", holders: list[Item]) -> bool:
    return any(each.top <= node.start_byte < each.end for each in holders)


class _Move:
    def __init__(self, index: Index, source: str, name: str, target: str) -> None:
        self.index, self.source, self.name, self.target = index, source, name, target
        self.file = index.file(source)
        self.wiring = Rewiring(index, source, name, target)
        self.is_python = self.wiring.is_python
        self.moved = self._with_helpers()
        inside = {each for item in self.moved for each in item.identifiers} - {item.name for item in self.moved}
        if inside & ({"__file__"} if self.is_python else {"exports", "__dirname", "__filename"}):
            raise Refusal("UNSUPPORTED", f"{name} depends on the file that it is in, so it cannot be moved.")
        self.needed = {each for each in inside if any(_is_in(node, self.moved) for node in _uses(self.file, each))}
        """The names from the rest of the source file that the moved code uses."""
        imported = {binding.name for each in imports_of(self.file) for binding in imports.bindings(each)}
        self.staying = sorted(self.needed - {name.partition(".")[0] for name in imported})
        """Those of them that the source defines itself."""

    def texts(self) -> dict[str, str]:
        names = (each for each in self.index.mentioning(self.name) if family_of(each) == family_of(self.source))
        importers = [each for each in names if each != self.source and not _is_stub(each)]
        texts = {each: self.wiring.redirected(each) for each in importers}
        texts[self.target] = self._target(texts.get(self.target, self.index.text(self.target)))
        texts[self.source] = self._source(is_public=self.wiring.is_reached_through_source(importers))
        if self.wiring.makes_a_circle(self.index.after(texts)):
            shared = f" It also needs {some(self.staying)}." if self.staying else ""
            raise Refusal("UNSUPPORTED", f"{self.source} and {self.target} would import each other.{shared}")
        return texts

    def _with_helpers(self) -> list[Item]:
        """The definition, what is attached to it, and the private definitions that nothing else uses."""
        members = self.file.members
        moved = [each for each in members if (each.owner.partition(".")[0] or each.name) == self.name]
        while True:
            used = {name for each in moved for name in each.identifiers}
            others = (each for each in members if each not in moved and each.is_definition and not each.owner)
            helpers = [each for each in others if each.name in used and self._is_private(each, moved)]
            if not helpers:
                return sorted(moved, key=members.index)
            moved += helpers

    def _is_private(self, helper: Item, moved: list[Item]) -> bool:
        uses = _uses(self.file, helper.name)
        if not uses or not all(_is_in(node, [*moved, helper]) for node in uses):
            return False
        if not self.is_python:
            return not helper.code.startswith("export")
        is_hidden = helper.name.startswith("_") or helper.name.isupper()
        elsewhere = (name for name in self.index.mentioning(helper.name) if name != self.source and family_of(name))
        return is_hidden and not _is_quoted(helper.name, self.file.code) and not any(elsewhere)

    def _target(self, text: str) -> str:
        language = language_of(self.target) or ""
        before = items.read(language, text)
        self._check_names_are_free(before)
        gap = "\n\n\n" if self.is_python else "\n\n"
        code = gap.join(self.file.parsed.text[each.top : self.file.parsed.line_end(each.end)] for each in self.moved)
        # It goes above the first code that may use it at once, or that ends the file.
        statements = [each for each in before.members if each.kind != "import" and not each.function]
        users = (each for each in statements if self.name in each.identifiers)
        endings = (each for each in statements if each.code.startswith(("if __name__", "module.exports =")))
        at = min((each.top for each in (*users, *endings)), default=len(text))
        text = gap.join(filter(None, (text[:at].rstrip(), code, text[at:].rstrip()))) + "\n"
        for statement in self.wiring.for_target(self.needed, before):
            text = imports.with_import(language, text, statement)
        text = self._with_what_stays(language, text)
        return text if self.is_python else self._exporting(self.target, text, self.name)

    def _check_names_are_free(self, target: Item) -> None:
        for name in {each.name for each in self.moved if not each.owner} | set(self.staying):
            declared = Word(target.parsed, name).declarations.get(target.node)
            is_imported = declared and any(is_within(declared[0], each.node) for each in imports_of(target))
            if declared and not (is_imported and name in self.staying):
                raise Refusal("ALREADY_EXISTS", f"{clip(self.target, 200)} already has something called {name}.")

    def _with_what_stays(self, language: str, text: str) -> str:
        """What the source has only under `if TYPE_CHECKING` cannot be imported from it at run time."""
        blocks = [each for each in self.file.members if re.match(r"if [\w.]*TYPE_CHECKING:", each.code)]
        declared = {name: Word(self.file.parsed, name).declarations[self.file.node] for name in self.staying}
        for_types = [name for name, nodes in declared.items() if all(_is_in(node, blocks) for node in nodes)]
        if others := [name for name in self.staying if name not in for_types]:
            text = imports.with_import(language, text, self.wiring.statement(others, self.target, self.source))
        if not for_types:
            return text
        text = imports.with_import(language, text, "from typing import TYPE_CHECKING")
        last = imports_of(items.read(language, text))[-1]
        block = f"\nif TYPE_CHECKING:\n    {self.wiring.statement(for_types, self.target, self.source)}"
        return apply(text, [entries.added_below(last.parsed, last.node, block)])

    def _source(self, *, is_public: bool) -> str:
        parsed, uses = self.file.parsed, self.wiring.uses
        if isinstance(uses, ScriptUses):
            exports = uses.export_sites(self.source)
        else:
            exports = [
                node
                for node in uses.in_file(self.source)
                if entries.entry_around(node) and not node.type.endswith("identifier")
            ]
        spans = [items.removal(each, self.moved) for each in self.moved]
        for node in (node for node in exports if not is_public and not _is_in(node, self.moved)):
            spans += entries.removed(parsed, node)
        text = apply(parsed.text, sorted(spans))
        for name in sorted(self.needed):
            text = self._without_unused_import(text, name)
        if is_public or _undefined(self.index.after({self.source: text}), self.source, {self.name}):
            statement = self.wiring.statement([self.name], self.source, self.target)
            text = imports.with_import(parsed.language, text, statement)
        if not self.is_python:
            if is_public and any(_is_in(node, self.moved) for node in exports):
                text = f"{text.rstrip()}\n\nexport {{ {self.name} }};\n"
            for name in self.staying:
                text = self._exporting(self.source, text, name)
        return text.strip("\n") + "\n" if text.strip() else ""

    def _exporting(self, file: str, text: str, name: str) -> str:
        return exporting.with_export(self.index.after({file: text}), file, name, is_module=self.wiring.is_module)

    def _without_unused_import(self, text: str, name: str) -> str:
        file = items.read(self.file.parsed.language, text)
        may_be_exported = self.is_python and (self.source.endswith("__init__.py") or _is_quoted(name, text))
        bound = (binding for each in imports_of(file) for binding in imports.bindings(each))
        binding = next((each for each in bound if each.name.partition(".")[0] == name), None)
        if binding is None or may_be_exported or _uses(file, name):
            return text
        is_one_of_several = entries.is_alone(binding.node) and "," in file.parsed.of(
            entries.statement_around(binding.node)
        )
        return (
            text
            if is_one_of_several and not self.is_python
            else apply(text, entries.removed(file.parsed, binding.node))
        )


def _is_quoted(name: str, text: str) -> bool:
    """As in `__all__`."""
    return f'"{name}"' in text or f"'{name}'" in text
