"""Remembers the folders that editors have opened, and the chats there that have no message yet.

A client may list chats without naming a folder, and may load a chat that another process opened and never used. Such a
chat has nothing in the project, which we leave untouched until the first message. So this is kept in the user's cache.
"""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from agentic_workspace.base.settings import home

UNUSED_DAYS = 30
MAX_FOLDERS = 50


def add(root: Path, chat: str) -> None:
    with suppress(OSError):  # Without it, a client only has to open a new chat.
        place = _place(root)
        place.mkdir(parents=True, exist_ok=True)
        (place / "folder").write_bytes(os.fsencode(root))
        for marker in place.glob("chat_*"):
            if time.time() - marker.stat().st_mtime > UNUSED_DAYS * 86_400:
                marker.unlink()
        (place / chat).touch()


def is_unused(root: Path, chat: str) -> bool:
    return any(marker.name == chat for marker in _place(root).glob("chat_*"))


def forget(root: Path, chat: str) -> None:
    with suppress(OSError):
        (_place(root) / chat).unlink()


def folders() -> list[Path]:
    """Those that still exist, the most recently opened first."""
    records = sorted(_home().glob("*/folder"), key=lambda record: record.stat().st_mtime, reverse=True)
    roots = (Path(os.fsdecode(record.read_bytes())) for record in records[:MAX_FOLDERS])
    return [root for root in roots if root.is_absolute() and root.is_dir()]


def _home() -> Path:
    return home.cache_dir() / "editor-chats"


def _place(root: Path) -> Path:
    return _home() / hashlib.sha256(os.fsencode(root)).hexdigest()[:32]
