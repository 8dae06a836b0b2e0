"""Decides what a confined command may touch. A sandbox counts as available only once it has really run something."""

import os
import sys
from collections.abc import Iterable, Sequence
from functools import cache, partial
from pathlib import Path

from agentic_workspace.base.settings import Settings, home
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, setting_cure
from agentic_workspace.files import personal
from agentic_workspace.files.rules import git_setup, repository_top
from agentic_workspace.spawn import programs, running
from agentic_workspace.spawn import protected as protections
from agentic_workspace.spawn.layout import Access, Confinement, Layout

if sys.platform == "darwin":
    from agentic_workspace.spawn import seatbelt as backend
else:
    from agentic_workspace.spawn import bubblewrap as backend

NAME, CAN_REDIRECT = backend.NAME, backend.CAN_REDIRECT
NONE_ON_WINDOWS = "Windows has no sandbox"
_WSL = "For a sandbox, install and run this program inside WSL."
MAX_PROTECTED = 300
CACHES = {
    "XDG_CACHE_HOME": "xdg",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "npm_config_cache": "npm",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "berry",
    "PNPM_HOME": "pnpm",
    "COREPACK_HOME": "corepack",
    "DENO_DIR": "deno",
    "CARGO_HOME": "cargo",
    "GRADLE_USER_HOME": "gradle",
    "NUGET_PACKAGES": "nuget",
    "DOTNET_CLI_HOME": "dotnet",
    "CCACHE_DIR": "ccache",
    "GOCACHE": "go-build",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
}


def obstacle(root: Path, settings: Settings) -> str:
    """Why commands cannot be confined here, or nothing."""
    if settings.sandbox == "off":
        return "the sandbox setting is off"
    if sys.platform == "win32":
        return NONE_ON_WINDOWS
    else:
        program = programs.own_program(backend.PROGRAM, root)
        return _trial(program, settings.sandbox_network) if program else f"{NAME} is not installed"


def cure() -> str:
    return _WSL if sys.platform == "win32" else backend.cure()


def first_notice() -> str:
    """What a person on Windows is told, once."""
    told = home.state_dir() / "told-of-no-sandbox"
    if sys.platform != "win32" or told.exists():
        return ""
    told.parent.mkdir(parents=True, exist_ok=True)
    told.touch()
    reach = "so a command that runs can do all that you can, outside this folder too"
    return f"{NONE_ON_WINDOWS}, {reach}. Unlisted programs and the project's own wait for your yes. {_WSL}"


def check_required(root: Path, settings: Settings) -> str:
    """The `obstacle`, unless the user requires a sandbox."""
    if (reason := obstacle(root, settings)) and settings.sandbox == "require":
        message = f"Nothing ran: the sandbox is required, and {reason}."
        raise Refusal("UNAVAILABLE", f"{message} {setting_cure('sandbox', 'auto')}")
    return reason


def confinement(
    root: Path,
    settings: Settings,
    writable: Sequence[Path] = (),
    protected: Sequence[Path] = (),
    readable: Sequence[Path] = (),
    stand_in: Path | None = None,
) -> Confinement | None:
    """None when commands run unconfined; `obstacle` says why.

    `writable` paths are so even if they are protected, such as `.git`; `protected` ones are read-only even inside
    those. `readable` is for what the program needs from a folder that the sandbox replaces, such as /tmp.
    `stand_in` is a folder to show in place of `root`.
    """
    if check_required(root, settings) or not (program := programs.own_program(backend.PROGRAM, root)):
        return None
    for folder in (*home.private_dirs(), cache_of(root)):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # What is made later could not be hidden.
    if not os.path.lexists(root / ".git"):
        _gitless(root).parent.mkdir(exist_ok=True)
        _gitless(root).touch()
    packages = Path(os.path.realpath(cache_of(root)))
    env = {name: str(packages / folder) for name, folder in CACHES.items()}
    env["MAVEN_OPTS"] = f"-Dmaven.repo.local={packages / 'maven'}"
    env |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(backend.temp_folder(packages)))
    hidden, opened = _real([*personal.credentials(), *home.private_dirs()]), [root, packages, *_real(writable)]
    if npmrc := protections.npmrc_without_tokens(packages.parent / "npmrc"):
        env["npm_config_userconfig"] = str(packages.parent / "npmrc")
        hidden, readable = [*hidden, *_real([npmrc])], [*readable, packages.parent / "npmrc"]
    # A command can plant links and git settings, so what they lead to may be closed, but never brought into view.
    bare = Layout({path: "write" if path in opened else "hide" for path in (*hidden, *opened)}, False)
    setup = _real(git_setup(root))
    inside = _real([*personal.start_up_files(), *protections.in_workspace(root, settings.protected_patterns)])
    inside = [path for path in inside if path.is_relative_to(root)]
    shown = [*_real(_toolchains(root)), *(path for path in setup[:2] if os.path.isfile(path / "HEAD"))]
    layers: list[tuple[Iterable[Path], Access]] = [
        ([path for path in shown if bare.access(path) == "read"], "read"),
        ([path for path in (*setup, *inside[:MAX_PROTECTED]) if bare.access(path) == "write"], "read"),
        ([path for path in _real(readable) if bare.access(path) != "write"], "read"),
        *(([path], access) for path, access in bare.rules.items()),
        (_real(protected), "read"),
    ]
    rules = {path: access for paths, access in layers for path in paths}
    layout = Layout(rules, settings.sandbox_network, (stand_in, root) if stand_in else None)
    note = f"Only the first {MAX_PROTECTED} protected files were read-only." if inside[MAX_PROTECTED:] else ""
    return Confinement(partial(backend.wrap, program, layout), env, note)


