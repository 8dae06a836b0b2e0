"""What each grammar's nodes mean to us: which kind of item a node is, what it is called, and where its members are."""

import re
from typing import TYPE_CHECKING, Literal, NamedTuple

from agentic_workspace.features.syntax.likeness import normal
from agentic_workspace.features.syntax.parsed import STRINGS, Parsed, code_in, is_docstring, outermost, types

if TYPE_CHECKING:
    from tree_sitter import Node

Kind = Literal["function", "type", "scope", "value", "import", "statement", "docstring", "comment"]
"""A scope only holds other items: a file, a namespace, a wrapper function or a `describe` call."""


LAMBDAS = types("arrow_function function_expression generator_function")
COLLECTIONS = types("object array dictionary list set tuple export_clause")
_FUNCTIONS = types(
    "function_definition function_declaration generator_function_declaration method_definition function_signature"
    " method_signature abstract_method_signature method_declaration constructor_declaration method_elem function_item"
    " function_signature_item macro_definition preproc_function_def"
)
_TYPES = types(
    "class_definition class_declaration class abstract_class_declaration interface_declaration enum_declaration"
    " record_declaration annotation_type_declaration struct_item enum_item union_item trait_item type_spec"
    " struct_specifier union_specifier enum_specifier class_specifier"
)
_NAMESPACES = types("internal_module mod_item namespace_definition")
_IMPORTS = types(
    "import_statement import_from_statement future_import_statement import_declaration use_declaration preproc_include"
)
_NAMED_VALUES = types(
    "variable_declarator assignment assignment_expression pair field_definition public_field_definition"
    " property_signature enum_assignment type_alias_declaration type_alias_statement type_alias type_item const_item"
    " static_item const_spec var_spec field_declaration enum_variant enum_constant enumerator preproc_def"
    " alias_declaration type_definition declaration local_variable_declaration constant_declaration"
)
_WRAPPERS = types(
    "expression_statement lexical_declaration variable_declaration type_declaration const_declaration var_declaration"
    " ambient_declaration parenthesized_expression"
)
_MEMBER_LISTS = types(
    "class_body interface_body object_type enum_body field_declaration_list enum_variant_list enumerator_list"
    " interface_type"
)
_BLOCKS = _MEMBER_LISTS | types("block statement_block object declaration_list compound_statement")
_TEST_GROUPS = ("describe", "context", "suite")
_EXPORTS = ("module.exports", "exports")


class Shape(NamedTuple):
    kind: Kind
    name: str = ""
    owner: str = ""
    function: "Node | None" = None
    body: "Node | None" = None


def of(parsed: Parsed, node: "Node", container: "Node") -> Shape:
    if is_docstring(node) and parsed.language == "python":
        return Shape("docstring", "docstring")
    if node.type in _IMPORTS or is_require(parsed, node):
        return Shape("import")
    core = _core(node)
    if core.type in _FUNCTIONS:
        return _function(parsed, core)
    if core.type in _TYPES or core.type in _NAMESPACES or core.type == "impl_item":
        return _holder(parsed, core)
    if core.type in _NAMED_VALUES:
        return _value(parsed, core)
    if container.type in COLLECTIONS or container.type in _MEMBER_LISTS:
        is_plain = core.type in STRINGS or "identifier" in core.type or core.type == "export_specifier"
        return Shape("value", unquoted(parsed.of(core))) if is_plain else Shape("statement")
    if node.type == "export_statement":
        return _export(parsed, node)
    return _statement(parsed, core)


def unquoted(literal: str) -> str:
    return literal[1:-1] if literal[1:] and literal[0] == literal[-1] and literal[0] in "\"'`" else literal


def is_require(parsed: Parsed, node: "Node") -> bool:
    is_declaration = node.type in ("lexical_declaration", "variable_declaration")
    return is_declaration and bool(re.match(r"[^=]+=\s*require\(\s*['\"][^()]+\)[\w.]*\s*(?:[;,]|$)", parsed.of(node)))


