"""Adds a name to the list in an import, an export or `__all__`, and takes one out."""

from typing import TYPE_CHECKING

from agentic_workspace.base.texts.text import Span
from agentic_workspace.features.refactoring.scopes import field_of
from agentic_workspace.features.syntax import lists
from agentic_workspace.features.syntax.parsed import Parsed, ancestors, code_in

if TYPE_CHECKING:
    from tree_sitter import Node

_LITERALS = ("list", "tuple", "object")
_CLAUSES = ("export_clause", "named_imports", "object_pattern", "import_clause")
_STATEMENTS = ("_statement", "_declaration", "program", "module", "ERROR")


def statement_around(node: "Node") -> "Node":
    return next(each for each in ancestors(node) if each.type.endswith(_STATEMENTS))


def entry_around(node: "Node") -> "Node | None":
    """The entry of a list that `node` is, or is a part of."""
    for each in (node, *ancestors(node)):
        if each.parent is None or each.type.endswith(_STATEMENTS):
            break
        is_python_import = each.parent.type.startswith("import_") and each.type in ("dotted_name", "aliased_import")
        is_only_default = each.parent.type == "import_clause" and each.parent.named_child_count == 1
        if is_python_import or (each.parent.type in (*_LITERALS, *_CLAUSES) and not is_only_default):
            return each
    return None


def added_beside(parsed: Parsed, entry: "Node", spelled: str) -> list[Span]:
    """A list that is sorted stays sorted."""
    entries = code_in(entry.parent) if entry.parent else [entry]
    texts = [parsed.of(each) for each in entries]
    if len(texts) > 2 and texts == sorted(texts):
        if spelled < texts[0]:
            return lists.inserted_before(parsed, entries[0].start_byte, [spelled])
        entry = [each for each in entries if parsed.of(each) < spelled][-1]
    return lists.inserted_after(parsed, entry.start_byte, entry.end_byte, [spelled])


def added_below(parsed: Parsed, statement: "Node", spelled: str, not_before: int = 0) -> Span:
    end = parsed.line_end(max(statement.end_byte, not_before))
    gap = "\n\n" if not_before > statement.end_byte else "\n"
    return Span(end, end, f"{gap}{parsed.indent_at(statement.start_byte)}{spelled}")


def is_alone(node: "Node") -> bool:
    """Whether the statement would have no purpose without the name at `node`."""
    entry = entry_around(node)
    if entry is None or entry.parent is None:
        return True
    others = (each for each in code_in(entry.parent) if each != entry and field_of(each) != "module_name")
    follows_a_default = entry.parent.type == "named_imports" and entry.parent.prev_named_sibling is not None
    return not (any(others) or follows_a_default or entry.parent.type in _LITERALS)


def removed(parsed: Parsed, node: "Node") -> list[Span]:
    """Takes the name at `node` out of its statement, or the whole statement if it names nothing else."""
    entry, statement = entry_around(node), statement_around(node)
    if entry and not is_alone(node):
        if entry.parent and entry.parent.type == "named_imports" and len(code_in(entry.parent)) == 1:
            entry = entry.parent  # Only the default import is left.
        return lists.removed(parsed, entry.start_byte, entry.end_byte)
    if statement.parent and statement.parent.type == "block" and len(code_in(statement.parent)) == 1:
        return [Span(statement.start_byte, statement.end_byte, "pass")]
    end = min(len(parsed.text), parsed.line_end(statement.end_byte) + 1)
    return [Span(parsed.line_start(statement.start_byte), end, "")]
