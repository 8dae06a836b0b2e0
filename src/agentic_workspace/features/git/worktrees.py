"""A sub-agent's own worktree: the working tree as it is now, uncommitted and untracked work included.

It is a detached repository of its own that borrows the user's objects, and not a linked worktree. So nothing is ever
written in the user's `.git`, a crash leaves nothing there to prune, and no hook or filter runs. Files are copied and
not checked out, since their bytes must be the user's own for the changes to apply to them afterwards.
"""

import hashlib
import os
import shutil
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.actions import Call
from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.undo import listing
from agentic_workspace.features.git import index, paths, refs
from agentic_workspace.features.git.repository import Repository
from agentic_workspace.files.walk import walk
from agentic_workspace.store import records
from agentic_workspace.store.opening import workspace_at

MAX_FILES = 100_000
MAX_BYTES = 2_000_000_000
MAX_SECONDS = 300
MAX_OUTPUTS = 100
"""Of the files that git ignores, this many are handed back. The worktree is kept for any others."""
_BASELINE = ".git/agentic-baseline.json"


@dataclass
class _Baseline:
    prefix: str
    hashes: dict[str, str] = field(default_factory=dict)
    """For a link, `link:` and its target."""


class Changes(NamedTuple):
    contents: dict[str, bytes | None]
    """By workspace name: the new bytes, or None for a file that was deleted."""
    expected: dict[str, str | None]
    """The SHA-256 that each had when it was copied, or None for a new file."""
    skipped: list[str]
    """What changed but cannot be handed back: links, protected files and files over `max_editable_bytes`."""


def add(root: Path, folder: Path, settings: Settings | None = None) -> Path:
    """Makes `folder`, and gives the folder in it that stands for `root`. Ignored and secret files are not copied."""
    repo = _open(root, settings)
    sizes = {name: os.lstat(root / name).st_size for name in _names(repo) if not repo.workspace.is_secret(name)}
    if len(sizes) > MAX_FILES or sum(sizes.values()) > MAX_BYTES:
        message = f"A worktree holds {MAX_FILES:,} files and {MAX_BYTES:,} bytes, and this workspace has more."
        raise Refusal("TOO_LARGE", f"{message} Run without isolation.")
    folder.mkdir(parents=True)
    copy = Path(os.path.realpath(folder)) / repo.prefix
    try:
        copy.mkdir(parents=True, exist_ok=True)
        for name in sizes:
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(root / name, copy / name, follow_symlinks=False)
        _detach(repo, folder, copy)
        baseline = _Baseline(repo.prefix, {name: _fingerprint(copy / name) for name in sizes})
        (folder / _BASELINE).write_bytes(records.dumps(baseline))
    except BaseException:
        _delete(folder)
        raise
    return copy


def root_of(folder: Path) -> Path:
    """What `add` gave, for a run that is resumed."""
    return Path(os.path.realpath(folder)) / _baseline(folder).prefix


def changes(folder: Path, settings: Settings | None = None) -> Changes:
    """What differs from the time of `add`. Of what git ignores, only dependencies, caches and builds do not count."""
    before, repo, found = _baseline(folder).hashes, _open(root_of(folder), settings), Changes({}, {}, [])
    listed, shown = listing.make(repo.workspace), {*before, *_names(repo)}
    outputs = [name for name in listed.files if listed.is_ignored(name) and name not in shown]
    found.skipped.extend([*listed.too_many, *outputs[MAX_OUTPUTS:]])
    for name in sorted({*shown, *outputs[:MAX_OUTPUTS]}):
        path = repo.root / name
        old, new = before.get(name, ""), _fingerprint(path) if _is_file(repo.root, name) else ""
        if old == new:
            continue
        is_link = old.startswith("link:") or new.startswith("link:")
        if (
            is_link
            or repo.workspace.protection(name)
            or repo.workspace.is_secret(name)
            or (new and path.stat().st_size > repo.settings.max_editable_bytes)
        ):
            found.skipped.append(name)
        else:
            found.contents[name], found.expected[name] = path.read_bytes() if new else None, old or None
    return found


def remove(folder: Path) -> None:
    """Does nothing to a folder that `add` did not make."""
    if os.path.isfile(folder / _BASELINE) and not os.path.islink(folder):
        _delete(folder)


def _open(root: Path, settings: Settings | None) -> Repository:
    settings = settings or Settings()
    return Repository(workspace_at(root, settings), settings, Call(deadline=time.monotonic() + MAX_SECONDS))


def _names(repo: Repository) -> Iterator[str]:
    listed = repo.whole("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths.specs(repo, []))
    for name in dict.fromkeys(filter(None, (repo.inside(name.rstrip("/")) for name in listed))):
        if paths.is_reserved(name):
            continue
        if _is_file(repo.root, name):
            yield name
        elif os.path.lexists(repo.root / name / ".git") and not os.path.islink(repo.root / name):
            yield from (inner for inner, _ in walk(repo.workspace, name) if _is_file(repo.root, inner))


def _is_file(root: Path, name: str) -> bool:
    """A plain file or a link, and not one that is reached through a link."""
    path = root / name
    if not os.path.lexists(path) or Path(os.path.realpath(path.parent)) != path.parent:
        return False
    return stat.S_IFMT(os.lstat(path).st_mode) in (stat.S_IFREG, stat.S_IFLNK)


def _detach(repo: Repository, folder: Path, copy: Path) -> None:
    """Gives the copy the user's HEAD, so that `status`, `diff` and `log` in it say what they would at home."""
    commit = refs.find(repo, "HEAD")
    object_format = ["--object-format=sha256"] if len(commit) == 64 else []
    repo.read("init", "--quiet", "--template=", *object_format, "--", str(folder))
    index.borrow_objects(repo, folder / ".git/objects")
    for name in ("shallow", "info/exclude"):
        if os.path.isfile(repo.common / name):
            (folder / ".git" / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(repo.common / name, folder / ".git" / name)
    if commit:
        (folder / ".git/HEAD").write_bytes(f"{commit}\n".encode())
        _open(copy, repo.settings).read("read-tree", commit)


def _baseline(folder: Path) -> _Baseline:
    try:
        baseline = records.loads(_Baseline, (folder / _BASELINE).read_bytes())
        names = (baseline.prefix, *baseline.hashes)
        if any(os.path.isabs(name) or Path(name).drive or ".." in Path(name).parts for name in names):
            raise ValueError("a name leads out of the worktree")
    except (OSError, ValueError):
        raise Refusal("NOT_FOUND", f"The worktree {folder} is gone or damaged. Start a new run.") from None
    return baseline


def _fingerprint(path: Path) -> str:
    if os.path.islink(path):
        return f"link:{os.readlink(path)}"
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _delete(folder: Path) -> None:
    """Windows deletes no read-only file, which git's objects are, and no system empties a read-only folder."""
    shutil.rmtree(folder, ignore_errors=True)
    for parent, folders, files in os.walk(folder):
        for path in (os.path.join(parent, name) for name in (*folders, *files)):
            if not os.path.islink(path):
                os.chmod(path, stat.S_IRWXU)
    if os.path.lexists(folder):
        shutil.rmtree(folder)
