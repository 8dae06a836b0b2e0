"""Reads and changes notes. Text that a change removes is first kept as a numbered version."""

import os
from contextlib import suppress
from typing import NamedTuple

from agentic_workspace.base.system.names import fold
from agentic_workspace.base.texts import text as codec
from agentic_workspace.base.texts.display import sendable
from agentic_workspace.base.texts.words import clip, count, nearest
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.notes.names import FOLDER, MEMORY, Note, existing
from agentic_workspace.files.rules import STORE
from agentic_workspace.store import Store

MAX_NOTE_BYTES = 1_000_000
MAX_VERSIONS = 50


class Saved(NamedTuple):
    lines: int
    kept: int = 0
    """The number of the version that holds the earlier text, if one was made."""
    changed: bool = True


def memory(store: Store) -> str:
    """The text of MEMORY.md, or nothing where there is none that can be read."""
    with suppress(Refusal, OSError):
        return read(store, MEMORY) if store.exists(MEMORY.file) else ""
    return ""


def read(store: Store, note: Note, version: int = 0) -> str:
    if (data := _bytes(store, _version_file(note, version) if version else note.file)) is None:
        raise _missing(store, note, version)
    return sendable(_decoded(note, data).text).replace("\r\n", "\n")


def readable(store: Store) -> list[tuple[Note, str]]:
    """Every note with its text. One that is damaged is left out, so that it spoils no listing."""
    found = []
    for note in (MEMORY, *existing(store)):
        with suppress(Refusal, OSError):
            found.append((note, read(store, note)))
    return found


def write(store: Store, note: Note, content: str) -> Saved:
    data = _within_limit(note, _ended(content).encode())
    with store.lock():
        if (old := store.read(note.file)) == data:
            return Saved(data.count(b"\n"), changed=False)
        kept = _keep(store, note, old) if old else 0
        store.write(note.file, data)
    return Saved(data.count(b"\n"), kept)


def append(store: Store, note: Note, content: str) -> Saved:
    """Adds in the file's own encoding and line ends. Where that encoding cannot hold the text, it becomes UTF-8."""
    with store.lock():
        old = _bytes(store, note.file) or b""
        decoded = _decoded(note, old)
        added = _ended(content)
        if decoded.text and not decoded.text.endswith("\n"):
            added = "\n" + added
        if "\r\n" in decoded.text:
            added = added.replace("\n", "\r\n")
        try:
            data, kept = _within_limit(note, old + added.encode(decoded.encoding.name)), 0
        except UnicodeEncodeError:
            data = _within_limit(note, sendable(decoded.text + added).encode())
            kept = _keep(store, note, old)
        store.write(note.file, data)
    return Saved((decoded.text + added).count("\n"), kept)


def delete(store: Store, note: Note) -> int:
    """Gives the number of the version that now holds the text."""
    with store.lock():
        if (old := store.read(note.file)) is None:
            raise _missing(store, note)
        kept = _keep(store, note, old)
        store.remove(note.file)
    return kept


def versions(store: Store, note: Note) -> list[int]:
    stems = (name.removesuffix(".md") for name in store.names(_version_folder(note)))
    return sorted(int(stem) for stem in stems if stem.isdecimal())


def version_path(note: Note, version: int) -> str:
    """Relative to the workspace, for `workspace_inspect`."""
    return f"{STORE}/{_version_file(note, version)}"


def _keep(store: Store, note: Note, data: bytes) -> int:
    earlier = versions(store, note)
    number = max(earlier, default=0) + 1
    store.write(_version_file(note, number), data)
    for old in earlier[: 1 - MAX_VERSIONS]:
        store.remove(_version_file(note, old))
    return number


def _version_folder(note: Note) -> str:
    return f"{FOLDER}/.versions/{fold(note.name)}"


def _version_file(note: Note, version: int) -> str:
    return f"{_version_folder(note)}/{version}.md"


def _bytes(store: Store, file: str) -> bytes | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        if os.path.getsize(store.path(file)) > MAX_NOTE_BYTES:
            way = hint("inspect", "read", path=f"{STORE}/{file}")
            raise Refusal("TOO_LARGE", f"That note is over {MAX_NOTE_BYTES:,} bytes. Read it as a file: {way}")
    return store.read(file)


def _decoded(note: Note, data: bytes) -> codec.Text:
    if (decoded := codec.decode(data)) is None:
        raise Refusal("UNSUPPORTED", f"{note.name} is not text. Replace it with write; the old file is kept.")
    return decoded


def _ended(content: str) -> str:
    # A NUL would make the whole note look like a binary file.
    text = sendable(content).replace("\r\n", "\n").replace("\0", "\ufffd")
    return text if text.endswith("\n") or not text else text + "\n"


def _within_limit(note: Note, data: bytes) -> bytes:
    if len(data) > MAX_NOTE_BYTES:
        message = f"{note.name} would have {count(len(data), 'byte')}, and a note holds {MAX_NOTE_BYTES:,}."
        raise Refusal("TOO_LARGE", f"{message} Nothing was saved. Put this in a note with another name.")
    return data


def _missing(store: Store, note: Note, version: int = 0) -> Refusal:
    kept = versions(store, note)
    if version:
        known = f"Versions {kept[0]} to {kept[-1]} are kept." if kept else "It has no earlier versions."
        return Refusal("NOT_FOUND", f"{note.name} has no version {version}. {known}")
    if kept:
        way = hint("inspect", "read", path=version_path(note, kept[-1]))
        return Refusal("NOT_FOUND", f"The note {note.name} was deleted. Its last text: {way}")
    names = [other.name for other in existing(store)]
    listed = ", ".join(nearest(note.name, names, 8, 0.0))
    known = f"There are: {clip(listed, 300)}." if names else "There are no named notes yet."
    return Refusal("NOT_FOUND", f"There is no note {note.name}. {known}")
