"""Finds the item of a file that an item of a reply is a new version of: its twin."""

import re

from agentic_workspace.base.texts.words import clip
from agentic_workspace.features.syntax import imports, shapes
from agentic_workspace.features.syntax.items import Item
from agentic_workspace.features.syntax.languages import SCRIPTS
from agentic_workspace.features.syntax.likeness import ALIKE, likeness, normal, only_adds, words
from agentic_workspace.features.syntax.merging.brief import Ambiguous, Brief

Twins = dict[Item, Item]
"""From an item of the reply to an item of the file."""
_VARIANT = re.compile(r"\.(?:setter|deleter|register)\b|overload|^[gs]et (?=\w)|cfg\((?!test).*")
_HAVE_OVERLOADS = ("java", "cpp")


def find(sent: list[Item], holder: Item | None, file: Item, brief: Brief) -> Twins:
    """`holder` is the item that `sent` are members of. Without one, they may belong anywhere in the file."""
    twins: Twins = {}
    pool = holder.members if holder else statements_around(file, brief)
    if pool and not holder:  # The reply may repeat the wrapper or the group around them, and what is beside that.
        pool = [*pool, *(each for parent in pool[0].parents[:-1] for each in parent.siblings)]
    unchanged: dict[str, list[Item]] = {}
    for old in pool:
        unchanged.setdefault(normal(old.code), []).append(old)
    for each in sent:
        if same := unchanged.get(normal(each.code)):
            twins[each] = same.pop(0)
    named = [each for each in sent if each not in twins and each.name]
    for must_match_header in (True, False):
        for each in (each for each in named if each not in twins):
            if holder or not each.is_definition:
                namesakes = [old for old in pool if old.name == each.name and old.owner == each.owner]
            else:
                namesakes = _anywhere(each, file, brief)
            free = [old for old in namesakes if old not in twins.values() and _variant(old) == _variant(each)]
            if must_match_header:
                free = [old for old in free if old.header == each.header]
            elif each.parsed.language in _HAVE_OVERLOADS and each.kind == "function":
                free = [old for old in free if brief.shows(*old.lines) or _arity(old) == _arity(each)]
            if free:
                twins[each] = _best(each, free, brief)
    return twins


def with_edited_statements(sent: list[Item], pool: list[Item], known: Twins, brief: Brief) -> Twins:
    """A statement has no name, so its twin is told by its likeness and by the `known` twins around it."""
    twins = dict(known)
    for each in (each for each in sent if each not in known and each.kind == "statement" and not each.function):
        if edited := _edited_statement(each, sent, pool, twins, brief):
            twins[each] = edited
    return twins


def is_method(sent: Item) -> bool:
    """Whether an item that came without a class around it must be inside one."""
    language = sent.parsed.language
    if sent.is_member or (language == "java" and sent.kind in ("function", "value")):
        return True
    if sent.function is None or sent.owner:
        return False
    decorators = " ".join(map(sent.parsed.of, sent.decorators))
    takes_self = re.match(
        r"\(\s*(?:&(?:'\w+ )?)?(?:mut )?(?:self|cls)\b", sent.parsed.field(sent.function, "parameters")
    )
    if language in ("python", "rust"):
        return bool(takes_self or "staticmethod" in decorators or ("Self" in sent.identifiers and language == "rust"))
    return False


def sibling(file: Item, brief: Brief) -> Item | None:
    """The definition that the work is at."""
    chain = [each for each in file.around(brief.focus) if each.kind != "comment"] if brief.focus else []
    if not brief.after and brief.target and chain and not chain[0].holds(brief.target[1]):
        return None  # Several definitions were shown.
    starting = [each for each in chain if each.function and file.parsed.line_at(each.start) >= brief.focus]
    functions = [each for each in chain if each.function and not _wraps_a_module(each)]
    inner = [each for each in chain if each.is_definition and not (each.is_listed and each.kind == "value")]
    return next(iter(functions or starting or inner[-1:] or chain[-1:]), None)


def statements_around(file: Item, brief: Brief) -> list[Item]:
    """The items beside which code that is no member goes: those of the file, its wrapper, or a group of tests."""
    near = sibling(file, brief)
    chain = [each for each in (near, *near.parents[:-1]) if not each.is_member] if near else []
    scoped = (each for each in chain if each.parent and (each.parent.kind == "scope" or each.parent.function))
    found = next(scoped, None)
    return found.siblings if found and found.name != "(wrapper)" else imports.home(file).members


def _wraps_a_module(function: Item) -> bool:
    inner = [each for each in function.members if each.kind == "function"]
    return len(inner) > 2 and 2 * len(function.code) > len(function.parsed.text) and function.parsed.language in SCRIPTS


def _variant(item: Item) -> tuple[bool, bool, list[str]]:
    """What tells apart things of one name, such as a getter and a setter, or a prototype and its definition."""
    is_prototype = (
        item.kind == "function" and item.function is not None and not item.function.child_by_field_name("body")
    )
    marks = [
        mark for text in (*map(item.parsed.of, item.decorators), item.code[:20]) for mark in _VARIANT.findall(text)
    ]
    return item.kind == "type", is_prototype, marks


