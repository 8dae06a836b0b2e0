"""Merges a snippet into a configuration file: a key that the file has is changed, and any other is added."""

import re
from typing import Any

from agentic_workspace.base.texts.text import Span, apply, indent_of
from agentic_workspace.base.texts.words import clip
from agentic_workspace.features.syntax import stubs, style
from agentic_workspace.features.syntax.likeness import ALIKE, likeness, normal, words
from agentic_workspace.features.syntax.merging import outlines
from agentic_workspace.features.syntax.merging.brief import Ambiguous, Brief, Unplaceable
from agentic_workspace.features.syntax.merging.outlines import Key, Reader


def merged(read: Reader, text: str, code: str, brief: Brief) -> str:
    lines = [line for line in code.strip("\n").split("\n") if not stubs.is_elision(line) or line in text]
    own, usual = style.unit_of(code), style.unit_of(text)
    if own and usual and own != usual and read is outlines.css:
        lines = [style.with_unit(line, own, usual) for line in lines]
    code = "\n".join(lines) + "\n"
    return _Merger(read, text, code, brief).result()


class _Merger:
    def __init__(self, read: Reader, text: str, code: str, brief: Brief) -> None:
        self.read, self.text, self.code, self.brief = read, text, code, brief
        self.old, self.new = read(text), read(code)
        self.spans: list[Span] = []

    def result(self) -> str:
        if not self.new.children:
            raise Unplaceable("it holds no setting")
        if not self.old.children:
            return self.text + self.code
        known = {each.name for each in self.old.children}
        loose = [each for each in self.new.children if not each.is_group]
        if not loose or any(each.name in known for each in loose):
            loose = []
        else:
            self._merge(self._parent_of(loose), loose)
        self._merge(self.old, [each for each in self.new.children if each not in loose])
        return apply(self.text, sorted(self.spans, key=lambda span: span[:2]))

    def _parent_of(self, loose: list[Key]) -> Key:
        """Where keys belong that came without the section or the keys around them."""
        parents = [each for each in self.old.descendants() if each.children]
        is_item = loose[0].name.startswith("- ")
        parents = [each for each in parents if each.children[0].name.startswith("- ") == is_item]
        having = [each for each in parents if {it.name for it in each.children} & {it.name for it in loose}]
        titles = {each: re.split(r"[. ]", each.name.strip("[]"))[-1] for each in having or parents}
        named = [each for each, title in titles.items() if self.brief.names_section(title)]
        around = [each for each in titles if self._lines(each)[0] <= self.brief.after <= self._lines(each)[1]]
        if around or len(named or having) == 1:
            return around[-1] if around else (named or having)[0]
        top = self.old.children
        fits_the_top = top[0].name.startswith("- ") == is_item and not top[0].is_group
        if fits_the_top and not having and not (parents and self._indent(self.code, loose[0])):
            return self.old
        shown = [each for each in named or having or parents if self.brief.shows(*self._lines(each))]
        if len(shown) != 1:
            raise Ambiguous(f"{clip(loose[0].name)} may belong in several places, and it does not say which")
        return shown[0]

    def _merge(self, parent: Key, sent: list[Key]) -> None:
        twins: dict[Key, Key] = {}
        for new in sent:
            namesakes = [old for old in parent.children if old.name == new.name and old not in twins.values()]
            if namesakes:
                twins[new] = max(namesakes, key=lambda old: likeness(self._old(old), self._new(new)))
        for new, old in twins.items():
            self._revise(old, new)
        added = [new for new in sent if new not in twins]
        for old in self._meant_to_go(parent, twins, added):
            if added:
                self.spans.append(Span(old.start, old.end, self._spelled(added.pop(0), old)))
            else:
                start = self.text.rfind("\n", 0, old.top) + 1
                is_alone = not self.text[start : old.top].strip() and self.text[old.end] == "\n"
                self.spans.append(Span(start, old.end + 1, "") if is_alone else Span(old.start, old.end, ""))
        for new in added:
            self._add(parent, new, [twins.get(each) for each in sent[sent.index(new) :]])

    def _meant_to_go(self, parent: Key, twins: dict[Key, Key], added: list[Key]) -> list[Key]:
        """What the request names, if the reply repeats all else that was shown and changes none of it."""
        shown = (old for old in parent.children if self.brief.shows(*self._lines(old)))
        missing = [old for old in shown if old not in twins.values()]
        is_swap = len(missing) == len(added) == 1 and likeness(missing[0].name, added[0].name) >= ALIKE
        is_unchanged = all(normal(self._old(old)) == normal(self._new(new)) for new, old in twins.items())
        names = (old.name.strip("[]").rpartition(": ")[2] for old in missing)
        kept = words(added[0].name) if is_swap else set()
        is_named = all(self.brief.names_all_of(" ".join(words(name) - kept)) for name in names)
        return missing if is_named and is_unchanged and (twins or is_swap) and len(added) in (0, len(missing)) else []

    def _revise(self, old: Key, new: Key) -> None:
        before, after = self.text[old.start : old.head_end], self.code[new.start : new.head_end]
        if old.children:
            if not new.children and words(after) - words(before) and not old.name.startswith("- "):
                if not self.brief.names(old.name):
                    raise Unplaceable(f"it puts one value in the place of all that is under {clip(old.name)}")
                return self.spans.append(Span(old.start, old.end, self._spelled(new, old)))
            if not words(after) <= words(before):
                self.spans.append(Span(old.start, old.head_end, after))
            return self._merge(old, new.children)
        is_bare_name = self.read is outlines.requirements and re.fullmatch(r"[\w.-]+", after)
        if normal(self._old(old)) == normal(self._new(new)) or is_bare_name or (old.is_group and not new.children):
            return None
        spelled = self._spelled(new, old)
        remark = re.search(r"\s+# [^\"'\n]*$", before)
        if self.read is outlines.toml and not old.is_group:
            spelled = _with_left_out_entries(before, spelled, self.brief)
        elif self.read is outlines.css and before.endswith(";"):
            spelled = spelled.removesuffix(";") + ";"
        if remark and "#" not in spelled and "\n" not in spelled:
            spelled += remark[0]
        return self.spans.append(Span(old.start, old.end, spelled))

    def _add(self, parent: Key, new: Key, following: list[Key | None]) -> None:
        alike = [old for old in parent.children if old.is_group == new.is_group]
        below = next(filter(None, following), None)
        if (not alike and not new.is_group) or new.name.startswith("@import"):
            below = parent.children[0]
        anchor = below or (alike or parent.children)[-1]
        indent = self._indent(self.text, anchor)
        is_inline = bool(self.text[self.text.rfind("\n", 0, anchor.start) + 1 : anchor.start].strip())
        gap = " " if is_inline else ("\n\n" if self._is_spaced(parent, new) else "\n") + indent
        spelled = self._spelled(new, anchor, new.top)
        if below:
            return self.spans.append(Span(anchor.top, anchor.top, spelled + gap))
        lacks_semicolon = self.read is outlines.css and self.text[anchor.end - 1] not in ";}"
        end = anchor.end if is_inline or lacks_semicolon else self.text.index("\n", anchor.end)
        return self.spans.append(Span(end, end, (";" if lacks_semicolon else "") + gap + spelled))

    def _is_spaced(self, parent: Key, new: Key) -> bool:
        if len(parent.children) < 2:
            return new.is_group and bool(new.children) and "\n" in self._new(new)
        is_apart = self.text.count("\n", parent.children[-2].end, parent.children[-1].top) > 1
        return (is_apart and bool(new.children)) or (new.top < new.start and parent is self.old)

    def _spelled(self, new: Key, like: Key, start: int | None = None) -> str:
        """The text of `new` at the indentation of `like`."""
        own = self._indent(self.code, new)
        lines = (own + self.code[new.start if start is None else start : new.end]).split("\n")
        return "\n".join(style.shifted(lines, own, self._indent(self.text, like))).lstrip()

    def _old(self, key: Key) -> str:
        return self.text[key.start : key.end]

    def _new(self, key: Key) -> str:
        return self.code[key.start : key.end]

    def _lines(self, old: Key) -> tuple[int, int]:
        return self.text.count("\n", 0, old.start) + 1, self.text.count("\n", 0, old.end) + 1

    @staticmethod
    def _indent(text: str, key: Key) -> str:
        return indent_of(text[text.rfind("\n", 0, key.start) + 1 : key.start])


def _with_left_out_entries(old: str, new: str, brief: Brief) -> str:
    """For one TOML key. An array or an inline table keeps the entries that `new` leaves out."""
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    try:
        document, sent = tomlkit.parse(old), tomlkit.parse(new)
    except TOMLKitError:
        return new
    return tomlkit.dumps(document) if _update(document, sent, brief) else new


def _update(old: Any, new: Any, brief: Brief) -> bool:
    """Changes `old` in place, or returns False if `new` is simply another value."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in new.items():
            if key not in old or (old[key] != value and not _update(old[key], value, brief)):
                old[key] = value
        return True
    if not (isinstance(old, list) and isinstance(new, list) and old and all(isinstance(it, str | dict) for it in old)):
        return False
    before, after = ([outlines.package_of(str(entry)) for entry in entries] for entries in (old, new))
    missing = [name for name in before if name not in after]
    for name, entry in zip(after, new, strict=True):
        if name not in before:
            old.append(entry)
        elif entry != name and old[before.index(name)] != entry:
            old[before.index(name)] = entry
    if len(missing) < len(before) and all(map(brief.names_all_of, missing)):
        for name in reversed(missing):
            del old[before.index(name)]
    return True
