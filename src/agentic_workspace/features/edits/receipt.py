"""What an edit did, in few tokens: the files, the lines as they now stand, and any syntax error that it made."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from agentic_workspace.actions.results import Result
from agentic_workspace.base.texts.text import numbered
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import hint
from agentic_workspace.features.edits.notebooks import is_notebook
from agentic_workspace.features.syntax.check import new_error
from agentic_workspace.files.diffs import common_ends
from agentic_workspace.store.showing import Shown, verb

MAX_FILES = 8
MAX_LINES = 6
MAX_ERRORS = 5
MAX_CHECKED_CHARS = 4_000_000
LINE_CHARS = 100


def title(shown: Sequence[Shown]) -> str:
    if len(shown) == 1:
        return _entry(shown[0])
    added, removed = _totals(shown)
    names = clip(", ".join(each.change.path for each in shown[:MAX_FILES]), 80)
    return f"{count(len(shown), 'path')} +{added} -{removed} ({names})"


def facts(id: str, status: str, shown: Sequence[Shown]) -> dict[str, Any]:
    added, removed = _totals(shown)
    files = [each.change.path for each in shown[:100]]
    return {"transactionId": id, "status": status, "files": files, "added": added, "removed": removed}


def receipt(id: str, shown: Sequence[Shown], notes: Sequence[str], lead: str = "") -> Result:
    errors, fresh = syntax_errors(shown), not lead
    lead = f"{lead}," if lead else f"Applied {id}:"
    if len(shown) == 1:
        summary, lines = f"{lead} {_entry(shown[0])}", _new_lines(shown[0], MAX_LINES)
    else:
        added, removed = _totals(shown)
        summary, lines = f"{lead} {count(len(shown), 'path')} +{added} -{removed}", []
        for each in shown[:MAX_FILES]:
            lines += _entry(each), *_new_lines(each, 2 if len(shown) <= 4 else 0)
        if len(shown) > MAX_FILES:
            lines.append(f"{len(shown) - MAX_FILES:,} more: {hint('edit', 'show', transaction_id=id)}")
    data = facts(id, "committed", shown) | ({"syntaxErrors": len(errors), "syntaxMessages": errors} if errors else {})
    detail = "\n".join([*errors, *lines, *list(dict.fromkeys(notes))[:MAX_FILES]])
    more = f"Mend it, or take the edit back: {hint('edit', 'rollback', transaction_id=id)}" if errors and fresh else ""
    return Result(summary, detail, more, data=data, facts=[summary, *errors], importance="high")


def syntax_errors(shown: Sequence[Shown], lead: str = "New") -> list[str]:
    errors: list[str] = []
    checked = 0
    for each in shown:
        change = each.change
        if each.moved_from or change.after.kind != "file" or not each.new:
            continue
        if (checked := checked + len(each.new.text)) > MAX_CHECKED_CHARS or len(errors) == MAX_ERRORS:
            break
        old = each.old.text if each.old and change.before.kind == "file" else None
        if error := new_error(change.path, old, each.new.text):
            errors.append(f"{lead} syntax error in {change.path}, line {error.line}: {clip(error.message, 120)}")
    return errors


def _totals(shown: Sequence[Shown]) -> tuple[int, int]:
    diffs = [each.diff for each in shown if each.diff]
    return sum(diff.added for diff in diffs), sum(diff.removed for diff in diffs)


def _entry(each: Shown) -> str:
    change = each.change
    if each.moved_from:
        return f"moved {each.moved_from.path} to {change.path}"
    folder = "/" if (change.after if change.after.exists else change.before).kind == "folder" else ""
    counts = f" +{each.diff.added} -{each.diff.removed}" if each.diff and each.diff.blocks else ""
    return f"{verb(change)} {change.path}{folder}{counts}"


def _new_lines(each: Shown, most: int) -> list[str]:
    """A created file is not echoed, nor is a notebook's JSON."""
    change, diff = each.change, each.diff
    if not (diff and most and change.before.kind == change.after.kind == "file") or is_notebook(change.path):
        return []
    # Of a long first line, the part that changed.
    old, new = "".join(diff.old), "".join(diff.new)
    column = len(new[: common_ends(old, new)[0]].rpartition("\n")[2])
    lines: list[str] = []
    for number, line in islice(diff.new_lines(), most):
        start = max(0, column - LINE_CHARS // 3) if len(line) > LINE_CHARS and not lines else 0
        cut = len(line.rstrip("\r\n")) > start + LINE_CHARS
        lines.append(numbered(number, ("…" if start else "") + line[start : start + LINE_CHARS] + ("…" if cut else "")))
    return lines + (["…"] if diff.added > most else [])
