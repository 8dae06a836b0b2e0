"""What the sandbox protects: files in the workspace that no edit may write, and npm's tokens."""

import os
import re
from functools import lru_cache
from itertools import islice
from pathlib import Path

from agentic_workspace.base.texts import small_files
from agentic_workspace.files import personal, rules
from agentic_workspace.files.disk import Disk
from agentic_workspace.spawn import folders

MAX_NAMES = 200
_NPM_SECRET = re.compile(r"(?im)^.*(?:_auth|_password|://[^/\s]*@|^\s*key\s*=).*\n?")


def in_workspace(root: Path, patterns: tuple[str, ...]) -> list[Path]:
    """Those that exist, shallowest first. Ignored files count: `.env` is nearly always one."""
    found, closed, seen = list[str](), tuple[str, ...](), _matches(root, patterns)
    for prefix, folder in folders.scan(root).items():
        if (known := seen.get(prefix)) is None or known[0] is not folder:
            inner = set(folder.inner)
            names = [prefix + name + ("/" if f"{prefix}{name}/" in inner else "") for name in folder.names]
            hits = [name for name in names if rules.always_protected(name) or rules.matcher(patterns)(name)]
            seen[prefix] = known = folder, sorted(hits)
        if known[1] and not prefix.startswith(closed):
            found += known[1]
            closed += tuple(name for name in known[1] if name.endswith("/"))
    return [root / name for name in found]


def secrets(root: Path, patterns: tuple[str, ...]) -> list[Path]:
    """Only what `patterns` name, without what is always protected."""
    is_secret = rules.matcher(patterns)
    return [path for path in in_workspace(root, patterns) if is_secret(path.relative_to(root).as_posix())]


@lru_cache(maxsize=folders.MAX_ROOTS)
def _matches(root: Path, patterns: tuple[str, ...]) -> dict[str, tuple[folders.Folder, list[str]]]:
    return {}


def secrets_at_top(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    """For a folder that is too large, or too foreign, to be searched before every command."""
    try:
        return _secrets_at_top(folder, os.stat(folder).st_mtime_ns, patterns)
    except OSError:
        return []


@lru_cache(maxsize=1000)
def _secrets_at_top(folder: Path, changed_ns: int, patterns: tuple[str, ...]) -> list[Path]:
    with os.scandir(folder) as entries:
        return [Path(entry.path) for entry in islice(entries, MAX_NAMES) if rules.matcher(patterns)(entry.name)]


def npmrc_has_tokens() -> bool:
    return bool(_NPM_SECRET.search(small_files.read(personal.npmrc())))


def write_npmrc_without_tokens(copy: Path) -> None:
    """Commands get this in place of `~/.npmrc`, so that the registry setting still holds."""
    text = _NPM_SECRET.sub("", small_files.read(personal.npmrc()))
    Disk().replace(copy, text.encode(errors="surrogateescape"), durable=False)
