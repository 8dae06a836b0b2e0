"""Refuses a new name that is no name, or under which the program would mean something else."""

import keyword
import re
from collections.abc import Iterable

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.refactoring.project import Index, family_of, occurrences
from agentic_workspace.features.refactoring.scopes import Word, field_of, is_within
from agentic_workspace.features.syntax.parsed import ancestors

_SHARED = "break const continue else for if return"
_C_LIKE = f"{_SHARED} case class default do enum false new switch this throw true try catch void while"
_KEYWORDS = {
    "python": " ".join(keyword.kwlist),
    "javascript": f"{_C_LIKE} arguments await debugger delete eval export extends finally function implements import in"
    " instanceof interface let null package private protected public static super typeof undefined var with yield",
    "java": f"{_C_LIKE} abstract assert boolean byte char double extends final finally float goto implements import"
    " instanceof int interface long native null package private protected public short static super synchronized"
    " throws transient volatile",
    "c": f"{_C_LIKE} auto bool char delete double extern float goto inline int long namespace operator private public"
    " register short signed sizeof static struct template typedef union unsigned using virtual volatile",
    "go": f"{_SHARED} case chan default defer fallthrough func go goto import interface map package range select struct"
    " switch type var",
    "rust": f"{_SHARED} as async await crate dyn enum extern false fn impl in let loop match mod move mut pub ref self"
    " Self static struct super trait true type unsafe use where while",
}


def check_name(file: str, name: str, *, is_member: bool = False) -> None:
    """In JavaScript a member may have the name of a keyword."""
    family = family_of(file) or ""
    if not name.replace("$", "_" if family in ("javascript", "java") else "$").isidentifier():
        raise Refusal("INVALID_INPUT", f"{clip(name, 60)!r} is no name. Give the new name alone.")
    if name in _KEYWORDS.get(family, "").split() and not (is_member and family == "javascript"):
        raise Refusal("INVALID_INPUT", f"{name} is a keyword of the language. Choose another name.")


def check_free(index: Index, file: str, old: str, new: str, offsets: Iterable[int]) -> None:
    """`offsets` are where `old` is to become `new` in the file."""
    family = family_of(file)
    if not family or not any(occurrences(index.text(file), new)):
        return
    has_scopes = family in ("python", "javascript")
    taken = (_taken_variable if has_scopes else _taken_nearby)(index, file, old, new, set(offsets))
    if taken is not None:
        where = index.place(file, taken).replace(":", ", line ")
        raise Refusal(
            "ALREADY_EXISTS", f"{new} already means something else in {clip(where, 200)}. Choose another name."
        )


def _taken_variable(index: Index, file: str, old: str, new: str, offsets: set[int]) -> int | None:
    parsed = index.file(file).parsed
    before, after = Word(parsed, old), Word(parsed, new)
    for node in (node for node in before.variables if node.start_byte in offsets):
        own = before.scope_of(node) or parsed.root
        # Another declaration would hide ours here.
        if (other := after.scope_of(node)) and is_within(other, own):
            return after.declarations[other][0].start_byte
    own_scopes = {before.scope_of(node) or parsed.root for node in before.variables if node.start_byte in offsets}
    for node in after.variables:
        other = after.scope_of(node)
        # Ours would hide what this use means now, such as a builtin.
        for own in (own for own in own_scopes if is_within(node, own) and own.type != "class_definition"):
            if other is None or is_within(own, other):
                return node.start_byte
    return _taken_member(before, after, offsets)


def _taken_member(before: Word, after: Word, offsets: set[int]) -> int | None:
    """Where a class in which a member is renamed has `self.new` or `this.new` already."""
    kinds = ("class_definition", "class_body")
    for node in (node for node in before.nodes if node.start_byte in offsets):
        holder = next((each for each in ancestors(node) if each.type in kinds), None)
        is_declared = holder is not None and (before.scope_of(node) == holder or node.parent in holder.children)
        if holder and (is_declared or _is_on_self(before, node.start_byte)):
            inside = (each for each in after.nodes if is_within(each, holder))
            rivals = (each for each in inside if _is_on_self(after, each.start_byte) or each.parent in holder.children)
            if rival := next(rivals, None):
                return rival.start_byte
    return None


def _is_on_self(word: Word, offset: int) -> bool:
    return word.parsed.text.endswith(("self.", "cls.", "this."), 0, offset)


def _taken_nearby(index: Index, file: str, old: str, new: str, offsets: set[int]) -> int | None:
    """Without scope rules for the language: where a function that uses the old name has a variable of the new one."""
    parsed = index.file(file).parsed

    def is_bare(offset: int) -> bool:
        return not re.search(r"(?:\.|->|::)$", parsed.text[max(0, offset - 2) : offset])

    uses = [node for node in Word(parsed, old).nodes if node.start_byte in offsets and is_bare(node.start_byte)]
    functions = [
        each
        for node in uses
        for each in ancestors(node)
        if re.search("^(?:function|method)_(?:de[fc]|item)", each.type)
    ]
    rivals = (node for node in Word(parsed, new).nodes if node.type == "identifier" and field_of(node) != "field")
    inside = (node for node in rivals if is_bare(node.start_byte) and any(is_within(node, each) for each in functions))
    return next((node.start_byte for node in inside), None)
