"""The edits that turn one item of a file into its new version, keeping what that version leaves out."""

import re
from typing import TYPE_CHECKING

from agentic_workspace.base.texts.text import Span
from agentic_workspace.base.texts.words import clip
from agentic_workspace.features.syntax import shapes, stubs
from agentic_workspace.features.syntax.items import Item
from agentic_workspace.features.syntax.languages import SCRIPTS
from agentic_workspace.features.syntax.likeness import normal, only_adds, words
from agentic_workspace.features.syntax.merging import signatures
from agentic_workspace.features.syntax.merging.brief import Brief, Unplaceable
from agentic_workspace.features.syntax.merging.rewriting import is_abridged, rewritten
from agentic_workspace.features.syntax.style import moved

if TYPE_CHECKING:
    from tree_sitter import Node

_KEYWORDS = re.compile(r"(?:(?:export|default|pub(?:\([\w ]+\))?|public|protected|private|static) )*")
_DOC_COMMENT = ("/**", "///")


class OnlyAStub(Unplaceable):
    def __init__(self) -> None:
        super().__init__("it holds only a stub")


def code(old: Item, sent: Item, brief: Brief) -> list[Span]:
    """For everything but the comments and decorators above it. Raises `OnlyAStub` if `sent` merely stands for `old`."""
    if old.kind == "docstring":
        is_kept = brief.fixing or is_abridged(old.code, sent.code)
        return [] if is_kept else [Span(old.start, old.end, moved(sent.parsed, sent.start, sent.end, old.indent))]
    if re.search(r"[=:] ?(?:\.\.\.|[\[{(] ?\.\.\. ?[\]})]);?$", sent.code) and normal(old.code) != normal(sent.code):
        raise OnlyAStub
    new = signatures.restored(old, sent, _with_keywords(old, recast(sent, old, is_twin=True)))
    if sent.function and stubs.is_stub(sent.parsed, sent.function):
        new = _for_a_stub(old, sent, new)
    if old.parsed.language in SCRIPTS and not old.is_listed and old.function is None:
        new = new.removesuffix(";") + (";" if old.code.endswith(";") else "")
    was = old.code.replace(old.name, sent.name, 1) if old.kind == "function" else old.code
    new = rewritten(old.parsed.language, old.indent + was, old.indent + new, keep_words=brief.fixing).lstrip()
    spans = [Span(old.start, old.end, new)] if new != old.code else []
    if sent.remark and not brief.fixing and not old.is_listed and not stubs.is_elision(sent.parsed.of(sent.remark)):
        end = old.parsed.end_of(old.remark) if old.remark else old.end
        if old.parsed.of(old.remark) != sent.parsed.of(sent.remark) and old.parsed.line_end(old.end) == end:
            spans.append(Span(old.end, end, sent.parsed.text[sent.end : sent.parsed.end_of(sent.remark)]))
    return spans


def head(old: Item, sent: Item, brief: Brief) -> list[Span]:
    """For what precedes the members of a class or a collection. A model often leaves out a class's bases."""
    before, after = (each.parsed.text[each.start : _head_end(each)] for each in (old, sent))
    after = _with_keywords(old, after)
    line = old.parsed.line_at(old.start)
    is_addition = only_adds(before, after)
    if only_adds(after, before) or not (is_addition or brief.shows(line, line)):
        return []
    is_same_call = before.count("(") - before.count(")") == after.count("(") - after.count(")")
    return [Span(old.start, _head_end(old), after)] if is_same_call else []


def lead(old: Item, sent: Item, brief: Brief) -> list[Span]:
    """For the comments and decorators above an item."""
    spans = [] if brief.fixing else _comments(old, sent)
    known = {_decorator_name(old, node): node for node in old.decorators}
    spelled = {normal(old.parsed.of(node)) for node in old.decorators}
    names = [_decorator_name(sent, node) for node in sent.decorators]
    for at, node in enumerate(sent.decorators):
        new = moved(sent.parsed, node.start_byte, node.end_byte, old.indent)
        if normal(new) in spelled or normal(new) in normal(old.code.partition("{")[0]):
            continue
        if replaced := _replaced_decorator(old, sent, node):
            if not only_adds(new, old.parsed.of(replaced)):
                spans.append(Span(replaced.start_byte, replaced.end_byte, new))
            continue
        below = next((known[name].start_byte for name in names[at + 1 :] if name in known), old.start)
        spans.append(Span(below, below, f"{new}\n{old.indent}"))
    return spans


def dropped_decorators(old: Item, sent: Item, brief: Brief) -> list[Span]:
    """Removes those that the reply leaves out and the request names."""
    kept = {_decorator_name(sent, node) for node in sent.decorators}
    gone = (node for node in old.decorators if _decorator_name(old, node) not in kept)
    named = (node for node in gone if brief.names(_decorator_name(old, node).rpartition(".")[2]))
    starts = [*(node.start_byte for node in old.lead), old.start]
    return [Span(node.start_byte, starts[starts.index(node.start_byte) + 1], "") for node in named]


