"""From a block of a model's reply to the file's new text. All texts have LF line ends.

Whatever the block leaves out stays, and whatever it adds is written. If that cannot be done safely, it is refused.

A program is read as a tree of items. `twins` pairs each item of the reply with the one that it is a new version of,
`revising` edits those, `positions` places the others, and `placer` drives them. `fragments` handles a few loose lines,
`patching` a diff, and `snippets` the files that we have no grammar for.
"""

import re
from collections import Counter
from dataclasses import replace

from agentic_workspace.base.texts.text import indent_of
from agentic_workspace.base.texts.words import clip, some
from agentic_workspace.features.syntax import fences, items, stubs, style
from agentic_workspace.features.syntax.check import new_error
from agentic_workspace.features.syntax.definitions import definitions
from agentic_workspace.features.syntax.items import Item
from agentic_workspace.features.syntax.languages import language_of
from agentic_workspace.features.syntax.likeness import ALIKE, likeness, normal
from agentic_workspace.features.syntax.merging import (
    demonstrations,
    fragments,
    patching,
    prose,
    received,
    snippets,
    twins,
)
from agentic_workspace.features.syntax.merging.brief import Ambiguous, Brief, Unplaceable
from agentic_workspace.features.syntax.merging.placer import Placer
from agentic_workspace.features.syntax.parsed import descendants

__all__ = ["Ambiguous", "Unplaceable", "merge", "merge_definitions"]

MAX_CHARS = 1_000_000
MAX_CODE_LINES = 5_000
_ONLY_IN_A_FUNCTION = re.compile(r"(?:return|yield|break|continue)\b|(?:self|this)\.")


def merge(
    name: str,
    text: str,
    code: str,
    *,
    target: tuple[int, int] | None = None,
    is_part: bool = False,
    request: str = "",
    after: int = 0,
    fixing: bool = False,
) -> str:
    """The file `name`, which holds `text`, with `code` merged in. If `code` changes nothing, that is `text` itself.

    `target` is the range of lines, counted from 1, that the model was shown in order to change them. With `is_part`
    it is a window inside a definition. `after` is a line of the definition beside which new ones go. Only what
    `request` names may go missing. With `fixing` as little as possible changes: comments and docstrings stay as they
    are, and new definitions are added only if `request` or the other code names them. A special method
    is added if `request` names its class.

    Raises `Unplaceable` if the code has no safe place, or would break the file's syntax.
    """
    if len(text) > MAX_CHARS or code.count("\n") > MAX_CODE_LINES:
        raise Unplaceable(
            f"the limits are {MAX_CHARS:,} characters in the file and {MAX_CODE_LINES:,} lines of new code"
        )
    if target and target[0] == 1 and after >= text.rstrip().count("\n") + 1 and not is_part:
        after = 0  # The end of a file that was shown whole points to no definition.
    brief, code = Brief(target, request, after, fixing), fences.unwrapped(name, code)
    if not code.strip():
        raise Unplaceable("it is empty")
    try:
        new = _merged(name, text, code, brief, is_part)
    except RecursionError:
        raise Unplaceable("the code is nested too deeply") from None
    if stand_in := _new_elision(name, text, new):
        raise Unplaceable(f"it has a stand-in for code that the file does not have: {clip(stand_in)}")
    if error := new_error(name, text, new):
        raise Unplaceable(f"it has a syntax error: {error.message}")
    if lost := [each for each in _defined(name, text) - _defined(name, new) if not brief.names_all_of(each)]:
        raise Unplaceable(f"it would remove {some(sorted(lost))}, which the request does not name")
    return new


def merge_definitions(name: str, text: str, code: str) -> str:
    """`merge` for a caller that must send whole definitions, and so cannot mean some lines inside one."""
    file = items.read(language_of(name) or "", text)
    sent = received.read(received.tidied(code, file.parsed), file)
    if not any(
        each.is_definition or each.body or each.function or each.kind == "import" for each in sent
    ) or _is_fragment(sent, file, Brief()):
        raise Unplaceable("it holds no whole function or class. Send one from its first line")
    return merge(name, text, code)


def _merged(name: str, text: str, code: str, brief: Brief, is_part: bool) -> str:
    if replacements := patching.replacements(name, text, code):
        for each in replacements:
            if any(map(str.strip, each.old)):
                text = patching.applied(text, each, brief)
            else:
                text = _merged(name, text, "\n".join(each.new), brief, is_part=False)
        return text
    language = language_of(name)
    if not text.strip():
        return code.strip("\n") + "\n"
    if not language:
        return snippets.merged(name, text, code, brief)
    file = items.read(language, text)
    code = received.with_exports_as_in(file, received.tidied(code, file.parsed))
    if brief.target and new_error(name, None, text) and (mended := _instead_of_broken(text, code, brief.target)):
        return mended if not new_error(name, None, mended) else fragments.placed(name, language, text, code, brief)
    sent = received.read(code, file)
    if (is_part and not _is_new_code(sent, file, brief)) or _is_fragment(sent, file, brief):
        return _with_fragment(name, file, code, sent, brief)
    return _with_items(name, file, code, sent, brief)


def _with_fragment(name: str, file: Item, code: str, sent: list[Item], brief: Brief) -> str:
    """Imports that come with the lines still go to the top of the file."""
    language, text = file.parsed.language, file.parsed.text
    imported = [each for each in sent if each.kind == "import" and not each.indent and each.code not in text]
    for each in imported:
        code = code.replace(each.code, "", 1)
    new = fragments.placed(name, language, text, code, brief)
    if not imported or new == text:
        return new
    return Placer(items.read(language, new), replace(brief, target=None, after=1), may_remove=False).placed(imported)


