"""What a confined command sees outside the workspace.

The system's folders are readable. The home folder is hidden, because no list of secret files could be complete, and
then what a build needs is shown again: toolchains, caches, the projects that this one depends on, and the folders that
the user added. Credentials stay hidden wherever they are.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from agentic_workspace.base.settings import Settings, home
from agentic_workspace.base.texts import small_files
from agentic_workspace.files import personal, rules
from agentic_workspace.spawn import neighbours, programs, protected
from agentic_workspace.spawn.environment import LOADER_PATHS, inherited
from agentic_workspace.spawn.layout import Access, Layout

MAX_SIBLINGS = 100
MAX_PROGRAMS = 500
MAX_HIDDEN = 200
WINDOWS_HOMES = Path("/mnt/c/Users")
"""As WSL shows them."""
_SYSTEM = ("/", "/tmp", "/var/tmp", "/run")
_TOO_WIDE = (*_SYSTEM, "~/.local", "~/.local/share", "~/.local/state", "~/.config", "~/Library")
_GIT_FILE = re.compile(r'(?im)^\s*(?:path|excludesfile|attributesfile|hookspath|template)\s*=\s*"?([^"#;\n]+)')


def view(root: Path, settings: Settings) -> Layout:
    """The rules for all that is not the workspace."""
    closed, users_home = private(), Path(os.path.realpath(Path.home()))
    homes = [path for path in existing([users_home, WINDOWS_HOMES]) if not path.is_relative_to(root)]
    homes = [path for path in homes if path not in existing(map(Path, _SYSTEM))]  # A container may use one as HOME.
    found: dict[Path, Access] = dict.fromkeys(homes, "hide")
    tools, projects = list(_tool_folders(root, settings)), [*neighbours.linked(root), *added_folders(settings)]
    wide = {users_home, *users_home.parents, *existing(Path(name).expanduser() for name in _TOO_WIDE)}
    links = {}
    for path in dict.fromkeys(
        [*personal.toolchains(), *_git_files(root), *neighbours.enclosing(root), *tools, *projects]
    ):
        if not os.path.exists(path):
            continue
        real = Path(os.path.realpath(path))
        is_too_wide = real in wide and path not in projects
        if is_too_wide or real.is_relative_to(root) or closed.access(real) != "read":
            continue
        found[real] = "read"
        if real != path and path.is_relative_to(Path.home()):
            links[users_home / path.relative_to(Path.home())] = real
    layout = Layout(found | dict(closed.rules), False, links={at: to for at, to in links.items() if at != to})
    secrets = _others_secrets(root, settings, layout, tools, projects)
    return layout._replace(rules={**layout.rules, **dict.fromkeys(secrets[:MAX_HIDDEN], "refuse")})


def private() -> Layout:
    """What no command sees, whichever folder around it is shown."""
    paths = [*personal.credentials(), *home.private_dirs()]
    if protected.npmrc_has_tokens():
        paths.append(personal.npmrc())
    return Layout(dict.fromkeys(existing(paths), "hide"), False)


def added_folders(settings: Settings) -> list[Path]:
    return [Path(os.path.expanduser(folder)) for folder in settings.readable_folders]


def existing(paths: Iterable[Path]) -> list[Path]:
    """Those that exist, with links resolved."""
    return [Path(os.path.realpath(path)) for path in dict.fromkeys(paths) if os.path.exists(path)]


def _tool_folders(root: Path, settings: Settings) -> Iterator[Path]:
    """Where the programs on PATH are installed, and what variables such as JAVA_HOME name."""
    for folder in map(Path, [*programs.project_folders(root, root), *programs.system_folders(root)]):
        if folder.is_relative_to(root):
            yield from filter(_holds_packages, existing([folder.parent]))  # `.venv` may be a link.
            continue
        yield from _with_prefix(folder)
        if folder.is_relative_to(Path.home()):
            for program in _links_in(folder):
                yield from (program, *_with_prefix(program.parent))
    if environment := programs.virtualenv(root, root):
        yield from neighbours.base_python(environment)
    variables = inherited(settings) | {name: os.environ.get(name, "") for name in LOADER_PATHS}
    for name, value in variables.items():
        if name not in ("PATH", "PWD", "OLDPWD", "TMPDIR", "TEMP", "TMP"):
            yield from (Path(part) for part in value.split(os.pathsep) if os.path.isabs(part))


def _holds_packages(folder: Path) -> bool:
    return folder.name == "node_modules" or os.path.isfile(folder / "pyvenv.cfg")


def _with_prefix(folder: Path) -> list[Path]:
    """A program in `bin` has its libraries beside that folder."""
    return [folder, folder.parent] if folder.name in ("bin", ".bin", "shims") else [folder]


def _links_in(folder: Path) -> list[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        return existing(Path(entry.path) for entry in islice(entries, MAX_PROGRAMS) if entry.is_symlink())
    return []


def _git_files(root: Path) -> list[Path]:
    """The repository's data, and the files that the user's own git config names."""
    found = [
        Path.home() / ".gitconfig",
        Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/config"),
    ]
    for config in found:
        if len(found) < rules.MAX_INCLUDES:
            named = _GIT_FILE.findall(small_files.read(config))
            found += [Path(os.path.normpath(config.parent / os.path.expanduser(name.strip()))) for name in named]
    return [*found, *(path for path in existing(rules.git_setup(root)[:2]) if os.path.isfile(path / "HEAD"))]


def _others_secrets(
    root: Path, settings: Settings, layout: Layout, tools: list[Path], projects: list[Path]
) -> list[Path]:
    """The secret files of other projects, where those are visible."""
    found = [path for folder in existing(projects) for path in protected.secrets(folder, settings.secret_patterns)]
    if Path.home() in projects:
        found += personal.start_up_files()
    # A program of the user's own making is often run from its checkout.
    folders = [folder for folder in existing(tools) if os.path.lexists(folder / ".git")]
    if layout.access(root.parent) == "read" and not neighbours.enclosing(root):
        with suppress(OSError), os.scandir(root.parent) as entries:
            siblings = [Path(entry.path) for entry in islice(entries, MAX_SIBLINGS)]
            folders += filter(neighbours.is_project, siblings)
    found += [path for folder in folders for path in protected.secrets_at_top(folder, settings.secret_patterns)]
    return [path for path in existing(found) if os.path.isfile(path) and not path.is_relative_to(root)]