def _arity(function: Item) -> int:
    parameters = function.header.partition("(")[2].strip()
    return 0 if parameters.startswith(")") else parameters.count(",") + 1


def _class_of(item: Item) -> str:
    return item.owner.removesuffix(".prototype") or (item.parent.name if item.parent and item.is_member else "")


def _anywhere(sent: Item, file: Item, brief: Brief) -> list[Item]:
    """The namesakes that `sent` may mean, by what the model was shown and by where such a thing can stand."""
    namesakes = list(file.named(sent.name))
    if sent.kind != "function":
        namesakes = [old for old in namesakes if old.is_member == sent.is_member or not old.is_listed]
    if sent.owner:
        owned = [old for old in namesakes if _class_of(old) == _class_of(sent)]
        if owned or sent.parsed.language not in SCRIPTS:
            return owned
    near = sibling(file, brief)
    scopes = {each.parent for each in statements_around(file, brief)[:1]} | {file}
    level = [old for old in namesakes if not old.owner and not old.is_member and _scope_of(old) in scopes]
    if near and near in namesakes and brief.shows(*near.lines):
        return [near] if not (level and near.is_member and not is_method(sent) and is_method(near)) else level
    members = [old for old in namesakes if old.is_member or old.owner]
    beside = [old for old in members if near and _class_of(old) in (_class_of(near), near.name)]
    if is_method(sent):
        if near and (_class_of(near) or near.kind == "type"):
            return beside
        return members or [old for old in level if sent.parsed.language in SCRIPTS]
    if level and not sent.owner:
        return level
    if brief.after:
        return beside if sent.indent or "this" in words(sent.code) else []
    if sent.kind != "function":
        return beside or [old for old in members if sent.indent]
    # A nested function, a static method, or a method that came back as a plain function.
    others = (old for old in namesakes if old.kind == "function" and _arity(old) == _arity(sent))
    return [old for old in others if not _takes_self(old) and (brief.target or not sent.owner)]


def _takes_self(old: Item) -> bool:
    return old.parsed.language in ("python", "rust") and bool(
        re.search(r"\( (?:& )?(?:mut )?(?:self|cls)\b", old.header)
    )


def _scope_of(item: Item) -> Item:
    """A definition under an `if` or a `try` belongs to what is around that."""
    return next(parent for parent in item.parents if parent.kind != "statement" or parent.function)


def _best(sent: Item, candidates: list[Item], brief: Brief) -> Item:
    if brief.focus:
        candidates = [old for old in candidates if old.holds(brief.focus)] or candidates
        candidates = [old for old in candidates if brief.shows(*old.lines)] or candidates
    if len(candidates) == 1:
        return candidates[0]
    if sent.kind == "type":  # Rust may have several `impl` blocks for one type.
        names = {member.name for member in sent.members}
        return max(candidates, key=lambda old: len(names & {member.name for member in old.members}))
    first, second = sorted(candidates, key=lambda old: -likeness(old.code, sent.code))[:2]
    is_clearly_nearer = likeness(first.code, sent.code) > likeness(second.code, sent.code) + 0.1
    if sent.kind != "function" or (is_clearly_nearer and brief.target):
        return first
    lines = ", ".join(str(old.parsed.line_at(old.start)) for old in candidates[:8])
    raise Ambiguous(f"{clip(sent.name)} is defined at lines {lines}, and it does not say which one it means")


def _edited_statement(sent: Item, reply: list[Item], pool: list[Item], twins: Twins, brief: Brief) -> Item | None:
    """`register(b)` is much like `register(a)`, yet it is an addition. So being alike is not enough."""
    free = [old for old in pool if old.kind == "statement" and old not in twins.values() and brief.shows(*old.lines)]
    old = max(free, key=lambda each: likeness(each.code, sent.code), default=None)
    if old is None or likeness(old.code, sent.code) < ALIKE:
        return None
    if brief.fixing or brief.target == old.lines:
        return old
    new_names = {each.name for each in reply if each not in twins and each.kind in ("function", "type")}
    lost = words(old.code) - words(sent.code)
    is_named = brief.names_all_of(" ".join(lost))
    called = shapes.callee(old.parsed, old.node)
    is_one_of_several = old.is_listed or sum(shapes.callee(each.parsed, each.node) == called != "" for each in pool) > 1
    at, to = pool.index(old), reply.index(sent)
    neighbours = [twins.get(each) for each in reply[max(0, to - 1) : to + 2] if each is not sent]
    is_in_its_place = bool(neighbours) and neighbours == [
        each for each in pool[max(0, at - 1) : at + 2] if each is not old
    ]
    is_small = only_adds(old.code, sent.code) or all(word.isdigit() for word in lost)
    if is_in_its_place:
        is_edit = is_named or is_small or not (is_one_of_several or new_names & sent.identifiers)
    else:
        is_edit = (is_named or is_small) and not is_one_of_several and not new_names
    return old if is_edit else None
