"""checkout with paths. git keeps nothing of the uncommitted work that this replaces, so a transaction does."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from agentic_workspace.actions import Result
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.git import guards, index, patches, paths, refs, status, unsaved
from agentic_workspace.features.git.effects import GitChange
from agentic_workspace.features.git.repository import Repository, joined
from agentic_workspace.store import Store, done_changes
from agentic_workspace.store.changes import ABSENT, UNKEPT, Blobs, Change, State, file_state, link_state

MAX_KEPT_BYTES = 50_000_000


class Kept:
    """Copies of working files that git is about to replace."""

    def __init__(self, repo: Repository, names: Sequence[str]) -> None:
        self._repo, self._blobs, self.id = repo, Blobs(), ""
        self.before = {name: _state(repo, name, self._blobs) for name in names}

    @contextmanager
    def recorded(self, title: str) -> Iterator[None]:
        """What the block did to them becomes the transaction `id`, even if it fails."""
        repo, blobs = self._repo, self._blobs
        try:
            yield
        finally:
            changes = [Change(name, was, _state(repo, name, blobs)) for name, was in self.before.items()]
            self.id = done_changes.record_done(
                Store(repo.root), repo.settings, title, changes, blobs, author=repo.author
            ).id


def restore(repo: Repository, ref: str, names: Sequence[str]) -> GitChange | Result:
    """Puts working files back as they are in `ref`, or else in the index. It deletes none, and stages nothing."""
    source, where = [refs.commit(repo, ref)] if ref else [], clip(ref) or "the index"
    paths.check_known(repo, names, *source)
    if conflicts := status.conflicts(repo, names):
        raise Refusal("INVALID_INPUT", f"Conflicts remain in {paths.files(conflicts)}. Resolve and add them first.")
    patch = patches.diff(repo, *source, "--no-renames", "--diff-filter=a", specs=paths.specs(repo, names))
    hashes = index.changed(repo, *source)
    differing = dict.fromkeys(file.name for file in patch.files)
    chosen = [name for name in differing if not hashes.get(repo.prefix + name, "").startswith(":160000")]
    if not chosen:
        return Result(f"Nothing to restore: no tracked file there differs from {where}.", data={"files": 0})
    _check_replaceable(repo, chosen, patch.cut)
    kept = Kept(repo, chosen)
    title = f"Restore from {where} {paths.files(chosen)}"

    def run() -> Result:
        options = [*(f"--source={commit}" for commit in source), "--pathspec-from-file=-", "--pathspec-file-nul"]
        listing = joined([paths.literal(repo.prefix + name) for name in chosen])
        with kept.recorded(title):
            repo.write("restore", "--quiet", "--worktree", *options, input=listing)
        more = f"To undo: {hint('edit', 'rollback', transaction_id=kept.id)}"
        summary = f"Restored {paths.files(chosen)} from {where} ({kept.id})."
        return Result(summary, more=more, data={"files": len(chosen), "transactionId": kept.id})

    def preview() -> str:
        return f"These changes are taken back:\n{patch.preview()}"

    state = (source, kept.before, [hashes.get(repo.prefix + name, "").split()[2:3] for name in chosen])
    loses = unsaved.any_in(repo, chosen, index_stays=True) or any(name in chosen for name in _untracked(repo, source))
    destructive = f"replace {paths.listed(chosen, 3)} with what {where} has" if loses else ""
    return GitChange(("git", "restore"), title, preview, state, run, destructive)


def _untracked(repo: Repository, source: Sequence[str]) -> list[str | None]:
    return [repo.inside(name) for commit in source for name in guards.untracked_in_the_way(repo, "checkout", commit)]


def _check_replaceable(repo: Repository, names: Sequence[str], too_many: bool) -> None:
    """Refuses whatever an undo could not bring back."""
    size = 0
    for name in names:
        place = repo.workspace.resolve(name, follow=False, near=False)
        repo.workspace.check_readable(repo.workspace.check_writable(place))
        parent = next(folder for folder in place.path.parents if os.path.lexists(folder))
        if place.name != name or not parent.is_dir() or (place.path.is_dir() and not place.path.is_symlink()):
            raise Refusal(
                "ALREADY_EXISTS", f"A folder, file or link is in the way of {clip(name, 200)}. Move it first."
            )
        size += os.lstat(place.path).st_size if os.path.lexists(place.path) else 0
    if too_many or size > MAX_KEPT_BYTES or len(names) > index.MAX_FILES:
        limits = f"{index.MAX_FILES:,} files and {MAX_KEPT_BYTES:,} bytes"
        raise Refusal("TOO_LARGE", f"That is too much to keep for an undo (the limit is {limits}). Name fewer paths.")


def _state(repo: Repository, name: str, blobs: Blobs) -> State:
    path = repo.root / name
    if not os.path.lexists(path):
        return ABSENT
    if stat.S_ISLNK((found := os.lstat(path)).st_mode):
        return link_state(os.readlink(path))
    if not stat.S_ISREG(found.st_mode) or found.st_size > MAX_KEPT_BYTES:
        return UNKEPT
    return file_state(path.read_bytes(), found.st_mode, blobs)
