"""The imports that change when a definition goes from one file to another."""

import re
from typing import TYPE_CHECKING

from agentic_workspace.base.texts.text import Span, apply
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.refactoring import entries, modules, python_uses
from agentic_workspace.features.refactoring.project import Index, family_of
from agentic_workspace.features.refactoring.python_uses import PythonUses
from agentic_workspace.features.refactoring.scopes import is_within
from agentic_workspace.features.refactoring.script_uses import ScriptUses
from agentic_workspace.features.syntax import imports, items, style
from agentic_workspace.features.syntax.items import Item
from agentic_workspace.features.syntax.languages import language_of

if TYPE_CHECKING:
    from tree_sitter import Node


def imports_of(file: Item) -> list[Item]:
    return [each for each in file.members if each.kind == "import"]


class Rewiring:
    def __init__(self, index: Index, source: str, name: str, target: str) -> None:
        self.source, self.name, self.target = source, name, target
        self.index = index.after({target: index.text(target)})  # The target may be new.
        self.is_python = family_of(source) == "python"
        self.is_module = modules.is_es_module(index.text(source))
        self.uses = PythonUses(index, source, name) if self.is_python else ScriptUses(index, source, name)
        self._resolve = modules.python_file if self.is_python else modules.script_file

    def statement(self, names: list[str], importer: str, file: str) -> str:
        """An import of `names` from `file`, in the manner of the source file."""
        module, listed = self._spelling(importer, file), ", ".join(names)
        if self.is_python:
            return f"from {module} import {listed}"
        form = "import {{ {} }} from '{}';" if self.is_module else "const {{ {} }} = require('{}');"
        return style.restyled(form.format(listed, module), self.index.file(self.source).parsed)

    def redirected(self, importer: str) -> str:
        """The file's text, in which imports of the definition by its name lead to the target."""
        parsed = self.index.file(importer).parsed
        spans: list[Span] = []
        for statement, node in {entries.statement_around(node): node for node in self.uses.in_file(importer)}.items():
            said = self._source_in(importer, statement, node)
            if said is None:
                continue
            line = self._import_alone(importer, statement, node, said)
            if importer == self.target:
                spans += entries.removed(parsed, node)
            elif entries.is_alone(node):
                spans.append(Span(statement.start_byte, statement.end_byte, line))
            else:
                spans += [*entries.removed(parsed, node), entries.added_below(parsed, statement, line)]
        return apply(parsed.text, sorted(spans))

    def is_reached_through_source(self, importers: list[str]) -> bool:
        """Whether the source must go on offering the name: to `source.name`, to a star import, or as an index."""
        if not self.uses.provides(self.source):
            return False
        if self.source.endswith("__init__.py") or modules.is_script_entry(self.index, self.source):
            return True
        if self.index.text(self.source).count(f"exports.{self.name}") > 1:
            return True  # The source itself calls it that way.
        uses = ((name, node) for name in importers for node in self.uses.in_file(name))
        if any(self.uses.module_before(name, node) == self.source for name, node in uses):
            return True
        stem = self.source.rpartition("/")[2].partition(".")[0]
        said = re.escape(stem)
        passes_it_on = re.compile(
            rf"{said} import \*|\b{said}[.:]{re.escape(self.name)}\b"
            rf"|(?:export \* from|(?:exports =|\.\.\.) ?require\()\W+[\w./-]*\b{said}\b"
        )
        return any(passes_it_on.search(self.index.text(name)) for name in self.index.mentioning(stem))

    def for_target(self, needed: set[str], target: Item) -> list[str]:
        """The source's imports of the `needed` names, as the target must spell them."""
        found = []
        for each in imports_of(self.index.file(self.source)):
            said = imports.module_of(each)
            wanted = {it.name for it in imports.bindings(each) if it.name.partition(".")[0] in needed}
            file = self._resolve(self.index, self.source, said) if said else None
            if not (wanted or said == "__future__" or each.code.endswith("import *")) or file == self.target:
                continue
            for name in wanted:
                self._check_means_the_same(name, file or said, target)
            code = _only(each, wanted) if wanted else each.code
            if file and said.startswith("."):
                code = code.replace(said, self._spelling(self.target, file, said), 1)
            found.append(code)
        return found

    def makes_a_circle(self, result: Index) -> bool:
        def is_imported(file: str, importer: str) -> bool:
            named = (imports.module_of(each) or each.code.split()[1] for each in imports_of(result.file(importer)))
            return any(self._resolve(result, importer, module) == file for module in named)

        return is_imported(self.source, self.target) and is_imported(self.target, self.source)

    def _spelling(self, importer: str, file: str, like: str = "") -> str:
        own = map(imports.module_of, imports_of(self.index.file(self.source)))
        like = like or next((each for each in own if each.startswith(".")), "")
        if self.is_python:
            return modules.python_spelling(self.index, importer, file, is_relative=like.startswith("."))
        needs_ending = self.is_module and language_of(file) == "javascript"
        return modules.script_spelling(importer, file, like or ("./a.js" if needs_ending else "./a"))

    def _source_in(self, importer: str, statement: "Node", node: "Node") -> str | None:
        """How the statement spells the source file, if it takes the definition from there by name."""
        parsed = self.index.file(importer).parsed
        if isinstance(self.uses, PythonUses):
            said = [parsed.field(statement, "module_name")] if statement.type in python_uses.IMPORTS else []
        elif self.uses.is_named_import(importer, node):
            said = [parsed.of(each)[1:-1] for each in modules.specifiers(parsed) if is_within(each, statement)]
        else:
            return None
        return said[0] if len(said) == 1 and self._resolve(self.index, importer, said[0]) == self.source else None

    def _import_alone(self, importer: str, statement: "Node", node: "Node", said: str) -> str:
        parsed, module = self.index.file(importer).parsed, self._spelling(importer, self.target, said)
        entry = parsed.of(entries.entry_around(node))
        if self.is_python:
            return f"from {module} import {entry}"
        code = parsed.of(statement)
        listed = re.search(r"(?s)(?:[\w$]+, )?\{.*\}", code)
        if listed and not entries.is_alone(node):
            code = code.replace(listed[0], f"{{ {entry} }}", 1)
        return code.replace(said, module)

    def _check_means_the_same(self, name: str, origin: str, target: Item) -> None:
        """`origin` is the file or the package from which the source imports `name`."""
        for each in target.members:
            said = imports.module_of(each) if each.kind == "import" else ""
            is_bound = each.kind == "import" and any(it.name == name for it in imports.bindings(each))
            own = self._resolve(self.index, self.target, said) if said else None
            if each.name == name or (is_bound and (own or said) != origin):
                raise Refusal("ALREADY_EXISTS", f"{name} means something else in {clip(self.target, 200)}.")


def _only(statement: Item, names: set[str]) -> str:
    """The import without its other names."""
    while unwanted := [each for each in imports.bindings(statement) if each.name not in names]:
        code = statement.parsed.text
        shorter = apply(code, entries.removed(statement.parsed, unwanted[0].node))
        if entries.is_alone(unwanted[0].node):
            break  # One statement may require several modules.
        found = imports_of(items.read(statement.parsed.language, shorter))
        statement = next(each for each in found if each.start == statement.start)
    return statement.code
