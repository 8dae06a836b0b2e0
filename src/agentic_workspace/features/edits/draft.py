"""One transaction while it is being worked out: its overlay, what its caller has seen, and what it would destroy."""

import os
import re
from typing import NamedTuple

from agentic_workspace.actions import Call
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts import secrets, text
from agentic_workspace.base.texts.text import Span, Text
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, hint, setting_cure
from agentic_workspace.features.edits.notebooks import is_notebook
from agentic_workspace.features.edits.overlay import Overlay
from agentic_workspace.files import diffs
from agentic_workspace.files.reads import Reads, Seen
from agentic_workspace.files.workspace import Workspace

NOTEBOOK_BYTES = 20_000_000
"""Outputs make notebooks large, whatever the size of their code."""


class Document(NamedTuple):
    name: str
    data: bytes
    decoded: Text

    @property
    def text(self) -> str:
        return self.decoded.text

    @property
    def lines(self) -> int:
        return count_lines(self.text)


def count_lines(content: str) -> int:
    mark = text.line_break(content)
    return content.count(mark) + (not content.endswith(mark) and bool(content))


class Draft:
    def __init__(self, workspace: Workspace, settings: Settings, reads: Reads, call: Call) -> None:
        self.workspace, self.settings, self.reads, self.call = workspace, settings, reads, call
        self.overlay = Overlay(workspace)
        self.notes: list[str] = []
        self.destroys: list[str] = []
        self.removed: set[str] = set()
        self.seen: dict[str, Seen] = {}
        """What the caller will know of each file once this has landed, where the receipt's diff does not tell."""
        self.is_last_operation = False

    def tick(self) -> None:
        self.overlay.forget_drafts()
        if self.call.must_stop():
            raise Refusal("TIMEOUT", "The edit was stopped before anything was written. Send it in smaller parts.")

    def open(self, path: str, expected: str = "") -> Document:
        """An existing text file that may be changed."""
        place = self.overlay.place(path, near=True)
        name = self.overlay.writable(place)
        status = self.overlay.tree.status(name)
        if status and place.path.is_file() and status.st_size > self._limit(name):
            raise self._too_large(name)
        if not (state := self.overlay.state(name)).exists:
            raise self.workspace.missing(place.given)
        if state.kind != "file":
            raise Refusal("INVALID_INPUT", f"{clip(name, 200)} is a {state.kind}. Name a file.")
        self.expect(name, expected)
        if (decoded := text.decode(data := self.overlay.data(name))) is None:
            raise Refusal(
                "UNSUPPORTED", f"{clip(name, 200)} is binary. It can be copied, moved or deleted, not edited."
            )
        if status and not os.access(place.path, os.W_OK):
            raise Refusal("IO_ERROR", f"{clip(name, 200)} is read-only. Ask the user whether it may be changed.")
        return Document(name, data, decoded)

    def unquoted(self, path: str) -> str:
        """For a path that is to be made: quotes around the whole of it are no part of its name."""
        quoted = re.fullmatch(r"""\s*(["'`])([^"'`]+)\1\s*""", path)
        return quoted[2] if quoted and not os.path.lexists(self.workspace.root / path) else path

    def expect(self, name: str, expected: str) -> None:
        if expected and expected.strip().lower().removeprefix("sha256:") != self.overlay.state(name).sha256:
            message = f"{clip(name, 200)} does not have the expected_sha256."
            raise Refusal("STALE", f"{message} Read it again: {hint('inspect', 'read', path=name)}")

    def known(self, name: str) -> Seen | None:
        return self.seen.get(name) or self.reads.get(name)

    def require_read(self, document: Document, first: int, last: int, *, whole: bool = False) -> None:
        name, seen = document.name, self.known(document.name)
        read = hint("inspect", "read", path=name, **({} if whole else {"start_line": first, "end_line": last}))
        if seen and seen.sha256 != self.overlay.state(name).sha256:
            raise Refusal("STALE", f"{clip(name, 200)} changed after you read it. Read it again: {read}")
        if not document.text or (seen and (seen.covers(first, last) or (whole and seen.whole))):
            return
        if whole and seen and seen.ranges:
            read = hint("inspect", "read", path=name, start_line=seen.ranges[0][1] + 1 if seen.covers(1, 1) else 1)
        what = "all" if whole else f"lines {first}-{last}"
        message = f"You have not read {what} of {clip(name, 200)} as it is now. Use replace, or first: {read}"
        raise Refusal("READ_REQUIRED", message)

    def edit(self, document: Document, spans: list[Span], *, needs_seen: bool = True) -> None:
        """Without `needs_seen`, a diff is spared where the receipt's will be the same one."""
        name, before = document.name, self.overlay.state(document.name).sha256
        spans = [span._replace(new=secrets.for_file(span.new, document.text)) for span in spans]
        try:
            data = text.spliced(document.data, document.decoded, spans)
        except UnicodeEncodeError as error:
            raise _unwritable(name, document.decoded.encoding.name, error) from None
        self._write(name, data)
        if not needs_seen and self.is_last_operation and name not in self.seen:
            return
        if (seen := self.known(name)) and seen.sha256 == before:
            blocks = diffs.Diff(document.text, text.apply(document.text, spans)).blocks
            self.seen[name] = seen.edited(self.overlay.state(name).sha256, blocks, document.text)

    def write_new(self, name: str, content: str) -> None:
        try:
            self._write(name, secrets.for_file(content, "").encode())
        except UnicodeEncodeError as error:
            raise _unwritable(name, "utf-8", error) from None
        self.wrote_all(name)

    def wrote_all(self, name: str) -> None:
        self.seen[name] = Seen.written(self.overlay.state(name).sha256)

    def _write(self, name: str, data: bytes) -> None:
        if len(data) > self._limit(name):
            raise self._too_large(name)
        self.overlay.write(name, data)

    def _limit(self, name: str) -> int:
        return max(self.settings.max_editable_bytes, NOTEBOOK_BYTES * is_notebook(name))

    def _too_large(self, name: str) -> Refusal:
        message = f"{clip(name, 200)} is, or would be, over the {self._limit(name):,} bytes that can be edited."
        cure = setting_cure("max_editable_bytes", str(NOTEBOOK_BYTES)) if self._limit(name) < NOTEBOOK_BYTES else ""
        return Refusal("TOO_LARGE", f"{message} {cure}".strip())


def _unwritable(name: str, encoding: str, error: UnicodeEncodeError) -> Refusal:
    character = error.object[error.start]
    message = f"{clip(name, 200)} is in {encoding}, which cannot hold U+{ord(character):04X} ({character})."
    return Refusal("UNSUPPORTED", f"{message} Nothing was written. Use an escape or another character.")
