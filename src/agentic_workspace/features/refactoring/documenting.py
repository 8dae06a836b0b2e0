"""Sets the docstring or the doc comment of a definition."""

import inspect
import re
import textwrap

from agentic_workspace.base.texts.text import Span
from agentic_workspace.errors import Refusal
from agentic_workspace.features.refactoring.project import Index, Project, Refactoring, title_of
from agentic_workspace.features.syntax import style
from agentic_workspace.features.syntax.items import Item
from agentic_workspace.features.syntax.parsed import code_in

WIDTH = 88
_LINE_MARKS = {"rust": "///", "go": "//"}


def set_docstring(project: Project, file: str, name: str, text: str) -> Refactoring:
    """`text` may come with its quotes or comment marks. Of overloads, the last is documented."""
    index = Index(project)
    found = index.definitions(file, name)
    item = found[0] if any(".setter" in found[-1].parsed.of(each) for each in found[-1].decorators) else found[-1]
    lines = _plain_lines(text, WIDTH - len(item.indent) - 7)
    if not lines:
        raise Refusal("INVALID_INPUT", "The documentation is empty.")
    span = _docstring(item, lines) if item.parsed.language == "python" else _doc_comment(item, lines)
    texts = index.applied({file: [span]})
    return Refactoring(texts, f"{title_of(item)} has the new documentation, no code changed, and {file} parses.")


def _plain_lines(text: str, width: int) -> list[str]:
    text = text.strip()
    if quoted := re.fullmatch(r"(?s)r?(\"\"\"|''')(.*)\1", text):
        text = quoted[2]
    elif text.startswith("/*"):
        text = re.sub(r"(?m)^[ \t]*\* ?", "", text.removeprefix("/*").lstrip("*").removesuffix("*/"))
    elif all(line.lstrip().startswith("//") for line in text.split("\n")):
        text = re.sub(r"(?m)^[ \t]*//+ ?", "", text)
    lines = []
    for line in inspect.cleandoc(text).strip().splitlines():
        is_prose = line[:1].isalpha() and len(line) > width
        lines += (
            textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False) if is_prose else [line.rstrip()]
        )
    return lines


def _docstring(item: Item, lines: list[str]) -> Span:
    parsed = item.parsed
    body = item.function.child_by_field_name("body") if item.function else item.body
    if body is None or body.type != "block" or not code_in(body) or body.parent is None:
        raise Refusal("UNSUPPORTED", f"{title_of(item)} is no function or class, so it cannot have a docstring.")
    first = code_in(body)[0]
    is_on_own_line = parsed.starts_line(first.start_byte)
    indent = (
        parsed.indent_at(first.start_byte) if is_on_own_line else item.indent + (style.unit_of(parsed.text) or "    ")
    )
    content = "\n".join([lines[0], *(indent + line if line else "" for line in lines[1:])])
    content = content.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    if lines[1:] or content.endswith('"'):
        content += f"\n{indent}"
    literal = f'"""{content}"""'
    if old := next((each for each in item.members if each.kind == "docstring"), None):
        return Span(old.start, old.end, literal)
    colon = next(child for child in body.parent.children if child.type == ":")
    if not is_on_own_line:
        return Span(colon.end_byte, first.start_byte, f"\n{indent}{literal}\n{indent}")
    end = parsed.line_end(colon.end_byte)
    is_spaced = item.kind == "type" and not parsed.text.startswith("\n\n", end)
    return Span(end, end, f"\n{indent}{literal}" + ("\n" if is_spaced else ""))


def _doc_comment(item: Item, lines: list[str]) -> Span:
    parsed, mark = item.parsed, _LINE_MARKS.get(item.parsed.language)
    old = [
        each
        for each in item.comments
        if parsed.of(each).startswith(f"{mark} " if mark else "/**") or parsed.of(each) == mark
    ]
    if mark:
        comment = [f"{mark} {line}".rstrip() for line in lines]
    else:
        old = old[-1:]
        known = _plain_lines(parsed.of(old[0]), 10_000) if old else []
        tags = next((known[at:] for at, line in enumerate(known) if line.startswith("@")), [])
        if tags and not any(line.startswith("@") for line in lines):  # They may carry the types.
            lines = [*lines, "", *tags]
        comment = ["/**", *(f" * {line}".rstrip().replace("*/", "*\\/") for line in lines), " */"]
    spelled = f"\n{item.indent}".join(comment)
    if old:
        between = [each for each in item.decorators if old[0].start_byte < each.start_byte < old[-1].start_byte]
        spelled += "".join(f"\n{item.indent}{parsed.of(each)}" for each in between)
        return Span(old[0].start_byte, parsed.end_of(old[-1]), spelled)
    at = item.decorators[0].start_byte if item.decorators else item.start
    return Span(at, at, f"{spelled}\n{item.indent}")
