"""Decides what a confined command may touch. A sandbox counts as available only once it has really run something."""

import os
import sys
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from agentic_workspace.base.settings import Settings, home
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, setting_cure
from agentic_workspace.files import personal
from agentic_workspace.files.rules import git_setup
from agentic_workspace.spawn import caches, outside, programs, running
from agentic_workspace.spawn import protected as protections
from agentic_workspace.spawn.layout import Access, Confinement, Layout
from agentic_workspace.spawn.outside import existing

if sys.platform == "darwin":
    from agentic_workspace.spawn import seatbelt as backend
else:
    from agentic_workspace.spawn import bubblewrap as backend

NAME, CAN_REDIRECT = backend.NAME, backend.CAN_REDIRECT
NONE_ON_WINDOWS = "Windows has no sandbox"
_WSL = "For a sandbox, install and run this program inside WSL."
MAX_PROTECTED = 300
_TEMP_VARIABLES = ("TMPDIR", "TEMP", "TMP")
TEMPORARY = {"/tmp": "tmp", "/var/tmp": "var-tmp"}
"""Each shared temporary folder, and the name of the workspace's own that stands in for it."""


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
    packages, temporary = _made(cache_of(root)), _temporary(root)
    if not os.path.lexists(root / ".git"):
        _gitless(root).parent.mkdir(exist_ok=True)
        _gitless(root).touch()
    env = caches.prepare(root, packages) | dict.fromkeys(_TEMP_VARIABLES, str(backend.temp_folder(packages)))
    if protections.npmrc_has_tokens():
        npmrc = packages.with_name("npmrc")
        protections.write_npmrc_without_tokens(npmrc)
        env["npm_config_userconfig"] = str(npmrc)
        readable = [*readable, npmrc]
    view = outside.view(root, settings)
    opened: dict[Path, Access] = dict.fromkeys([root, packages, *temporary.values(), *existing(writable)], "write")
    layout = view._replace(rules={**view.rules, **opened})
    inside = existing([*personal.start_up_files(), *protections.in_workspace(root, settings.protected_patterns)])
    inside = [path for path in inside if path.is_relative_to(root)]
    # A command can plant links and git settings, so what they lead to may be closed, but never brought into view.
    closed = [path for path in (*existing(git_setup(root)), *inside[:MAX_PROTECTED]) if layout.access(path) == "write"]
    shown = [path for path in existing(readable) if layout.access(path) != "write"]
    rules: dict[Path, Access] = {**view.rules, **dict.fromkeys([*closed, *shown], "read"), **opened}
    rules |= dict.fromkeys(existing(protected), "read")
    layout = Layout(rules, settings.sandbox_network, (stand_in, root) if stand_in else None, temporary, view.links)
    note = f"Only the first {MAX_PROTECTED} protected files were read-only." if inside[MAX_PROTECTED:] else ""
    return Confinement(partial(backend.wrap, program, layout), env, note)


def for_reading(root: Path, settings: Settings, *, hide_secrets: bool = True) -> Confinement | None:
    """For a line that runs unapproved because it only reads: no network, and only a scratch folder to write.

    It sees the `/tmp` that other commands wrote. git takes a hidden file for a changed one, hence `hide_secrets`.
    """
    if check_required(root, settings) or not (program := programs.own_program(backend.PROGRAM, root)):
        return None
    scratch, temporary = _made(reading_scratch(root)), _temporary(root)
    secrets = protections.secrets(root, settings.secret_patterns) if hide_secrets else []
    layout = _read_only(root, settings, [_made(cache_of(root)), *temporary.values()], secrets, "refuse")
    layout = layout._replace(rules={**layout.rules, scratch: "write"}, temporary=temporary)
    temp = scratch if CAN_REDIRECT else backend.temp_folder(scratch)
    env = dict.fromkeys([*_TEMP_VARIABLES, "XDG_CACHE_HOME", "GOCACHE"], str(temp))
    return Confinement(partial(backend.wrap, program, layout), env)


def for_looking(root: Path, settings: Settings, readable: Sequence[Path]) -> Confinement | None:
    """For a language server, which runs unapproved: no network, no secrets, and only a scratch folder to write."""
    if obstacle(root, settings) or not (program := programs.own_program(backend.PROGRAM, root)):
        return None
    scratch = _made(cache_of(root).with_name("looking"))
    layout = _read_only(root, settings, readable, protections.secrets(root, settings.secret_patterns), "hide")
    temporary = dict.fromkeys(_temporary(root), scratch)
    layout = layout._replace(rules={**layout.rules, scratch: "write"}, temporary=temporary)
    env = {name: str(scratch / name.lower()) for name in ("XDG_CACHE_HOME", "GOCACHE", "CARGO_TARGET_DIR")}
    env |= dict.fromkeys(_TEMP_VARIABLES, str(backend.temp_folder(scratch)))
    return Confinement(partial(backend.wrap, program, layout), env)


def on_host(root: Path, settings: Settings, path: Path) -> Path:
    """Where the file that a confined command calls `path` really is. Only what is in its `/tmp` lies elsewhere."""
    if not CAN_REDIRECT or path.is_relative_to(root) or obstacle(root, settings):
        return path
    for shared, own in _temporary(root).items():
        if path.is_relative_to(shared) and os.path.lexists(own / path.relative_to(shared)):
            return own / path.relative_to(shared)
    return path


def cache_of(root: Path) -> Path:
    """The workspace's own package cache, which its commands can write."""
    return home.cache_dir() / "sandbox" / home.folder_key(root) / "packages"


def reading_scratch(root: Path) -> Path:
    """The one folder that a line which only reads can write."""
    return cache_of(root).with_name("reading")


def could_have_made_git(root: Path) -> bool:
    """Whether a command ever ran while `root` had no `.git`. Only what exists can be made read-only."""
    return _gitless(root).exists()


def _gitless(root: Path) -> Path:
    return home.state_dir() / "gitless" / home.folder_key(root)


def _read_only(
    root: Path, settings: Settings, readable: Sequence[Path], secrets: Sequence[Path], closed: Access
) -> Layout:
    view, own = outside.view(root, settings), cache_of(root).parent.resolve()
    private = outside.private()
    shown = [path for path in existing(readable) if path.is_relative_to(own) or private.access(path) == "read"]
    rules: dict[Path, Access] = {**view.rules, **dict.fromkeys([root, *shown], "read")}
    rules |= dict.fromkeys(existing(secrets[:MAX_PROTECTED]), closed)
    return view._replace(rules=rules)


def _temporary(root: Path) -> dict[Path, Path]:
    """The workspace's own temporary folders, which last from one command to the next."""
    shared = {Path(os.path.realpath(path)): name for path, name in TEMPORARY.items() if os.path.isdir(path)}
    return {path: _made(cache_of(root).with_name(name)) for path, name in shared.items() if path != root}


def _made(folder: Path) -> Path:
    """Our private folders are made too, since what is made later could not be hidden."""
    for each in (*home.private_dirs(), folder):
        each.mkdir(mode=0o700, parents=True, exist_ok=True)
    return Path(os.path.realpath(folder.parent), folder.name)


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
