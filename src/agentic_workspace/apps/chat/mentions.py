"""`@path` in a typed message attaches that file. It is read by the model's own tool, under the same rules."""

import os
import re
from pathlib import Path
from typing import Any

MAX_MENTIONS = 10
_MENTION = re.compile(r'(?<![\w@`])@(?:"([^"\n\0]+)"|([^\s"\0]+))')
_RANGE = re.compile(r"(.+):(\d{1,9})(?:-(\d{1,9}))?")


def reads(text: str, root: Path, most: int = MAX_MENTIONS) -> list[dict[str, Any]]:
    """The inspect call for each mention. A word that names nothing, such as a decorator, is no mention."""
    calls: list[dict[str, Any]] = []
    for quoted, bare in _MENTION.findall(text):
        spellings = [quoted] if quoted else [bare.rstrip(".,;:!?)]'"), bare]
        call = next(filter(None, (_read(word, root) for word in spellings if word)), None)
        if call and call not in calls:
            calls.append(call)
        if len(calls) == most:
            break
    return calls


def _read(word: str, root: Path) -> dict[str, Any] | None:
    if word.replace("\\", "/").startswith("//"):
        return None  # On Windows, even looking for it would contact that host.
    path = os.path.join(root, os.path.expanduser(word))
    if os.path.lexists(path):
        return {"action": "list" if os.path.isdir(path) else "read", "path": word}
    if (found := _RANGE.fullmatch(word)) and os.path.isfile(os.path.join(root, found[1])):
        lines = {"start_line": int(found[2])} | ({"end_line": int(found[3])} if found[3] else {})
        return {"action": "read", "path": found[1], **lines}
    return None
