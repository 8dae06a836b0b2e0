"""Lays a rewritten piece of code over the old one, so that only its real changes are taken.

A line that the model merely respelled keeps its old spelling, comments and docstrings that it left out stay, and a line
such as `# ... existing code ...` is replaced by the code that it stands for.
"""

from dataclasses import dataclass, field
from difflib import SequenceMatcher

from agentic_workspace.base.texts.text import indent_of
from agentic_workspace.features.syntax import stubs
from agentic_workspace.features.syntax.likeness import ALIKE, likeness, normal, pairs, words
from agentic_workspace.features.syntax.merging.brief import Unplaceable
from agentic_workspace.features.syntax.parsed import COMMENTS, Parsed, code_in, descendants, is_docstring


@dataclass
class _Row:
    """A line of code, with what is written about it."""

    code: str
    remark: str = ""
    """The comment at its end, with the space before that."""
    above: list[str] = field(default_factory=list)
    """Comments and blank lines."""
    heads: str = ""
    """The name of the Python definition whose header ends here."""
    docstring: list[str] = field(default_factory=list)
    is_data: bool = False
    """It starts inside a string."""
    is_elision: bool = False


def rewritten(language: str, old: str, new: str, *, keep_words: bool = False) -> str:
    """Both texts are whole lines at the same indentation. With `keep_words`, old comments win over new ones."""
    before, after = _rows(language, old), _rows(language, new)
    known = {(row.code + row.remark).strip() for row in before} | {line.strip() for row in before for line in row.above}
    after = _with_elisions(after, known)
    _release_moved_comments(before, after)
    has_elisions = any(row.is_elision for row in after)
    merged: list[_Row] = []
    old_keys, new_keys = [
        [(indent_of(row.code), normal(row.code), row.is_elision) for row in rows[:-1]] for rows in (before, after)
    ]
    for kind, start, end, first, last in SequenceMatcher(None, old_keys, new_keys, autojunk=False).get_opcodes():
        gone, sent = before[start:end], after[first:last]
        if kind == "equal":
            merged += [_joined(one, other, keep_words) for one, other in zip(gone, sent, strict=True)]
        elif any(row.is_elision for row in sent):
            merged += _expanded(gone, sent, keep_words)
        elif has_elisions and not sent:
            merged += gone
        else:
            merged += _replaced(gone, sent, keep_words)
            if not gone and "" in sent[0].above and not after[last].above and not any(before[end].above):
                before[end].above = []  # The blank line is now above the new code.
    _keep_docstrings(before, merged, keep_words)
    lines = [line for row in merged for line in (*row.above, row.code + row.remark, *row.docstring)]
    return "\n".join([*lines, *_comments(before[-1].above, after[-1].above, keep_words)])


def is_abridged(old: str, new: str) -> bool:
    """Whether a docstring or a doc comment came back with much of it left out."""
    return words(new) <= words(old) or len(new.split()) * 2 < len(old.split())


def _rows(language: str, text: str) -> list[_Row]:
    """The last row holds only the comments below the last line of code."""
    parsed = Parsed(language, text)
    lines = text.split("\n")
    comment_lines: set[int] = set()
    remarks: dict[int, int] = {}
    headers: dict[int, str] = {}
    docstring_lines: set[int] = set()
    for node in descendants(parsed.root, not_into=COMMENTS):
        end = parsed.end_of(node)
        if node.type in COMMENTS and not text[end : parsed.line_end(end)].strip():
            first, last = parsed.line_at(node.start_byte), parsed.line_at(end)
            if parsed.starts_line(node.start_byte):
                comment_lines.update(range(first, last + 1))
            elif first == last:
                remarks[first] = node.start_byte - parsed.line_start(node.start_byte)
        elif language == "python" and node.type in ("function_definition", "class_definition"):
            colon = next((child for child in node.children if child.type == ":"), None)
            body = node.child_by_field_name("body")
            if colon and body and code_in(body) and parsed.starts_line(code_in(body)[0].start_byte):
                headers[parsed.line_at(colon.start_byte)] = parsed.field(node, "name")
                if is_docstring(code_in(body)[0]):
                    below = parsed.line_at(colon.start_byte) + 1
                    docstring_lines.update(range(below, parsed.line_at(code_in(body)[0].end_byte) + 1))
    rows: list[_Row] = []
    above: list[str] = []
    offset = 0
    for number, line in enumerate(lines, 1):
        is_data = parsed.is_in_data(offset)
        if number in docstring_lines:
            rows[-1].docstring.append(line)
        elif number in comment_lines or not (line.strip() or is_data):
            above.append(line)
        else:
            code = line[: remarks[number]].rstrip() if number in remarks else line
            rows.append(_Row(code, line[len(code) :], above, headers.get(number, ""), is_data=is_data))
            above = []
        offset += len(line) + 1
    return [*rows, _Row("", above=above)]


