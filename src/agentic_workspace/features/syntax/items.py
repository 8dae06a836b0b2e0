"""A file as a tree of items: its definitions, imports and statements, and the members and entries inside them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from agentic_workspace.base.texts.text import Span
from agentic_workspace.features.syntax import shapes
from agentic_workspace.features.syntax.likeness import normal
from agentic_workspace.features.syntax.parsed import COMMENTS, STRINGS, Parsed, descendants, outermost
from agentic_workspace.features.syntax.shapes import Kind

if TYPE_CHECKING:
    from tree_sitter import Node

DECORATORS = frozenset(("decorator", "attribute_item", "annotation", "marker_annotation"))
_TRANSPARENT = ("statement_list", "enum_body_declarations", "var_spec_list")


@dataclass(eq=False)
class Item:
    parsed: Parsed
    node: "Node"
    kind: Kind
    name: str
    start: int
    """Where its code starts, after its comments and decorators."""
    end: int
    """After its semicolon, but before the comma that may follow it."""
    owner: str = ""
    """What it is attached to from outside: `Cart.prototype`, a Go receiver or a C++ class."""
    function: "Node | None" = None
    """The node that has its parameters."""
    body: "Node | None" = None
    """The node that holds its members, if those can be merged one by one."""
    lead: list["Node"] = field(default_factory=list)
    """The comments and decorators directly above it."""
    remark: "Node | None" = None
    """The comment at the end of its last line."""
    parent: "Item | None" = None
    container: "Node | None" = None

    @property
    def code(self) -> str:
        return self.parsed.text[self.start : self.end]

    @property
    def top(self) -> int:
        return self.lead[0].start_byte if self.lead else self.start

    @property
    def lines(self) -> tuple[int, int]:
        return self.parsed.line_at(self.top), self.parsed.line_at(self.end)

    @property
    def indent(self) -> str:
        return self.parsed.indent_at(self.start)

    @property
    def header(self) -> str:
        """Its code up to its body, in normal spelling and without comments."""
        body = self.function.child_by_field_name("body") if self.function else self.body
        if body is None:
            return normal(self.code)
        return normal(re.sub(r"(?m)(?:^|\s)(?:#|//) .*", "", self.parsed.text[self.start : body.start_byte]))

    @property
    def decorators(self) -> list["Node"]:
        return [node for node in self.lead if node.type in DECORATORS]

    @property
    def comments(self) -> list["Node"]:
        return [node for node in self.lead if node.type in COMMENTS]

    @property
    def is_definition(self) -> bool:
        return self.kind in ("function", "type", "value")

    @property
    def is_listed(self) -> bool:
        """Whether commas separate it from its neighbours."""
        return self.container is not None and shapes.has_commas(self.parsed, self.container, self.node)

    @property
    def is_member(self) -> bool:
        """Whether it is directly inside a class or a collection, rather than among statements."""
        return self.container is not None and shapes.holds_members(self.container)

    @cached_property
    def members(self) -> list["Item"]:
        containers = [self.body] if self.body else shapes.blocks_in(self.node)
        return [item for container in containers for item in _items(self, container)]

    @property
    def siblings(self) -> list["Item"]:
        """All the items of its container, including itself."""
        return [each for each in self.parent.members if each.container == self.container] if self.parent else [self]

    @property
    def parents(self) -> list["Item"]:
        """From the nearest outwards, ending with the file."""
        return [self.parent, *self.parent.parents] if self.parent else []

    @cached_property
    def identifiers(self) -> set[str]:
        """The names in its code and decorators, but not in its comments or strings."""
        nodes = (each for node in (*self.decorators, self.node) for each in descendants(node))
        return {self.parsed.of(each) for each in nodes if "identifier" in each.type and not each.child_count}

    def holds(self, line: int) -> bool:
        return self.lines[0] <= line <= self.lines[1]

    def around(self, line: int) -> list["Item"]:
        """The items in this one that hold `line`, from the outermost inwards."""
        member = next((each for each in self.members if each.holds(line)), None)
        return [member, *member.around(line)] if member else []

    def named(self, name: str) -> Iterator["Item"]:
        """The definitions of `name` at any depth."""
        for member in self.members:
            if member.name == name and member.is_definition:
                yield member
            if name in member.code:
                yield from member.named(name)


def read(language: str, text: str) -> Item:
    """The item that stands for the whole file."""
    parsed = Parsed(language, text)
    return Item(parsed, parsed.root, "scope", "", 0, len(text), body=parsed.root)


def removal(item: Item, gone: list[Item]) -> Span:
    """Takes out an item that has lines of its own, and the blank lines on one side. `gone` are all that go with it."""
    parsed = item.parsed
    if any(each.start < item.start and each not in gone for each in item.siblings):
        return Span(len(parsed.text[: item.top].rstrip()), parsed.line_end(item.end), "")
    return Span(item.top, next((each.top for each in item.siblings if each.start > item.start), item.end), "")


def _children(parsed: Parsed, container: "Node") -> Iterator["Node"]:
    if container.type == "block" and container.parent and parsed.language == "python":
        # The grammar puts the comments above a block's first statement outside the block.
        above = (each for each in container.parent.children if each.start_byte < container.start_byte)
        yield from (each for each in above if each.type in COMMENTS and parsed.starts_line(each.start_byte))
    for child in container.named_children:
        if child.type in _TRANSPARENT:
            yield from _children(parsed, child)
        elif shapes.is_include_guard(parsed, child):
            yield from child.named_children[1:]
        elif child.type != "empty_statement" and child != container.child_by_field_name("condition"):
            yield child


def _items(parent: Item, container: "Node") -> list[Item]:
    parsed = parent.parsed
    found: list[Item] = []
    lead: list[Node] = []

    def set_lead_free() -> None:
        end = parsed.end_of(lead[-1])
        found.append(Item(parsed, lead[0], "comment", "", lead[0].start_byte, end, parent=parent, container=container))
        lead.clear()

    for node in _children(parsed, container):
        if lead and _stands_alone(parsed, lead, node, is_first=not found):
            set_lead_free()
        is_on_last_line = bool(found) and not lead and "\n" not in parsed.text[found[-1].end : node.start_byte]
        if node.type in COMMENTS and is_on_last_line:
            found[-1].remark = node
        elif node.type in COMMENTS or node.type in DECORATORS:
            lead.append(node)
        else:
            found.append(_item(parent, container, node, lead))
            lead = []
    if lead:
        set_lead_free()
    return found


def _stands_alone(parsed: Parsed, lead: list["Node"], following: "Node", is_first: bool) -> bool:
    """Whether a blank line parts these comments from what follows. Some projects leave one below each doc comment."""
    is_apart = parsed.text.count("\n", parsed.end_of(lead[-1]), following.start_byte) > 1
    if not is_apart or any(each.type in DECORATORS for each in lead):
        return False
    is_file_header = is_first and not parsed.indent_at(lead[0].start_byte)
    return is_file_header or following.type in COMMENTS or not parsed.of(lead[-1]).startswith("/**\n")


def _item(parent: Item, container: "Node", node: "Node", above: list["Node"]) -> Item:
    parsed = parent.parsed
    lead, start = _inner_lead(node)
    end = parsed.end_of(node)
    following = node.next_sibling
    if following and following.type == ";" and not shapes.has_commas(parsed, container, node):
        end = following.end_byte
    shape = shapes.of(parsed, node, container)
    item = Item(parsed, node, shape.kind, shape.name, start, end, shape.owner, shape.function, shape.body)
    item.lead, item.parent, item.container = [*above, *lead], parent, container
    return item


def _inner_lead(node: "Node") -> tuple[list["Node"], int]:
    """The decorators with which `node` starts, and where the rest of it starts."""
    lead: list[Node] = []
    waiting = [node]
    while waiting:
        current = waiting.pop()
        if current.type in DECORATORS or current.type in COMMENTS:
            lead.append(current)
        elif current.child_count:
            waiting += reversed(current.children)
        else:
            return lead, current.start_byte if lead else node.start_byte
    return [], node.start_byte


def strings_in(item: Item) -> list[str]:
    """The contents of its string literals."""
    return [shapes.unquoted(item.parsed.of(node)) for node in outermost(item.node, STRINGS)]
