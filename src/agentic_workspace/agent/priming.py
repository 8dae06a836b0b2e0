"""Gives the model a head start: the small files that a request names, and where its likeliest definitions are.

Left alone, a model guesses what such a file says, or spends its first rounds searching.
"""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from agentic_workspace.actions import Reply, Toolbox
from agentic_workspace.agent import retrieval
from agentic_workspace.agent.conversation import Message
from agentic_workspace.agent.suspects.sources import Sources, file_names
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.llm import ToolCall

MAX_FILES = 2
MAX_BYTES = 5000
MAX_LEADS = 5
SCANNED_CHARS = 1000


def leads(request: str, workspace: Workspace) -> Message | None:
    """Only names and places, so that the code itself is still read through a call that hooks can refuse."""
    spots = [spot for spot in retrieval.retrieve(Sources(workspace), request) if spot.title][:MAX_LEADS]
    lines = [f"{spot.file}:{spot.first}-{spot.last} {spot.title}" for spot in spots]
    text = "\n".join(["Definitions that may be relevant:", *lines])
    return Message("note", text, facts="Relevant definitions were listed.") if lines else None


def reads(
    request: str, root: Path, toolbox: Toolbox, history: Sequence[Message], context: int
) -> Iterator[tuple[ToolCall, Reply]]:
    """Each call and its reply. A file that an earlier call named, or that an @ attached, is not read again."""
    known = "".join(call.arguments for message in history for call in message.calls)
    names = [name for name in file_names(request[:SCANNED_CHARS]) if f"@{name}" not in request]
    small = [name for name in names if name not in known and 0 < _size(root / name) <= min(MAX_BYTES, context // 3)]
    for number, name in enumerate(small[:MAX_FILES]):
        arguments = {"action": "read", "path": name}
        if (reply := toolbox.call("workspace_inspect", arguments)).ok:
            yield ToolCall(f"read{len(history) % 10_000:04}{number}", "workspace_inspect", json.dumps(arguments)), reply


def _size(path: Path) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0
