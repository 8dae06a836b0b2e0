"""Reads a block of code from a model as items, without what is no part of the change."""

import re
from itertools import product

from agentic_workspace.base.texts.text import Span, apply, indent_of
from agentic_workspace.features.syntax import imports, items, shapes, stubs, style
from agentic_workspace.features.syntax.brief import Brief
from agentic_workspace.features.syntax.items import Item
from agentic_workspace.features.syntax.languages import SCRIPTS
from agentic_workspace.features.syntax.likeness import likeness, normal, words
from agentic_workspace.features.syntax.parsed import COMMENTS, Parsed, ancestors, outermost

_OUTPUT = re.compile(r"\b(?:p?print|console\.\w+|assert|printf|puts|println|Println|Printf|cout)\b")
_IMPORT_LINES = re.compile(r"(?:\s*(?:import [^\n(]+|(?:const|let|var) [^=\n]+= require\(.+)\n)*")
_EXPORTED = re.compile(r"(?:module\.)?exports\b|export\b|__all__")


def tidied(code: str, like: Parsed) -> str:
    """`code` in the file's style, and with its elisions in a form that parses."""
    lines = code.strip("\n").split("\n")
    if like.language == "python":
        _restore_first_indent(lines)
    known, above = set(map(str.strip, like.text.split("\n"))), ""
    for at, line in enumerate(lines):
        is_dots = line.strip() in ("...", "...,", "…")
        if like.language != "python" and is_dots:
            lines[at] = f"{indent_of(line)}// ..."
        elif like.language == "python" and is_dots and above.endswith((",", "{", "[")):
            lines[at] = f"{indent_of(line)}# ..."
        elif like.language == "python" and above.endswith(":") and stubs.is_elision(line) and line.strip() not in known:
            lines[at] = f"{indent_of(line)}..."
        above = lines[at].rstrip() if lines[at].strip()[:1] not in ("", "#") else above
    code = "\n".join(lines)
    if like.language != "python":
        code = re.sub(r"(?<=[)>\w] )\{ ?(?:\.\.\.|…) ?\}", "{ /* ... */ }", code)
    return style.restyled(code, like)


def read(code: str, file: Item) -> list[Item]:
    """The items of `code`. Members that came without their class or object are read as if inside one."""
    language = file.parsed.language
    code = _without_outer_elisions(Parsed(language, code), file)
    plain = items.read(language, code + "\n")
    is_labelled = any(each.node.type == "labeled_statement" for each in plain.members)
    if not plain.node.has_error and not is_labelled:
        return plain.members
    if language not in (*SCRIPTS, "java"):
        return plain.members
    leading = _IMPORT_LINES.match(code)
    start = leading.end() if leading else 0
    # An example may follow the members.
    ends = [len(code), *reversed([match.end() for match in re.finditer(r"(?m)^ {0,4}\}[,;]?$", code)][-3:])]
    openers = ("_ = {", "class _ {") if is_labelled else ("class _ {", "_ = {")
    for end, opener in product(ends, openers):
        wrapped = items.read(language, f"{code[:start]}{opener}\n{code[start:end]}\n}};{code[end:]}")
        found = [item for each in wrapped.members for item in (each.members if each.name == "_" else [each])]
        if not wrapped.node.has_error and not any(map(_is_control_flow, found)):
            return found
    return plain.members


def without_demonstration(sent: list[Item], file: Item, brief: Brief) -> list[Item]:
    """Small models like to end with an example of how the code is used, and import what that needs."""
    known = {normal(each.code) for each in imports.home(file).members}
    defining = [
        each for each in sent if each.kind in ("function", "type") and not _is_example_main(each, sent, file, brief)
    ]
    if not defining:
        return sent
    trailing = [
        each for each in sent if each.start > defining[-1].start or (each.name == "main" and each not in defining)
    ]
    defined = {each.name for each in defining}
    is_script = any(each.kind == "statement" and normal(each.code) in known for each in sent)
    may_print = is_script or (brief.names("print") and not any(_OUTPUT.search(each.code) for each in defining))
    shown: list[Item] = []
    for each in reversed(trailing):
        if (
            normal(each.code) in known
            or _EXPORTED.match(each.code)
            or _is_known(each, {it.code for it in sent}, file, brief)
        ):
            continue
        feeds = any(each.identifiers & later.identifiers & _variables(trailing) for later in shown)
        if feeds or (_is_example(each, defined, brief) and not (may_print and each.kind == "statement")):
            shown.append(each)
    if shown:
        shown += [each for each in trailing if each.kind == "comment"]
    kept = [each for each in sent if each not in shown]
    for_example = {name for each in shown for name in each.identifiers}
    for_example -= {name for each in kept if each.kind != "import" for name in each.identifiers}
    unused = [each for each in kept if each.kind == "import" and imports.bindings(each)]
    return [each for each in kept if each not in unused or not imports.is_used(each, for_example)]


