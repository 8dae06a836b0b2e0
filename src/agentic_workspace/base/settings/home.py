"""Where the user's own files live. `AGENTIC_HOME` moves all of them into one folder."""

import hashlib
import os
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

from agentic_workspace.base.system.names import as_on_disk

APP = "agentic-workspace"
_DECIDING = ("AGENTIC_HOME", "HOME", "USERPROFILE", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME")


def moved_home() -> Path | None:
    value = os.environ.get("AGENTIC_HOME")
    return Path(os.path.abspath(os.path.expanduser(value))) if value else None


def config_dir() -> Path:
    return private_dirs()[0]


def config_file() -> Path:
    return config_dir() / "config.toml"


def state_dir() -> Path:
    """The key, and what else must be out of a workspace's reach."""
    return private_dirs()[1]


def cache_dir() -> Path:
    """What can be deleted at any time and built again."""
    return private_dirs()[2]


def private_dirs() -> tuple[Path, Path, Path]:
    """Folders that no tool or confined command may read or write."""
    return _dirs(*map(os.environ.get, _DECIDING))


@lru_cache(maxsize=1)
def _dirs(*deciding: str | None) -> tuple[Path, Path, Path]:
    if home := moved_home():
        return home, home / "state", home / "cache"
    system = platformdirs.PlatformDirs(APP, appauthor=False)
    return system.user_config_path, system.user_state_path / "state", system.user_cache_path


def scratch(prefix: str) -> "TemporaryDirectory[str]":
    """For files that a confined command must not change. On macOS it can write the usual temporary folder."""
    cache_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    return TemporaryDirectory(prefix=prefix, dir=cache_dir())


@lru_cache(maxsize=64)
def one_spelling(root: Path) -> Path:
    """On macOS `~/Code` and `~/code` are one folder, and resolving a path does not say which is its name."""
    top = Path(root.anchor)
    return top / as_on_disk(top, root.relative_to(top).as_posix())


def folder_key(root: Path) -> str:
    """A file name that stands for one resolved workspace folder."""
    as_typed, key = _digest(root), _digest(one_spelling(root))
    # Release 1.0 went by the spelling that was typed, and its approvals stay where they are.
    return as_typed if as_typed != key and any(state_dir().glob(f"approvals/{as_typed}*")) else key


@lru_cache(maxsize=64)
def _digest(root: Path) -> str:
    return hashlib.sha256(os.fsencode(os.path.normcase(root))).hexdigest()[:20]
