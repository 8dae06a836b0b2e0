"""Each run that is not yet recorded has a ticket, in the workspace's corner of the user's cache."""

import os
from pathlib import Path

from agentic_workspace.settings import home

TICKET = ".run"


def folder_of(root: Path) -> Path:
    return home.cache_dir().joinpath("snapshots", home.folder_key(root))


def unrecorded(root: Path) -> list[str]:
    try:
        return [name.removesuffix(TICKET) for name in os.listdir(folder_of(root)) if name.endswith(TICKET)]
    except OSError:
        return []
