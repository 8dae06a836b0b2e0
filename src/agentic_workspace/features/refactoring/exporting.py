"""Exports a new definition wherever an older one beside it is exported."""

import re
from typing import TYPE_CHECKING

from agentic_workspace.base.texts.text import Span, apply
from agentic_workspace.base.texts.words import some
from agentic_workspace.features.refactoring import entries, modules, python_uses, script_uses
from agentic_workspace.features.refactoring.project import Index, Project, Refactoring, family_of, is_top_level
from agentic_workspace.features.refactoring.python_uses import PythonUses
from agentic_workspace.features.refactoring.scopes import Word
from agentic_workspace.features.refactoring.script_uses import ScriptUses
from agentic_workspace.features.syntax import imports, shapes
from agentic_workspace.features.syntax.parsed import Parsed, ancestors, code_in, outermost

if TYPE_CHECKING:
    from tree_sitter import Node


def export_like(project: Project, file: str, name: str, sibling: str, sibling_file: str = "") -> Refactoring:
    """`file` already defines `name`. The result has no texts if there is nothing to do, as for a method."""
    index, sibling_file = Index(project), sibling_file or file
    new, old = index.definitions(file, name)[0], index.definitions(sibling_file, sibling)[0]
    family = family_of(file)
    texts: dict[str, str] = {}
    if (
        family in ("python", "javascript")
        and is_top_level(new)
        and (is_top_level(old) or old.owner in script_uses.EXPORTS)
    ):
        exporter = _Python if family == "python" else _Script
        names = [
            each
            for each in index.mentioning(old.name)
            if family_of(each) == family and not each.endswith((".d.ts", ".pyi"))
        ]
        job = exporter(index, file, new.name, sibling_file, old.name)
        texts = {each: job.exported(each) for each in names}
        if file != sibling_file:
            texts[file] = job.exported_at_home()
    texts = index.checked(texts)
    if not texts:
        return Refactoring({}, f"{new.name} is already exported wherever {old.name} is.")
    return Refactoring(texts, f"{new.name} is now exported like {old.name} in {some(texts)}, which still parse.")


class _Job:
    def __init__(self, index: Index, file: str, new: str, sibling_file: str, old: str) -> None:
        self.index, self.file, self.new, self.sibling_file, self.old = index, file, new, sibling_file, old

    def _copied(self, code: str) -> str:
        return re.sub(rf"(?<![\w$/]){re.escape(self.old)}(?![\w$])", lambda _: self.new, code)


class _Python(_Job):
    def exported(self, name: str) -> str:
        uses, parsed = PythonUses(self.index, self.sibling_file, self.old), self.index.file(name).parsed
        if not uses.provides(name) or (name == self.sibling_file != self.file and not name.endswith("__init__.py")):
            return parsed.text
        nodes = uses.in_file(name)
        listed = [node for node in nodes if node.type == "string_content" and _is_in_all(parsed, node)]
        is_listed = any(_is_in_all(parsed, node) for node in PythonUses(self.index, name, self.new).in_file(name))
        entry = entries.entry_around(listed[0]) if listed and not is_listed else None
        text = (
            apply(parsed.text, entries.added_beside(parsed, entry, self._copied(parsed.of(entry))))
            if entry
            else parsed.text
        )
        statement = next(filter(None, map(python_uses.import_around, nodes)), None)
        if name == self.file or not (listed or name.endswith("__init__.py")):
            return text
        if statement is None and self.file == self.sibling_file:
            return text  # It comes with a star.
        module = parsed.field(statement, "module_name") if statement else "."
        if self.file != self.sibling_file and (
            not statement or modules.python_file(self.index, name, module) == self.sibling_file
        ):
            module = modules.python_spelling(self.index, name, self.file, is_relative=module.startswith("."))
        alias = f" as {self.new}" if statement and f"{self.old} as {self.old}" in parsed.of(statement) else ""
        line = f"from {module} import {self.new}{alias}"
        is_one_a_line = statement and parsed.text.count(f"from {module} import ") > 1 and line not in text
        if statement and is_one_a_line and self.file == self.sibling_file:
            return text.replace(
                parsed.of(statement), f"{parsed.of(statement)}\n{parsed.indent_at(statement.start_byte)}{line}", 1
            )
        return imports.with_import("python", text, line)

    def exported_at_home(self) -> str:
        return self.index.text(self.file)


def _is_in_all(parsed: Parsed, node: "Node") -> bool:
    statements = (each for each in ancestors(node) if each.type == "expression_statement")
    return node.type == "string_content" and any(parsed.of(each).startswith("__all__") for each in statements)


