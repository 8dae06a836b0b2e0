"""Merges the items of a reply into a file.

An item with a twin in the file revises that twin, and a class or a collection does so member by member. Any other item
is added. Nothing else in the file is touched, except as `removals` decides.
"""

import re
from itertools import pairwise

from agentic_workspace.base.texts.text import Span, apply
from agentic_workspace.base.texts.words import clip
from agentic_workspace.features.syntax import imports, items, lists, stubs
from agentic_workspace.features.syntax.items import Item
from agentic_workspace.features.syntax.languages import SCRIPTS
from agentic_workspace.features.syntax.likeness import ALIKE, likeness, normal, only_adds, words
from agentic_workspace.features.syntax.merging import positions, removals, revising, twins
from agentic_workspace.features.syntax.merging.brief import Ambiguous, Brief, Unplaceable
from agentic_workspace.features.syntax.merging.positions import Entry, Slot
from agentic_workspace.features.syntax.style import moved

_SPECIAL_METHOD = re.compile(r"__(?!init_)\w+__")
_EXPORT_LISTS = ("__all__", "module.exports", "exports", "export", "export default")
_FIELD = re.compile(r"\b(?:self|this)\.(\w+)")


class Placer:
    def __init__(self, file: Item, brief: Brief, *, may_remove: bool) -> None:
        self.file, self.brief, self.may_remove = file, brief, may_remove
        self.near = twins.sibling(file, brief)
        self.removed: list[str] = []
        """The names of the definitions that the result no longer has."""
        self._spans: list[Span] = []
        self._additions: dict[Slot, list[Entry]] = {}
        self._passed_over: list[Unplaceable] = []
        self._invented: list[Item] = []

    def placed(self, sent: list[Item], holder: Item | None = None) -> str:
        """The file's new text. `holder` is the item that `sent` are members of, if that is known."""
        imported = [each for each in sent if each.kind == "import"]
        self._merge([each for each in sent if each not in imported], holder, imported)
        spans = [span for slot, entries in self._additions.items() for span in positions.inserted(slot, entries)]
        spans = sorted([*spans, *self._spans], key=lambda span: span[:2])
        if any(one.end > other.start for one, other in pairwise(spans)):
            raise Unplaceable("it changes one place in two different ways")
        text = apply(self.file.parsed.text, spans)
        self._check_fields(text, " ".join(span.new for span in spans))
        # Models import from habit, and often the very package that they are writing.
        is_for_code = self.brief.fixing or bool(self.brief.focus and len(imported) < len(sent))
        used = words(" ".join(span.new for span in spans) if spans and not self.brief.fixing else text)
        for each in imported:
            if not is_for_code or imports.is_used(each, used | words(self.brief.request)):
                statement = each.parsed.text[each.start : each.parsed.end_of(each.remark) if each.remark else each.end]
                is_shown = self.brief.shows(1, 1) or (self.brief.fixing and not spans)
                text = imports.with_import(self.file.parsed.language, text, statement, replacing=is_shown)
        if text == self.file.parsed.text and self._passed_over:
            raise self._passed_over[0]
        return text

    def _merge(self, sent: list[Item], holder: Item | None, imported: list[Item]) -> None:
        sent = _without_repeats([each for each in sent if not self._is_filler(each)])
        found = twins.find(sent, holder, self.file, self.brief)
        pool = holder.members if holder else twins.statements_around(self.file, self.brief)
        missing = removals.left_out(pool, found, imported, self.brief) if self.may_remove else []
        renames = removals.renames(missing, [each for each in sent if each not in found], self.brief)
        self.removed += [old.name for old in renames.values()]
        found = twins.with_edited_statements(sent, pool, found | renames, self.brief)
        edits_before = len(self._spans) + len(self._additions)
        for each, twin in sorted(found.items(), key=lambda pair: pair[0].kind == "statement"):
            has_changes = len(self._spans) + len(self._additions) > edits_before
            if not (self.brief.fixing and each.kind == "statement" and has_changes and not holder):
                self._revise(twin, each)
        new = [each for each in sent if each not in found and self._is_wanted(each, sent, found, holder)]
        slots: dict[Item, Slot] = {}
        for each in sorted(new, key=lambda each: each.kind == "comment"):
            self._add(each, sent, holder, found, slots)
        gone = removals.meant_to_go([each for each in missing if each not in found.values()], found, new, self.brief)
        for each in gone:
            self._remove(each, gone)

    def _is_filler(self, sent: Item) -> bool:
        is_known_comment = sent.kind == "comment" and normal(sent.code) in normal(self.file.parsed.text)
        return sent.code in ("pass", "...") or is_known_comment or stubs.is_elision(sent.code)

    def _revise(self, old: Item, sent: Item) -> None:
        if _merges_by_member(old, sent, self.brief):
            if old.kind != "scope":
                self._spans += revising.head(old, sent, self.brief) + revising.lead(old, sent, self.brief)
            return self._merge(sent.members, old, [])
        try:
            spans = revising.code(old, sent, self.brief)
        except revising.OnlyAStub as stub:
            self._passed_over.append(stub)
            spans = []
        if spans and not self._may_change(old, sent):
            self._passed_over.append(Unplaceable(f"it rewrites {clip(old.name or old.code)}, which was not to change"))
            return self._invented.append(sent)
        spans += revising.lead(old, sent, self.brief)
        if not spans and self.may_remove and self.brief.target == old.lines:
            spans = revising.dropped_decorators(old, sent, self.brief)
        self._spans += spans
        return None

    def _may_change(self, old: Item, sent: Item) -> bool:
        """Shown one function, a small model makes up the rest of its class. That must not replace the real code."""
        if self.brief.shows(*old.lines) or only_adds(old.code, sent.code):
            return True
        if old.kind == "value" and (self.brief.fixing or self.brief.names(old.name)):
            return True
        is_an_edit = likeness(old.code, sent.code) >= ALIKE and len(sent.code) > ALIKE * len(old.code)
        return self.brief.target is not None and is_an_edit and old.kind != "docstring"

    def _check_fields(self, text: str, written: str) -> None:
        """New code may depend on a field that only a made-up constructor sets."""
        for sent in self._invented:
            fields = set(_FIELD.findall(sent.code)) & set(_FIELD.findall(written)) - words(self.file.parsed.text)
            unset = [
                name for name in sorted(fields) if not re.search(rf"\.{name} ?(?::[^=\n]+)?=[^=]|\b{name}\(", text)
            ]
            if unset:
                raise Unplaceable(f"it sets {clip(unset[0])} in a version of {clip(sent.name)} that it made up")

    def _is_wanted(self, new: Item, sent: list[Item], found: twins.Twins, holder: Item | None) -> bool:
        """A fix adds only what the failure or the other code names, since models append demonstrations."""
        if not self.brief.fixing or (holder and new.is_listed and holder.name not in _EXPORT_LISTS):
            return True
        if holder and _SPECIAL_METHOD.fullmatch(new.name) and self.brief.names(holder.name):
            return True  # The language calls it, so nothing names it.
        users = (each for each in sent if each is not new and (each in found or each.kind in ("function", "type")))
        is_used = any(new.name in each.identifiers for each in users)
        return new.is_definition and (is_used or self.brief.names(new.name.rpartition(".")[2]))

    def _add(
        self, new: Item, sent: list[Item], holder: Item | None, found: twins.Twins, slots: dict[Item, Slot]
    ) -> None:
        _check_is_whole(new)
        is_method = not holder and self._is_method(new, sent)
        if holder:
            pool = [each for each in holder.members if each.is_listed == new.is_listed] or holder.members
        else:
            pool = self._class_members(found) if is_method else twins.statements_around(self.file, self.brief)
        if pool and not holder and new.kind == "scope" and pool[0].parent and pool[0].parent.name.endswith(")"):
            pool = pool[0].parent.siblings  # A group of tests goes beside the other, not into it.
        if not pool:
            text = self.file.parsed.text
            end = len(text) if imports.home(self.file) is self.file else imports.home(self.file).end
            return self._spans.append(Span(end, end, f"{_spelled(new, '', new.code)}\n"))
        below = sent[sent.index(new) + 1 :][:1]
        if new.kind == "comment" and below and below[0] in slots:
            slot = slots[below[0]]
        else:
            slot = positions.slot_for(new, sent, pool, found, slots, self.near)
        slots[new] = slot
        like = slot.anchor
        code = revising.recast(new, like) if is_method else moved(new.parsed, new.start, new.end, like.indent)
        entries = self._additions.setdefault(slot, [])
        entries.append(Entry(new, _spelled(new, like.indent, code, with_remark=not like.is_listed)))
        entries.sort(key=lambda entry: entry.item.start)
        return None

    def _is_method(self, new: Item, sent: list[Item]) -> bool:
        near, language = self.near, new.parsed.language
        if twins.is_method(new) or (new.indent and any(twins.is_method(it) and it.indent == new.indent for it in sent)):
            return True
        if not near or not (near.is_member or near.owner) or new.kind != "function" or new.owner:
            return False
        uses_this = language in SCRIPTS and "this" in words(new.code) and not new.name[:1].isupper()
        return uses_this or (language == "cpp" and near.is_member)

    def _class_members(self, found: twins.Twins) -> list[Item]:
        """Those of the class that a method without a class around it is meant for."""
        for known in (self.near, *found.values()):
            if known and known.owner:
                return [each for each in known.siblings if each.owner == known.owner]
            if known and known.is_member:
                return known.siblings
            if known and known.kind == "type" and known.members:
                return known.members
        scope = imports.home(self.file).members
        classes = [each.members for each in scope if each.body and any(it.kind == "function" for it in each.members)]
        owners = {each.owner for each in scope if each.owner.endswith(".prototype")}
        classes += [[each for each in scope if each.owner == owner] for owner in owners]
        classes = classes or [each.members for each in scope if each.kind == "type" and each.members]
        named = [members for members in classes if members[0].parent and self.brief.names(members[0].parent.name)]
        if len(named or classes) > 1:
            raise Ambiguous("it holds a method without its class, and the file has several classes")
        if not classes and self.file.parsed.language != "python":
            raise Unplaceable("it holds a method, and the file has no class for it")
        return (named or classes or [scope])[0]

    def _remove(self, old: Item, gone: list[Item]) -> None:
        has_moved = old.kind == "value" and not old.name.isupper() and any(each.kind == "statement" for each in gone)
        if not (old.is_listed or old.kind == "statement" or has_moved):
            self.removed += removals.labels(old)
        slot = next((slot for slot in self._additions if slot.anchor is old), None)
        span = items.removal(old, gone)
        if slot and (old.is_listed or slot.is_before or span.start == old.top):
            # What was to go beside it takes its place.
            self._spans.append(Span(old.top, old.end, positions.joined(old, self._additions.pop(slot))))
        else:
            self._spans += lists.removed(old.parsed, old.top, old.end) if old.is_listed else [span]


