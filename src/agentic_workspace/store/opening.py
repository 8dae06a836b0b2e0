"""What every front door needs in order to work on a folder."""

from pathlib import Path

from agentic_workspace.base.settings import Settings, home
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import recovery
from agentic_workspace.store.folder import StoreFolder


class Store(StoreFolder):
    """Apart from its base because recovery is made of the records that the base keeps."""

    def recover(self) -> None:
        recovery.recover(self)


def workspace_at(root: Path, settings: Settings) -> Workspace:
    return Workspace(root, settings.protected_patterns, settings.secret_patterns, home.private_dirs())
