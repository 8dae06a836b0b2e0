"""Reads the Markdown that people write for a model, however their editor saved it."""

from pathlib import Path

from agentic_workspace.base.texts import text as codec
from agentic_workspace.base.texts.display import sendable
from agentic_workspace.errors import Refusal
from agentic_workspace.files.workspace import Workspace

MAX_BYTES = 200_000


def read(path: Path) -> str:
    """The first `MAX_BYTES` of a file, with plain line ends."""
    if not path.is_file():
        raise Refusal("NOT_FOUND", f"{path.name} is not a file.")
    with open(path, "rb") as file:
        data = file.read(MAX_BYTES)
    if (encoding := codec.sniff(data, whole=len(data) < MAX_BYTES)) is None:
        raise Refusal("UNSUPPORTED", f"{path.name} is not text.")
    text = data[len(encoding.bom) :].decode(encoding.name, "replace")
    return sendable(text).replace("\r\n", "\n").replace("\r", "\n").strip()


def read_inside(workspace: Workspace, name: str) -> str:
    """The same, for a file that may have come with a clone: no link leads it outside or to a secret."""
    return read(workspace.check_readable(workspace.resolve(name, near=False)).path)
