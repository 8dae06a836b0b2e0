"""Which names are off limits. Letter case never matters, since most users' disks ignore it."""

import fnmatch
import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path

from agentic_workspace.base.system.names import fold
from agentic_workspace.base.texts import small_files
from agentic_workspace.errors import Refusal

STORE = ".agentic"
# Writing one of these would start a program of the model's choosing, or loosen the mode, at the client's next launch.
CLIENT_CONFIGS = (
    *(".mcp.json", "**/.*/mcp.json", "**/.*/settings/mcp.json", "mcp_config.json", "claude_desktop_config.json"),
    *("opencode.json", "opencode.jsonc", ".opencode/", ".claude.json", "**/.claude/settings*.json"),
    *("**/.codex/config.toml", "**/.gemini/settings.json", "**/.zed/settings.json", "**/.config/zed/settings.json"),
    *("**/lm-studio/mcp.json", "**/Code/User/mcp.json", ".lmstudio-home-pointer", "**/.continue/mcpServers/"),
    *("**/.vscode/tasks.json", "**/.vscode/settings.json", "*.code-workspace", "**/.zed/tasks.json"),
    *("**/.cursor/cli.json", "**/.cursor/environment.json", "**/.codex/rules/", "**/.github/hooks/"),
    *(
        f"**/.{client}/{name}"
        for client in ("cursor", "codex", "claude", "gemini")
        for name in ("hooks.json", "hooks/")
    ),
)
MAX_INCLUDES = 20
_DRAFT = re.compile(r"(?:^|/)\.agentic-tx_[a-z0-9]+-\d+\.tmp\Z")


@lru_cache(maxsize=32)
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Tests relative names against patterns written as in `.gitignore`."""
    from pathspec import GitIgnoreSpec

    folded = [unicodedata.normalize("NFC", pattern).casefold() for pattern in patterns]
    try:
        spec = GitIgnoreSpec.from_lines(folded)
    except (ValueError, re.error) as error:
        raise Refusal("INVALID_INPUT", f"A path pattern is not valid: {error}.") from None
    # Every name in a project is tested, and trying each pattern on it in turn would be dozens of times slower.
    could_match = re.compile("|".join(fnmatch.translate(_last_part(each)) for each in folded if each[:1] != "!")).match

    @lru_cache(maxsize=64)
    def matches(name: str) -> bool:
        name = fold(name)
        return any(map(could_match, name.split("/"))) and spec.match_file(name)

    return matches


def _last_part(pattern: str) -> str:
    """A glob that some part of every matching name fits."""
    return "*" if re.search(r"[\\\[\s]", pattern) else pattern.rstrip("/").rpartition("/")[2] or "*"


def is_under(name: str, folders: Iterable[str]) -> bool:
    prefixes = _prefixes(tuple(folders))
    return bool(prefixes) and (fold(name) + "/").startswith(prefixes)


@lru_cache(maxsize=32)
def _prefixes(folders: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(fold(folder) + "/" for folder in folders)


def is_draft(name: str) -> bool:
    """Whether it is a file that a commit is about to rename into place."""
    return bool(_DRAFT.search(name))


def nested_repository(name: str) -> str:
    """The `.git` below the top folder that `name` is or lies in, or nothing."""
    above, found, _ = f"{name}/".partition("/.git/")
    return f"{above}/.git" if found and not always_protected(above, client_configs=False) else ""


def always_protected(name: str, client_configs: bool = True) -> str:
    parts = fold(name).split("/")
    if ".git" in parts or "git~1" in parts:
        return "it is git's own data"
    if STORE in parts or "agenti~1" in parts:
        return "it is this server's own record"
    is_config = client_configs and matcher(CLIENT_CONFIGS)(name)
    return "an editor or an MCP client runs what it names" if is_config else ""


def repository_top(root: Path) -> Path | None:
    """The nearest folder at or above `root` that has a `.git`."""
    return next((folder for folder in (root, *root.parents) if os.path.lexists(f"{folder}/.git")), None)


def git_folder(top: Path) -> Path:
    return top / (small_files.read(top / ".git").partition("gitdir:")[2].strip() or ".git")


def git_setup(root: Path) -> list[Path]:
    """The repository's data, hooks and included config files, wherever they have been moved to."""
    if (top := repository_top(root)) is None:
        return []
    own = git_folder(top)
    common = own / small_files.read(own / "commondir").strip()
    home = Path(os.path.expanduser("~"))
    configs = [common / "config", own / "config.worktree", home / ".gitconfig"]
    configs.append(Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config") / "git/config")
    hooks = [common / "hooks"]
    for config in configs:
        for key, quoted, bare in re.findall(
            r'(?im)\b(hookspath|path)[ \t]*=[ \t]*(?:"(.*)"|([^#;\n]*))', small_files.read(config)
        ):
            if not (value := os.path.expanduser(quoted or bare.strip())):
                continue
            if key.lower() == "hookspath":
                # Husky points git at `.husky/_`, whose stubs run the scripts one level up.
                hooks.append((top / value).parent if Path(value).name == "_" else top / value)
            elif len(configs) < MAX_INCLUDES:
                configs.append(config.parent / value)
    return [own, common, *hooks, *configs, *(link for folder in hooks for link in _links(folder))]


def _links(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            return [Path(entry.path) for entry in entries if entry.is_symlink()]
    except OSError:
        return []
