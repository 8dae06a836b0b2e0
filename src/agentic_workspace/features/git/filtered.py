"""Files behind a filter. A read runs no filter, so git takes one that was only touched to have changed."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress

from agentic_workspace.features.git.repository import Repository, fields, joined

MAX_HASHED_BYTES = 500_000_000
MAX_POINTERS = 200
_POINTER = re.compile(r"(?s)version https://git-lfs\S+\n.*oid sha256:([0-9a-f]{64})\nsize (\d+)")


def sort_out(repo: Repository, names: Sequence[str]) -> tuple[set[str], set[str]]:
    """Of files that look modified, those that are not, and those of which it cannot be told."""
    if not names or not any(key.startswith("filter.") for key in repo.config):
        return set(), set()
    asked = joined([repo.prefix + name for name in names])
    found = fields(repo.read("check-attr", "-z", "--stdin", "filter", input=asked).stdout)
    drivers = zip(names, found[2::3], strict=False)
    behind = [name for name, driver in drivers if driver not in ("unspecified", "unset")]
    same, unsure, room = set(), set(behind), MAX_HASHED_BYTES
    for name in behind[:MAX_POINTERS]:
        # Git LFS stores a file's hash and size in its place, so those can be compared without it.
        pointer = _POINTER.match(repo.line("cat-file", "blob", f":0:{repo.prefix}{name}"))
        if pointer and (room := room - int(pointer[2])) >= 0:
            with suppress(OSError), open(repo.root / name, "rb") as file:
                is_sized = file.seek(0, 2) == int(pointer[2]) and file.seek(0) == 0
                same |= {name} if is_sized and hashlib.file_digest(file, "sha256").hexdigest() == pointer[1] else set()
                unsure.remove(name)
    return same, unsure
