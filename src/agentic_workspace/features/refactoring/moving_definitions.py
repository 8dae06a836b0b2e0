"""Moves a top-level definition to another file, with the imports that it needs, and corrects its importers."""

import re
from typing import TYPE_CHECKING

from agentic_workspace.base.texts.text import Span, apply
from agentic_workspace.base.texts.words import clip, count, some
from agentic_workspace.errors import Refusal
from agentic_workspace.features.refactoring import exporting, modules, moving_files, python_uses, script_uses
from agentic_workspace.features.refactoring.project import Index, Project, Refactoring, family_of
from agentic_workspace.features.refactoring.python_uses import PythonUses
from agentic_workspace.features.refactoring.scopes import Word, field_of, is_within
from agentic_workspace.features.refactoring.script_uses import ScriptUses
from agentic_workspace.features.syntax import imports, items, lists, style
from agentic_workspace.features.syntax.items import Item
from agentic_workspace.features.syntax.languages import language_of
from agentic_workspace.features.syntax.parsed import Parsed, ancestors, code_in

if TYPE_CHECKING:
    from tree_sitter import Node

_LISTS = (
    "list",
    "tuple",
    "object",
    "export_clause",
    "named_imports",
    "object_pattern",
    "import_from_statement",
    "import_statement",
)


def move_definition(project: Project, source: str, name: str, target: str) -> Refactoring:
    """`target` is made if it does not exist. Helpers that only this definition uses move with it."""
    index, target = Index(project), moving_files.checked_path(target)
    found = index.definitions(source, name)
    if family_of(source) not in ("python", "javascript") or family_of(target) != family_of(source):
        raise Refusal("UNSUPPORTED", "A definition can be moved only between two Python files, or two scripts.")
    if source == target:
        raise Refusal("INVALID_INPUT", f"{clip(name)} is in {clip(target, 200)} already.")
    declared = _as_a_declaration(index, source, found[0]) if found[0].owner in script_uses.EXPORTS else {}
    original, index = index, index.after(declared)
    found = index.definitions(source, name)
    if any(
        each.parent is not index.file(source) or each.owner or each.code.startswith("export default") for each in found
    ):
        raise Refusal("UNSUPPORTED", f"Only a plain top-level definition can be moved, and {clip(name)} is none.")
    move = _Move(index, source, found[0].name, target)
    texts = original.checked(move.texts())
    result = index.after(texts)
    for file in texts:
        if lost := _undefined(result, file, move.needed | {move.name}) - _undefined(
            index, file, move.needed | {move.name}
        ):
            raise Refusal(
                "UNSUPPORTED", f"{some(sorted(lost))} would be undefined in {clip(file, 200)}, so nothing was moved."
            )
    changed = count(len(texts), "file")
    evidence = f"{move.name} is now in {target}, and every name that it involves is defined in the {changed} changed."
    return Refactoring(texts, evidence, leftovers=move.leftovers)


def _as_a_declaration(index: Index, source: str, item: Item) -> dict[str, str]:
    """Turns `exports.total = function () {}` into a function and an export, which can then part."""
    parsed, function = item.parsed, item.function
    opening = re.match(r"(?:async )?function\*?(?= ?(?:\w+ ?)?\()", parsed.of(function))
    if function is None or re.search(r"\b(?:exports|this)\b", parsed.of(function)):
        return {}
    parameters = function.child_by_field_name("parameters")
    if opening and parameters:
        code = f"{opening[0]} {item.name}{parsed.text[parameters.start_byte : function.end_byte]}"
    else:
        code = f"const {item.name} = {parsed.of(function)};"
    export = f"{item.owner}.{item.name} = {item.name};"
    return {source: apply(parsed.text, [Span(item.start, item.end, f"{code}\n\n{export}")])}


def _undefined(index: Index, file: str, names: set[str]) -> set[str]:
    if file not in index.known or not family_of(file):
        return set()
    words = (Word(index.file(file).parsed, name) for name in names)
    return {word.word for word in words if any(word.scope_of(node) is None for node in word.variables)}


