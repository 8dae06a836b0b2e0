"""Turns a note's name into one file name, which can only lie in the notes folder."""

import re
import unicodedata
from typing import NamedTuple

from agentic_workspace.base.system.names import fold, is_device
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.store import Store

FOLDER = "notes"
MAX_NAME_BYTES = 200


class Note(NamedTuple):
    name: str
    """As the model gives it."""
    file: str
    """Relative to the store."""


MEMORY = Note("MEMORY.md", "MEMORY.md")


def named(store: Store, raw: str) -> Note:
    """Letter case, a `.md` ending and the folder's own prefix make no difference. The note need not exist."""
    text = unicodedata.normalize("NFC", raw).strip().replace("\\", "/")
    if not text:
        return MEMORY
    text = re.sub(r"(?i)^(\./)?(\.agentic/)?(notes/)?|\.md$", "", text)
    if ".." in text.split("/") or re.match(r"[/~]|[A-Za-z]:/", text):
        raise Refusal("INVALID_INPUT", f"{clip(raw)} is a path, and a note takes a plain name, such as design.")
    stem = re.sub(r'\s*[/<>:"|?*\x00-\x1f\x7f\ud800-\udfff]+\s*', "-", text).strip("-. ")
    if fold(stem) == "memory":
        return MEMORY
    if not stem or is_device(stem) or len(stem.encode()) > MAX_NAME_BYTES:
        rule = f"It needs 1 to {MAX_NAME_BYTES} bytes, and cannot be a Windows device name"
        raise Refusal("INVALID_INPUT", f"{clip(raw)} cannot name a note. {rule}. Choose another, such as design.")
    wanted = Note(stem, f"{FOLDER}/{stem}.md")
    notes = existing(store)
    return wanted if wanted in notes else next((note for note in notes if fold(note.name) == fold(stem)), wanted)


def existing(store: Store) -> list[Note]:
    """The named notes, without MEMORY.md."""
    return [Note(file[:-3], f"{FOLDER}/{file}") for file in store.names(FOLDER) if file.lower().endswith(".md")]
