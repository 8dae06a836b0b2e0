"""Changes as a person reads them: a diff in git's form."""

import json
import re
from collections.abc import Sequence
from functools import cached_property

from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.base.texts.text import Text, decode
from agentic_workspace.files.diffs import Diff
from agentic_workspace.files.rules import nested_repository
from agentic_workspace.store.changes import Blobs, Change, FileBlob, State, bytes_of

MAX_DIFFED_BYTES = 20_000_000


class Shown:
    """One change with its texts. `moved_from` is the path whose contents it takes over unchanged."""

    def __init__(self, change: Change, blobs: Blobs) -> None:
        self.change, self.blobs = change, blobs
        self.moved_from: Change | None = None

    @cached_property
    def old(self) -> Text | None:
        return self._text(self.change.before)

    @cached_property
    def new(self) -> Text | None:
        return self._text(self.change.after)

    @cached_property
    def diff(self) -> Diff | None:
        """None unless both sides are text."""
        return Diff(self.old.text, self.new.text) if not self.moved_from and self.old and self.new else None

    def text(self) -> str:
        path, before, after = self.change.path, self.change.before, self.change.after
        source = self.moved_from.path if self.moved_from else path
        lines = [f"diff --git {_quoted('a/' + source)} {_quoted('b/' + path)}"]
        if self.moved_from:
            before = self.moved_from.before
            lines += f"rename from {_quoted(source)}", f"rename to {_quoted(path)}"
        if before.kind != after.kind:
            if before.exists:
                lines.append(f"deleted file mode {_mode(before)}")
            if after.exists:
                lines.append(f"new file mode {_mode(after)}")
        elif before.mode != after.mode and None not in (before.mode, after.mode):
            lines += f"old mode {_mode(before)}", f"new mode {_mode(after)}"
        return "\n".join(lines) + "\n" + ("" if before.same_content(after) else self._body())

    def _body(self) -> str:
        path, before, after = self.change.path, self.change.before, self.change.after
        old = _quoted("a/" + path) if before.exists else "/dev/null"
        new = _quoted("b/" + path) if after.exists else "/dev/null"
        if any(state.kind == "file" and state.sha256 not in self.blobs for state in (before, after)):
            return f"Files {old} and {new} differ (contents not kept or not shown)\n"
        if self.diff and self.diff.blocks:
            return f"--- {_ended(old)}\n+++ {_ended(new)}\n{self.diff.hunks()}"
        if self.diff and before.kind != after.kind:
            return ""
        return f"Binary files {old} and {new} differ ({before.size:,} to {after.size:,} bytes)\n"

    def _text(self, state: State) -> Text | None:
        if state.kind != "file":
            return decode(state.target.encode("utf-8", "backslashreplace"))
        blob = self.blobs.get(state.sha256)
        return None if blob is None or len(blob) > MAX_DIFFED_BYTES else decode(bytes_of(blob))


def show(changes: Sequence[Change], blobs: Blobs) -> list[Shown]:
    """A moved file appears once, a folder only when nothing in it is shown, and a `.git` without what it holds."""
    changes = [change for change in changes if nested_repository(change.path) in ("", change.path)]
    blobs = _within_budget(blobs)
    parents = {change.path.rpartition("/")[0] for change in changes}
    shown = [
        Shown(change, blobs)
        for change in changes
        if change.path not in parents or {change.before.kind, change.after.kind} != {"folder", "absent"}
    ]
    gone: dict[str, list[Change]] = {}
    for change in reversed(changes):
        if change.before.sha256 and not change.after.exists:
            gone.setdefault(change.before.sha256, []).append(change)
    for each in shown:
        if not each.change.before.exists and (sources := gone.get(each.change.after.sha256)):
            each.moved_from = sources.pop()
    moved = {each.moved_from.path for each in shown if each.moved_from}
    return [each for each in shown if each.change.path not in moved]


def _within_budget(blobs: Blobs) -> Blobs:
    """Of the contents that are not in memory, only the smallest are read for a diff."""
    kept, left = Blobs(), 2 * MAX_DIFFED_BYTES
    for digest, blob in sorted(blobs.items(), key=lambda item: len(item[1])):
        if isinstance(blob, FileBlob):
            left -= len(blob)
            if left < 0:
                continue
        kept[digest] = blob
    return kept


def unified(shown: Sequence[Shown]) -> str:
    return "".join(each.text() for each in shown)


def _mode(state: State) -> str:
    if state.kind == "file":
        return f"{0o100000 | (0o644 if state.mode is None else state.mode):o}"
    return "120000" if state.kind == "link" else "040000"


def _quoted(name: str) -> str:
    """A name with a line break must not pass for more lines of the diff."""
    return json.dumps(name, ensure_ascii=False) if re.search(r'[\x00-\x1f"\\]', name) else name


def _ended(name: str) -> str:
    return f"{name}\t" if " " in name else name


def verb(change: Change) -> str:
    return (
        "changed" if change.before.exists and change.after.exists else "created" if change.after.exists else "deleted"
    )


def review(id: str, title: str, changes: Sequence[Change]) -> bytes:
    """A page for a person. What a model wrote is indented as code, so that it cannot act as markup."""
    lines = [f"# {id}", "", f"    {visible_line(title)}", "", "## Paths", ""]
    lines += [f"    {verb(change)}  {visible_line(change.path)}" for change in changes]
    lines += ["", f"The diff is in `changes.diff`. For its status, run `agentic-workspace show {id}`.", ""]
    return "\n".join(lines).encode()
