"""Before a command starts: saves what it could destroy, and has the sandbox guard what cannot be saved."""

import glob
import os
import re
import secrets
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.jobs import Job
from agentic_workspace.features.commands.undo import baselines, mentions, secret_copies, tickets
from agentic_workspace.features.commands.undo.tickets import Ticket, UndoSettings
from agentic_workspace.features.edits import git_state
from agentic_workspace.files.disk import Disk
from agentic_workspace.files.rules import STORE
from agentic_workspace.spawn import protected
from agentic_workspace.store import Store, evidence, transactions
from agentic_workspace.store.opening import workspace_at

MAX_READ_ONLY = 100
"""Each costs the sandbox a rule. Beyond this, their folders stand in for them."""
MAX_NAMED_FILES = 2000


def begin(
    store: Store, settings: Settings, job: Job, *, reads_only: bool = False, without_undo: bool = False
) -> list[Path]:
    """Call it just before the command starts. Returns the paths that must be read-only for it."""
    root = store.root
    with store.lock():  # An edit is in the index before it is in its files.
        marker, moment = transactions.marker(store), evidence.current(store).moment
    ticket = Ticket(job, UndoSettings.of(settings), store.author, marker, marker, moment, guarded(root, settings))
    ticket.can_write = not (reads_only and job.sandbox)
    baselines.made(root)
    if ticket.can_write:
        if not reads_only:
            _split_hard_links(root, settings, job)
        if not job.sandbox:
            secret_files = [
                path.relative_to(root).as_posix() for path in protected.secrets(root, settings.secret_patterns)
            ]
            secret_copies.save(root, job.id, list(dict.fromkeys([*secret_files, *ticket.guarded])))
        if not reads_only and git_state.may_run_git(job.command):
            ticket.git = git_state.read(root)
        unsaved = _take_baseline(root, settings, ticket)
        if job.sandbox and not without_undo:
            ticket.read_only = _few(unsaved)
    tickets.save(root, ticket)
    return [root / name for name in ticket.read_only]


def guarded(root: Path, settings: Settings) -> list[str]:
    names = (path.relative_to(root).as_posix() for path in protected.in_workspace(root, settings.protected_patterns))
    return [name for name in names if name != STORE]


def cause(error: OSError | Refusal) -> str:
    return clip(error.message if isinstance(error, Refusal) else str(error), 200).rstrip(".")


def _take_baseline(root: Path, settings: Settings, ticket: Ticket) -> list[str]:
    """Returns what has no copy. A damaged cache is removed as it fails, so a second try can succeed."""
    for _ in range(2):
        try:
            with baselines.opened(root, settings) as cache:
                unsaved = cache.current().unsaved
                cache.take(ticket.job.id)
        except (OSError, Refusal) as error:
            ticket.trouble = cause(error)
        else:
            ticket.trouble = ""
            return unsaved
    return ["."]


def _few(names: Sequence[str]) -> list[str]:
    paths = {tuple(name.split("/")) for name in names}
    while len(paths) > MAX_READ_ONLY:
        depth = max(map(len, paths)) - 1
        paths = {parts[:depth] for parts in paths}
    return sorted("/".join(parts) or "." for parts in paths)


def _split_hard_links(root: Path, settings: Settings, job: Job) -> None:
    """pnpm and uv link installed files to one shared copy, so a write in place would change every project's."""
    workspace = workspace_at(root, settings)
    for path in islice(_named_paths(root, job), MAX_NAMED_FILES):
        with suppress(OSError, ValueError):
            if not workspace.name_of(os.path.normpath(path)):
                continue  # On Windows, even a look at //host/share would sign in to that host.
            real = Path(os.path.realpath(path))
            status, name = os.lstat(real), workspace.name_of(real)
            is_shared = stat.S_ISREG(status.st_mode) and status.st_nlink > 1
            if is_shared and name and not workspace.protection(name) and not workspace.is_secret(name):
                _replace_by_copy(real)


def _named_paths(root: Path, job: Job) -> Iterator[Path]:
    words = list(dict.fromkeys(mentions.words(job.command)))[:MAX_NAMED_FILES]
    # A word may be relative to a folder that the line changes into.
    entered = re.findall(r"""\b(?:cd|pushd) +["']?([^"';&|\n]*[^"';&|\s])""", job.command)[:10]
    folders = (Path(os.path.normpath(root / job.cwd / name)) for name in (".", *entered))
    for folder in (each for each in folders if each.is_relative_to(root)):
        for word in words:
            is_pattern = "*" in word and not Path(word).anchor and ".." not in word and "\0" not in word
            yield from (folder / name for name in (glob.iglob(word, root_dir=folder) if is_pattern else [word]))


def _replace_by_copy(path: Path) -> None:
    disk, draft = Disk(), path.with_name(f".agentic-tx_{secrets.token_hex(4)}-0.tmp")
    try:
        disk.copy(draft, path)
        shutil.copystat(path, draft)
        disk.sync(draft)
        disk.rename(draft, path)
    finally:
        draft.unlink(missing_ok=True)
