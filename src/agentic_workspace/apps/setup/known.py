"""The clients that can be attached: where each keeps its servers, and how it spells one."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import platformdirs

from agentic_workspace.apps.setup.launch import Launch
from agentic_workspace.base.texts.words import clip, nearest
from agentic_workspace.errors import Refusal

HOLD_SECONDS = 1200
"""The tool time-out that we ask a client for. A small model on a CPU can need many minutes for one task."""
REPLY_MARGIN_SECONDS = 15


class Timeout(NamedTuple):
    """The field of an entry that limits how long the client waits for a tool."""

    field: str
    units_a_second: int
    most_seconds: int = 3600


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    file: Callable[[Path], Path]
    """Its config file, given the workspace."""
    section: str = "mcpServers"
    syntax: Literal["JSON", "TOML"] = "JSON"
    follows: bool = False
    """A chat app has no project of its own, so its entry follows the `workspace` setting."""
    in_project: bool = False
    dialogs: bool = False
    extra: Mapping[str, object] = field(default_factory=dict)
    env_key: str = "env"
    one_list: bool = False
    """`command` holds the arguments too."""
    signs: tuple[str, ...] = ()
    """Programs, and paths from the home folder, that show it to be installed."""
    timeout: Timeout | None = None
    takes_local_models: bool = True

    def seems_installed(self, root: Path) -> bool:
        """A config folder counts only if it holds more than the file and the backups that we may have put there."""
        if any(shutil.which(sign) or (Path.home() / sign).exists() for sign in self.signs):
            return True
        file = self.file(root)
        return not self.in_project and any(not each.name.startswith(file.name) for each in file.parent.glob("*"))

    def waits_seconds(self, entry: object) -> float:
        """How long it will wait for a tool: as the entry already says, or as we will ask. 0 if we cannot ask."""
        if not self.timeout:
            return 0
        own = entry.get(self.timeout.field) if isinstance(entry, dict) else None
        seconds = own / self.timeout.units_a_second if isinstance(own, int | float) else HOLD_SECONDS
        return min(seconds, self.timeout.most_seconds)

    def timeout_field(self) -> dict[str, int]:
        return {self.timeout.field: int(self.waits_seconds(None)) * self.timeout.units_a_second} if self.timeout else {}

    def entry(self, launch: Launch) -> dict[str, Any]:
        words = {"command": launch.argv} if self.one_list else {"command": launch.argv[0], "args": launch.argv[1:]}
        return {**self.extra, **words, self.env_key: launch.env}

    def launch(self, entry: object) -> Launch | None:
        """What an entry starts, or None when it starts nothing."""
        if not isinstance(entry, dict):
            return None
        command, args, env = entry.get("command"), entry.get("args", []), entry.get(self.env_key) or {}
        argv = command if self.one_list else isinstance(args, list) and [command, *args]
        if not (argv and isinstance(argv, list) and isinstance(env, dict)):
            return None
        return Launch(argv, env) if all(isinstance(word, str) for word in (*argv, *env.values())) else None


def lmstudio_home() -> Path:
    pointer, cache = Path.home() / ".lmstudio-home-pointer", Path.home() / ".cache" / "lm-studio"
    if pointer.is_file() and (named := pointer.read_text(encoding="utf-8-sig", errors="surrogateescape").strip()):
        if "\0" in named or not os.path.isabs(named):
            raise Refusal("INVALID_INPUT", f"{pointer} does not hold a folder's path. Correct or delete it.")
        return Path(named)
    return cache if cache.is_dir() else Path.home() / ".lmstudio"


def _moved(variable: str, default: Path) -> Path:
    return Path(os.path.expanduser(os.environ.get(variable) or default)).absolute()


def _opencode(root: Path) -> Path:
    return root / "opencode.jsonc" if (root / "opencode.jsonc").exists() else root / "opencode.json"


def _claude_desktop(root: Path) -> Path:
    return platformdirs.user_config_path("Claude", appauthor=False, roaming=True) / "claude_desktop_config.json"


def _jan(root: Path) -> Path:
    return platformdirs.user_data_path("Jan", appauthor=False, roaming=True) / "data" / "mcp_config.json"


def _zed(root: Path) -> Path:
    if sys.platform == "darwin":
        return Path.home() / ".config" / "zed" / "settings.json"
    else:
        name = "Zed" if sys.platform == "win32" else "zed"
        return platformdirs.user_config_path(name, appauthor=False, roaming=True) / "settings.json"


_STDIO = {"type": "stdio"}
_MILLISECONDS = Timeout("timeout", 1000)
CLIENTS = (
    Client(
        "lmstudio",
        "LM Studio",
        lambda root: lmstudio_home() / "mcp.json",
        follows=True,
        signs=("lms", "/Applications/LM Studio.app"),
        timeout=_MILLISECONDS,
    ),
    Client(
        "codex",
        "Codex",
        lambda root: _moved("CODEX_HOME", Path.home() / ".codex") / "config.toml",
        "mcp_servers",
        syntax="TOML",
        signs=("codex",),
        timeout=Timeout("tool_timeout_sec", 1),
        dialogs=True,
    ),
    Client(
        "gemini",
        "Gemini CLI",
        lambda root: _moved("GEMINI_CLI_HOME", Path.home()) / ".gemini" / "settings.json",
        signs=("gemini",),
        timeout=_MILLISECONDS,
    ),
    Client(
        "opencode",
        "opencode",
        _opencode,
        "mcp",
        in_project=True,
        extra={"type": "local"},
        env_key="environment",
        one_list=True,
        signs=("opencode", ".config/opencode"),
        timeout=_MILLISECONDS,
    ),
    Client(
        "claude-code",
        "Claude Code",
        lambda root: root / ".mcp.json",
        in_project=True,
        dialogs=True,
        extra=_STDIO,
        signs=("claude", ".claude"),
        timeout=_MILLISECONDS,
    ),
    Client(
        "vscode",
        "VS Code",
        lambda root: root / ".vscode" / "mcp.json",
        "servers",
        in_project=True,
        dialogs=True,
        extra=_STDIO,
        signs=("code", ".vscode"),
    ),
    Client(
        "cursor",
        "Cursor",
        lambda root: Path.home() / ".cursor" / "mcp.json",
        dialogs=True,
        signs=("cursor",),
        takes_local_models=False,
    ),
    Client("claude-desktop", "Claude Desktop", _claude_desktop, follows=True, takes_local_models=False),
    Client(
        "zed",
        "Zed",
        _zed,
        "context_servers",
        signs=("zed", "/Applications/Zed.app"),
        timeout=Timeout("timeout", 1, most_seconds=600),
    ),
    Client("jan", "Jan", _jan, follows=True, extra={"active": True}),
)
NAMES = [client.name for client in CLIENTS]


def named(word: str) -> Client:
    """Letter case, spaces and hyphens make no difference."""
    for client in CLIENTS:
        if _letters(word) in (_letters(client.name), _letters(client.title)):
            return client
    near = "".join(f" Did you mean {name}?" for name in nearest(word.lower(), NAMES))
    raise Refusal("INVALID_INPUT", f"There is no client {clip(word, 40)!r}.{near} There are: {', '.join(NAMES)}.")


def _letters(word: str) -> str:
    return re.sub(r"[\s_-]", "", word.lower())
