"""Reads a file's imports, and adds one where the file would have it."""

import re
import sys
from typing import TYPE_CHECKING, NamedTuple

from agentic_workspace.base.texts.text import Span, apply
from agentic_workspace.features.syntax import items, lists, shapes
from agentic_workspace.features.syntax.items import Item
from agentic_workspace.features.syntax.likeness import normal
from agentic_workspace.features.syntax.parsed import code_in, outermost
from agentic_workspace.features.syntax.style import moved

if TYPE_CHECKING:
    from tree_sitter import Node


class Binding(NamedTuple):
    """One name that an import brings in."""

    name: str
    """As the importing file calls it."""
    node: "Node"
    is_listed: bool
    """It is in a list of names, which can take more."""


def module_of(item: Item) -> str:
    """What the names are imported from. Empty for Python's plain `import`, and in languages without such a part."""
    node = item.node
    if item.parsed.language == "python":
        return "__future__" if node.type == "future_import_statement" else item.parsed.field(node, "module_name")
    if node.type in ("import_statement", "lexical_declaration", "variable_declaration", "export_statement"):
        return next(iter(items.strings_in(item)), "")
    return ""


def bindings(item: Item) -> list[Binding]:
    parsed, node = item.parsed, item.node
    if parsed.language == "python":
        names = node.children_by_field_name("name")
        is_listed = node.type != "import_statement"
        return [Binding(parsed.field(each, "alias") or parsed.of(each), each, is_listed) for each in names]
    if parsed.language == "go":
        return [Binding(parsed.field(each, "path"), each, False) for each in outermost(node, ("import_spec",))]
    if node.type == "use_declaration":
        return [Binding(name, node, False) for name in re.findall(r"(\w+)\s*[,;}]", item.code) if name != "self"]
    nodes = outermost(node, ("import_clause", "variable_declarator"))
    parts = [part for each in nodes for part in (code_in(each) if each.type == "import_clause" else code_in(each)[:1])]
    found = []
    for part in parts:
        is_list = part.type in ("named_imports", "object_pattern")
        for each in code_in(part) if is_list else [part]:
            found.append(Binding(re.findall(r"[\w$]+", parsed.of(each))[-1], each, is_list))
    return found


def is_used(item: Item, identifiers: set[str]) -> bool:
    """True too for an import that names nothing, such as an `#include`."""
    names = [re.findall(r"[\w$]+", binding.name) for binding in bindings(item)]
    is_special = not names or module_of(item) == "__future__"
    return is_special or any(parts[0] in identifiers or parts[-1] in identifiers for parts in names if parts)


def home(file: Item) -> Item:
    """Where the file's own definitions are: in the file itself, or in the one function that wraps them all."""
    wrappers = [each for each in file.members if each.name == "(wrapper)" and 2 * len(each.code) > len(file.code)]
    return home(wrappers[0]) if wrappers else file


def with_import(language: str, text: str, statement: str, *, replacing: bool = False) -> str:
    """`text` with the names of `statement` that it lacks.

    With `replacing`, it takes the place of an import that gets the same names from somewhere else.
    """
    file = items.read(language, text)
    sent = next(each for each in items.read(language, statement).members if each.kind == "import")
    scopes = list(dict.fromkeys([file, home(file)]))
    present = [each for scope in scopes for each in scope.members if each.kind == "import"]
    if any(normal(each.code) == normal(sent.code) for each in present):
        return text
    wanted = bindings(sent)
    rival = next((each for each in present if wanted and _names(each) == _names(sent)), None)
    if rival and replacing and module_of(rival) != module_of(sent):
        return apply(text, [Span(rival.start, rival.end, moved(sent.parsed, sent.start, sent.end, rival.indent))])
    taken = {name for scope in scopes for each in scope.members for name in _names(each)}
    missing = [binding for binding in wanted if binding.name not in taken]
    if wanted and not missing:
        return text
    if spans := _into_a_list(sent, missing, present):
        return apply(text, sorted(spans))
    for binding in reversed(wanted):
        if binding not in missing and binding.node != sent.node:
            shorter = lists.removed(sent.parsed, binding.node.start_byte, binding.node.end_byte)
            return with_import(language, text, apply(statement, shorter))
    return apply(text, [_as_a_statement(sent, present, file)])


def _names(item: Item) -> set[str]:
    """The names that an item brings into its file. An import that may fail is inside a `try`."""
    if item.kind == "import":
        return {binding.name for binding in bindings(item)}
    if item.node.type == "try_statement":
        return {name for member in item.members for name in _names(member)}
    return {item.name} if item.is_definition and not item.owner else set()


