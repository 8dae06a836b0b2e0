"""Where a new item goes among the items of a file, and the blank lines around it."""

import re
from collections import Counter
from itertools import pairwise, takewhile
from typing import NamedTuple

from agentic_workspace.base.texts.text import Span
from agentic_workspace.features.syntax import imports, lists, shapes
from agentic_workspace.features.syntax.items import Item
from agentic_workspace.features.syntax.merging.twins import Twins

_ENDING = re.compile(r"if __name__|module\.exports\b|exports\.|export (?:default \w+;?$|\{|=)|return\b|main\(")


class Slot(NamedTuple):
    anchor: Item
    is_before: bool = False

    @property
    def offset(self) -> int:
        return self.anchor.start if self.is_before else self.anchor.end


class Entry(NamedTuple):
    item: Item
    text: str
    """With its comments and decorators. Lines after the first are already indented for the slot."""


def slot_for(
    new: Item, reply: list[Item], pool: list[Item], twins: Twins, slots: dict[Item, Slot], near: Item | None
) -> Slot:
    """`pool` are the items that `new` will be among, and `slots` say where the reply's earlier new items go."""
    at = reply.index(new)
    earlier = (each for each in reversed(reply[:at]) if twins.get(each) in pool or slots.get(each, (None,))[0] in pool)
    above = next(earlier, None)
    previous = slots.get(above) or Slot(twins[above]) if above else None
    following = next((Slot(twins[each], True) for each in reply[at + 1 :] if twins.get(each) in pool), None)
    near = next((each for each in (near, *near.parents) if each in pool), None) if near else None
    if new.kind == "docstring":
        return Slot(next((each for each in pool if each.kind != "comment"), pool[0]), True)
    if pool[0].is_listed:
        slot = _in_a_list(new, pool, previous, following, near)
    elif is_large(new):
        following = following if following and is_large(following.anchor) else None
        if near and (is_large(near) or not _ENDING.match(near.code)) and not (following and previous):
            slot = previous if previous and above in slots and previous.offset > near.end else _after(near, pool)
        elif previous and above and (is_large(above) or following):
            slot = previous
        else:
            slot = following or _after_definitions(pool)
    elif new.kind == "comment":
        slot = following or previous or Slot(pool[-1])
    else:
        slot = _for_a_statement(new, pool, previous if above else None, following, above)
    return _in_working_order(new, slot, reply, pool, twins, slots)


def is_large(item: Item) -> bool:
    """Whether blank lines usually set it apart."""
    return item.kind in ("function", "type", "scope") or item.function is not None


def inserted(slot: Slot, entries: list[Entry]) -> list[Span]:
    anchor, parsed = slot.anchor, slot.anchor.parsed
    if anchor.is_listed:
        gap = _gap(anchor, anchor, entries[0].item) if is_large(entries[0].item) else "\n"
        texts = [entry.text for entry in entries]
        if slot.is_before:
            return lists.inserted_before(parsed, anchor.top, texts, gap)
        return lists.inserted_after(parsed, anchor.top, anchor.end, texts, gap)
    text = joined(anchor, entries)
    if slot.is_before:
        top = next((node.start_byte for node in anchor.lead if not parsed.of(node).startswith("#!")), anchor.start)
        return [Span(top, top, text + _gap(anchor, entries[-1].item, anchor) + anchor.indent)]
    text = _gap(anchor, anchor, entries[0].item) + anchor.indent + text
    is_closed_here = anchor.container is not None and anchor.container.end_byte <= parsed.line_end(anchor.end)
    has_bracket = anchor.container is not None and parsed.of(anchor.container)[-1:] in "})"
    is_inline = is_closed_here and has_bracket and anchor.container != parsed.root and parsed.language != "python"
    end = anchor.end if is_inline else parsed.line_end(anchor.end)
    return [Span(end, end, text)]


def joined(anchor: Item, entries: list[Entry]) -> str:
    text = entries[0].text
    for above, below in pairwise(entries):
        text += (",\n" if anchor.is_listed else _gap(anchor, above.item, below.item)) + anchor.indent + below.text
    return text


def _in_a_list(new: Item, pool: list[Item], previous: Slot | None, following: Slot | None, near: Item | None) -> Slot:
    entries = [each for each in pool if each.kind != "comment"]
    names = [each.name for each in entries]
    if previous and following:
        return previous
    if near and is_large(new):
        return Slot(near)
    is_sorted = len(names) > 2 and names == sorted(names) and new.name and "enum" not in str(pool[0].container)[:20]
    later = [each for each in entries if each.name > new.name] if is_sorted else []
    if later:
        return Slot(later[0], True)
    return following if following and following.anchor is entries[0] else Slot(entries[-1])


