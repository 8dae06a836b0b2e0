"""Finds the user's own browser. Nothing is ever downloaded."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, command_line, setting_cure
from agentic_workspace.spawn.programs import own_program

NAMES = ("google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "microsoft-edge", "msedge")
PLACES = {
    "darwin": [
        f"{folder}/{name}.app/Contents/MacOS/{name}"
        for name in ("Google Chrome", "Chromium", "Microsoft Edge")
        for folder in ("/Applications", "~/Applications")
    ],
    "win32": [
        f"%{folder}%/{name}/Application/{program}.exe"
        for name, program in (("Google/Chrome", "chrome"), ("Chromium", "chrome"), ("Microsoft/Edge", "msedge"))
        for folder in ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")
    ],
}
INSTALL = {"darwin": "brew install --cask google-chrome", "win32": "winget install Google.Chrome"}


def require_extra() -> None:
    if not find_spec("playwright"):
        raise Refusal(
            "UNAVAILABLE", "The browser extra is not installed.", cure=f"The user can run: {_install_extra()}"
        )


def executable(root: Path, settings: Settings) -> str:
    """Refuses with the install command when Playwright or a browser is missing."""
    require_extra()
    if chosen := settings.browser_executable:
        if found := _at(chosen, root) or (os.path.basename(chosen) == chosen and own_program(chosen, root)):
            return found
        message = f"browser_executable ({clip(chosen, 200)}) is not a program outside the workspace."
        raise Refusal("UNAVAILABLE", message, cure=f"{setting_cure('browser_executable', '')} {_install_browser()}")
    usual = (_at(place, root) for place in PLACES.get(sys.platform, ()))
    if found := next(filter(None, (*usual, *(own_program(name, root) for name in NAMES))), None):
        return found
    cure = f"{_install_browser()} If it is somewhere unusual, set browser_executable."
    raise Refusal("UNAVAILABLE", "No Chrome, Chromium or Edge was found.", cure=cure)


def _at(place: str, root: Path) -> str | None:
    path = os.path.expanduser(os.path.expandvars(place))
    runs = os.path.isabs(path) and os.path.isfile(path) and os.access(path, os.X_OK)
    inside = any(Path(os.path.realpath(each)).is_relative_to(root) for each in (path, os.path.dirname(path)))
    return path if runs and not inside else None


def _install_browser() -> str:
    return f"To install one: {INSTALL.get(sys.platform, 'sudo apt install chromium')}."


def _install_extra() -> str:
    """Into the very environment that runs us. Those of uv and pipx have no pip."""
    if Path(sys.prefix, "pipx_metadata.json").exists():
        return "pipx inject agentic-workspace playwright"
    if find_spec("pip"):
        return command_line([sys.executable, "-m", "pip", "install", "playwright"])
    return command_line(["uv", "pip", "install", "--python", sys.executable, "playwright"])
