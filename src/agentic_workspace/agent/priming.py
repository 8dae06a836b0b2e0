"""Reads the small files that a request names, before the model's first reply.

Left alone, a small model guesses what such a file says. The read also saves a round, and shows the form of a call.
"""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from agentic_workspace.actions import Reply, Toolbox
from agentic_workspace.agent.conversation import Message
from agentic_workspace.agent.suspects.sources import file_names
from agentic_workspace.llm import ToolCall

MAX_FILES = 2
MAX_BYTES = 5000
SCANNED_CHARS = 1000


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