def is_include_guard(parsed: Parsed, node: "Node") -> bool:
    return node.type == "preproc_ifdef" and bool(re.match(r"#ifndef (\w+)\s+#define \1\b", parsed.of(node)))


def has_commas(parsed: Parsed, container: "Node", member: "Node") -> bool:
    if container.type in COLLECTIONS or container.type in ("enum_variant_list", "enumerator_list"):
        return True
    if container.type == "enum_body":
        return parsed.language != "java" or member.type == "enum_constant"
    return parsed.language == "rust" and container.type == "field_declaration_list"


def holds_members(container: "Node") -> bool:
    if container.type in COLLECTIONS or container.type in _MEMBER_LISTS:
        return True
    return container.parent is not None and container.parent.type in ("class_definition", "impl_item", "trait_item")


def blocks_in(node: "Node") -> list["Node"]:
    """The outermost places inside `node` where further definitions may be."""
    if node.type.startswith(("preproc_if", "preproc_el")) or node.type in _BLOCKS:
        return [node]
    return outermost(node, _BLOCKS)


def callee(parsed: Parsed, node: "Node") -> str:
    """The function that the statement `node` calls, if it is one call."""
    core = _core(node)
    if core.type in ("await", "await_expression"):
        core = code_in(core)[0]
    return parsed.field(core, "function") if core.type in ("call", "call_expression") else ""


def _core(node: "Node") -> "Node":
    """The node inside the keywords and decorators."""
    while True:
        inner = node.child_by_field_name("definition") or node.child_by_field_name("declaration")
        if node.type == "template_declaration":
            inner = code_in(node)[-1]
        elif node.type in _WRAPPERS and len(code_in(node)) == 1 and not _is_go_group(node):
            inner = code_in(node)[0]
        if inner is None:
            return node
        node = inner


def _is_go_group(node: "Node") -> bool:
    is_go = node.type in ("const_declaration", "var_declaration", "type_declaration")
    return is_go and any(child.type in ("(", "var_spec_list") for child in node.children)


def _declared(parsed: Parsed, node: "Node") -> tuple[str, str, "Node | None"]:
    """The owner and name of what `node` declares, and the node with its parameters. C nests these in declarators."""
    function = None
    while inner := node.child_by_field_name("declarator") or _referent(node):
        function = inner if inner.type == "function_declarator" else function
        node = inner
    fields = (node.child_by_field_name(name) for name in ("name", "left", "key", "property"))
    named = node if node.type == "qualified_identifier" else next(filter(None, fields), node)
    owner, _, name = unquoted(parsed.of(named)).rpartition("::") if parsed.language == "cpp" else ("", "", "")
    return owner, name or unquoted(parsed.of(named)), function


def _referent(node: "Node") -> "Node | None":
    return node.named_children[0] if node.type == "reference_declarator" else None


def _function(parsed: Parsed, node: "Node") -> Shape:
    owner, name, _ = _declared(parsed, node)
    if receiver := parsed.field(node, "receiver"):
        owner = re.findall(r"\w+", receiver.partition("[")[0])[-1]
    return Shape("function", name, owner, node)


def _holder(parsed: Parsed, node: "Node") -> Shape:
    name, body = parsed.field(node, "name"), node.child_by_field_name("body")
    if node.type == "impl_item":
        trait, owner = normal(parsed.field(node, "trait")), parsed.field(node, "type").partition("<")[0]
        return Shape("type", f"impl {trait} for {owner}" if trait else f"impl {owner}", body=body)
    if node.type == "type_spec":
        body = next(iter(outermost(node, _MEMBER_LISTS)), None)
    return Shape("scope" if node.type in _NAMESPACES else "type", name, body=body)


