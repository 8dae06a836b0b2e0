"""Each version of a file takes disk once: the snapshots of it are hard links to `transactions/versions/<sha256>`.

That folder only finds a copy to link to. Nothing is restored from it, so losing it, or a disk without hard links, costs
room and nothing else. Call with the lock held.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from agentic_workspace.errors import Refusal
from agentic_workspace.store.changes import Blob, Blobs, FileBlob, sha256_of
from agentic_workspace.store.folder import StoreFolder

FOLDER = "transactions/versions"
BLOCK_BYTES = 4096
"""What most disks give even the smallest file or folder."""


def on_disk(size: int) -> int:
    return -(-size // BLOCK_BYTES) * BLOCK_BYTES


def cost(store: StoreFolder, blobs: Blobs, digests: Iterable[str]) -> int:
    """The disk that snapshots of these would add."""
    return sum(on_disk(len(blobs[digest])) for digest in digests if not _find(store, digest))


def write(store: StoreFolder, path: Path, blob: Blob) -> None:
    """Only its owner may read a snapshot, since the original may be as private as that."""
    with suppress(OSError):
        known = _find(store, path.name)
        if known and sha256_of(FileBlob(known, len(blob))) == path.name:
            return store.disk.hard_link(path, known)
        if known:
            store.disk.remove(known)  # Damaged, and must not be handed on.
    if isinstance(blob, bytes):
        return store.disk.create(path, blob, 0o600)
    return store.disk.copy(path, blob.path, 0o600)


def share(store: StoreFolder, id: str, digests: Iterable[str]) -> None:
    """Offers a committed transaction's snapshots to later ones."""
    with suppress(OSError, Refusal):
        folder, snapshots = store.make(FOLDER), store.path(f"transactions/{id}/snapshots")
        for digest in digests:
            with suppress(FileExistsError):
                store.disk.hard_link(folder / digest, snapshots / digest)


def drop(store: StoreFolder, id: str) -> int:
    """Removes a transaction, and the versions that only it held. Returns the disk that is freed."""
    folder, digests, freed = f"transactions/{id}", [], 2 * BLOCK_BYTES
    with suppress(OSError, Refusal):
        digests = store.names(f"{folder}/snapshots")
        files = [*os.scandir(store.path(folder)), *os.scandir(store.path(f"{folder}/snapshots"))]
        statuses = [os.lstat(each) for each in files if each.is_file(follow_symlinks=False)]
        freed += sum(on_disk(status.st_size) for status in statuses if status.st_nlink == 1)
    store.remove(folder)
    return freed + release(store, digests)


def release(store: StoreFolder, digests: Iterable[str]) -> int:
    """Removes those that no transaction holds. Returns the disk that is freed."""
    freed = 0
    for path in filter(None, (_find(store, digest) for digest in digests)):
        if (status := path.stat()).st_nlink == 1:
            store.disk.remove(path)
            freed += on_disk(status.st_size)
    return freed


def _find(store: StoreFolder, digest: str) -> Path | None:
    with suppress(Refusal):
        return path if os.path.isfile(path := store.path(f"{FOLDER}/{digest}")) else None
    return None