def for_looking(root: Path, settings: Settings, readable: Sequence[Path]) -> Confinement | None:
    """For a program that runs unapproved: no network, no secrets, and only a scratch folder of its own to write."""
    if obstacle(root, settings) or not (program := programs.own_program(backend.PROGRAM, root)):
        return None
    for folder in (*home.private_dirs(), scratch := cache_of(root).with_name("looking")):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    scratch = Path(os.path.realpath(scratch))
    secrets = protections.secrets(root, settings.secret_patterns)
    closed = [*personal.credentials(), *home.private_dirs(), *secrets[:MAX_PROTECTED]]
    hidden = Layout(dict.fromkeys(_real(closed), "hide"), False)
    shown = [path for path in _real([*_toolchains(root), *readable]) if hidden.access(path) == "read"]
    rules: dict[Path, Access] = {**dict.fromkeys([*shown, root], "read"), **hidden.rules, scratch: "write"}
    env = {name: str(scratch / name.lower()) for name in ("XDG_CACHE_HOME", "GOCACHE", "CARGO_TARGET_DIR")}
    env |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(backend.temp_folder(scratch)))
    return Confinement(partial(backend.wrap, program, Layout(rules, False)), env)


def cache_of(root: Path) -> Path:
    """The one folder outside the workspace that its commands can write."""
    return home.cache_dir() / "sandbox" / home.folder_key(root) / "packages"


def could_have_made_git(root: Path) -> bool:
    """Whether a command ever ran while `root` had no `.git`. Only what exists can be made read-only."""
    return _gitless(root).exists()


def _gitless(root: Path) -> Path:
    return home.state_dir() / "gitless" / home.folder_key(root)


def _toolchains(root: Path) -> list[Path]:
    """What must stay readable even if it lies in a temporary folder: home, the repository, and each toolchain."""
    folders = [Path(folder) for folder in programs.system_folders(root)]
    tools = [folder.parent if folder.name in ("bin", "shims") else folder for folder in folders]
    repository = filter(None, [repository_top(root.parent)])
    wide = {Path(path) for path in ("/", "/tmp", "/var/tmp", "/run")}
    return [path for path in (Path(os.path.expanduser("~")), *repository, *folders, *tools) if path not in wide]


def _real(paths: Iterable[Path]) -> list[Path]:
    return [Path(os.path.realpath(path)) for path in dict.fromkeys(paths) if os.path.exists(path)]


@cache
def _trial(program: str, network: bool) -> str:
    # One rule of each kind, so that a profile which this system cannot read fails here and not in a command.
    rules: dict[Path, Access] = {Path("/usr"): "write", Path("/usr/bin"): "read", Path("/usr/share"): "hide"}
    layout = Layout({path: access for path, access in rules.items() if path.exists()}, network)
    try:
        done = running.run(backend.wrap(program, layout, ["/bin/sh", "-c", ":"], "/"), cwd="/", env={}, timeout=20)
    except OSError as error:
        return f"{NAME} does not start ({error.strerror})"
    said = clip(done.stderr.decode(errors="replace"), 120) or f"exit {done.exit_code}"
    return f"{NAME} does not work here ({said})" if done.exit_code else ""
