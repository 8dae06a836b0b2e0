"""Reads a block of code from a model as items, in the style and the export form of the file."""

import re
from itertools import product

from agentic_workspace.base.texts.text import Span, apply, indent_of
from agentic_workspace.features.syntax import imports, items, stubs, style
from agentic_workspace.features.syntax.items import Item
from agentic_workspace.features.syntax.languages import SCRIPTS
from agentic_workspace.features.syntax.likeness import words
from agentic_workspace.features.syntax.parsed import COMMENTS, Parsed, ancestors, outermost

_IMPORT_LINES = re.compile(r"(?:\s*(?:import [^\n(]+|(?:const|let|var) [^=\n]+= require\(.+)\n)*")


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


def with_exports_as_in(file: Item, code: str) -> str:
    """A model ends with `module.exports = ...` whatever the file does, which would undo the other exports."""
    text = file.parsed.text
    if any(each.name == "__all__" and each.body for each in file.members):
        return re.sub(r"(?m)^__all__(?:\.append\((.+)\)|\.extend\(\[(.+)\]\)| \+= \[(.+)\])$", _as_all(text), code)
    if file.parsed.language not in SCRIPTS or not (
        sent := re.search(r"(?m)^module\.exports = (\{[\w\s,]*\}|\w+);?$", code)
    ):
        return code
    if sent[0] in text.split("\n"):
        return code
    names = re.findall(r"\w+", sent[1])
    is_new_value = code.strip() == sent[0] and sent[1][0] != "{" and not re.search(r"exports(?: = \{|\.)", text)
    if is_new_value or any(name[0].isdigit() for name in names):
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


def _as_all(text: str) -> str:
    """The template of an `__all__` that has the added names, in the file's kind of brackets."""
    return r"__all__ = (\1\2\3,)" if re.search(r"(?m)^__all__[^=\n]*= \(", text) else r"__all__ = [\1\2\3]"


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
