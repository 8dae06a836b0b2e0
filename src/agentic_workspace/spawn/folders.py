"""The names in each folder of a workspace, ignored ones too. A folder is listed again only when it has changed."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.base.system.names import fold
from agentic_workspace.files.rules import STORE

MAX_FOLDERS = 30_000
MAX_ROOTS = 32
# Package managers and build tools own these, and must be able to replace the certificates and keys in them.
NOT_ENTERED = frozenset({".git", STORE, "node_modules", "site-packages", "__pycache__"})
SIGNS_OF_A_TOOL = frozenset({"pyvenv.cfg", "CACHEDIR.TAG"})


class Folder(NamedTuple):
    stamp: tuple[int, int] | None
    """None when it changed too recently to be trusted."""
    names: frozenset[str]
    inner: tuple[str, ...]
    """The folders to enter, as prefixes."""


_known: dict[Path, dict[str, Folder]] = {}


def is_settled(changed_ns: int, now_ns: int) -> bool:
    """Whether a further change must give a later timestamp. File systems tick slowly; FAT only every two seconds."""
    return now_ns - changed_ns > (2_100_000_000 if changed_ns % 1_000_000_000 == 0 else 30_000_000)


def scan(root: Path) -> dict[str, Folder]:
    """By prefix ("" and "src/"), shallowest first. It stops at `MAX_FOLDERS`."""
    before, found, base, now = _known.get(root, {}), {}, os.path.join(root, ""), time.time_ns()
    queue = [""]
    for prefix in queue:
        try:
            status = os.stat(base + prefix)
            stamp = status.st_mtime_ns, status.st_ctime_ns
            folder = before.get(prefix)
            if not folder or folder.stamp != stamp:
                folder = _list(base, prefix, stamp if is_settled(max(stamp), now) else None)
        except OSError:
            continue
        found[prefix] = folder
        if len(found) == MAX_FOLDERS:
            break
        queue += folder.inner
    if len(_known) >= MAX_ROOTS and root not in _known:
        _known.clear()
    _known[root] = found
    return found


def _list(base: str, prefix: str, stamp: tuple[int, int] | None) -> Folder:
    with os.scandir(base + prefix) as entries:
        kinds = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
    if prefix and not SIGNS_OF_A_TOOL.isdisjoint(kinds):
        return Folder(stamp, frozenset(SIGNS_OF_A_TOOL & kinds.keys()), ())
    inner = (f"{prefix}{name}/" for name, is_folder in kinds.items() if is_folder and fold(name) not in NOT_ENTERED)
    return Folder(stamp, frozenset(kinds), tuple(inner))
