"""What a file defines: by its grammar where we have one, else by the look of its lines."""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from agentic_workspace.base.texts.words import clip
from agentic_workspace.features.syntax.languages import extension_of, grammar, language_of, parser

if TYPE_CHECKING:
    from tree_sitter import Node, Query, Tree

SIGNATURE_CHARS = 140
MAX_DEPTH = 60
"""In nodes. The cost of a query grows faster than its depth."""


def _named(kinds: str, capture: str, more: str = "") -> str:
    return "".join(f"({kind} name: (_) @name {more}) @{capture}" for kind in kinds.split())


_FUNCTION = "[(arrow_function) (function_expression) (generator_function)]"
_SCRIPT = f"""
    {_named("function_declaration generator_function_declaration method_definition", "function")}
    {_named("class_declaration class", "type")}
    (variable_declarator name: (identifier) @name value: {_FUNCTION}) @function
    (pair key: (property_identifier) @name value: {_FUNCTION}) @function
    (assignment_expression left: (member_expression property: (_) @name) right: {_FUNCTION}) @function
    (export_statement (_ (variable_declarator name: (identifier) @name) @value))
    (program (_ (variable_declarator name: (identifier) @name (#match? @name "^[A-Z][A-Z0-9_]+$")) @value))"""
_TYPED = f"""{_SCRIPT}
    {_named("function_signature method_signature abstract_method_signature", "function")}
    {_named("abstract_class_declaration interface_declaration type_alias_declaration enum_declaration", "type")}
    {_named("internal_module", "scope")} {_named("public_field_definition", "function", f"value: {_FUNCTION}")}"""
_PROTOTYPE = "[(function_declarator) (pointer_declarator (function_declarator))]"
_C = f"""
    (function_definition declarator: (_) @name) @function (declaration declarator: {_PROTOTYPE} @name) @value
    (type_definition declarator: (_) @name) @type {_named("preproc_function_def", "value")}
    {_named("preproc_def", "value", "value: (_)")}
    {_named("struct_specifier union_specifier enum_specifier", "type", "body: (_)")}"""
_QUERIES = {
    "python": f"""{_named("function_definition", "function")} {_named("class_definition", "type")}
        (type_alias_statement left: (_) @name) @type
        (module (expression_statement (assignment left: (identifier) @name) @value))""",
    "javascript": f"{_SCRIPT} (field_definition property: (_) @name value: {_FUNCTION}) @function",
    "typescript": _TYPED,
    "tsx": _TYPED,
    "go": _named("function_declaration method_declaration method_elem", "function")
    + _named("type_spec type_alias", "type")
    + _named("const_spec var_spec", "value"),
    "rust": _named("function_item function_signature_item macro_definition", "function")
    + _named("struct_item enum_item union_item trait_item type_item", "type")
    + _named("const_item static_item", "value")
    + _named("mod_item", "scope")
    + "(impl_item type: (_) @name) @scope",
    "java": _named("method_declaration constructor_declaration", "function")
    + _named("class_declaration interface_declaration enum_declaration record_declaration", "type")
    + _named("annotation_type_declaration", "type"),
    "c": _C,
    "cpp": f"""{_C} {_named("class_specifier", "type", "body: (_)")} {_named("alias_declaration", "type")}
        {_named("namespace_definition", "scope")}
        (field_declaration declarator: [{_PROTOTYPE} (reference_declarator (function_declarator))] @name) @value""",
}
# These hold the keyword, or the decorators, of the one definition in them.
_WRAPPERS = {"decorated_definition", "export_statement", "template_declaration", "lexical_declaration"}
_WRAPPERS |= {"variable_declaration", "type_declaration", "const_declaration", "var_declaration"}
_DECORATORS = re.compile(r"(?:\s*@(?!interface\b)[\w.]++(?:\((?:[^()]|\([^()]*+\))*+\))?)*+")
LOOKS_DEFINED = re.compile(
    r"(?m)^[ \t]*+(?:[a-z()]++ ){0,4}?"
    r"(?:def|defp|defmodule|class|function|func|fn|fun|sub|struct|enum|trait|interface|module|object|protocol|type)"
    r"\*? ++(?:\([^()\n]{1,80}\) ?|self\.)?(\w++)"
    r"|^(?:export )?const (\w++) = (?:async )?(?:\(|function|\w++ =>)"
    r"|^[ \t]{0,4}+(?!(?:if|for|while|switch|return|else|catch|with)\b)(?:[\w<>,*&\[\]]++[ :]++){0,5}[*&]?(\w++)"
    r"\((?:[^();\n]{0,200}+\)[\w :<>\[\]]{0,60}+\{|(?<=\S)[^();\n]{1,200},)\r?$"
)
_HEADING = re.compile(r"(?ms)^(```|~~~).*?(?:^\1|\Z)|^(#{1,6}) +([^\n]+)")


