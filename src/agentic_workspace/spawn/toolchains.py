"""The versions that the user's terminal would get from nvm, pyenv and conda. A desktop host runs no shell profile."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from agentic_workspace.base.texts import small_files

MAX_ALIASES = 5
_PROFILES = (".zshrc", ".bashrc", ".bash_profile")
_CONDA_PROGRAMS = (".", "Scripts", "Library/bin") if sys.platform == "win32" else ("bin",)
_CONDAS = ("miniforge3", "miniconda3", "anaconda3", "mambaforge", "opt/anaconda3", "opt/miniconda3")


def chosen_in(folders: Sequence[Path]) -> list[str]:
    """What the project's own files ask for, of what is installed. `folders` are nearest first."""
    asked = (small_files.read(folder / name).split()[:1] for folder in folders for name in (".nvmrc", ".node-version"))
    found = _node(*next(filter(None, asked), [""]))
    texts = (small_files.read(folder / f"environment.{ending}") for folder in folders for ending in ("yml", "yaml"))
    named = (re.search(r"""(?m)^name:\s*["']?([\w.-]+)""", text) for text in texts)
    if name := next(filter(None, named), None):
        known = small_files.read(Path.home() / ".conda/environments.txt").splitlines()
        for path in [path for path in known if os.path.basename(path) == name[1]][:1]:
            found += [os.path.normpath(os.path.join(path, each)) for each in _CONDA_PROGRAMS]
    return found


def missing_from(path: Sequence[str]) -> list[str]:
    """The defaults of each manager that has nothing on `path`, as its profile would have put them first."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    defaults = {_nvm(): _node("default"), pyenv: [str(pyenv / "shims")] if (pyenv / "version").exists() else []}
    if conda := _conda():
        defaults[conda] = [str(conda / "bin")]
    unused = (folders for top, folders in defaults.items() if not any(each.startswith(str(top)) for each in path))
    return [folder for folders in unused for folder in folders]


def newest_node() -> list[str]:
    return _node("node")


def _nvm() -> Path:
    return Path(os.environ.get("NVM_DIR") or Path.home() / ".nvm")


def _node(wanted: str) -> list[str]:
    versions = _nvm() / "versions/node"
    if not wanted or not versions.is_dir():
        return []
    for _ in range(MAX_ALIASES):
        is_alias = re.fullmatch(r"(lts/)?[\w*-]+", wanted)
        wanted = (small_files.read(_nvm() / "alias" / wanted).strip() if is_alias else "") or wanted
    start = "v" if wanted in ("node", "stable") else f"v{wanted.removeprefix('v')}."
    names = [name for name in os.listdir(versions) if f"{name}.".startswith(start)]
    names.sort(key=lambda name: [int(number) for number in re.findall(r"\d+", name)])
    return [str(versions / name / "bin") for name in names[-1:]]


def _conda() -> Path | None:
    if active := os.environ.get("CONDA_PREFIX"):
        return Path(active)
    home = Path.home()
    base = next((home / name for name in _CONDAS if os.path.isdir(home / name)), None)
    if not base or re.search(r"(?im)^auto_activate(_base)?:\s*false", small_files.read(home / ".condarc")):
        return None
    return base if any("conda initialize" in small_files.read(home / name) for name in _PROFILES) else None
