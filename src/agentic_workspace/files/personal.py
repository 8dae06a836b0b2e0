"""What is off limits in the user's home folder, and what is not. The file tools and the sandbox go by these lists."""

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

_APPS = ("Claude/claude_desktop_config.json", "Claude/config.json", "Jan/data/mcp_config.json", "Code/User/mcp.json")
_BROWSERS = ("Google", "Firefox", "Mozilla", "Microsoft Edge", "Microsoft/Edge", "BraveSoftware")
_LM_STUDIO = ("mcp.json", "credentials", ".internal")
# By the folder that holds them, and the variable that moves that folder.
_CREDENTIALS: Mapping[tuple[str, str], tuple[str, ...]] = {
    ("", ""): (
        *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".netrc", "_netrc", ".git-credentials", ".pypirc"),
        *(".pgpass", ".password-store", ".vault-token", ".Xauthority", ".gem/credentials", ".mozilla"),
        *(".terraform.d/credentials.tfrc.json", ".yarnrc.yml", ".huggingface/token", ".claude.json"),
        *(".cursor/mcp.json", ".cursor/cli-config.json", ".bash_history", ".zsh_history", "snap/chromium"),
        *("snap/firefox", "Library/Keychains", "Library/Cookies", "Library/Safari"),
        "Library/Containers/com.apple.Safari",
    ),
    (".cargo", "CARGO_HOME"): ("credentials", "credentials.toml"),
    (".codex", "CODEX_HOME"): ("auth.json", ".credentials.json", "config.toml"),
    (".claude", "CLAUDE_CONFIG_DIR"): (".credentials.json", ".claude.json"),
    ("", "GEMINI_CLI_HOME"): tuple(
        f".gemini/{name}" for name in ("oauth_creds.json", "mcp-oauth-tokens.json", ".env", "settings.json")
    ),
    (".lmstudio", ""): _LM_STUDIO,
    (".cache/lm-studio", ""): _LM_STUDIO,
    (".cache/huggingface", "HF_HOME"): ("token", "stored_tokens"),
    (".cache", "XDG_CACHE_HOME"): (
        *("huggingface/token", "huggingface/stored_tokens", "google-chrome", "chromium", "mozilla"),
    ),
    (".config", "XDG_CONFIG_HOME"): (
        *("gh", "glab-cli", "gcloud", "git/credentials", "op", "rclone", "zed/settings.json", "cursor/auth.json"),
        *("google-chrome", "chromium", "microsoft-edge", "BraveSoftware", "mozilla", *_APPS),
    ),
    (".local/share", "XDG_DATA_HOME"): (
        *("keyrings", "opencode/auth.json", "opencode/mcp-auth.json", "uv/credentials", *_APPS),
    ),
    ("Library/Application Support", ""): (*_BROWSERS, *_APPS, "pypoetry/auth.toml"),
    ("Library/Caches", ""): _BROWSERS,
    (".composer", ""): ("auth.json",),
    ("AppData/Roaming", "APPDATA"): (*_BROWSERS, *_APPS, "Zed/settings.json", "GitHub CLI", "uv/data/credentials"),
    ("AppData/Local", "LOCALAPPDATA"): _BROWSERS,
}
_NAMED_BY = (
    *("SSH_AUTH_SOCK", "XDG_RUNTIME_DIR", "GNUPGHOME", "GH_CONFIG_DIR", "XAUTHORITY", "HF_TOKEN_PATH"),
    "UV_CREDENTIALS_DIR",
)
_DECIDING = ("HOME", "USERPROFILE", *_NAMED_BY, *(variable for _, variable in _CREDENTIALS if variable))
_PROFILES = (".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_aliases", ".zshrc", ".zshenv", ".zprofile")
_START_UP = (
    *_PROFILES,
    *(".bash_logout", ".zlogin", ".xprofile", ".gitconfig", ".config/git/config", ".config/fish", ".config/autostart"),
    *(".config/systemd", ".config/environment.d", ".config/powershell", ".local/bin", "Library/LaunchAgents"),
    *("Documents/PowerShell", "Documents/WindowsPowerShell"),
    "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup",
)
_TOOL_SETTINGS = (
    *(".m2/settings.xml", ".gradle/gradle.properties", ".nuget/NuGet/NuGet.Config", ".cargo/config.toml", ".condarc"),
    *(".gitconfig", ".config/git/config", ".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml"),
    *(".yarnrc", ".bunfig.toml"),
)
_TOOLCHAINS: Mapping[tuple[str, str], tuple[str, ...]] = {
    ("", ""): (
        *(".pyenv", ".rye", ".pixi", ".conda", ".condarc", ".mamba", ".mambarc", "micromamba", "miniforge3"),
        *("miniconda3", "anaconda3", "mambaforge", "opt", ".virtualenvs", ".venvs", ".poetry", ".pip", ".pdm"),
        *(
            ".nvm",
            ".volta",
            ".fnm",
            ".nodenv",
            ".deno",
            ".bun",
            ".npm",
            ".npmrc",
            ".npm-global",
            ".node_modules",
            ".yarn",
        ),
        *(".pnpm-store", ".cargo", ".rustup", "go/bin", "go/pkg", "sdk", ".m2", ".gradle", ".ivy2", ".sbt", ".jdks"),
        *(".sdkman", ".jenv", ".konan", "Android", ".dotnet", ".nuget", ".rbenv", ".rvm", ".rubies", ".gem"),
        *(".composer", ".asdf", ".tool-versions", ".python-version", ".nvmrc", ".editorconfig", ".gitconfig"),
        *(".ghcup", ".stack", ".cabal", ".opam", ".julia", ".juliaup", ".pub-cache", ".mix", ".hex", ".conan2"),
        *(".swiftpm", ".platformio", ".linuxbrew", ".nix-profile", ".cache", ".local/lib", ".local/pipx"),
        *(".local/include", ".local/state/fnm_multishells", ".local/state/mise", "nltk_data", ".keras", ".fonts"),
        # Tools look for these in every folder above a project, and on macOS one that is hidden gives an error.
        *("package.json", "node_modules", "pyproject.toml", ".gitignore", ".ignore", ".prettierrc", ".eslintrc"),
        *(".yarnrc", ".bunfig.toml", ".rspec", ".pylintrc", ".matplotlib", ".clang-format"),
        *("Library/Caches", "Library/Python", "Library/Java", "Library/Android", "Library/Developer", "Library/pnpm"),
        *("Library/Fonts", "Library/Preferences/.GlobalPreferences.plist", ".CFUserTextEncoding"),
    ),
    (".config", "XDG_CONFIG_HOME"): ("git", "pip", "uv", "ruff", "pypoetry/config.toml", "hatch", "pdm", "go", "mise"),
    (".local/share", "XDG_DATA_HOME"): (
        *("uv", "pipx", "virtualenvs", "pypoetry", "hatch", "pdm", "mamba", "mise", "fnm", "pnpm", "gem", "fonts"),
        "coursier",
    ),
    ("Library/Application Support", ""): ("uv", "pipx", "pip", "pypoetry", "hatch", "pdm", "fnm", "go", "Coursier"),
}