class _Script(_Job):
    def exported(self, name: str) -> str:
        uses, parsed = ScriptUses(self.index, self.sibling_file, self.old), self.index.file(name).parsed
        sites = uses.export_sites(name)
        if not sites or ScriptUses(self.index, self.file, self.new).provides(name):
            return parsed.text
        if name == self.sibling_file:
            return apply(parsed.text, self._at_home(parsed, sites[0])) if name == self.file else parsed.text
        declared = Word(parsed, self.old).declarations.get(parsed.root, [])
        is_imported = parsed.root in Word(parsed, self.new).declarations
        nodes = [*([] if is_imported else declared[:1]), sites[0]]
        spans = [span for node in dict.fromkeys(nodes) for span in self._copy(name, parsed, node)]
        return apply(parsed.text, sorted(spans, key=lambda span: span[:2]))

    def exported_at_home(self) -> str:
        """For a definition in a file of its own, which exports it as the sibling's file does."""
        text, pattern = self.index.text(self.file), self.index.text(self.sibling_file)
        if re.search(r"(?m)^(?:export |module\.exports\b|exports\.)", text):
            return text
        old = re.escape(self.old)
        if re.search(rf"module\.exports = (?:function |class )?{old}\b|export default (?:\w+ )*{old}\b", pattern):
            line = f"module.exports = {self.new};" if "module.exports" in pattern else f"export default {self.new};"
            return f"{text.rstrip()}\n\n{line}\n"
        return with_export(self.index, self.file, self.new, is_module=modules.is_es_module(pattern))

    def _at_home(self, parsed: Parsed, site: "Node") -> list[Span]:
        new = self.index.definitions(self.file, self.new)[0]
        entry, statement = entries.entry_around(site), entries.statement_around(site)
        if entry:
            is_plain = len(parsed.of(entry)) <= 2 * len(self.old) + 4
            return entries.added_beside(parsed, entry, self._copied(parsed.of(entry)) if is_plain else self.new)
        if statement.type != "expression_statement":
            return [Span(new.start, new.start, "export ")]
        line = f"{parsed.of(site.parent).rpartition('.')[0]}.{self.new} = {self.new}"
        is_hoisted = new.function is not None and new.function.type == "function_declaration"
        is_a_list = parsed.of(statement).rstrip(";").endswith(f"= {self.old}")
        after = 0 if is_hoisted and is_a_list else new.end
        return [
            entries.added_below(parsed, statement, line + (";" if parsed.of(statement).endswith(";") else ""), after)
        ]

    def _copy(self, name: str, parsed: Parsed, node: "Node") -> list[Span]:
        """Repeats the entry or the statement that `node` is in, for the new name."""
        entry, statement = entries.entry_around(node), entries.statement_around(node)
        source = self._source_in(name, parsed, statement)
        is_in_entry = entry is not None and self._source_in(name, parsed, entry) is not None
        if entry and (self.file == self.sibling_file or not source or is_in_entry):
            return entries.added_beside(parsed, entry, self._with_source(name, parsed, entry))
        code = self._with_source(name, parsed, statement)
        if entry and entry.parent:
            code = code.replace(self._copied(parsed.of(entry.parent)), f"{{ {self._copied(parsed.of(entry))} }}", 1)
        return [entries.added_below(parsed, statement, code)]

    def _source_in(self, name: str, parsed: Parsed, node: "Node") -> str | None:
        said = (shapes.unquoted(parsed.of(each)) for each in outermost(node, ("string",)))
        return next((each for each in said if modules.script_file(self.index, name, each) == self.sibling_file), None)

    def _with_source(self, name: str, parsed: Parsed, node: "Node") -> str:
        code, source = self._copied(parsed.of(node)), self._source_in(name, parsed, node)
        return code.replace(source, modules.script_spelling(name, self.file, source)) if source else code


def with_export(index: Index, file: str, name: str, *, is_module: bool) -> str:
    """The text of a script in which the top-level definition `name` is exported by that name."""
    root = index.file(file)
    text = root.parsed.text
    if ScriptUses(index, file, name).provides(file):
        return text
    if is_module:
        return apply(text, [Span(each.start, each.start, "export ") for each in index.definitions(file, name)])
    whole = next((each for each in root.members if each.code.startswith("module.exports =")), None)
    definition = index.definitions(file, name)[0]
    if whole and whole.body and whole.members and whole.start > definition.start:
        return apply(text, entries.added_beside(root.parsed, code_in(whole.body)[-1], name))
    has_exports = whole or re.search(r"(?m)^(?:module\.)?exports\.", text)
    line = f"module.exports.{name} = {name};" if has_exports else f"module.exports = {{ {name} }};"
    return f"{text.rstrip()}\n\n{line}\n"
