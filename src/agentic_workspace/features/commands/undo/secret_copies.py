"""Saves the files that hold secrets from a command that no sandbox keeps away from them.

They must never be in `.agentic/`, so undo cannot restore them. A copy is kept in the user's state folder instead, and
only if the command changed the file.
"""

import filecmp
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from agentic_workspace.base.settings import home
from agentic_workspace.base.texts.words import some
from agentic_workspace.files.disk import Disk

MAX_FILES = 300
MAX_FILE_BYTES = 10_000_000


def save(root: Path, job_id: str, names: Sequence[str]) -> None:
    for name in names[:MAX_FILES]:
        with suppress(OSError):
            if (root / name).is_file() and (root / name).stat().st_size <= MAX_FILE_BYTES:
                keep(root, job_id, {name: (root / name).read_bytes()})


def keep(root: Path, job_id: str, contents: Mapping[str, bytes]) -> None:
    folder = _folder(root, job_id)
    for name, data in contents.items():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if not (folder / name).exists():  # The oldest version is the user's.
            Disk().create(folder / name, data, 0o600)


def keep_changed(root: Path, job_id: str) -> str:
    """Removes the copies of the files that are as they were. Returns a note on the others, if there are any."""
    folder, changed = _folder(root, job_id), []
    for copy in [path for path in folder.rglob("*") if path.is_file()]:
        original = root / copy.relative_to(folder)
        if original.is_file() and filecmp.cmp(copy, original, shallow=False):
            copy.unlink()
        else:
            changed.append(copy.relative_to(folder).as_posix())
    if changed:
        return f"Tell the user that {some(changed)} changed, and that the old version is in {folder}."
    shutil.rmtree(folder, ignore_errors=True)
    return ""


def _folder(root: Path, job_id: str) -> Path:
    return home.state_dir() / "saved" / home.folder_key(root) / job_id
