"""Tells a caller a package's own instructions, the first time that it reads or edits a file there."""

from collections.abc import Iterator

from agentic_workspace.actions import Result
from agentic_workspace.errors import hint
from agentic_workspace.files.ignores import DEPENDENCIES
from agentic_workspace.files.workspace import Workspace

MAX_CHARS = 1000
MAX_FILES = 20


class Guides:
    def __init__(self) -> None:
        self._visited: set[str] = set()

    def note(self, workspace: Workspace, operation: str, result: Result) -> str:
        """One at a time, the nearest first, so that the result keeps its room."""
        if operation != "inspect.read" and not operation.startswith("edit."):
            return ""
        names = [result.data["path"]] if "path" in result.data else result.data.get("files", [])[:MAX_FILES]
        for folder in self._unvisited(names):
            from agentic_workspace.features.search import overview

            self._visited.add(folder)
            name, text = overview.guide(workspace, f"{folder}/")
            if text and name not in names:
                start, is_all = overview.start_of(text, MAX_CHARS)
                rest = "" if is_all else f"\nThe rest: {hint('inspect', 'read', path=name)}"
                return f"For work in {folder}/, {name} says:\n{start}{rest}"
        return ""

    def _unvisited(self, names: list[str]) -> Iterator[str]:
        """The top folder's instructions are in the overview, and a dependency's are for its own makers."""
        for name in names:
            if DEPENDENCIES.isdisjoint(name.split("/")):
                while name := name.rpartition("/")[0]:
                    if name not in self._visited:
                        yield name