def _into_a_list(sent: Item, missing: list[Binding], present: list[Item]) -> list[Span]:
    entries = [sent.parsed.of(binding.node) for binding in missing]
    for each in present:
        known = bindings(each)
        if each.parsed.language == "go" and known and each.code.endswith(")"):
            return [_go_line(each, known, entry) for entry in sorted(entries)]
        listed = [binding.node for binding in known if binding.is_listed]
        is_same_form = each.node.type == sent.node.type and _is_of_types(each) == _is_of_types(sent)
        if not listed or not is_same_form or module_of(each) != module_of(sent):
            continue
        if missing and all(binding.is_listed for binding in missing):
            spelled = [each.parsed.of(node) for node in listed]
            later = [node for node in listed if each.parsed.of(node) > entries[0]]
            if later and spelled == sorted(spelled):
                return lists.inserted_before(each.parsed, later[0].start_byte, entries)
            return lists.inserted_after(each.parsed, listed[-1].start_byte, listed[-1].end_byte, entries)
    return []


def _is_of_types(item: Item) -> bool:
    return item.code.startswith("import type ")


def _go_line(group: Item, known: list[Binding], entry: str) -> Span:
    later = next((binding.node for binding in known if binding.name > entry), None)
    at = group.parsed.line_start(later.start_byte if later else group.end)
    return Span(at, at, f"\t{entry}\n")


def _as_a_statement(sent: Item, present: list[Item], file: Item) -> Span:
    parsed = file.parsed
    present = _first_run(present)
    if not present:
        return _as_the_first(sent, file if sent.code.startswith("import") else home(file))
    code = moved(sent.parsed, sent.start, sent.end, present[0].indent) + _remark(sent)
    if parsed.language in ("javascript", "typescript", "tsx") and not present[-1].code.endswith(";"):
        code = code.removesuffix(";")
    earlier = [each for each in present if _order(each) <= _order(sent)]
    if not earlier:
        gap = "\n" if _order(present[0])[0] == _order(sent)[0] else "\n\n"
        return Span(present[0].start, present[0].start, f"{code}{gap}{present[0].indent}")
    last = earlier[-1]
    following = next((each for each in present if each.start > last.start), None)
    if following and _order(last)[0] != _order(sent)[0] == _order(following)[0]:
        return Span(following.top, following.top, f"{code}\n{following.indent}")
    gap = "\n" if _order(last)[0] == _order(sent)[0] else "\n\n"
    return Span(parsed.line_end(last.end), parsed.line_end(last.end), f"{gap}{last.indent}{code}")


def _remark(item: Item) -> str:
    return f"  {item.parsed.of(item.remark)}" if item.remark else ""


def _first_run(present: list[Item]) -> list[Item]:
    """The imports at the top. One further down may be there to avoid a circle, and comes too late for others."""
    if not present:
        return []
    code = (each for each in present[0].siblings if each.kind in ("function", "type"))
    limit = next((each.start for each in code), len(present[0].parsed.text))
    return [each for each in present if each.start < limit and each.container == present[0].container]


def _order(item: Item) -> tuple[int, bool, str]:
    """Python's convention: futures, the standard library, other packages, and then relative imports."""
    if item.parsed.language != "python":
        return 0, False, ""
    module = module_of(item) or item.code.split()[1]
    if module == "__future__":
        group = 0
    elif module.partition(".")[0] in sys.stdlib_module_names:
        group = 1
    else:
        group = 3 if module.startswith(".") else 2
    return group, item.code.startswith("from"), module.lower()


def _as_the_first(sent: Item, scope: Item) -> Span:
    parsed = scope.parsed
    first = next((each for each in scope.members if not is_preamble(each)), None)
    if first is None:
        gap = "\n" if parsed.text.strip() else ""
        return Span(len(parsed.text), len(parsed.text), f"{gap}{sent.code}{_remark(sent)}\n")
    is_spaced = parsed.language == "python" and first.kind in ("function", "type")
    gap = "\n\n\n" if is_spaced else "\n\n"
    own = (
        node.start_byte
        for node in first.lead
        if not re.match(r"#!|#.*coding[:=]|/\*!|.*(?i:copyright)", parsed.of(node))
    )
    at = next(own, first.start)
    return Span(at, at, f"{moved(sent.parsed, sent.start, sent.end, first.indent)}{_remark(sent)}{gap}{first.indent}")


def is_preamble(item: Item) -> bool:
    """Whether it belongs above the imports."""
    is_directive = item.code.startswith(("#!", "#pragma", "#define")) or shapes.unquoted(
        item.code.rstrip(";")
    ).startswith("use ")
    return item.kind in ("comment", "docstring") or item.name == "package" or (is_directive and item.kind != "import")
