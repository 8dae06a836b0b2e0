"""Which declaration a name refers to, by the scope rules of Python and JavaScript."""

from functools import cached_property
from typing import TYPE_CHECKING

from agentic_workspace.features.refactoring.project import occurrences
from agentic_workspace.features.syntax.parsed import Parsed, ancestors, types

if TYPE_CHECKING:
    from tree_sitter import Node


_PYTHON_SCOPES = types(
    "function_definition lambda class_definition list_comprehension set_comprehension dictionary_comprehension"
    " generator_expression"
)
_FUNCTIONS = types(
    "function_declaration function_expression generator_function generator_function_declaration arrow_function"
    " method_definition function_signature method_signature function_type"
)
_BLOCKS = _FUNCTIONS | types("statement_block for_statement for_in_statement catch_clause switch_body")
_VARIABLES = types("identifier type_identifier shorthand_property_identifier shorthand_property_identifier_pattern")
_PATTERNS = types(
    "pattern_list tuple_pattern list_pattern list_splat_pattern dictionary_splat_pattern as_pattern_target"
    " object_pattern array_pattern rest_pattern"
)
_PARAMETERS = types("parameters lambda_parameters formal_parameters")
_PATTERN_FIELDS = {
    "default_parameter": "name",
    "typed_default_parameter": "name",
    "assignment_pattern": "left",
    "object_assignment_pattern": "left",
    "pair_pattern": "value",
    "required_parameter": "pattern",
    "optional_parameter": "pattern",
}
_TARGET_FIELDS = {
    "assignment": "left",
    "augmented_assignment": "left",
    "for_in_clause": "left",
    "for_statement": "left",
    "named_expression": "name",
    "as_pattern": "alias",
    "aliased_import": "alias",
    "variable_declarator": "name",
    "catch_clause": "parameter",
    "arrow_function": "parameter",
}
_DECLARATIONS = types(
    "function_definition class_definition function_declaration generator_function_declaration class_declaration"
    " abstract_class_declaration interface_declaration type_alias_declaration enum_declaration function_signature"
    " internal_module"
)


def field_of(node: "Node") -> str | None:
    """The name of the field that `node` fills in its parent."""
    return node.parent.field_name_for_child(node.parent.children.index(node)) if node.parent else None


def is_within(node: "Node", outer: "Node") -> bool:
    return outer.start_byte <= node.start_byte and node.end_byte <= outer.end_byte


class Word:
    """Every place where one word is a name in one file."""

    def __init__(self, parsed: Parsed, word: str) -> None:
        self.parsed, self.word = parsed, word
        self._is_python = parsed.language == "python"
        found = (parsed.node_at(*match.span()) for match in occurrences(parsed.text, word))
        self.nodes = [node for node in found if "identifier" in node.type and parsed.of(node) == word]
        self.variables = [node for node in self.nodes if self._is_variable(node)]

    @cached_property
    def declarations(self) -> dict["Node", list["Node"]]:
        """By the scope that they are in. The root of the tree is the file's scope."""
        found: dict[Node, list[Node]] = {}
        for node in self.variables:
            scope = self._declared_in(node)
            if scope and self._outside.get(scope) != "nonlocal_statement":
                found.setdefault(self.parsed.root if scope in self._outside else scope, []).append(node)
        return found

    def scope_of(self, node: "Node") -> "Node | None":
        """The scope whose declaration a variable at `node` would mean. None if the file does not declare it."""
        for scope in self._visible_from(node):
            if self._outside.get(scope) == "global_statement":
                break
            if scope in self.declarations:
                return scope
        return self.parsed.root if self.parsed.root in self.declarations else None

    @cached_property
    def _outside(self) -> dict["Node", str]:
        """The Python scopes that say that the word is `global` or `nonlocal`, and which."""
        statements = (node.parent for node in self.variables if node.parent)
        said = (each for each in statements if each.type in ("global_statement", "nonlocal_statement"))
        return {self._visible_from(each)[0]: each.type for each in said}

    def _is_variable(self, node: "Node") -> bool:
        parent, field = node.parent, field_of(node)
        if node.type not in _VARIABLES or parent is None:
            return False
        if (parent.type, field) in (
            ("attribute", "attribute"),
            ("keyword_argument", "name"),
            ("nested_type_identifier", "name"),
        ):
            return False
        if parent.type == "dotted_name" and parent.parent:
            is_path = field_of(parent) == "module_name" or parent.parent.type in ("aliased_import", "relative_import")
            return not is_path and parent.children[0] == node
        if parent.type == "import_specifier":
            return field == "alias" or not parent.child_by_field_name("alias")
        if parent.type == "export_specifier":
            statement = next(each for each in ancestors(node) if each.type == "export_statement")
            return field == "name" and not statement.child_by_field_name("source")
        return True

    def _visible_from(self, node: "Node") -> list["Node"]:
        """The scopes in which a name at `node` is looked up, from the nearest outwards."""
        scopes: list[Node] = []
        for each in ancestors(node):
            if each.type not in (_PYTHON_SCOPES if self._is_python else _BLOCKS) or self._is_outside(node, each):
                continue
            # A Python function does not see the names of the class around it.
            if each.type != "class_definition" or not scopes:
                scopes.append(each)
        return [*scopes, self.parsed.root]

    def _is_outside(self, node: "Node", scope: "Node") -> bool:
        """Whether `node`, though in the text of `scope`, belongs to the scope around it."""
        if scope.type in _DECLARATIONS and node == scope.child_by_field_name("name"):
            return True
        if not self._is_python or self._parameter_of(node) == scope:
            return False
        clause = next((child for child in scope.children if child.type == "for_in_clause"), None)
        if clause:
            return any(is_within(node, each) for each in clause.children_by_field_name("right"))
        body = scope.child_by_field_name("body")
        return body is not None and not is_within(node, body)

    def _parameter_of(self, node: "Node") -> "Node | None":
        holder = _whole_pattern(node).parent
        return holder.parent if holder and holder.type in _PARAMETERS else None

    def _declared_in(self, node: "Node") -> "Node | None":
        if function := self._parameter_of(node):
            return function
        pattern = _whole_pattern(node)
        parent, field = pattern.parent, field_of(pattern)
        if parent is None:
            return None
        if parent.type in ("function_expression", "generator_function") and field == "name":
            return parent
        is_import = any(each.type in ("import_statement", "import_from_statement") for each in ancestors(node))
        is_loop = parent.type == "for_in_statement" and field == "left" and parent.child_by_field_name("kind")
        is_target = field is not None and field == _TARGET_FIELDS.get(
            parent.type, "name" if parent.type in _DECLARATIONS else None
        )
        if not (is_import or is_loop or is_target):
            return None
        scopes = self._visible_from(node)
        if parent.parent and parent.parent.type == "variable_declaration":  # `var` belongs to the whole function.
            return next((each for each in scopes if each.type in _FUNCTIONS), self.parsed.root)
        if parent.type == "named_expression":
            return next(each for each in scopes if not each.type.endswith(("comprehension", "generator_expression")))
        return scopes[0]


def _whole_pattern(node: "Node") -> "Node":
    """The outermost pattern in which `node` is one of the names that get a value."""
    while parent := node.parent:
        is_typed = parent.type == "typed_parameter" and field_of(node) != "type"
        is_in_field = parent.type in _PATTERN_FIELDS and field_of(node) == _PATTERN_FIELDS[parent.type]
        if not (parent.type in _PATTERNS or is_typed or is_in_field):
            break
        node = parent
    return node