def with_exports_as_in(file: Item, code: str) -> str:
    """A model ends with `module.exports = ...` whatever the file does, which would undo the other exports."""
    text = file.parsed.text
    if file.parsed.language not in SCRIPTS or not (
        sent := re.search(r"(?m)^module\.exports = (\{[\w\s,]*\}|\w+);?$", code)
    ):
        return code
    if sent[0] in text.split("\n"):
        return code
    names = re.findall(r"\w+", sent[1])
    is_new_value = code.strip() == sent[0] and sent[1][0] != "{" and not re.search(r"exports(?: = \{|\.)", text)
    if is_new_value or not all(
        re.search(rf"\b(?:function|class|const|let|var)\b.*\b{name}\b", text + code) for name in names
    ):
        return code
    whole = next((each for each in imports.home(file).members if each.code.startswith("module.exports =")), None)
    if whole and whole.body:
        statements = [f"module.exports = {{ {', '.join(names)} }};"] if sent[1][0] != "{" else [sent[0]]
    elif whole or re.search(r"(?m)^\s*(?:module\.)?exports(?:\.\w+)? = ", text):
        exported = words(" ".join(re.findall(r"(?m)^\s*(?:module\.)?exports\b.*", text)))
        prefix = "exports" if re.search(r"(?m)^\s*exports\.\w+ = ", text) else "module.exports"
        statements = [f"{prefix}.{name} = {name};" for name in names if name not in exported]
    elif re.search(r"(?m)^export ", text):
        exported = words(" ".join(re.findall(r"(?m)^export (?:\{[^}]*|[^(=\n]*)", f"{text}\n{code}")))
        statements = [f"export {{ {name} }};" for name in names if name not in exported]
    else:
        return code
    return code.replace(sent[0], "\n".join(statements))


def _restore_first_indent(lines: list[str]) -> None:
    """Some models trim the start of a block, and so the indentation of its first method."""
    body = next((at for at, line in enumerate(lines) if line.rstrip().endswith(":")), len(lines)) + 1
    is_trimmed = re.match(r"@|(?:async )?def ", lines[0]) and lines[body:] and lines[body].startswith(" " * 8)
    if is_trimmed and all(line.startswith(" ") for line in lines[1:] if line.strip()):
        lines[0] = "    " + lines[0]


def _without_outer_elisions(parsed: Parsed, file: Item) -> str:
    """Between definitions they say nothing, since whatever a reply leaves out stays."""
    spans = []
    for comment in outermost(parsed.root, COMMENTS):
        is_inner = any("function" in each.type or "method" in each.type for each in ancestors(comment))
        is_loose = parsed.root.has_error and parsed.indent_at(comment.start_byte)
        said = parsed.of(comment)
        if stubs.is_elision(said) and not is_inner and not is_loose and said not in file.parsed.text:
            spans.append(Span(comment.start_byte, parsed.end_of(comment), ""))
    return apply(parsed.text, spans)


def _is_control_flow(member: Item) -> bool:
    return member.name in ("if", "for", "while", "switch", "catch", "return")


def _is_example_main(item: Item, sent: list[Item], file: Item, brief: Brief) -> bool:
    has_others = any(each.kind in ("function", "type") and each is not item for each in sent)
    is_wanted = brief.names("main") or any(file.named("main")) or not any(each.is_definition for each in file.members)
    is_compiled = item.parsed.language not in ("python", *SCRIPTS)
    return item.name == "main" and is_compiled and has_others and not is_wanted


def _is_known(item: Item, sent_again: set[str], file: Item, brief: Brief) -> bool:
    """Whether it is a new version of something that the model was shown."""
    shown = [old for old in imports.home(file).members if brief.target and brief.shows(*old.lines)]
    if item.name:
        return any(old.name == item.name for old in shown)
    statements = (old.code for old in shown if old.kind == "statement")
    return any(likeness(old, item.code) > 0.8 for old in statements if old not in sent_again)


def _variables(trailing: list[Item]) -> set[str]:
    return {each.name for each in trailing if each.kind == "value" and not each.name.isupper()}


def _is_example(item: Item, defined: set[str], brief: Brief) -> bool:
    if item.kind == "function":
        return item.name == "main"
    if item.kind == "value":
        is_introduced = any(re.search(r"(?i)example|usage|test", item.parsed.of(each)) for each in item.comments)
        return is_introduced and not brief.names(item.name)
    if item.kind != "statement" or item.function or "__main__" in set(brief.request.split()) & words(item.code):
        return False
    if _OUTPUT.search(item.code):
        return not brief.names(shapes.callee(item.parsed, item.node).replace("print", ""))
    if "main" in item.identifiers:
        return False
    return shapes.callee(item.parsed, item.node) in defined or "__main__" in item.code