def _without_repeats(sent: list[Item]) -> list[Item]:
    """Of a function that was sent twice, the second version is the corrected one."""

    def key(item: Item) -> object:
        return (item.header, *map(item.parsed.of, item.decorators)) if item.kind == "function" else item

    return sorted({key(each): each for each in sent}.values(), key=sent.index)


def _merges_by_member(old: Item, sent: Item, brief: Brief) -> bool:
    if not old.body or not sent.body or old.body.type != sent.body.type:
        return False
    before, after = ([each for each in item.members if each.kind != "comment"] for item in (old, sent))
    if not before or (
        old.parsed.language == "python" and not old.parsed.starts_line(before[0].start) and old.kind == "type"
    ):
        return False
    if old.kind != "value" or old.name in _EXPORT_LISTS or any(each.function for each in before):
        return True
    names = [[each.name or normal(each.code) for each in members] for members in (before, after)]
    is_flat = not any(each.body for each in before)
    is_reordered = is_flat and names[0] != names[1] and sorted(names[0]) == sorted(names[1])
    is_aligned = 2 * sum(one == other for one, other in zip(*names, strict=False)) >= len(before) == len(after)
    are_numbers = len(before) == len(after) and all(each.code.lstrip("-")[:1].isdigit() for each in before)
    is_positional = not all(each.name for each in before) and (old.body.type == "tuple" or is_aligned or are_numbers)
    is_whole_fix = brief.fixing and 2 * len(after) > len(before)
    return not (is_reordered or is_positional or is_whole_fix)


