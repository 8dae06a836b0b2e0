"""The places that mean one method or field in Python or JavaScript, as far as syntax can tell.

Syntax does not give the type of `cart` in `cart.total()`. So such a use is taken for ours only if nothing else has a
member of that name: no unrelated class of the project, and no built-in type.
"""

import io
import pathlib
import re
from typing import TYPE_CHECKING

from agentic_workspace.base.texts.words import clip, some
from agentic_workspace.errors import Refusal
from agentic_workspace.features.refactoring import modules, python_uses
from agentic_workspace.features.refactoring.project import Index, family_of, owner_of
from agentic_workspace.features.refactoring.scopes import Word, field_of
from agentic_workspace.features.syntax.items import Item
from agentic_workspace.features.syntax.likeness import words

if TYPE_CHECKING:
    from tree_sitter import Node

_PYTHON_TYPES = (str, bytes, list, dict, set, int, float, io.TextIOWrapper, pathlib.Path, re.Pattern, re.Match)
_SCRIPT_MEMBERS = (
    "add apply at bind call catch clear close concat delete emit end entries every exec fill filter finally find"
    " findIndex flat flatMap forEach get has includes indexOf join keys length log map match message name next off"
    " on once parse pipe pop push read reduce replace resolve reverse set shift size slice some sort splice split"
    " startsWith test then toJSON toString trim unshift value valueOf values write"
)
_BUILT_IN = {
    "python": {name for each in _PYTHON_TYPES for name in dir(each)},
    "javascript": set(_SCRIPT_MEMBERS.split()),
}
_SELVES = ("self", "cls", "this", "super", "super()")


def declared_in(index: Index, name: str, word: str) -> dict[str, list["Node"]]:
    """The file's declarations of a member called `word`, by the name of their class."""
    file = index.file(name)
    found: dict[str, list[Node]] = {}
    for node in Word(file.parsed, word).nodes:
        chain = _chain(file, node)
        named = (
            chain and chain[-1].name == word and (chain[-1].owner or (chain[-1].is_member and chain[-1].is_definition))
        )
        is_first = named and word not in words(file.parsed.text[chain[-1].start : node.start_byte])
        is_assigned = node.parent and field_of(node.parent) == "left" and _receiver(file, node) in _SELVES
        if (is_first and (chain[-1].function or not chain[-1].is_listed)) or is_assigned:
            found.setdefault(_class_at(file, node), []).append(node)
    return found


def uses(index: Index, home: str, owner: str, word: str, new: str) -> dict[str, list["Node"]]:
    """Of the member `word` of the class `owner`, and of what overrides it or is overridden by it."""
    if re.fullmatch(r"__\w+__|constructor", word):
        raise Refusal("UNSUPPORTED", f"The language itself calls {word} by that name, so it cannot be renamed.")
    family = family_of(home) or ""
    names = [name for name in index.mentioning(word) if family_of(name) == family]
    declared = {name: declared_in(index, name, word) for name in names}
    related = _related(index, family, owner)
    for name in (name for name in index.mentioning(new) if family_of(name) == family):
        for rival in related & declared_in(index, name, new).keys():
            raise Refusal(
                "ALREADY_EXISTS", f"{rival}.{new} is already defined in {clip(name, 200)}. Choose another name."
            )
    others = sorted({each for classes in declared.values() for each in classes} - related)
    classes = [each for name in names for each in _classes(index.file(name)) if each.name in related]
    made_of_fields = related if not any(any(each.named("__init__")) for each in classes) else set()
    found: dict[str, list[Node]] = {}
    unknown: list[str] = []
    for name in names:
        file = index.file(name)
        ours = found[name] = [node for each in related & declared[name].keys() for node in declared[name][each]]
        declarations = {node for nodes in declared[name].values() for node in nodes}
        in_file = Word(file.parsed, word)
        for node in (node for node in in_file.nodes if node not in declarations):
            receiver = _receiver(file, node)
            if receiver in _SELVES or _is_in_the_class_itself(in_file, node):
                ours += [node] if _class_at(file, node) in related else []
            elif re.sub(r"^new |\(.*\)$|\.prototype$", "", receiver) in related or _is_field_argument(
                file, node, made_of_fields
            ):
                ours.append(node)
            elif receiver and not _is_outside_module(index, name, node) and receiver.partition("(")[0] not in others:
                ours.append(node)
                unknown.append(index.place(name, node.start_byte))
            elif node.type == "shorthand_property_identifier_pattern":
                unknown.append(index.place(name, node.start_byte))
    if unknown and (others or word in _BUILT_IN[family]):
        rivals = some(others) if others else "a built-in type"
        message = f"{rivals} also has a {word}, and without types it is unclear which is meant at {some(unknown)}."
        raise Refusal("AMBIGUOUS_MATCH", message)
    is_called = sum(map(len, found.values())) > sum(len(nodes) for each in declared.values() for nodes in each.values())
    calls_super = any(re.search(rf"super(?:\(\))?\.{re.escape(word)}\b", each.code) for each in classes)
    for each in (each for each in classes if any(each.named(word)) and _has_outside_base(each, related)):
        if not is_called or calls_super:
            raise Refusal("AMBIGUOUS_MATCH", f"{word} may override a method of the class that {each.name} extends.")
    return found


