"""Each run that is not yet recorded has a ticket, in the workspace's corner of the user's cache."""

import os
from pathlib import Path

from agentic_workspace.base.settings import home

TICKET = ".run"


def folder_of(root: Path) -> Path:
    return Path(_folder(root))


def unrecorded(root: Path) -> list[str]:
    try:
        return [name.removesuffix(TICKET) for name in os.listdir(_folder(root)) if name.endswith(TICKET)]
    except OSError:
        return []


def _folder(root: Path) -> str:
    """Every call asks, and making a Path is slow."""
    return os.path.join(home.cache_dir(), "snapshots", home.folder_key(root))