def recast(sent: Item, like: Item, *, is_twin: bool = False) -> str:
    """The code of `sent` at the indentation of `like`, and in its form.

    JavaScript has many ways to write a method, and a model does not always answer in the one that it was shown.
    """
    parsed = sent.parsed
    own = moved(parsed, sent.start, sent.end, like.indent)
    if parsed.language not in SCRIPTS or sent.kind != "function" or not sent.function or not like.function:
        return own
    parameters, body = (sent.function.child_by_field_name(name) for name in ("parameters", "body"))
    is_class_member = like.is_member and not like.is_listed
    is_at_home = _form(sent) == _form(like) or (is_class_member and _form(sent) == "field")
    is_accessor = own.startswith(("get ", "set ", "static ")) and like.is_member
    if is_at_home or is_accessor or like.kind != "function" or not parameters or not body:
        return own
    block = moved(parsed, body.start_byte, body.end_byte, like.indent)
    block = block if body.type == "statement_block" else f"{{ return {block}; }}"
    returns = parsed.field(sent.function, "return_type")
    signature = moved(parsed, parameters.start_byte, parameters.end_byte, like.indent) + returns
    keyword = "async " if any(child.type == "async" for child in sent.function.children) else ""
    before, after = (
        like.parsed.text[like.start : like.function.start_byte],
        like.parsed.text[like.function.end_byte : like.end],
    )
    if not is_twin:
        before = {"owned": f"{like.owner}.{sent.name} = ", "pair": f"{sent.name}: "}.get(_form(like), "")
    if like.function.type == "method_definition" or (is_class_member and not is_twin):
        return f"{keyword}{sent.name}{signature} {block}"
    if like.function.type == "arrow_function" and "this" not in words(block):
        return f"{before}{keyword}{signature} => {block}{after}"
    opening = re.match(r"(?:async )?(function\*? ?)([\w$]*)( ?)", like.parsed.of(like.function))
    opener = f"{opening[1]}{sent.name if opening[2] else ''}{opening[3]}" if opening else "function "
    return f"{before}{keyword}{opener}{signature} {block}{after}"


def _form(function: Item) -> str:
    if function.owner:
        return "owned"
    if not function.is_member:
        return "free"
    return {"method_definition": "method", "pair": "pair"}.get(function.node.type, "field")


def _with_keywords(old: Item, new: str) -> str:
    """A model that leaves out `export` or `pub` was thinking of the body."""
    before, after = _KEYWORDS.match(old.code), _KEYWORDS.match(new)
    if before and after and set(after[0].split()) < set(before[0].split()):
        return before[0] + new[after.end() :]
    return new


def _for_a_stub(old: Item, sent: Item, new: str) -> str:
    """A stub may bring a new signature or a docstring. Then it becomes code whose body is an elision."""
    if old.function is None or stubs.is_stub(old.parsed, old.function):
        return new
    is_documented = any(member.kind == "docstring" for member in sent.members)
    if not is_documented and only_adds(sent.header, old.header):
        raise OnlyAStub
    if is_documented:
        new = re.sub(r"\bpass\Z", "...", new)
    if not any(map(stubs.is_elision, new.split("\n"))):
        raise Unplaceable(f"it holds only a stub of {clip(sent.name)}")
    return new


def _head_end(item: Item) -> int:
    assert item.body and item.body.parent
    colon = next((child for child in item.body.parent.children if child.type == ":"), None)
    return colon.start_byte if colon and item.body.type == "block" else item.body.start_byte


def _decorator_name(item: Item, node: "Node") -> str:
    return re.split(r"[(=\]]", item.parsed.of(node).lstrip("@#["))[0].strip()


def _replaced_decorator(old: Item, sent: Item, node: "Node") -> "Node | None":
    """The old decorator that `node` is a new version of. Two `@option("...")` are two different decorators."""

    def key(item: Item, decorator: "Node") -> list[str]:
        return [shapes.unquoted(token) for token in normal(item.parsed.of(decorator)).split() if token[0] == '"'][:1]

    name = _decorator_name(sent, node)
    repeated = {normal(sent.parsed.of(each)) for each in sent.decorators}
    namesakes = [each for each in old.decorators if _decorator_name(old, each) == name]
    free = [each for each in namesakes if normal(old.parsed.of(each)) not in repeated]
    same = [each for each in free if key(old, each) == key(sent, node) or not key(sent, node)]
    is_repeatable = name.endswith(("option", "argument", "parametrize", "patch"))
    return next(iter(same or (free if len(namesakes) == 1 and not is_repeatable else [])), None)


def _comments(old: Item, sent: Item) -> list[Span]:
    known = words(" ".join(map(old.parsed.of, old.comments)))
    fresh = [node for node in sent.comments if not words(sent.parsed.of(node)) <= known]
    if not fresh:
        return []
    before, after = ([node for node in each.comments if _is_doc(each, node)] for each in (old, sent))
    if before and set(fresh) <= set(after):
        was, new = " ".join(map(old.parsed.of, before)), " ".join(map(sent.parsed.of, after))
        is_one_run = old.lead.index(before[-1]) - old.lead.index(before[0]) == len(before) - 1
        if is_abridged(was, new):
            return []
        if is_one_run:
            return [Span(before[0].start_byte, old.parsed.end_of(before[-1]), _joined(sent, after, old.indent))]
    at = old.decorators[0].start_byte if old.decorators else old.start
    at = before[0].start_byte if before else at
    return [Span(at, at, f"{_joined(sent, fresh, old.indent)}\n{old.indent}")]


def _is_doc(item: Item, comment: "Node") -> bool:
    text = item.parsed.of(comment)
    return text.startswith(_DOC_COMMENT) or (item.parsed.language == "go" and text.startswith("// "))


def _joined(item: Item, nodes: list["Node"], indent: str) -> str:
    return f"\n{indent}".join(moved(item.parsed, node.start_byte, item.parsed.end_of(node), indent) for node in nodes)