def _with_elisions(rows: list[_Row], known: set[str]) -> list[_Row]:
    """Gives each line that stands for omitted code a row of its own. A line that the old code has is no such line."""

    def is_elision(line: str) -> bool:
        return stubs.is_elision(line) and line.strip() not in known

    found: list[_Row] = []
    for row in rows:
        markers = [at for at, line in enumerate(row.above) if is_elision(line)]
        if markers:
            found.append(_Row(row.above[markers[0]], above=row.above[: markers[0]], is_elision=True))
            row.above = row.above[markers[-1] + 1 :]
        row.is_elision = not row.is_data and is_elision(row.code + row.remark)
        if not (row.is_elision and found and found[-1].is_elision):
            found.append(row)
    return found


def _release_moved_comments(before: list[_Row], after: list[_Row]) -> None:
    """A comment that came back above a new line, and nowhere else, must not also be restored where it was."""
    old_code = {normal(row.code) for row in before}
    above_new = {line.strip() for row in after if normal(row.code) not in old_code for line in row.above}
    above_old = {line.strip() for row in after if normal(row.code) in old_code for line in row.above}
    for row in before:
        said = {line.strip() for line in row.above if line.strip()}
        if said and said <= above_new - above_old:
            row.above = []


def _expanded(gone: list[_Row], sent: list[_Row], keep_words: bool) -> list[_Row]:
    """The old rows take the place of the elision, except those at their ends that came back edited."""
    markers = [at for at, row in enumerate(sent) if row.is_elision]
    if not gone:
        return [row for row in sent if not row.is_elision]
    if len(markers) > 1:
        raise Unplaceable("it leaves out code on both sides of its change, so the place is unclear")
    head, tail, kept = sent[: markers[0]], sent[markers[0] + 1 :], list(gone)
    for at, row in enumerate(head):
        if kept and likeness(kept[0].code, row.code) >= ALIKE and indent_of(kept[0].code) == indent_of(row.code):
            head[at] = _joined(kept.pop(0), row, keep_words)
    for at, row in reversed(list(enumerate(tail))):
        if kept and _is_edited_last_line(kept[-1].code, row.code):
            tail[at] = _joined(kept.pop(), row, keep_words)
    return [*head, *kept, *tail]


def _is_edited_last_line(old: str, new: str) -> bool:
    both_return = old.split()[:1] == new.split()[:1] == ["return"]
    is_same_call = old.partition("(")[0] == new.partition("(")[0]
    is_alike = likeness(old, new) >= ALIKE and (is_same_call or "(" not in old)
    return indent_of(old) == indent_of(new) and (both_return or is_alike)


def _replaced(gone: list[_Row], sent: list[_Row], keep_words: bool) -> list[_Row]:
    paired = pairs([row.code for row in gone], [row.code for row in sent])
    rows = [_joined(gone[paired[at]], row, keep_words) if at in paired else row for at, row in enumerate(sent)]
    if gone and sent and 0 not in paired and 0 not in paired.values():
        # The comment is about this step, however the step is now written.
        rows[0].above = _comments(_beside(gone[0], sent[0]), sent[0].above, keep_words)
    return rows


def _joined(old: _Row, new: _Row, keep_words: bool) -> _Row:
    code = new.code
    if normal(old.code) == normal(new.code):
        code = old.code if old.is_data else indent_of(new.code) + old.code.lstrip(" \t")
    is_unchanged = code == old.code
    remark = old.remark if (keep_words and (old.remark or is_unchanged)) or not new.remark else new.remark
    above = old.above if keep_words and is_unchanged else _comments(_beside(old, new), new.above, keep_words)
    return _Row(code, remark, above, new.heads, new.docstring)


def _beside(old: _Row, new: _Row) -> list[str]:
    """The old row's comments, at the indentation of the new row."""
    was, now = indent_of(old.code), indent_of(new.code)
    return [now + line[len(was) :] if line.strip() and line.startswith(was) else line for line in old.above]


def _comments(old: list[str], new: list[str], keep_words: bool) -> list[str]:
    said = [line for line in new if line.strip()]
    if not said or (keep_words and any(map(str.strip, old))) or set(map(str.strip, said)) <= set(map(str.strip, old)):
        return old
    reworded = pairs(old, said).values()
    kept = [line for at, line in enumerate(old) if at not in reworded]
    return [*kept, *said] if any(map(str.strip, kept)) else new


def _keep_docstrings(before: list[_Row], merged: list[_Row], keep_words: bool) -> None:
    documented = [row for row in before if row.heads]
    for row in (row for row in merged if row.heads):
        old = next((each for each in documented if each.heads == row.heads), None)
        if old is None:
            continue
        documented.remove(old)
        is_lost = is_abridged("\n".join(old.docstring), "\n".join(row.docstring))
        if keep_words or (old.docstring and is_lost):
            row.docstring = old.docstring
