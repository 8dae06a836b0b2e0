"""Reading outside the workspace: installed dependencies, standard libraries and the folders that the user added."""

import os
import re
from pathlib import Path

from agentic_workspace.base.settings import Settings
from agentic_workspace.base.system.names import is_remote
from agentic_workspace.errors import Refusal
from agentic_workspace.files import personal
from agentic_workspace.files.workspace import Place, Workspace
from agentic_workspace.spawn import outside, sandbox

_INSTALLED = re.compile(
    r"/(?:site-packages|dist-packages|node_modules|registry/src|git/checkouts|lib/rustlib|pkg/mod|\.m2/repository"
    r"|caches/modules-2|\.nuget/packages|lib/ruby|(?:usr|usr/local|homebrew|Cellar/[^/]+/[^/]+)/include)$"
)
_STANDARD_LIBRARIES = (("os.py", "asyncio/events.py"), ("runtime/extern.go", "fmt/print.go"))
"""Files by which the top folder of Python's, and of Go's, is known."""


class OtherFolder(Workspace):
    """A folder outside the workspace, opened for one path. Results spell that path as the model did."""

    def __init__(self, folder: Path, workspace: Workspace, asked: str, real: Path) -> None:
        private = (*workspace.private, *personal.shell_profiles())
        super().__init__(folder, workspace.protected_patterns, workspace.secret_patterns, private)
        self.notes, self.asked, self.real = workspace.notes, asked, real

    def resolve(self, raw: str, *, follow: bool = True, near: bool = True) -> Place:
        if raw != self.asked:
            return super().resolve(raw, follow=follow, near=near)
        return super().resolve(str(self.real), follow=follow, near=False)._replace(given=raw)


def holding(workspace: Workspace, settings: Settings, path: str) -> Workspace:
    """The workspace, or else the readable folder that `path` is in."""
    try:
        workspace.resolve(path, near=False)
    except Refusal as refusal:
        if refusal.code != "OUTSIDE_WORKSPACE" or is_remote(path):
            raise
        named = Path(os.path.normpath(workspace.root / os.path.expanduser(path)))
        real = Path(os.path.realpath(sandbox.on_host(workspace.root, settings, named)))
        if folder := _readable_folder(workspace.root, settings, real):
            return OtherFolder(folder, workspace, path, real)
        message = f"{refusal.message} To let you read another folder, the user can type /add-dir FOLDER."
        raise Refusal(refusal.code, message) from None
    return workspace


def searching(workspace: Workspace, settings: Settings, path: str) -> Workspace:
    """Like `holding`, for an action whose results name other files."""
    found = holding(workspace, settings, path)
    if found is not workspace:
        workspace.notes.append(f"These paths are relative to {found.root}")
    return found


def _readable_folder(root: Path, settings: Settings, path: Path) -> Path | None:
    own = Path(os.path.realpath(sandbox.cache_of(root).parent))
    if path.is_relative_to(own):
        return own
    if outside.private().access(path) != "read":
        return None
    added = outside.existing(outside.added_folders(settings))
    return next((folder for folder in (path, *path.parents) if folder in added or _is_installed(folder)), None)


def _is_installed(folder: Path) -> bool:
    if _INSTALLED.search(folder.as_posix()):
        return os.path.isdir(folder)
    return any(all(os.path.isfile(folder / name) for name in signs) for signs in _STANDARD_LIBRARIES)
