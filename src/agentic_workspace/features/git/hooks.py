"""Keeps the programs that git starts from the project (hooks, filters, merge drivers) in the sandbox.

A hook usually runs the project's code, which the model can edit. Confining git as a whole would cut it off from the
user's signing key and credentials. So git runs outside, and each such program is swapped for a small script that
starts the real one the way a command is started: same sandbox, same environment, plus a writable repository.
"""

import os
import re
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from agentic_workspace.base.settings import Settings, home
from agentic_workspace.base.texts import small_files
from agentic_workspace.base.texts.display import without_passwords
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.spawn import sandbox
from agentic_workspace.spawn.environment import environment
from agentic_workspace.spawn.layout import Confinement

_PROGRAM_KEY = re.compile(r"filter\..+\.(clean|smudge|process)|merge\..+\.driver|hook\..+\.command")
_PLACEHOLDERS = {"filter": "%f", "merge": "%[OABLPSXY]"}
# Git LFS is the user's own program, and needs their credentials as git does.
_LFS = re.compile(r"git-lfs (clean|smudge|filter-process)( --skip)?( -- %f)?")
_TRUSTED = (
    r"^(gpg\.(.*\.)?program|gpg\.ssh\.defaultkeycommand|core\.(sshcommand|gitproxy|alternaterefscommand)"
    r"|credential\.(.*\.)?helper|remote\..*\.(uploadpack|receivepack|vcs)|lfs\.(.*\.)?(extension|customtransfer)\..*)$"
)
_READERS = r"^(filter\..*\.(clean|smudge|process)|diff\.(external|.*\.(command|textconv))|gpg\..*program)$"
# Each of these decides which config or hooks git obeys.
_SET_UP = ("commondir", "config.worktree", "gitdir", "hooks", "info", "modules")
# The sandbox can make read-only only what exists, so a new one of these is deleted before git can read it.
_REDIRECTS = _SET_UP[:2]


class Hooked(Protocol):
    """What is needed here of a `Repository`, which calls this module for every change."""

    outer: Workspace
    settings: Settings
    root: Path
    top: Path
    own: Path
    common: Path
    env: dict[str, str]
    remarks: list[str]

    @property
    def config(self) -> dict[str, str]: ...
    def line(self, *words: str) -> str: ...


def is_suspect(repo: Hooked) -> bool:
    """Whether a command may have written its config, which would be that command's way out of the sandbox."""
    return repo.root != repo.outer.root or (repo.top == repo.root and sandbox.could_have_made_git(repo.root))


def runs_on_a_read(repo: Hooked) -> bool:
    """Whether the repository's own config names a program that even a read can start."""
    return any(not _LFS.fullmatch(entry.partition("\n")[2]) for entry in _own_entries(repo, _READERS))


def _own_entries(repo: Hooked, keys: str) -> list[str]:
    words = repo.line("config", "-z", "--show-scope", "--get-regexp", keys).split("\0")[:-1]
    return [entry for scope, entry in zip(words[::2], words[1::2], strict=True) if scope in ("local", "worktree")]


def unconfined(repo: Hooked) -> str:
    """For an approval: the programs that the repository's own config names for signing, signing in and Git LFS."""
    found = "\n".join(entry.replace("\n", " ") for entry in _own_entries(repo, _TRUSTED))
    return found and f"The repository's config runs these outside the sandbox:\n{without_passwords(found)}\n\n"


def switched_off(config: Mapping[str, str]) -> dict[str, str]:
    """Settings under which git starts no filter."""
    drivers = {key.rpartition(".")[0] for key in config if key.startswith("filter.") and key.count(".") > 1}
    off = {"clean": "", "smudge": "", "process": "", "required": "false"}
    return {f"{driver}.{name}": value for driver in sorted(drivers) for name, value in off.items()}


def folder(repo: Hooked) -> Path:
    moved = repo.config.get("core.hookspath")
    return repo.top / os.path.expanduser(moved) if moved else repo.common / "hooks"


def installed(repo: Hooked) -> list[Path]:
    names = sorted(os.listdir(folder(repo))) if os.path.isdir(folder(repo)) else []
    paths = (folder(repo) / name for name in names if re.fullmatch(r"[a-z-]+", name))
    return [path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)]


