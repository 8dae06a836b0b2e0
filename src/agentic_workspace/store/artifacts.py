"""Output that is too long for a result."""

import hashlib
import os
from contextlib import suppress

from agentic_workspace.actions.results import Artifact
from agentic_workspace.files.rules import STORE
from agentic_workspace.store.folder import StoreFolder

MAX_ARTIFACTS = 200


def save(store: StoreFolder, kind: str, data: bytes, description: str, suffix: str = ".txt") -> Artifact:
    digest = hashlib.sha256(data).hexdigest()
    name = f"artifacts/{digest[:8]}{suffix}"
    store.write(name, data, durable=False)
    if len(names := store.names("artifacts")) > MAX_ARTIFACTS:
        folder = store.path("artifacts")
        with suppress(FileNotFoundError):  # Another process is trimming too.
            for old in sorted(names, key=lambda other: os.lstat(folder / other).st_mtime_ns)[: -MAX_ARTIFACTS // 2]:
                store.remove(f"artifacts/{old}")
    return Artifact(kind, f"{STORE}/{name}", digest, len(data), description)