def _uses(file: Item, name: str) -> list["Node"]:
    """The places where the file uses its top-level `name`, apart from those that declare it."""
    word = Word(file.parsed, name)
    declared = word.declarations.get(file.node, [])
    return [node for node in word.variables if node not in declared and word.scope_of(node) == file.node]


def _is_in(node: "Node", moved: list[Item]) -> bool:
    return any(each.top <= node.start_byte < each.end for each in moved)


def _without(parsed: Parsed, node: "Node") -> list[Span]:
    """Takes the name at `node` out of its import or export, or the whole statement if it names nothing else."""
    chain = [node, *ancestors(node)]
    statement = next(each for each in chain if each.type.endswith(("_statement", "_declaration")))
    entry = next((each for each in chain[: chain.index(statement)] if each.parent and each.parent.type in _LISTS), None)
    if entry and entry.parent:
        others = [
            each for each in code_in(entry.parent) if each != entry and field_of(each) not in ("module_name", "source")
        ]
        has_default = entry.parent.prev_named_sibling is not None and entry.parent.type == "named_imports"
        if others or has_default or entry.parent.type in ("list", "tuple", "object"):
            return lists.removed(parsed, entry.start_byte, entry.end_byte)
    if statement.parent and statement.parent.type == "block" and len(code_in(statement.parent)) == 1:
        return [Span(statement.start_byte, statement.end_byte, "pass")]
    return [
        Span(
            parsed.line_start(statement.start_byte), min(len(parsed.text), parsed.line_end(statement.end_byte) + 1), ""
        )
    ]