@contextmanager
def confined(repo: Hooked) -> Iterator[dict[str, str]]:
    """Settings under which git starts them confined. They hold until the block ends."""
    scripts = installed(repo)
    programs = {
        key: command
        for key, command in repo.config.items()
        if command and _PROGRAM_KEY.fullmatch(key) and not _LFS.fullmatch(command)
    }
    if not scripts and not programs:
        yield {}
        return
    obstacle = sandbox.check_required(repo.outer.root, repo.settings)
    if obstacle and (remark := f"Hooks and filters are not confined: {obstacle}.") not in repo.remarks:
        repo.remarks.append(remark)
    if sys.platform == "win32":
        yield {"core.hooksPath": str(folder(repo))}
    else:
        # The system's temporary folder may also forbid running programs.
        with home.scratch("hooks-") as stand_ins, no_redirects(repo) as absent:
            launcher = _script(Path(stand_ins, "launch.sh"), _launcher(repo, absent))
            for hook in scripts:
                # A checkout can take a tracked hook away before it is due.
                _script(Path(stand_ins, hook.name), f'[ -x {_q(hook)} ] || exit 0\nexec {launcher} {_q(hook)} "$@"')
            wrapped = {key: _through(launcher, key, command) for key, command in programs.items()}
            yield {"core.hooksPath": stand_ins, **wrapped}


@contextmanager
def no_redirects(repo: Hooked) -> Iterator[list[Path]]:
    """Deletes afterwards the files with which a confined program could give git another config."""
    absent = [path for path in _set_up(repo, _REDIRECTS) if not os.path.lexists(path)]
    try:
        yield absent
    finally:
        for path in absent:
            with suppress(OSError):
                path.unlink()


def with_repository(repo: Hooked, read_only: Sequence[Path] = ()) -> Confinement | None:
    """A command's sandbox, in which the repository too can be written, less its config and hooks."""
    (repo.common / "hooks").mkdir(exist_ok=True)  # Only what exists can be made read-only.
    writable, protected = [repo.own, repo.common], [*_set_up(repo, _SET_UP), *read_only]
    protected += [folder for folder, place in _worktrees(repo).items() if not is_models_place(repo, place)]
    return sandbox.confinement(repo.outer.root, repo.settings, writable, protected, readable=[folder(repo)])


def is_models_place(repo: Hooked, folder: Path) -> bool:
    """Whether commands can write the folder: it is in the workspace, or in a /tmp that they share with the user."""
    in_shared_temp = not sandbox.CAN_REDIRECT and folder.is_relative_to(os.path.realpath("/tmp"))
    return in_shared_temp or folder.is_relative_to(repo.outer.root)


def _worktrees(repo: Hooked) -> dict[Path, Path]:
    """git's folder for each other worktree in which the user might run git, and where that worktree is.

    Those that are gone from the workspace or lie in the sandbox's own /tmp are left out, so that git can remove them.
    """
    found = {}
    for git_folder in repo.common.glob("worktrees/*"):
        link = Path(os.path.normpath(git_folder / small_files.read(git_folder / "gitdir").strip()))
        is_unseen = link.is_relative_to("/tmp") or is_models_place(repo, link)
        if git_folder != repo.own and (os.path.lexists(link) or not is_unseen):
            found[git_folder] = link.parent
    return found


def _set_up(repo: Hooked, names: tuple[str, ...]) -> list[Path]:
    git_folders = dict.fromkeys([repo.own, repo.common, *_worktrees(repo)])
    return [git_folder / name for git_folder in git_folders for name in names]


def _launcher(repo: Hooked, absent: list[Path]) -> str:
    """A script that runs its arguments as a confined command."""
    confinement = with_repository(repo)
    env = environment(repo.outer.root, repo.settings) | dict(confinement.env if confinement else {})
    dropped = [name for name in ("GIT_CONFIG_PARAMETERS", *repo.env) if name not in env and name.isidentifier()]
    lines = [f"unset {' '.join(dropped)}"]
    lines += [
        f"export {name}={_q(value)}"
        for name, value in env.items()
        if repo.env.get(name) != value and name.isidentifier()
    ]
    # Through sh, as git does for a hook without a #! line.
    words = ["/bin/sh", "-c", '"$@"', "sh"]
    lines += [f'{shlex.join(confinement.wrap(words, repo.top) if confinement else words)} "$@"', "status=$?"]
    lines += [f"if [ -e {_q(path)} ] || [ -h {_q(path)} ]; then rm -rf {_q(path)}; fi" for path in absent]
    return "\n".join([*lines, "exit $status"])


def _through(launcher: str, key: str, command: str) -> str:
    """git quotes what it puts for a placeholder, so each is passed as an argument and not inside our own quotes."""
    section = key.partition(".")[0]
    marks = sorted(set(re.findall(_PLACEHOLDERS[section], command))) if section in _PLACEHOLDERS else []
    for number, mark in enumerate(marks, 1):
        command = command.replace(mark, f'"${number}"')
    command += ' "$@"' if section == "hook" else ""
    return " ".join([launcher, "/bin/sh", "-c", _q(command), "sh", *marks])


def _script(path: Path, body: str) -> str:
    path.write_bytes(os.fsencode(f"#!/bin/sh\n{body}\n"))
    path.chmod(0o700)
    return _q(path)


def _q(word: Path | str) -> str:
    return shlex.quote(str(word))
