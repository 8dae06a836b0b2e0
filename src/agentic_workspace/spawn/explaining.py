"""Tells the model when a command probably failed because of the sandbox or a variable that it did not get."""

import os
import re
from itertools import islice
from pathlib import Path

from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import setting_cure
from agentic_workspace.spawn import neighbours, outside, sandbox
from agentic_workspace.spawn.environment import LOADER_PATHS, environment

MAX_PATHS = 200
_READ_ONLY = re.compile(r"(?i)read-only file ?system|\bEROFS\b|operation not permitted|\bEPERM\b|resource busy")
_DENIED = re.compile(r"(?i)permission denied|\bEACCES\b")
_MISSING = re.compile(r"(?i)no such file|\bENOENT\b|not found|not exist|cannot find|can't open|not permitted|denied")
_OFFLINE = re.compile(
    r"(?i)network is unreachable|could not resolve|name resolution|\bENOTFOUND\b|\bEAI_AGAIN\b|unknown ?host"
    r"|connection refused|failed to connect|couldn't connect"
)
_INSTALLS_GLOBALLY = re.compile(r"\s(?:-g|--global|--user|--system)\b|\b(?:pipx|brew|apt|apt-get|gem|tool) install\b")
_PATH = re.compile(r"""(?<![\w./:-])(?:~|\$HOME|\.\.)?/[^\s'"`:;,()<>|]+""")
_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9_]{3,}\b")
_SET_BY_SHELLS = ("PWD", "OLDPWD", "SHLVL", "HOSTNAME", "COLUMNS", "LINES", "DEBUG")


def explain(root: Path, settings: Settings, line: str, output: str, confined: bool) -> list[str]:
    """The likely causes of a failure, each with its cure. `output` is what the command printed."""
    causes = [_hidden_variable(root, settings, line, output)]
    if confined:
        causes.append(_hidden_path(root, settings, line, output))
        causes.append(_enclosing_project(root, output) or _read_only(line, output))
        causes.append(_no_network(settings, output))
    return list(filter(None, causes))


def _hidden_variable(root: Path, settings: Settings, line: str, output: str) -> str:
    named = dict.fromkeys([*re.findall(r"\$\{?(\w+)", line), *_VARIABLE.findall(output)])
    set_here = [name for name in named if os.environ.get(name) and f"{name}=" not in line]
    if not set_here:
        return ""
    given = {*environment(root, settings), *LOADER_PATHS, *_SET_BY_SHELLS}
    name = next((name for name in set_here if name not in given), "")
    if not name:
        return ""
    cure = setting_cure("inherited_variables", name, add=True)
    return f"{name} is set in the user's environment, but is hidden from commands. {cure}"


def _hidden_path(root: Path, settings: Settings, line: str, output: str) -> str:
    if not _MISSING.search(output):
        return ""
    spelled = dict.fromkeys(found[0] for found in islice(_PATH.finditer(f"{line}\n{output}"), MAX_PATHS))
    paths = outside.existing(root / os.path.expanduser(path.replace("$HOME", "~", 1)) for path in spelled)
    if not (paths := [path for path in paths if not path.is_relative_to(root) and not root.is_relative_to(path)]):
        return ""
    view, private, own = outside.view(root, settings), outside.private(), sandbox.cache_of(root).parent
    for path in paths:
        if sandbox.on_host(root, settings, path).is_relative_to(own) or path in view.passages():
            continue
        if private.access(path) != "read" or view.access(path) == "refuse":
            return f"The sandbox hides {clip(str(path), 200)}, which may hold credentials. Ask the user to do this."
        is_shown = any(path.is_relative_to(shown) for shown, access in view.rules.items() if access == "read")
        is_replaced = sandbox.CAN_REDIRECT and not is_shown and any(map(path.is_relative_to, sandbox.TEMPORARY))
        if view.access(path) == "hide" or is_replaced:
            folder = path if path.is_dir() else path.parent
            cure = setting_cure("readable_folders", str(folder), add=True)
            return f"{clip(str(path), 200)} exists, but the sandbox hides it. {cure}"
    return ""


def _enclosing_project(root: Path, output: str) -> str:
    """A package manager installs at the top of a monorepo, and npm reports that failed write as a missing file."""
    failures = [line for line in output.splitlines() if "mkdir" in line or _READ_ONLY.search(line)]
    paths = [Path(path) for line in failures for path in _PATH.findall(line)]
    for top in neighbours.enclosing(root) if paths else []:
        if any(path.is_relative_to(top) and not path.is_relative_to(root) for path in paths):
            return f"The sandbox keeps {top} read-only. Ask the user to open that folder as the workspace instead."
    return ""


def _read_only(line: str, output: str) -> str:
    limit = "The sandbox lets a command write only /tmp and the workspace, less .git and protected files."
    if _INSTALLS_GLOBALLY.search(line) and any(sign.search(output) for sign in (_READ_ONLY, _DENIED, _MISSING)):
        return f"{limit} Install it in the project instead, or ask the user to run this."
    return f"{limit} Write there instead, or ask the user to run this." if _READ_ONLY.search(output) else ""


def _no_network(settings: Settings, output: str) -> str:
    if settings.sandbox_network or not _OFFLINE.search(output):
        return ""
    return f"The sandbox has no network. {setting_cure('sandbox_network', 'on')}"
