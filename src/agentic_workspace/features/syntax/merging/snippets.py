"""Merges a snippet into a file that is no program we can parse: a configuration, a list, a document or a script."""

import re
from dataclasses import replace

from agentic_workspace.base.texts.text import Span, apply
from agentic_workspace.base.texts.words import clip
from agentic_workspace.features.syntax import items
from agentic_workspace.features.syntax.items import Item
from agentic_workspace.features.syntax.languages import extension_of, is_markdown
from agentic_workspace.features.syntax.merging import configs, outlines, prose, received
from agentic_workspace.features.syntax.merging.brief import Ambiguous, Brief, Unplaceable
from agentic_workspace.features.syntax.merging.placer import Placer
from agentic_workspace.features.syntax.parsed import COMMENTS, Parsed, outermost

_ASSIGNED = "_ = "
"""In front of JSON, this makes it JavaScript, whose objects we can merge without losing their layout."""


def merged(name: str, text: str, code: str, brief: Brief) -> str:
    if extension_of(name) in ("json", "jsonc") or (text.startswith("{\n") and name.endswith("rc")):
        return _json(text, code, brief)
    ended = text if text.endswith("\n") else text + "\n"
    if read := outlines.reader_for(name):
        new = configs.merged(read, ended, code, brief)
    elif is_markdown(name):
        new = prose.merged_document(name, ended, code, brief)
    else:
        new = prose.merged_lines(name, ended, code, brief)
    return text if new == ended else new


def _json(text: str, code: str, brief: Brief) -> str:
    file = items.read("javascript", _ASSIGNED + text.lstrip())
    code = received.tidied(code, file.parsed).strip().removesuffix(",")
    comments = outermost(Parsed("javascript", code).root, COMMENTS) if "//" in code or "/*" in code else []
    code = apply(code, [Span(each.start_byte, each.end_byte, "") for each in comments])
    sent = items.read("javascript", _ASSIGNED + (code if code.lstrip()[:1] in "{[" else f"{{\n{code}\n}}"))
    if file.node.has_error:
        return prose.merged_lines("broken.json", text, code, brief)
    old, new = (next((each for each in root.members if each.body), None) for root in (file, sent))
    if sent.node.has_error or not old or not new:
        raise Unplaceable("it is not valid JSON")
    placer = Placer(file, replace(brief, target=brief.target or old.lines, after=0, fixing=False), may_remove=True)
    if holder := _inner_object(old, new, brief, is_bare=code.lstrip()[:1] not in "{["):
        result = placer.placed(new.members, holder)
    elif old.body and new.body and old.body.type != new.body.type:
        raise Unplaceable("it is another kind of JSON value than the file holds")
    else:
        result = placer.placed([new])
    return text[: len(text) - len(text.lstrip())] + result.removeprefix(_ASSIGNED)


def _inner_object(old: Item, new: Item, brief: Brief, is_bare: bool) -> Item | None:
    """The object that keys belong in when they came without the keys around them. None for the outermost one."""
    keys = [each.name for each in new.members if each.name]
    if not keys or set(keys) & {each.name for each in old.members}:
        return None
    having = list(
        dict.fromkeys(each.parent for key in keys for each in old.named(key) if each.parent and each.parent.body)
    )
    having = [each for each in having if each.body and each.body.type == "object"]
    objects = [each for each in old.members if each.body and each.body.type == "object" and each.members]
    named = [each for each in having or objects if brief.names_section(each.name)]
    if not is_bare and any(each.body for each in new.members) and not named:
        return None
    if len(named or having) > 1:
        raise Ambiguous(f"{clip(keys[0])} may belong in several places, and it does not say which")
    if named or having:
        return (named or having)[0]
    around = [each for each in old.around(brief.after) if each.body and each.body.type == "object"]
    if around:
        return around[-1]
    is_dependency = is_bare and all(re.search(r':\s*"[~^]\d', each.code) for each in new.members)
    return next((each for each in objects if each.name == "dependencies"), None) if is_dependency else None
