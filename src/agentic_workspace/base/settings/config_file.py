"""Reads the user's `config.toml`, and changes one key in it while keeping their comments."""

import os
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from agentic_workspace.base.settings import home, values
from agentic_workspace.base.system import sharing
from agentic_workspace.errors import Refusal

FOLDERS = "folders"
MAX_BYTES = 1_000_000


def read(path: Path) -> bytes:
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > MAX_BYTES:
                raise Refusal("TOO_LARGE", f"{path} is over {MAX_BYTES:,} bytes.")
            return file.read()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise Refusal("IO_ERROR", f"Cannot read {path}: {error.strerror}.") from error


def parse(raw: bytes, path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(_decode(raw))
    except (ValueError, RecursionError) as error:
        raise Refusal("INVALID_INPUT", f"{path} is not valid TOML: {error}. Correct or delete the file.") from None
    tables = document.get(FOLDERS, {})
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise Refusal("INVALID_INPUT", f'In {path}, settings for one folder go under [{FOLDERS}."/its/path"].')
    return document


def same_folder(one: str | Path, other: str | Path) -> bool:
    first, second = (os.path.normcase(os.path.realpath(os.path.expanduser(name))) for name in (one, other))
    with suppress(OSError):  # macOS ignores letter case, though `normcase` does not say so.
        return first == second or os.path.samefile(first, second)
    return False


def save(key: str, value: object, folder: Path | None = None) -> Any:
    """Sets `key` for every folder, or for `folder` alone, and returns the parsed value."""
    key = values.known_key(key)
    parsed = values.parse(key, value)
    _change(key, folder, lambda table: table.__setitem__(key, list(parsed) if isinstance(parsed, tuple) else parsed))
    return parsed


def remove(key: str, folder: Path | None = None) -> None:
    """Takes a wrong key too: removing it is how a config is mended."""
    _change(key, folder, lambda table: table.pop(key, None))


def _decode(raw: bytes) -> str:
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = raw.decode("utf-16" if b"\0" in raw else "cp1252")  # Earlier releases opened these two.
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _change(key: str, folder: Path | None, change: Callable[[Any], object]) -> None:
    import filelock
    import tomlkit

    if folder and key == "workspace":
        raise Refusal("INVALID_INPUT", "workspace cannot be set for one folder.")
    path = Path(os.path.realpath(home.config_file()))  # A config kept in a dotfiles repository stays linked.
    path.parent.mkdir(parents=True, exist_ok=True)
    home.state_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    with filelock.FileLock(home.state_dir() / "config.lock", timeout=10):
        raw = read(path)
        parse(raw, path)
        document = tomlkit.parse(_decode(raw))
        tables: list[Any] = [document]
        if folder:
            folders = document.setdefault(FOLDERS, tomlkit.table(is_super_table=True))
            # A folder may have a table under each of two spellings, and both are read.
            names = [name for name in folders if same_folder(name, folder)] or [str(folder)]
            tables = [folders.setdefault(name, tomlkit.table()) for name in names]
        for table in tables:
            for respelled in [name for name in table if name != key and name.lower().replace("-", "_") == key]:
                del table[respelled]
            change(table)
        draft = path.with_name(path.name + ".new")
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="utf-8") as file:
            file.write(tomlkit.dumps(document))
            file.flush()
            os.fsync(file.fileno())
        sharing.replace(draft, path)
