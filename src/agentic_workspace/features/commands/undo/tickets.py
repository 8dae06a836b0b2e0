"""Each run that is not yet recorded has a ticket, in the workspace's corner of the user's cache."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from agentic_workspace.base.settings import Settings, home
from agentic_workspace.base.settings.schema import Default
from agentic_workspace.features.commands.jobs import Job
from agentic_workspace.features.edits.git_state import GitState
from agentic_workspace.files.disk import Disk
from agentic_workspace.store import records
from agentic_workspace.store.authors import Author

TICKET = ".run"
ATTEMPT = ".attempt"


@dataclass(frozen=True)
class UndoSettings:
    """The settings that another process needs in order to finish our work as we would have."""

    protected_patterns: tuple[str, ...]
    secret_patterns: tuple[str, ...]
    no_undo_patterns: tuple[str, ...]
    max_history_bytes: int | Default

    @classmethod
    def of(cls, settings: Settings) -> "UndoSettings":
        return cls(*(getattr(settings, name) for name in cls.__dataclass_fields__))

    def whole(self) -> Settings:
        return Settings(**vars(self))


@dataclass
class Ticket:
    job: Job
    settings: UndoSettings
    author: Author
    started_at: int
    """The history's marker when the job started."""
    marker: int
    """The same, when its baseline was taken. A long job's changes are recorded in several goes."""
    moment: str
    """The moment of the evidence at which its checks count as started."""
    guarded: list[str] = field(default_factory=list)
    """The protected paths that were there before."""
    can_write: bool = True
    trouble: str = ""
    """Why there is no baseline."""
    read_only: list[str] = field(default_factory=list)
    """What the sandbox keeps it from changing, since that could not be undone."""
    git: GitState | None = None


def save(root: Path, ticket: Ticket) -> None:
    path = folder_of(root) / (ticket.job.id + TICKET)
    Disk().replace(path, records.dumps(ticket), durable=ticket.can_write, mode=0o600)


def find(root: Path, id: str) -> Ticket | None:
    try:
        return records.loads(Ticket, (folder_of(root) / (id + TICKET)).read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def folder_of(root: Path) -> Path:
    return home.cache_dir() / "snapshots" / home.folder_key(root)


def ids(root: Path, ending: str = TICKET) -> list[str]:
    """Of the runs that are not yet recorded, or of the attempts that are under way."""
    try:
        return [name.removesuffix(ending) for name in os.listdir(folder_of(root)) if name.endswith(ending)]
    except OSError:
        return []
