"""The places that mean one top-level JavaScript or TypeScript name, through ES modules and CommonJS alike."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from agentic_workspace.features.refactoring import modules
from agentic_workspace.features.refactoring.entries import statement_around
from agentic_workspace.features.refactoring.project import Index, family_of, is_top_level
from agentic_workspace.features.refactoring.scopes import Word, field_of
from agentic_workspace.features.syntax.parsed import ancestors
from agentic_workspace.features.syntax.shapes import LAMBDAS, unquoted

if TYPE_CHECKING:
    from tree_sitter import Node

EXPORTS = ("module.exports", "exports")
_EVERYTHING_FROM = re.compile(
    r"""(?:export \* from |(?:module\.exports = |\.\.\.|Object\.assign\((?:module\.)?exports, )require\()['"]([^'"]+)"""
)


class ScriptUses:
    def __init__(self, index: Index, home: str, word: str) -> None:
        """`home` is the file that defines `word`."""
        self.index, self.home, self.word = index, home, word
        self._answers: dict[tuple[object, ...], bool] = {}
        self._words: dict[str, Word] = {}

    def provides(self, name: str | None) -> bool:
        """Whether the file exports the definition under its name."""
        if name is None or family_of(name) != "javascript":
            return False
        return self._once(("provides", name), lambda: bool(self.export_sites(name)) or self._passes_everything_on(name))

    def export_sites(self, name: str) -> list["Node"]:
        return [node for node in self._word(name).nodes if self._is_export_site(name, node)]

    def in_file(self, name: str) -> list["Node"]:
        return [node for node in self._word(name).nodes if self._is_ours(name, node)]

    def is_another(self, name: str, node: "Node") -> bool:
        """For a node that is not ours: whether it is known to mean something else."""
        holder = node.parent.child_by_field_name("object") if node.parent and field_of(node) == "property" else None
        return holder is None or holder.type == "this" or self._specifier(name, holder) is not None

    def respelled(self, name: str, node: "Node", new: str) -> str:
        """In `{ total }` the word is also a key, which stays unless it is the exported name."""
        is_key_kept = node.type == "shorthand_property_identifier" and not self._is_export_site(name, node)
        return f"{self.word}: {new}" if is_key_kept else new

    def is_named_import(self, name: str, node: "Node") -> bool:
        """Whether `node` picks the definition from a module by its name."""
        parent = node.parent
        if parent and parent.type in ("import_specifier", "export_specifier"):
            return self._text(name, parent.child_by_field_name("name")) == self.word and self.provides(
                self.source(name, node)
            )
        is_picked = node.type == "shorthand_property_identifier_pattern" or (parent and parent.type == "pair_pattern")
        pattern = next((each for each in ancestors(node) if each.type == "object_pattern"), None)
        value = pattern.parent.child_by_field_name("value") if is_picked and pattern and pattern.parent else None
        is_key = parent is not None and self._text(name, parent.child_by_field_name("key") or node) == self.word
        return value is not None and is_key and self.provides(self.module(name, value))

    def source(self, name: str, node: "Node") -> str | None:
        """The file named by the import or export statement that `node` is in."""
        said = statement_around(node).child_by_field_name("source")
        return modules.script_file(self.index, name, unquoted(self._text(name, said))) if said else None

    def module(self, name: str, expression: "Node") -> str | None:
        """The file whose exports `expression` stands for."""
        if self._text(name, expression) in EXPORTS or (
            expression.type == "this" and self._is_in_exports(name, expression)
        ):
            return name
        specifier = self._specifier(name, expression)
        return modules.script_file(self.index, name, specifier) if specifier else None

    def module_before(self, name: str, member: "Node") -> str | None:
        """For `total` in `sums.total`, the file that `sums` stands for."""
        holder = (
            member.parent.child_by_field_name("object") if member.parent and field_of(member) == "property" else None
        )
        return self.module(name, holder) if holder else None

    def _word(self, name: str) -> Word:
        if name not in self._words:
            self._words[name] = Word(self.index.file(name).parsed, self.word)
        return self._words[name]

    def _text(self, name: str, node: "Node | None") -> str:
        return self.index.file(name).parsed.of(node)

    def _once(self, question: tuple[object, ...], answer: Callable[[], bool]) -> bool:
        if question not in self._answers:
            self._answers[question] = False  # Imports may run in a circle.
            self._answers[question] = answer()
        return self._answers[question]

    def _specifier(self, name: str, expression: "Node") -> str | None:
        parsed = self.index.file(name).parsed
        if string := modules.required(parsed, expression):
            return unquoted(parsed.of(string))
        if expression.type != "identifier":
            return None
        word = Word(parsed, parsed.of(expression))
        scope = word.scope_of(expression)
        for parent in (each.parent for each in (word.declarations[scope] if scope else []) if each.parent):
            if parent.type in ("namespace_import", "import_clause"):
                return unquoted(parsed.field(statement_around(parent), "source"))
            if string := modules.required(parsed, parent.child_by_field_name("value")):
                return unquoted(parsed.of(string))
        return None

    def _is_ours(self, name: str, node: "Node") -> bool:
        word, parent = self._word(name), node.parent
        if node in word.variables:
            scope = word.scope_of(node)
            return scope is not None and self._once((name, scope), lambda: self._is_declared_ours(name, scope))
        if parent and parent.type in ("member_expression", "nested_type_identifier"):
            holder = parent.named_children[0]
            is_assigned = field_of(parent) == "left" and self._text(name, holder) in EXPORTS
            return self._is_export_site(name, node) if is_assigned else self.provides(self.module(name, holder))
        return self.is_named_import(name, node) or self._is_export_site(name, node)

    def _is_declared_ours(self, name: str, scope: "Node") -> bool:
        own = (
            [each for each in self.index.file(name).named(self.word) if is_top_level(each)]
            if self._is_home(name)
            else []
        )
        for node in self._word(name).declarations[scope]:
            parent = node.parent
            is_first_word = any(
                each.start <= node.start_byte < each.end and not self._is_nested(each.start, name, scope)
                for each in own
            )
            if is_first_word or self.is_named_import(name, node):
                return True
            if parent and parent.type == "import_clause" and self._is_default(self.source(name, node)):
                return True
            if (
                parent
                and parent.type == "variable_declarator"
                and self._is_value(name, parent.child_by_field_name("value"))
            ):
                return True
            if parent and parent.type in LAMBDAS and self._is_home(name) and self._is_exported_function(name, parent):
                return True
        return False

    def _is_nested(self, start: int, name: str, scope: "Node") -> bool:
        """Whether `scope` is inside the definition that begins at `start`, and not around it."""
        return scope != self._word(name).parsed.root and scope.start_byte >= start

    def _is_home(self, name: str) -> bool:
        stem = name.removesuffix(".d.ts") if name.endswith(".d.ts") else None
        return name == self.home or stem == self.home.rpartition(".")[0]

    def _is_exported_function(self, name: str, function: "Node") -> bool:
        """As in `exports.total = function total() {}`."""
        left = function.parent.child_by_field_name("left") if function.parent else None
        return self._text(name, left).removesuffix(f".{self.word}") in EXPORTS

    def _is_value(self, name: str, expression: "Node | None") -> bool:
        """Whether the expression evaluates to the definition."""
        if expression is None:
            return False
        if modules.required(self.index.file(name).parsed, expression):
            return self._is_default(self.module(name, expression))
        last = expression.child_by_field_name("property") or expression
        return self._text(name, last) == self.word and self._is_ours(name, last)

    def _is_default(self, name: str | None) -> bool:
        """Whether the definition is all that the file exports, so that importers choose the name themselves."""
        if name is None or family_of(name) != "javascript":
            return False
        keywords = r"(?:export default|module\.exports =|export =) (?:async )?(?:function\*? |class )?"
        pattern = rf"{keywords}({re.escape(self.word)})\b(?!\.)"
        match = re.search(pattern, self.index.text(name))
        parsed = self.index.file(name).parsed
        return match is not None and self._once(
            ("default", name), lambda: self._is_ours(name, parsed.node_at(*match.span(1)))
        )

    def _is_export_site(self, name: str, node: "Node") -> bool:
        """Whether `node` is the name under which the file exports the definition."""
        parent = node.parent
        if parent is None:
            return False
        if parent.type == "export_specifier":
            local, exported = parent.children[0], parent.children[-1]
            if self._text(name, local) == "default":
                return self._is_default(self.source(name, node))
            is_ours = (
                self.is_named_import(name, local)
                if self.source(name, node)
                else local in self._word(name).variables and self._is_ours(name, local)
            )
            return node == exported and is_ours
        if parent.type == "member_expression" and field_of(parent) == "left" and parent.parent:
            value = parent.parent.child_by_field_name("right")
            return self._text(name, parent.named_children[0]) in EXPORTS and (
                self._is_home(name) or self._is_value(name, value)
            )
        if node.type == "shorthand_property_identifier":
            return self._is_exports_object(name, parent) and self._is_ours(name, node)
        if parent.type in ("pair", "method_definition") and field_of(node) in ("key", "name") and parent.parent:
            value = parent.child_by_field_name("value")
            return self._is_exports_object(name, parent.parent) and (self._is_home(name) or self._is_value(name, value))
        declaration = parent.parent if parent.type == "variable_declarator" else parent
        statement = declaration.parent if declaration else None
        is_exported = statement is not None and statement.type == "export_statement" and field_of(node) == "name"
        return (
            is_exported and not self._text(name, statement).startswith("export default") and self._is_ours(name, node)
        )

    def _is_exports_object(self, name: str, node: "Node") -> bool:
        if node.type != "object" or node.parent is None:
            return False
        before = self.index.text(name)[statement_around(node).start_byte : node.start_byte]
        return bool(
            re.search(r"(?:\bexports\s*=|export default|\((?:module\.)?exports,)\s*(?:Object\.freeze\()?$", before)
        )

    def _is_in_exports(self, name: str, node: "Node") -> bool:
        holder = next((each for each in ancestors(node) if each.type in ("object", "class_body")), None)
        return holder is not None and self._is_exports_object(name, holder)

    def _passes_everything_on(self, name: str) -> bool:
        sources = (
            modules.script_file(self.index, name, each) for each in _EVERYTHING_FROM.findall(self.index.text(name))
        )
        return any(map(self.provides, sources))