def credentials() -> tuple[Path, ...]:
    """Neither read nor written."""
    return _credentials(*environment())


def environment() -> tuple[str | None, ...]:
    """The values that decide where the credentials are."""
    return tuple(map(os.environ.get, _DECIDING))


def toolchains() -> list[Path]:
    """Where languages keep their programs, packages and settings. A credential among them stays off limits."""
    return _located(_TOOLCHAINS)


def npmrc() -> Path:
    """A credential too, but the sandbox shows a copy without its tokens, so that the registry setting holds."""
    return Path(os.path.expanduser("~/.npmrc"))


def shell_profiles() -> tuple[Path, ...]:
    """People export their API keys in these."""
    return _in_home(os.path.expanduser("~"), _PROFILES)


def tool_settings() -> tuple[Path, ...]:
    """Builds need these, so commands can read them, but they may hold a registry's password."""
    return _in_home(os.path.expanduser("~"), _TOOL_SETTINGS)


def start_up_files() -> tuple[Path, ...]:
    """Not written: the user's shell or session would run them outside any sandbox."""
    return _in_home(os.path.expanduser("~"), _START_UP)


@lru_cache(maxsize=1)
def _credentials(*deciding: str | None) -> tuple[Path, ...]:
    home = Path(os.path.expanduser("~"))
    paths = [path for variable in _NAMED_BY for path in _named_by(variable) if not home.is_relative_to(path)]
    return tuple(dict.fromkeys([*paths, *_located(_CREDENTIALS)]))


def _located(table: Mapping[tuple[str, str], tuple[str, ...]]) -> list[Path]:
    home, paths = Path(os.path.expanduser("~")), []
    for (usual, variable), names in table.items():
        paths += [folder / name for folder in (home / usual, *_named_by(variable)) for name in names]
    return paths


@lru_cache(maxsize=8)
def _in_home(home: str, names: tuple[str, ...]) -> tuple[Path, ...]:
    return tuple(Path(home, name) for name in names)


def _named_by(variable: str) -> list[Path]:
    return [Path(value)] if variable and os.path.isabs(value := os.environ.get(variable, "")) else []
