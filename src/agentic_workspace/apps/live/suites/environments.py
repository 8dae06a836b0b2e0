"""Gives a scratch project what its tests need, by copying what was prepared once. Nothing here uses the network."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from agentic_workspace.apps.live.stage import Stage
from agentic_workspace.apps.live.suites import downloads
from agentic_workspace.errors import Refusal
from agentic_workspace.spawn import caches, programs, sandbox

PYTEST_MODULES = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments", "colorama")
"""What pytest is made of and depends on. It needs colorama only on Windows."""


def give_python(stage: Stage) -> str:
    """Makes a virtualenv in which the project is installed, and returns its Python."""
    venv.create(stage.root / ".venv", symlinks=sys.platform != "win32")
    folders = f"{stage.root / 'src'}\n{stage.root}\n"
    (_in_venv(stage, "purelib") / "project.pth").write_text(folders, encoding="utf-8")
    return str(_in_venv(stage, "scripts") / ("python.exe" if sys.platform == "win32" else "python"))


def give_pytest(stage: Stage) -> tuple[str, ...]:
    """Makes that virtualenv with a copy of our own pytest in it, and returns the command that runs the tests."""
    downloads.require("pytest")
    downloads.require("distlib")
    from distlib.scripts import ScriptMaker, enquote_executable

    python = give_python(stage)
    prepared = stage.cache / f"pytest-{metadata.version('pytest')}-{sys.implementation.cache_tag}"
    shutil.copytree(downloads.made_once(prepared, _copy_pytest), _in_venv(stage, "purelib"), dirs_exist_ok=True)
    launchers = ScriptMaker(None, str(_in_venv(stage, "scripts")))
    launchers.executable, launchers.variants = enquote_executable(python), {""}
    (script,) = metadata.distribution("pytest").entry_points.select(group="console_scripts", name="pytest")
    launchers.make(f"pytest = {script.value}")
    return python, "-B", "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"


def warm_go_cache(stage: Stage) -> None:
    """Each workspace has a build cache of its own. Without this, every task would compile Go's library again."""
    if not (go := programs.own_program("go", stage.root)):
        raise Refusal("UNAVAILABLE", "This task needs go, which is not installed.")

    def build(scratch: Path) -> Path:
        (scratch / "go.mod").write_bytes(b"module empty\n")
        (scratch / "empty_test.go").write_bytes(b'package empty\nimport "testing"\nfunc TestEmpty(*testing.T) {}\n')
        env = os.environ | {"GOCACHE": str(scratch / "cache")}
        subprocess.run([go, "test"], cwd=scratch, env=env, capture_output=True, check=True)
        return scratch / "cache"

    version = subprocess.run([go, "env", "GOVERSION"], capture_output=True, text=True).stdout.strip()
    own = sandbox.cache_of(stage.root) / caches.VARIABLES["GOCACHE"]
    shutil.copytree(downloads.made_once(stage.cache / f"{version}-build", build), own)


def _in_venv(stage: Stage, folder: str) -> Path:
    home = str(stage.root / ".venv")
    return Path(sysconfig.get_path(folder, "venv", {"base": home, "platbase": home}))


def _copy_pytest(scratch: Path) -> Path:
    site = scratch / "site"
    site.mkdir()
    for spec in filter(None, map(find_spec, PYTEST_MODULES)):
        origin = Path(spec.origin or "")
        if spec.submodule_search_locations:
            shutil.copytree(origin.parent, site / spec.name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy2(origin, site)
    # Commands may not write bytecode, so without this one run every later one would compile pytest again.
    warm_up = [sys.executable, "-E", "-S", "-m", "pytest", "--noconftest", "--collect-only", "-c", "none.ini", "py.py"]
    (site / "none.ini").touch()
    subprocess.run([*warm_up, "-p", "no:cacheprovider"], cwd=site, capture_output=True)
    (site / "none.ini").unlink()
    return site