def _value(parsed: Parsed, node: "Node") -> Shape:
    owner, name, prototype = _declared(parsed, node)
    if prototype:
        return Shape("function", name, owner, node)
    value = node.child_by_field_name("value") or node.child_by_field_name("right")
    while value and value.type == "assignment_expression":  # As in `res.set = res.header = function`.
        value = value.child_by_field_name("right")
    if node.type == "type_definition" and (defined := node.child_by_field_name("type")):
        return Shape("type", name, body=defined.child_by_field_name("body"))
    if value is None:
        return Shape("value", name, owner)
    if value.type in LAMBDAS or value.type == "class":
        if name in _EXPORTS:
            name = parsed.field(value, "name") or name
        if node.type == "assignment_expression" and name not in _EXPORTS:
            owner, _, name = name.rpartition(".")
        if value.type == "class":
            return Shape("type", name, owner, body=value.child_by_field_name("body"))
        return Shape("function", name, owner, value)
    if wrapped := _wrapped_body(value):
        return Shape("scope", name, body=wrapped)
    return Shape("value", name, body=_collection(value))


def _collection(value: "Node") -> "Node | None":
    """The literal that a value is, also inside a call such as `Object.freeze(...)`, or before `as const`."""
    if value.type in ("as_expression", "satisfies_expression"):
        value = value.named_children[0]
    arguments = value.child_by_field_name("arguments")
    if arguments and len(code_in(arguments)) == 1:
        value = code_in(arguments)[0]
    return value if value.type in COLLECTIONS or value.type == "object_type" else None


def _export(parsed: Parsed, node: "Node") -> Shape:
    if value := node.child_by_field_name("value"):
        if value.type in LAMBDAS:
            return Shape("function", "export default", function=value)
        return Shape("value", "export default", body=_collection(value))
    clause = next((child for child in node.named_children if child.type == "export_clause"), None)
    if clause is None:
        return Shape("statement")
    keyword = parsed.text[node.start_byte : clause.start_byte]
    return Shape("value", normal(f"{keyword} {parsed.field(node, 'source')}"), body=clause)


def _wrapped_body(node: "Node") -> "Node | None":
    """The body of a function that is called on the spot, or the largest one in a UMD or AMD wrapper."""
    while node.type in ("unary_expression", "parenthesized_expression"):
        node = code_in(node)[0]
    called = node.child_by_field_name("function") if node.type == "call_expression" else None
    if called and called.type == "member_expression" and (called.text or b"").endswith((b".call", b".apply")):
        called = called.child_by_field_name("object")
    if not called or not (_core(called).type in LAMBDAS or called.text == b"define"):
        return None
    return _largest_body(node)


def _largest_body(node: "Node") -> "Node | None":
    bodies = (each.child_by_field_name("body") for each in outermost(node, LAMBDAS))
    blocks = [body for body in bodies if body and body.type == "statement_block"]
    return max(blocks, key=lambda body: (body.named_child_count, body.start_byte), default=None)


def _statement(parsed: Parsed, node: "Node") -> Shape:
    """A statement gets a name if a second one with that name would be a new version of it, not an addition."""
    if wrapped := _wrapped_body(node):
        return Shape("scope", "(wrapper)", body=wrapped)
    if node.type == "package_clause" or node.type == "package_declaration":
        return Shape("statement", "package")
    if _is_go_group(node):
        return Shape("scope", parsed.of(node).split()[0], body=node)
    if node.type in ("if_statement", "for_statement", "for_in_statement", "while_statement", "with_statement"):
        return Shape("statement", normal(parsed.of(node).partition("\n")[0]))
    called, arguments = callee(parsed, node), node.child_by_field_name("arguments")
    given = code_in(arguments) if called and arguments else []
    if given[1:] and given[-1].type == "object" and called.endswith(("assign", "extend")):
        return Shape("value", f"{called}({parsed.of(given[0])})", body=given[-1])
    if not given[1:] or given[0].type not in STRINGS or given[-1].type not in LAMBDAS:
        return Shape("statement")
    name = f"{called}({unquoted(parsed.of(given[0]))})"
    if called.partition(".")[0] in _TEST_GROUPS:
        return Shape("scope", name, body=_largest_body(node))
    return Shape("statement", name, function=given[-1])
