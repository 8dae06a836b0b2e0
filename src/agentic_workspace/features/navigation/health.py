"""What `doctor` says about language servers, for the languages that the project has."""

from itertools import islice
from pathlib import Path

from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Finding
from agentic_workspace.features.navigation import kinds
from agentic_workspace.files.walk import walk
from agentic_workspace.store.opening import workspace_at

MAX_FILES = 5000


def findings(root: Path, settings: Settings) -> list[Finding]:
    if not settings.language_servers:
        return [Finding("code", "note", "Language servers are turned off.")]
    present = [kinds.kind_of(name) for name, _ in islice(walk(workspace_at(root, settings)), MAX_FILES)]
    return [_finding(kind, root, settings) for kind in kinds.KINDS if kind in present]


def _finding(kind: kinds.Kind, root: Path, settings: Settings) -> Finding:
    try:
        return Finding("code", "ok", f"{kind.title}: {kinds.command(kind, root, settings)[0]}")
    except kinds.Absent as why:
        return Finding("code", "note", str(why))