def _has_outside_base(holder: Item, related: set[str]) -> bool:
    bases = re.sub(r"\[.*\]|<.*>|\w+ \.|metaclass = \w+", "", holder.header.partition(holder.name)[2])
    return bool(words(bases) - related - {"extends", "implements", "object", "ABC", "Generic", "Protocol"})


def _chain(file: Item, node: "Node") -> list[Item]:
    around = file.around(file.parsed.line_at(node.start_byte))
    return [each for each in around if each.start <= node.start_byte < each.end]


def _class_at(file: Item, node: "Node") -> str:
    chain = _chain(file, node)
    member = next((each for each in reversed(chain) if each.owner or (each.is_member and each.function)), None)
    holder = next((each for each in reversed(chain) if each.kind == "type"), None)
    if holder and (member is None or holder.start > member.start):
        return holder.name
    # Without a class or a prototype, `this` is in a constructor function.
    return owner_of(member) if member else next((each.name for each in chain if each.kind == "function"), "")


def _receiver(file: Item, node: "Node") -> str:
    is_member = node.parent is not None and field_of(node) in ("attribute", "property")
    return file.parsed.field(node.parent, "object") if is_member and node.parent else ""


def _is_in_the_class_itself(word: Word, node: "Node") -> bool:
    """As in `@total.setter`, or in the name of `Cart.prototype.total = function total() {}`."""
    scope = word.scope_of(node) if node in word.variables else None
    if scope and scope.type == "function_expression" and scope.parent:
        return word.parsed.field(scope.parent, "left").endswith(f".{word.word}")
    return scope is not None and scope.type == "class_definition"


def _is_field_argument(file: Item, node: "Node", related: set[str]) -> bool:
    """As in `Cart(total=1)`, for a class whose constructor is made from its fields."""
    call = node.parent.parent.parent if node.parent and node.parent.parent else None
    is_keyword = node.parent is not None and node.parent.type == "keyword_argument" and field_of(node) == "name"
    return is_keyword and call is not None and file.parsed.field(call, "function").rpartition(".")[2] in related


def _is_outside_module(index: Index, name: str, node: "Node") -> bool:
    holder = node.parent.child_by_field_name("object") if node.parent else None
    if holder is None or family_of(name) != "python":
        said = re.escape(index.file(name).parsed.of(holder))
        return bool(re.search(rf"\b{said}(?: = require\(| from )['\"][^.]", index.text(name)))
    module = python_uses.module_named(index, name, holder)
    if module is None:
        return False
    is_foreign = not module.startswith(".") and not modules.python_file(index, name, module.partition(".")[0])
    return is_foreign or modules.python_file(index, name, module) is not None


def _related(index: Index, family: str, owner: str) -> set[str]:
    """The class, its ancestors in the project, and all that descend from those."""
    related, waiting = {owner}, [owner]
    while waiting:
        current = waiting.pop()
        for name in (name for name in index.mentioning(current) if family_of(name) == family) if current else ():
            for each in (each for each in _classes(index.file(name)) if current in words(each.header)):
                bases = words(each.header.partition(each.name)[2]) if each.name == current else set()
                found = {each.name, *(base for base in bases if _is_a_class(index, family, base))} - related
                related |= found
                waiting += found
    return related


def _classes(holder: Item) -> list[Item]:
    inner = (each for member in holder.members if "class" in member.code for each in _classes(member))
    return [*(each for each in holder.members if each.kind == "type"), *inner]


def _is_a_class(index: Index, family: str, word: str) -> bool:
    pattern = re.compile(rf"\b(?:class|interface) {re.escape(word)}\b")
    return any(pattern.search(index.text(name)) for name in index.names if family_of(name) == family)