class _Move:
    def __init__(self, index: Index, source: str, name: str, target: str) -> None:
        self.index, self.source, self.name, self.target = index, source, name, target
        self.file = index.file(source)
        self.is_python = family_of(source) == "python"
        self.is_module = exporting.is_es_module(index.text(source))
        self.uses = PythonUses(index, source, name) if self.is_python else ScriptUses(index, source, name)
        self.with_target = index.after({target: index.text(target)})
        self.moved = self._with_helpers()
        inside = {each for item in self.moved for each in item.identifiers} - {item.name for item in self.moved}
        if inside & ({"__file__"} if self.is_python else {"exports", "__dirname", "__filename"}):
            raise Refusal("UNSUPPORTED", f"{name} depends on the file that it is in, so it cannot be moved.")
        self.needed = {each for each in inside if any(_is_in(node, self.moved) for node in _uses(self.file, each))}
        """The names from the rest of the source file that the moved code uses."""
        self.leftovers: list[str] = []

    def texts(self) -> dict[str, str]:
        names = [each for each in self.index.mentioning(self.name) if family_of(each) == family_of(self.source)]
        others = [each for each in names if each != self.source and not each.endswith((".pyi", ".d.ts"))]
        self.leftovers += [f"{each}:1" for each in names if each != self.source and each not in others]
        texts = {each: self._importer(each) for each in others}
        stays = sorted(self.needed - {binding.name for each in self._imports() for binding in imports.bindings(each)})
        texts[self.target] = self._target(texts.get(self.target, self.index.text(self.target)), stays)
        texts[self.source] = self._source(stays, is_public=self._is_reached_through_source(others))
        result = self.index.after(texts)
        is_circle = all(
            self._is_imported(result, *pair) for pair in ((self.source, self.target), (self.target, self.source))
        )
        if is_circle:
            shared = f" It also needs {some(stays)}." if stays else ""
            raise Refusal("UNSUPPORTED", f"{self.source} and {self.target} would import each other.{shared}")
        return texts

    def _with_helpers(self) -> list[Item]:
        """The definition, what is attached to it, and the private definitions that nothing else uses."""
        members = self.file.members
        moved = [
            each for each in members if self.name in (each.name if not each.owner else "", each.owner.partition(".")[0])
        ]
        while True:
            used = {name for each in moved for name in each.identifiers}
            helpers = [
                each
                for each in members
                if each not in moved and each.is_definition and each.name in used and not each.owner
            ]
            helpers = [each for each in helpers if self._is_private(each, moved)]
            if not helpers:
                return sorted(moved, key=members.index)
            moved += helpers

    def _is_private(self, helper: Item, moved: list[Item]) -> bool:
        uses = _uses(self.file, helper.name)
        is_hidden = (
            helper.name.startswith("_") or helper.name.isupper()
            if self.is_python
            else not helper.code.startswith("export")
        )
        is_ours_alone = bool(uses) and all(_is_in(node, [*moved, helper]) for node in uses)
        is_listed = re.search(rf"""["']{re.escape(helper.name)}["']""", self.file.code)
        elsewhere = (name for name in self.index.mentioning(helper.name) if name != self.source and family_of(name))
        return is_hidden and is_ours_alone and not is_listed and not (self.is_python and any(elsewhere))

    def _imports(self) -> list[Item]:
        return [each for each in self.file.members if each.kind == "import"]

    def _is_imported(self, index: Index, importer: str, imported: str) -> bool:
        resolve = modules.python_file if self.is_python else modules.script_file
        statements = (each for each in index.file(importer).members if each.kind == "import")
        return any(
            resolve(index, importer, imports.module_of(each) or each.code.split()[1]) == imported for each in statements
        )

    def _spelling(self, importer: str, file: str, like: str = "") -> str:
        own = (imports.module_of(each) for each in self._imports())
        like = like or next((each for each in own if each.startswith(".")), "")
        if self.is_python:
            return modules.python_spelling(self.with_target, importer, file, is_relative=like.startswith("."))
        needs_ending = self.is_module and language_of(file) == "javascript"
        return modules.script_spelling(importer, file, like or ("./a.js" if needs_ending else "./a"))

    def _import_of(self, names: list[str], importer: str, file: str) -> str:
        module, listed = self._spelling(importer, file), ", ".join(names)
        if self.is_python:
            return f"from {module} import {listed}"
        line = (
            f"import {{ {listed} }} from '{module}';"
            if self.is_module
            else f"const {{ {listed} }} = require('{module}');"
        )
        return style.restyled(line, self.file.parsed)

    def _importer(self, name: str) -> str:
        """The file's text with its imports by name turned to the target."""
        parsed, spans = self.index.file(name).parsed, list[Span]()
        for node in self.uses.in_file(name):
            statement = python_uses.import_around(node) if self.is_python else script_uses.statement_around(node)
            said = self._module_in(name, statement, node) if statement else None
            if (
                statement is None
                or said is None
                or any(span.start <= statement.end_byte and statement.start_byte <= span.end - 1 for span in spans)
            ):
                continue
            removal = _without(parsed, node)
            if name == self.target:
                spans += removal
                continue
            module = self._spelling(name, self.target, said)
            is_alone = removal[-1].end >= statement.end_byte and removal[-1].start <= statement.start_byte
            entry = next(
                (each for each in (node, *ancestors(node)) if each.parent and each.parent.type in _LISTS), node
            )
            if self.is_python:
                line = f"from {module} import {parsed.of(entry)}"
            elif is_alone or entry.parent is None:
                line = parsed.of(statement).replace(said, module)
            else:
                listed = re.search(r"(?s)(?:[\w$]+, )?\{.*\}", parsed.of(statement))
                line = parsed.of(statement).replace(listed[0] if listed else "{", f"{{ {parsed.of(entry)} }}", 1)
                line = line.replace(said, module)
            end = parsed.line_end(statement.end_byte)
            below = Span(end, end, f"\n{parsed.indent_at(statement.start_byte)}{line}")
            spans += [Span(statement.start_byte, statement.end_byte, line)] if is_alone else [*removal, below]
        return apply(parsed.text, sorted(spans))

    def _module_in(self, name: str, statement: "Node", node: "Node") -> str | None:
        """How the statement spells the source file, if it takes the definition from there by name."""
        parsed = self.index.file(name).parsed
        if isinstance(self.uses, PythonUses):
            said = parsed.field(statement, "module_name")
            return said if modules.python_file(self.index, name, said) == self.source else None
        strings = [parsed.of(each)[1:-1] for each in moving_files.specifiers(parsed) if is_within(each, statement)]
        is_ours = len(strings) == 1 and modules.script_file(self.index, name, strings[0]) == self.source
        return strings[0] if is_ours and self.uses.is_named_import(name, node) else None

    def _is_reached_through_source(self, others: list[str]) -> bool:
        """Whether the source must go on offering the name: to `source.name`, to a star import, or as an index."""
        if not self.uses.provides(self.source):
            return False
        if len(re.findall(rf"exports\.{re.escape(self.name)}\b", self.file.code)) > 1:
            return True  # The source itself calls it that way.
        if self.source.endswith("__init__.py") or (
            not self.is_python and modules.is_script_entry(self.index, self.source)
        ):
            return True
        stem = re.escape(self.source.rpartition("/")[2].partition(".")[0])
        passes_on = re.compile(
            rf"{stem} import \*|\b{stem}[.:]{re.escape(self.name)}\b"
            rf"|(?:export \* from|(?:exports =|\.\.\.) ?require\()\W+[\w./-]*\b{stem}\b"
        )
        is_attribute = (
            self.uses.module_before(name, node) == self.source for name in others for node in self.uses.in_file(name)
        )
        return any(is_attribute) or any(
            passes_on.search(self.index.text(name)) for name in self.index.mentioning(stem.replace("\\", ""))
        )

    def _target(self, text: str, stays: list[str]) -> str:
        language = language_of(self.target) or ""
        before = items.read(language, text)
        for name in {each.name for each in self.moved if not each.owner} | set(stays):
            declared = Word(before.parsed, name).declarations.get(before.node)
            is_imported = declared and any(
                each.kind == "import" and is_within(declared[0], each.node) for each in before.members
            )
            if declared and not (is_imported and name in stays):
                raise Refusal("ALREADY_EXISTS", f"{clip(self.target, 200)} already has something called {name}.")
        gap = "\n\n\n" if self.is_python else "\n\n"
        code = gap.join(self.file.parsed.text[each.top : self.file.parsed.line_end(each.end)] for each in self.moved)
        # It goes above the first code that runs at once and uses it, or that ends the file.
        users = (
            each
            for each in before.members
            if each.kind != "import" and not each.function and self.name in each.identifiers
        )
        endings = (each for each in before.members if each.code.startswith(("if __name__", "module.exports =")))
        at = min((each.top for each in (*users, *endings)), default=len(text))
        text = gap.join(filter(None, (text[:at].rstrip(), code, text[at:].rstrip()))) + "\n"
        for statement in self._needed_imports(before):
            text = imports.with_import(language, text, statement)
        for_types = [name for name in stays if self._is_only_for_types(name)]
        if at_run_time := [name for name in stays if name not in for_types]:
            text = imports.with_import(language, text, self._import_of(at_run_time, self.target, self.source))
        if for_types:
            text = imports.with_import(language, text, "from typing import TYPE_CHECKING")
            last = [each for each in items.read(language, text).members if each.kind == "import"][-1]
            block = f"\n\nif TYPE_CHECKING:\n    {self._import_of(for_types, self.target, self.source)}"
            text = apply(text, [Span(last.parsed.line_end(last.end), last.parsed.line_end(last.end), block)])
        if self.is_python:
            return text
        return exporting.with_export(
            self.index.after({self.target: text}), self.target, self.name, is_module=self.is_module
        )

    def _is_only_for_types(self, name: str) -> bool:
        blocks = [each for each in self.file.members if re.match(r"if [\w.]*TYPE_CHECKING:", each.code)]
        return all(_is_in(node, blocks) for node in Word(self.file.parsed, name).declarations[self.file.node])

    def _needed_imports(self, target: Item) -> list[str]:
        resolve = modules.python_file if self.is_python else modules.script_file
        there = {
            binding.name: each for each in target.members if each.kind == "import" for binding in imports.bindings(each)
        }
        found = []
        for each in self._imports():
            said, bound = imports.module_of(each), imports.bindings(each)
            wanted = [binding for binding in bound if binding.name.partition(".")[0] in self.needed]
            file = resolve(self.index, self.source, said) if said else None
            if not (wanted or said == "__future__" or each.code.endswith("import *")) or file == self.target:
                continue
            for name in (binding.name for binding in wanted):
                rival = imports.module_of(there[name]) if name in there else None
                is_same = rival is not None and (
                    resolve(self.index, self.target, rival) == file if file else rival == said
                )
                if not is_same and (name in there or any(it.name == name for it in target.members)):
                    raise Refusal("ALREADY_EXISTS", f"{name} means something else in {clip(self.target, 200)}.")
            code = each.code
            for binding in (binding for binding in bound if wanted and binding not in wanted):
                statement = items.read(each.parsed.language, code).members[0]
                node = next(it.node for it in imports.bindings(statement) if it.name == binding.name)
                code = apply(
                    code,
                    _without(statement.parsed, node)
                    if binding.is_listed
                    else lists.removed(statement.parsed, node.start_byte, node.end_byte),
                )
            found.append(
                code.replace(said, self._spelling(self.target, file, said), 1)
                if file and said.startswith(".")
                else code
            )
        return found

    def _source(self, stays: list[str], *, is_public: bool) -> str:
        parsed, language = self.file.parsed, self.file.parsed.language
        spans = []
        for each in self.moved:
            is_first = all(other in self.moved for other in self.file.members if other.start < each.start)
            following = next((other.top for other in self.file.members if other.start > each.start), len(parsed.text))
            spans.append(
                Span(each.top, following, "")
                if is_first
                else Span(len(parsed.text[: each.top].rstrip()), parsed.line_end(each.end), "")
            )
        sites = [node for node in self.uses.in_file(self.source) if node.type == "string_content"]
        sites = self.uses.export_sites(self.source) if isinstance(self.uses, ScriptUses) else sites
        for node in (node for node in sites if not is_public and not _is_in(node, self.moved)):
            spans += _without(parsed, node)
        text = apply(parsed.text, sorted(spans))
        for name in sorted(self.needed):
            text = self._without_unused_import(text, name)
        if is_public or _undefined(self.index.after({self.source: text}), self.source, {self.name}):
            text = imports.with_import(language, text, self._import_of([self.name], self.source, self.target))
        if is_public and any(_is_in(node, self.moved) for node in sites) and not self.is_python:
            text = f"{text.rstrip()}\n\nexport {{ {self.name} }};\n"
        for name in stays if not self.is_python else []:
            text = exporting.with_export(
                self.index.after({self.source: text}), self.source, name, is_module=self.is_module
            )
        return text.strip("\n") + "\n" if text.strip() else ""

    def _without_unused_import(self, text: str, name: str) -> str:
        file = items.read(self.file.parsed.language, text)
        is_exported = self.source.endswith("__init__.py") or re.search(
            rf"""["']{re.escape(name)}["']""", text.replace(f"('{name}')", "").replace(f" from '{name}'", "")
        )
        if _uses(file, name) or (self.is_python and is_exported):
            return text
        bound = (binding for each in file.members if each.kind == "import" for binding in imports.bindings(each))
        node = next((binding.node for binding in bound if binding.name == name), None)
        is_before_a_list = (
            node is not None
            and node.next_named_sibling is not None
            and node.parent is not None
            and node.parent.type == "import_clause"
        )
        if node is None:
            return text
        return apply(
            text,
            lists.removed(file.parsed, node.start_byte, node.end_byte)
            if is_before_a_list
            else _without(file.parsed, node),
        )
