"""Packages from PyPI and npm, which pip and npm fetch once into the cache."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import filelock

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal

DOWNLOAD_SECONDS = 300


def from_pypi(name: str, version: str, cache: Path) -> Path:
    """The source package, unpacked."""
    words = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", name, f"{name}=={version}"]
    folder = folder_of(name, version, cache)
    if not folder.is_dir():
        require("pip")
    return made_once(folder, partial(_download, words))


def from_npm(name: str, version: str, cache: Path) -> Path:
    if not (npm := shutil.which("npm")):
        raise Refusal("UNAVAILABLE", f"{name} comes from npm, which is not installed.")
    words = [npm, "pack", "--ignore-scripts", f"{name}@{version}"]
    return made_once(folder_of(name, version, cache), partial(_download, words))


def folder_of(name: str, version: str, cache: Path) -> Path:
    return cache / "packages" / f"{name.replace('/', '-')}-{version}"


def made_once(folder: Path, make: Callable[[Path], Path]) -> Path:
    """`make` works in a scratch folder and returns what becomes `folder`, so an interruption leaves no half of it."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                make(Path(scratch)).rename(folder)
    return folder


def require(module: str) -> None:
    if not find_spec(module):
        cure = "Install agentic-workspace again with its `live` extra."
        raise Refusal("UNAVAILABLE", f"This suite needs the Python package {module}. {cure}")


def _download(words: list[str], scratch: Path) -> Path:
    try:
        done = subprocess.run(words, cwd=scratch, capture_output=True, text=True, timeout=DOWNLOAD_SECONDS)
    except subprocess.TimeoutExpired:
        raise Refusal("TIMEOUT", f"Fetching {words[-1]} took over {DOWNLOAD_SECONDS} seconds.") from None
    if done.returncode:
        raise Refusal("UNAVAILABLE", f"{words[-1]} could not be fetched: {clip(done.stderr[-300:], 300)}")
    with tarfile.open(next(scratch.glob("*gz"))) as archive:
        archive.extractall(scratch / "tree", filter="data")
    return next((scratch / "tree").iterdir())
