"""A text with its syntax tree, in which a node's offsets are offsets into the text."""

import re
from bisect import bisect_right
from collections.abc import Container, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from agentic_workspace.base.texts.text import indent_of
from agentic_workspace.features.syntax.languages import parser

if TYPE_CHECKING:
    from tree_sitter import Node

COMMENTS = frozenset(("comment", "line_comment", "block_comment"))
STRINGS = frozenset(("string", "template_string", "string_literal", "raw_string_literal", "interpreted_string_literal"))


class Parsed:
    def __init__(self, language: str, text: str) -> None:
        self.language, self.text = language, text
        # The parser counts bytes. With one letter in the place of each other character, it counts characters.
        self.root = parser(language).parse(re.sub(r"[^\x00-\x7f]", "x", text).encode()).root_node

    def of(self, node: "Node | None") -> str:
        return self.text[node.start_byte : self.end_of(node)] if node else ""

    def field(self, node: "Node", name: str) -> str:
        return self.of(node.child_by_field_name(name))

    def end_of(self, node: "Node") -> int:
        """Without the line end that some grammars count as part of a comment or a directive."""
        end = node.end_byte
        while end > node.start_byte and self.text[end - 1] in "\r\n":
            end -= 1
        return end

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def line_at(self, offset: int) -> int:
        """Counted from 1."""
        return bisect_right(self._line_starts, offset)

    def line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def line_end(self, offset: int) -> int:
        end = self.text.find("\n", offset)
        return len(self.text) if end < 0 else end

    def indent_at(self, offset: int) -> str:
        return indent_of(self.text[self.line_start(offset) : self.line_end(offset)])

    def starts_line(self, offset: int) -> bool:
        return not self.text[self.line_start(offset) : offset].strip()

    def node_at(self, start: int, end: int) -> "Node":
        """The smallest node that covers the range."""
        return self.root.descendant_for_byte_range(start, end) or self.root

    def is_in_data(self, offset: int) -> bool:
        """Whether `offset` is inside a string literal other than a docstring, where white space has a meaning."""
        node = self.node_at(offset, offset + 1)
        string = next((each for each in (node, *ancestors(node))[:2] if each.type in STRINGS), None)
        return string is not None and string.start_byte < offset and not is_docstring(string.parent)


def types(names: str) -> frozenset[str]:
    """A set of node types, from their names with spaces between."""
    return frozenset(names.split())


def ancestors(node: "Node") -> Iterator["Node"]:
    """From the nearest outwards."""
    parent = node.parent
    while parent:
        yield parent
        parent = parent.parent


def descendants(node: "Node", *, not_into: Container[str] = ()) -> Iterator["Node"]:
    """`node` and the named nodes in it, in the order of the text."""
    waiting = [node]
    while waiting:
        current = waiting.pop()
        yield current
        if current.type not in not_into:
            waiting += reversed(current.named_children)


def outermost(node: "Node", types: Container[str]) -> list["Node"]:
    """The nodes of these types in `node`, without those that are inside another one."""
    return [each for each in descendants(node, not_into=types) if each.type in types]


def code_in(node: "Node") -> list["Node"]:
    return [child for child in node.named_children if child.type not in COMMENTS]


def is_docstring(statement: "Node | None") -> bool:
    if not statement or statement.type != "expression_statement" or not statement.parent:
        return False
    is_string = [child.type for child in statement.named_children] == ["string"]
    return is_string and statement.parent.type in ("block", "module") and code_in(statement.parent)[0] == statement