def _after(near: Item, pool: list[Item]) -> Slot:
    """A getter and its setter stay together, and so do overloads."""
    namesakes = takewhile(lambda each: each.name == near.name, pool[pool.index(near) :])
    return Slot([*namesakes][-1] if near.name else near)


def _after_definitions(pool: list[Item]) -> Slot:
    large = [each for each in pool if is_large(each) and not _is_test_module(each)]
    if large and large[-1].name == "main" and large[-1].kind == "function":
        return Slot(large[-1], True)
    if large:
        return Slot(large[-1])
    leading = list(takewhile(lambda each: _is_declaration(each) or imports.is_preamble(each), pool))
    return Slot(leading[-1]) if leading else Slot(pool[0], True)


def _is_test_module(item: Item) -> bool:
    return item.kind == "scope" and item.name == "tests"


def _is_declaration(item: Item) -> bool:
    return item.kind in ("import", "value") and not _ENDING.match(item.code)


def _stem(item: Item) -> str:
    """What the items of one run of registrations have in common."""
    is_attached = item.kind == "value" and re.search(r"[.\[]", item.name)
    return re.sub(r"\.\w+$|\[.*", "", item.name) if is_attached else shapes.callee(item.parsed, item.node)


def _for_a_statement(
    new: Item, pool: list[Item], previous: Slot | None, following: Slot | None, above: Item | None
) -> Slot:
    if previous and following and pool.index(following.anchor) - pool.index(previous.anchor) <= 1:
        return previous
    if run := [each for each in pool if _stem(new) and _stem(each) == _stem(new)]:
        return Slot(run[-1])
    if _ENDING.match(new.code):
        returning = [each for each in pool if each.code.startswith("return")]
        return Slot(returning[0], True) if returning else Slot(pool[-1])
    if previous and above and (above.kind == new.kind or new.kind == "statement" or _stem(new)):
        return previous
    if new.kind == "value" and not _stem(new):
        leading = list(takewhile(lambda each: not is_large(each), pool))
        declarations = [each for each in leading if _is_declaration(each)] or list(takewhile(imports.is_preamble, pool))
        return Slot(declarations[-1]) if declarations else Slot(pool[0], True)
    body = [each for each in pool if not _ENDING.match(each.code)]
    return following or (Slot(body[-1]) if body else Slot(pool[0], True))


def _in_working_order(
    new: Item, slot: Slot, reply: list[Item], pool: list[Item], twins: Twins, slots: dict[Item, Slot]
) -> Slot:
    """Top-level code runs from the top, so a name must be defined above the statements and classes that use it."""
    if pool[0].is_member:
        return slot
    if new.kind != "function":
        known = {each: Slot(each) for each in pool if each.is_definition} | slots
        used = _used_at_once(new)
        needed = [place for each, place in known.items() if each.name in used and not _is_hoisted(each)]
        needed = [place for place in needed if place.anchor in pool]
        slot = max([slot, *needed], key=lambda each: each.offset)
    users = [twins[each] for each in reply if twins.get(each) in pool and new.name in _used_at_once(each)]
    first = min(users, key=lambda each: each.start, default=None)
    return Slot(first, True) if first and first.start < slot.offset else slot


def _is_hoisted(item: Item) -> bool:
    return item.function is not None and item.function.type == "function_declaration"


def _used_at_once(item: Item) -> set[str]:
    """The names that are looked up when the item is defined, rather than when one of its functions is called."""
    if not is_large(item) or item.parsed.language in ("c", "cpp"):  # C looks them all up as it reads.
        return item.identifiers - {item.name}
    text = " ".join([*map(item.parsed.of, item.decorators), item.code.partition("\n")[0]])
    return item.identifiers & set(re.findall(r"[\w$]+", text)) - {item.name}


def _gap(anchor: Item, above: Item, below: Item) -> str:
    """The line ends between two items, by the habit of the items around `anchor`."""
    if not is_large(above) and not is_large(below) and not below.code.startswith("if __name__"):
        is_one_run = above.kind == below.kind and _stem(above) == _stem(below) and "\n" not in above.code + below.code
        return "\n" if is_one_run or above.kind == "comment" else "\n\n"
    parsed = anchor.parsed
    neighbours = ((one, other) for one, other in pairwise(anchor.siblings) if is_large(one) and is_large(other))
    usual = Counter(parsed.text.count("\n", one.end, other.top) for one, other in neighbours)
    if usual:
        return "\n" * max(1, usual.most_common(1)[0][0])
    if parsed.language == "python" and not anchor.indent:
        return "\n\n\n"
    are_signatures = all(each.code.endswith(";") and "\n" not in each.code for each in (above, below))
    return "\n" if are_signatures else "\n\n"
