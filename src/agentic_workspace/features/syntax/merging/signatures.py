"""Restores the types and defaults that a model leaves out when it repeats a function's signature."""

from typing import TYPE_CHECKING

from agentic_workspace.base.texts.text import Span, apply
from agentic_workspace.features.syntax.items import Item
from agentic_workspace.features.syntax.likeness import normal, only_adds, tokens
from agentic_workspace.features.syntax.parsed import Parsed, code_in

if TYPE_CHECKING:
    from tree_sitter import Node


def restored(old: Item, sent: Item, code: str) -> str:
    """`code` is the text of `sent`, perhaps indented otherwise, which is to take the place of `old`."""
    if not old.function or not sent.function or old.parsed.language not in ("python", "typescript", "tsx"):
        return code
    before, after = (each.child_by_field_name("parameters") for each in (old.function, sent.function))
    if not before or not after or (as_sent := sent.parsed.of(after)) not in code:
        return code
    known = {_name(old.parsed, each): each for each in code_in(before)}
    spans = [
        Span(each.start_byte - after.start_byte, each.end_byte - after.start_byte, _parameter(old, sent, each, known))
        for each in code_in(after)
    ]
    parameters = apply(as_sent, spans)
    if normal(parameters) == normal(old.parsed.of(before)).replace(", )", ")"):
        parameters = old.parsed.of(before)
    returns = old.function.child_by_field_name("return_type")
    if returns and not sent.function.child_by_field_name("return_type"):
        parameters += old.parsed.text[before.end_byte : returns.end_byte]
    return code.replace(as_sent, parameters, 1)


def _name(parsed: Parsed, parameter: "Node") -> str:
    said = tokens(parsed.of(parameter))
    return "".join(said[: next((at for at, token in enumerate(said) if token in (":", "=", "?")), len(said))])


def _parameter(old: Item, sent: Item, parameter: "Node", known: dict[str, "Node"]) -> str:
    name, as_sent = _name(sent.parsed, parameter), sent.parsed.of(parameter)
    twin = known.get(name)
    if twin is None or parameter.child_by_field_name("type"):
        return as_sent
    if only_adds(as_sent, old.parsed.of(twin)):
        return old.parsed.of(twin)
    annotation, default = old.parsed.field(twin, "type").lstrip(": "), sent.parsed.field(parameter, "value")
    return f"{name}: {annotation} = {default}" if annotation and default else as_sent