def _with_items(name: str, file: Item, code: str, sent: list[Item], brief: Brief) -> str:
    language = file.parsed.language
    broken = [each for each in sent if each.node.has_error]
    if broken and brief.fixing:
        sent = [each for each in sent if each not in broken or each.kind in ("function", "type")]
    elif language not in ("c", "cpp") and broken and (error := new_error(name, None, code)):
        raise Unplaceable(f"it has a syntax error: {error.message}")
    base = name.rpartition("/")[2]
    sent = [each for each in demonstrations.left_out(sent, file, brief) if not _is_about(each, base)]
    placer = Placer(file, brief, may_remove=not any(map(stubs.is_elision, code.split("\n"))))
    new = placer.placed(sent)
    if placer.removed and set(placer.removed) & _names_in(items.read(language, new)):
        return Placer(file, brief, may_remove=False).placed(sent)  # It is still in use, so it was not meant to go.
    return new


def _names_in(file: Item) -> set[str]:
    """A string may name a definition too, as in `__all__`."""
    return file.identifiers | set(items.strings_in(file))


def _is_about(item: Item, file_name: str) -> bool:
    """Whether it is a remark to the reader, such as "Add this to util.py", or an import of the file itself."""
    if item.kind == "comment":
        return file_name in item.code
    stem = re.escape(file_name.rpartition(".")[0])
    return item.kind == "import" and bool(
        re.search(rf"""^from \.?{stem} import|['"]\./{stem}(?:\.\w+)?['"]""", item.code)
    )


def _is_new_code(sent: list[Item], file: Item, brief: Brief) -> bool:
    """Asked for some lines of a window, a model may answer with a new function instead."""
    functions = [each for each in sent if each.kind in ("function", "type")]
    is_known = any(any(file.named(each.name)) or each.node.has_error for each in functions)
    return bool(functions) and not is_known and not brief.fixing and sent[0].kind in ("import", "function", "type")


def _is_fragment(sent: list[Item], file: Item, brief: Brief) -> bool:
    """Whether the reply is some lines from inside a function. `y = 1` could also be a new constant."""
    code = [each for each in sent if each.kind not in ("import", "comment")]
    if not code:
        return not any(each.kind == "import" for each in sent)
    if any(each.kind in ("function", "type", "scope") or each.function for each in code):
        return False
    if any(each.node.has_error or _ONLY_IN_A_FUNCTION.match(each.code) for each in code):
        return True
    outer = twins.statements_around(file, brief)
    if all(each.kind == "value" and any(old.name == each.name for old in outer) for each in code):
        return False
    if brief.fixing:
        return True
    inner = _lines_in_functions(file, brief)
    lines = [line for each in code for line in each.code.split("\n") if len(line.strip()) > fragments.MIN_ANCHOR_CHARS]
    if {normal(line) for line in lines} & {normal(line) for line in inner}:
        return not any(each.body for each in code)
    is_constant = all(each.kind == "value" and each.name.isupper() for each in code)
    near = twins.sibling(file, brief)
    if near and near.function and brief.target and not brief.after:
        return not is_constant
    is_outer = any(likeness(old.code, each.code) >= ALIKE for old in outer for each in code if old.kind == each.kind)
    is_inner = any(likeness(old, line) >= 0.8 for old in inner for line in lines[:3])
    return is_inner and not is_outer and not is_constant


def _lines_in_functions(file: Item, brief: Brief) -> list[str]:
    if brief.after and not brief.target:
        return []
    parsed = file.parsed
    functions = (node for node in descendants(parsed.root) if node.child_by_field_name("parameters"))
    ranges = [(parsed.line_at(node.start_byte), parsed.line_at(node.end_byte)) for node in functions]
    numbers = {line for first, last in ranges for line in range(first + 1, last + 1) if brief.shows(line, line)}
    lines = parsed.text.split("\n")
    return [lines[number - 1] for number in sorted(numbers)[: MAX_CODE_LINES // 5]]


def _instead_of_broken(text: str, code: str, target: tuple[int, int]) -> str | None:
    """Code that does not parse has no definitions to go by. A reply that is much like all of it takes its place."""
    lines, new = text.split("\n"), code.split("\n")
    old = lines[target[0] - 1 : target[1]]
    if likeness("\n".join(old), code) < 0.85 or any(map(stubs.is_elision, new)):
        return None
    new = style.shifted(new, indent_of(new[0]), indent_of(next(filter(str.strip, old), "")))
    return "\n".join([*lines[: target[0] - 1], *new, *lines[target[1] :]])


def _defined(name: str, text: str) -> set[str]:
    """The file's functions, types and sections, apart from a document's title and what is inside a function."""
    found = (each for each in definitions(name, text) if each.kind != "value" and not each.signature.startswith("# "))
    return {each.name for each in found if all(parent.kind != "function" for parent in each.parents)}


def _new_elision(name: str, old: str, new: str) -> str:
    added = Counter(new.split("\n")) - Counter(old.split("\n"))
    is_code = language_of(name) is not None
    suspects = (
        line
        for line in added
        if stubs.says_code_is_omitted(line) or (is_code and line.strip()[1:] in (" ...", "/ ..."))
    )
    return "" if prose.is_prose(name) else next(suspects, "").strip()
