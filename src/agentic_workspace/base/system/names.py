"""How each system reads a path."""

import os
import re
import sys
import unicodedata
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *([.:].*)?")
_REMOTE = re.compile(r"[/\\]([/\\]|\?\?[/\\])")
# HFS+ leaves these out when it compares names.
_IGNORABLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
# Windows stops at 248 characters for a folder, and a draft's name is added to that.
_LONG_CHARS = 220


def is_remote(text: str) -> bool:
    """Whether it names another host, or a device. Just looking at such a path sends that host the user's login."""
    return sys.platform == "win32" and bool(_REMOTE.match(text))


def from_file_url(text: str) -> str:
    """The path in a `file://` address. Any other text stays as it is."""
    if not text.lower().startswith("file://"):
        return text
    return re.sub(r"^(localhost)?(/(?=[A-Za-z]:))?", "", unquote(text.partition("//")[2]))


def is_device(part: str) -> bool:
    return bool(_DEVICE.fullmatch(part))


def windows_fault(text: str) -> str:
    """Why Windows would take the path for something other than what it says, or nothing."""
    parts = re.split(r"[/\\]", re.sub(r"^[A-Za-z]:(?=[/\\])", "", text))
    if any(map(is_device, parts)):
        return "is a device name on Windows"
    if any(":" in part for part in parts):
        return "has a colon, which Windows does not allow in a name"
    if any(part.endswith((".", " ")) and part not in (".", "..") for part in parts):
        return "has a name that ends in a dot or a space, which Windows would drop"
    return ""


def fold(name: str) -> str:
    """`name` as the most forgiving file system sees it. Windows drops trailing dots and spaces."""
    if not name.isascii():
        name = unicodedata.normalize("NFC", _IGNORABLE.sub("", name))
    if name.endswith((".", " ")) or "./" in name or " /" in name:
        name = "/".join(part.rstrip(". ") or part for part in name.split("/"))
    return name.casefold()


def as_on_disk(folder: Path, name: str) -> str:
    """`name`, relative to `folder`, in the letter case and Unicode form that the disk has it in."""
    parts: list[str] = []
    for part in name.split("/"):
        parts.append(_entry(folder.joinpath(*parts), part))
    return "/".join(parts)


def _entry(folder: Path, name: str) -> str:
    twins = {name.swapcase(), *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))} - {name}
    if any(os.path.lexists(folder / twin) for twin in twins) and os.path.lexists(folder / name):
        with suppress(OSError):
            if name not in (entries := os.listdir(folder)):
                return next((entry for entry in entries if fold(entry) == fold(name)), name)
    return name


def unlimited(path: Path) -> Path:
    """An absolute path in the form that Windows takes at any length, if it needs that."""
    text = str(path)
    if sys.platform != "win32" or len(text) < _LONG_CHARS or text.startswith("\\\\?\\"):
        return path
    return Path("\\\\?\\UNC" + text[1:] if text.startswith("\\\\") else "\\\\?\\" + text)
