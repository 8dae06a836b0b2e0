"""The editor's open files, through the protocol's file system methods."""

from pathlib import Path

from acp import schema

from agentic_workspace.apps.acp.line import Line
from agentic_workspace.apps.acp.view import View


class Buffers:
    def __init__(self, line: Line, view: View, able: schema.FileSystemCapabilities) -> None:
        self._line, self._view, self._able = line, view, able

    def text_of(self, path: Path) -> str | None:
        return self._line.read_file(path) if self._able.read_text_file else None

    def save(self, path: Path, text: str, difference: str) -> bool:
        if not (self._able.write_text_file and self._view.chat.is_in_turn):
            return False
        self._view.diff(difference)
        if not self._view.confirm(f"Save these unsaved changes to {path.name}, so that the work can go on from them?"):
            return False
        # If they typed on meanwhile, writing the text that we hold would overwrite that.
        return self.text_of(path) == text and self._line.write_file(path, text)