class Definition(NamedTuple):
    name: str
    kind: str
    """function, type, value, or scope: a module, a namespace or an `impl`, which only holds others."""
    first: int
    last: int
    parents: tuple["Definition", ...]
    signature: str
    line: int
    """Where its name stands; decorators may come before that."""


def definitions(name: str, text: str) -> list[Definition]:
    """In the order of the file, whose lines end in LF."""
    if language := language_of(name):
        return of_tree(language, parser(language).parse(text.encode(errors="replace")))
    return _headings(text) if extension_of(name) in ("md", "mdx", "markdown") else _guessed(text)


def of_tree(language: str, tree: "Tree") -> list[Definition]:
    from tree_sitter import QueryCursor

    nodes: dict[int, tuple[Node, Node, str]] = {}
    cursor = QueryCursor(_query(language))
    cursor.set_max_start_depth(MAX_DEPTH)
    for _, captures in cursor.matches(tree.root_node):
        name = _innermost(captures.pop("name")[0])
        kind, (node,) = captures.popitem()
        if kind != "value" or name.start_byte not in nodes:
            nodes[name.start_byte] = node, name, kind
    found: list[Definition] = []
    open_ones: list[tuple[int, Definition]] = []
    for node, name, kind in sorted(nodes.values(), key=lambda each: (each[0].start_byte, -each[0].end_byte)):
        while open_ones and open_ones[-1][0] <= node.start_byte:
            open_ones.pop()
        parents = tuple(parent for _, parent in open_ones)
        if kind != "value" or not parents or parents[-1].kind != "function":
            found.append(_definition(node, name, kind, parents))
            open_ones.append((node.end_byte, found[-1]))
    return found


@cache
def _query(language: str) -> "Query":
    from tree_sitter import Query

    return Query(grammar(language), _QUERIES[language])


def _innermost(name: "Node") -> "Node":
    """C wraps a name in declarators, and C++ and Rust in scopes and type arguments."""
    while name.named_child_count and name.type not in ("destructor_name", "operator_name"):
        fields = map(name.child_by_field_name, ("declarator", "name", "type"))
        name = next(filter(None, fields), name.named_children[0])
    return name


def _definition(node: "Node", name: "Node", kind: str, parents: tuple[Definition, ...]) -> Definition:
    outer = node
    while (above := outer.parent) and above.type in _WRAPPERS and _holds_one(above):
        outer = above
    holders = (node, *filter(None, map(node.child_by_field_name, ("value", "right", "type"))))
    body = next(filter(None, (holder.child_by_field_name("body") for holder in holders)), None)
    word = (name.text or b"").decode(errors="replace")
    before_body = (body or outer).start_byte - outer.start_byte
    head = (outer.text or b"")[: min(2000, before_body or 2000)].decode(errors="replace")
    head = _DECORATORS.sub("", head, 1).strip()
    if body is None:
        head = head.partition("\n")[0]
    elif node.type == "type_definition":
        head += f" {word}"
    one_line = " ".join(re.sub(r"\s(?:#|//) .*", "", head).split())
    head = re.sub(r"(?<=\() |,? (?=\))", "", one_line).rstrip("{:; ")
    (first, _), (last, column), (line, _) = outer.start_point, outer.end_point, name.start_point
    return Definition(word, kind, first + 1, last + bool(column), parents, clip(head, SIGNATURE_CHARS), line + 1)


def _holds_one(wrapper: "Node") -> bool:
    return wrapper.named_child_count == 1 or not wrapper.type.endswith("_declaration") or "template" in wrapper.type


def _guessed(text: str) -> list[Definition]:
    found, number, position = [], 1, 0
    for match in LOOKS_DEFINED.finditer(text):
        number, position = number + text.count("\n", position, match.start()), match.start()
        head = clip(text[position : position + 500].partition("\n")[0].rstrip("{ \r"), SIGNATURE_CHARS)
        found.append(Definition(match[match.lastindex or 0], "function", number, number, (), head, number))
    return found


def _headings(text: str) -> list[Definition]:
    found: list[Definition] = []
    open_ones: list[tuple[int, int]] = []
    number, position, last = 1, 0, text.count("\n") + (not text.endswith("\n"))
    for match in (match for match in _HEADING.finditer(text) if match[2]):
        number, position = number + text.count("\n", position, match.start()), match.start()
        while open_ones and open_ones[-1][0] >= len(match[2]):
            at = open_ones.pop()[1]
            found[at] = found[at]._replace(last=number - 1)
        open_ones.append((len(match[2]), len(found)))
        found.append(Definition(match[3].strip(), "scope", number, last, (), clip(match[0], SIGNATURE_CHARS), number))
    return found