def _check_is_whole(new: Item) -> None:
    """Refuses new code that is only a promise. Abstract methods, overloads and protocols may have no body."""
    decorators = " ".join(map(new.parsed.of, new.decorators))
    if re.search(r"abstract|overload", decorators) or re.match(r"class \w+\(.*(?:Protocol|ABC)", new.code):
        return
    if new.parent and new.parent.kind == "type" and re.match(r"class \w+\(.*Protocol", new.parent.code):
        return
    if new.function and stubs.is_stub(new.parsed, new.function) and stubs.promises_code(new.parsed, new.function):
        raise Unplaceable(f"it holds only a stub of {clip(new.name)}")
    for member in new.members if new.kind == "type" else []:
        _check_is_whole(member)


def _spelled(new: Item, indent: str, code: str, *, with_remark: bool = True) -> str:
    """`code` with the comments and decorators that were sent with it."""
    lead = moved(new.parsed, new.top, new.start, indent)
    if "\n" in lead:
        lead = lead.rstrip(" \t") + indent
    if not new.remark:
        return lead + code
    remark = new.parsed.of(new.remark)
    if with_remark:
        return lead + code + new.parsed.text[new.end : new.remark.start_byte].lstrip(",") + remark
    return f"{lead}{remark}\n{indent}{code}"
