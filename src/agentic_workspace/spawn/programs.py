"""Finds programs. A desktop host gives its servers a bare PATH, so the usual user folders are searched too."""

import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from agentic_workspace.spawn import toolchains, virtualenvs

USER_FOLDERS = (
    *("~/.local/bin", "~/.cargo/bin", "~/go/bin", "~/.pyenv/shims", "~/.volta/bin", "~/.asdf/shims", "~/.deno/bin"),
    *("~/.local/share/mise/shims", "~/.local/share/fnm/aliases/default/bin", "~/.local/share/pnpm", "~/Library/pnpm"),
    *("~/AppData/Roaming/npm", "~/scoop/shims", "/opt/homebrew/bin", "/usr/local/go/bin", "/usr/local/bin"),
    *("/usr/bin", "/bin"),
)
BARE_PATH = {"/usr/bin", "/bin", "/usr/sbin", "/sbin"}
"""What a program gets that is started from the Dock."""
SCRIPTS = "Scripts" if sys.platform == "win32" else "bin"


def own_program(name: str, root: Path) -> str | None:
    """A program that we run for ourselves (git, gh, rg, a browser). Never one from inside the workspace `root`."""
    for folder in _user_folders():
        found = find(name, [folder])
        if found and not any(_is_inside(path, root) for path in (found, folder)):
            return found
    return None


def find(name: str, folders: Iterable[str]) -> str | None:
    """Unlike a plain `which`, this never looks in the current folder, and knows Windows' suffixes on Python 3.11."""
    suffixes = (".exe", ".com", ".cmd", ".bat") if sys.platform == "win32" else ("",)
    names = [name] if name.lower().endswith(suffixes) else [name + suffix for suffix in suffixes]
    paths = (os.path.join(folder, each) for folder in folders for each in names)
    return next((path for path in paths if os.path.isfile(path) and shutil.which(path)), None)


def virtualenv(root: Path, cwd: Path) -> Path | None:
    """The project's own, nearest to `cwd`. It may be one that a tool such as Poetry keeps elsewhere."""
    for folder in _upwards(root, cwd):
        inside = (folder / name for name in (".venv", "venv", "env"))
        if found := next(filter(_is_virtualenv, inside), None) or virtualenvs.kept_for(folder):
            return found
    return None


def project_folders(root: Path, cwd: Path) -> list[str]:
    python = virtualenv(root, cwd)
    node = (folder / "node_modules" / ".bin" for folder in _upwards(root, cwd))
    return [str(path) for path in (*([python / SCRIPTS] if python else []), *node) if os.path.isdir(path)]


def system_folders(root: Path, cwd: Path | None = None) -> list[str]:
    """The toolchains that the project asks for, PATH and the usual folders. Not our virtualenv, nor the workspace."""
    ours = os.path.realpath(os.path.join(sys.prefix, SCRIPTS)) if sys.prefix != sys.base_prefix else None
    folders = [*toolchains.chosen_in(_upwards(root, cwd or root)), *_user_folders()]
    real = {folder: os.path.realpath(folder) for folder in folders if os.path.isdir(folder)}
    return [folder for folder, path in real.items() if path != ours and not Path(path).is_relative_to(root)]


def _is_virtualenv(path: Path) -> bool:
    return os.path.isdir(path / SCRIPTS) and (path.name == ".venv" or os.path.isfile(path / "pyvenv.cfg"))


def _user_folders() -> list[str]:
    usual = [os.path.expanduser(folder) for folder in USER_FOLDERS]
    path = os.get_exec_path()
    added = [*toolchains.newest_node(), *usual]
    # In the user's own shell, Homebrew and the like come before the system's programs.
    ordered = [*added, *path] if set(path) <= BARE_PATH else [*path, *added]
    folders = [*toolchains.missing_from(path), *ordered]
    return [folder for folder in dict.fromkeys(folders) if os.path.isabs(folder)]


def _upwards(root: Path, cwd: Path) -> list[Path]:
    return [folder for folder in (cwd, *cwd.parents) if folder.is_relative_to(root)]


def _is_inside(path: str, root: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(root)
