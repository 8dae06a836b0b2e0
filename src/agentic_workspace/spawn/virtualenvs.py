"""The virtualenvs that Poetry, Pipenv, Hatch and PDM keep outside a project, each under a hash of the project's path.

The one that is found becomes readable to commands. So the places come from the user's own settings and never from the
project's files, which a command can write.
"""

import base64
import hashlib
import os
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs

from agentic_workspace.base.texts import small_files


def kept_for(project: Path) -> Path | None:
    """The one that the user has installed, if the folder is such a project."""
    found = list(_pipenv(project)) if os.path.isfile(project / "Pipfile") else []
    if os.path.isfile(project / "pyproject.toml"):
        found += [*_uv(project), *_poetry(project), *_pdm(project), *_hatch(project)]
    return next((path for path in found if os.path.isfile(path / "pyvenv.cfg")), None)


def _uv(project: Path) -> list[Path]:
    chosen = os.environ.get("UV_PROJECT_ENVIRONMENT")
    return [project / chosen] if chosen and os.path.isfile(project / "uv.lock") else []


def _poetry(project: Path) -> list[Path]:
    config_home = _variable("POETRY_CONFIG_DIR") or platformdirs.user_config_path("pypoetry", False, roaming=True)
    config = _toml(config_home / "config.toml")
    cache = (
        _variable("POETRY_CACHE_DIR") or _value(config, "cache-dir") or platformdirs.user_cache_dir("pypoetry", False)
    )
    chosen = _value(config, "virtualenvs", "path").replace("{cache-dir}", str(cache))
    home = _variable("POETRY_VIRTUALENVS_PATH") or Path(chosen or Path(cache, "virtualenvs")).expanduser()
    mark = _mark("sha256", os.path.normcase(os.path.realpath(project)))
    # `poetry env use` notes which version of Python is the active one.
    notes = _toml(home / "envs.toml")
    active = tuple(f"-py{_value(notes, name, 'minor')}" for name in notes if name.endswith(mark))
    return sorted(_newest_first(home, f"*-{mark}-py*"), key=lambda path: not path.name.endswith(active))


def _pdm(project: Path) -> list[Path]:
    config = _toml(_variable("PDM_CONFIG_FILE") or platformdirs.user_config_path("pdm") / "config.toml")
    home = Path(_value(config, "venv", "location") or platformdirs.user_data_path("pdm") / "venvs").expanduser()
    found = _newest_first(home, f"*-{_mark('md5', project.as_posix())}-*")
    active = Path(small_files.read(project / ".pdm-python").strip())
    return sorted(found, key=lambda path: not active.is_relative_to(path))


def _hatch(project: Path) -> list[Path]:
    home = _variable("HATCH_DATA_DIR") or platformdirs.user_data_path("hatch", False)
    mark = _mark("sha256", str(project).casefold() if sys.platform in ("win32", "darwin") else str(project))
    found = _newest_first(home / "env" / "virtual", f"*/{mark}/*")
    # The default environment is named after the project. The others are for docs, linters and building.
    for_tests = [path for path in found if "test" in path.name and not path.name.endswith("-build")]
    return for_tests + [path for path in found if path.name == path.parents[1].name]


def _pipenv(project: Path) -> Iterator[Path]:
    data = _variable("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    usual = Path.home() / ".virtualenvs" if sys.platform == "win32" else data / "virtualenvs"
    for path in _newest_first(_variable("WORKON_HOME") or usual, "*"):
        owner = small_files.read(path / ".project").strip()
        if owner and Path(os.path.realpath(owner)) == project:
            yield path


def _mark(algorithm: str, path: str) -> str:
    digest = hashlib.new(algorithm, os.fsencode(path), usedforsecurity=False).digest()
    return base64.urlsafe_b64encode(digest).decode()[:8]


def _newest_first(home: Path, pattern: str) -> list[Path]:
    try:
        return sorted(home.glob(pattern), key=lambda path: path.lstat().st_mtime, reverse=True)
    except OSError:
        return []


def _variable(name: str) -> Path | None:
    return Path(os.path.expanduser(os.environ[name])) if os.environ.get(name) else None


def _toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(small_files.read(path))
    except ValueError:
        return {}


def _value(table: Any, *keys: str) -> str:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, str) else ""
