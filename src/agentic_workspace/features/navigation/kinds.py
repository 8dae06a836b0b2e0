"""The language servers that we know, and finding one that may be started."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import setting_cure
from agentic_workspace.features.syntax.languages import language_of
from agentic_workspace.spawn import programs, sandbox

Finder = Callable[[str], str | None]
NATIVE_TYPESCRIPT = 7


class Absent(Exception):
    """Why no language server gives an answer that we can use."""


class Missing(Absent):
    """There is none that we can start. Any other that gives no answer may know a reason against a change."""


class Kind(NamedTuple):
    title: str
    languages: Mapping[str, str]
    """Our name for each, and the protocol's."""
    command: Callable[[Finder], Sequence[str | None]]
    install: str
    settings_files: tuple[str, ...]
    options: Mapping[str, Any] = {}
    is_inert: bool = False
    """It runs none of a project's code, so it can do without a sandbox."""
    renames_overrides: bool = True
    needs_opening: bool = False
    """Unless a build file lists them, it knows only the files that it has been shown."""
    renames_from_interface: bool = False
    """It refuses to rename a method that an interface requires, unless it is asked at the interface."""
    blind_spot: str = ""
    """Which errors it does not find."""


def _ty(find: Finder) -> Sequence[str | None]:
    from ty import find_ty_bin

    try:
        return find_ty_bin(), "server"
    except FileNotFoundError:
        return (None,)


def _typescript(find: Finder) -> Sequence[str | None]:
    """The project's own TypeScript comes first, since another version may find other errors."""
    compiler = find("tsc")
    package = _package_of(Path(compiler)) if compiler else None
    if package and _major_version(package) >= NATIVE_TYPESCRIPT:
        return compiler, "--lsp", "--stdio"
    if server := find("typescript-language-server"):
        return server, "--stdio"
    if package and (package / "lib/tsserver.js").is_file():
        bridge = files(__package__).joinpath("tsserver_bridge.js").read_text(encoding="utf-8")
        return find("node"), "-e", bridge, str(package / "lib/tsserver.js")
    return (None,)


def _package_of(compiler: Path) -> Path:
    """npm puts a link in `.bin`, and pnpm a script."""
    real = compiler.resolve()
    return real.parents[1] / "typescript" if real.parent.name == ".bin" else real.parents[1]


def _major_version(package: Path) -> int:
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        return int(json.loads((package / "package.json").read_bytes())["version"].partition(".")[0])
    return 0


KINDS = (
    Kind(
        "Python",
        {"python": "python"},
        _ty,
        "Install agentic-workspace again: it brings ty.",
        ("pyproject.toml", "ty.toml"),
        {"untrustedWorkspace": True},
        is_inert=True,
        renames_overrides=False,
    ),
    Kind(
        "TypeScript and JavaScript",
        {"typescript": "typescript", "tsx": "typescriptreact", "javascript": "javascriptreact"},
        _typescript,
        "npm install -g typescript@7",
        ("tsconfig.json", "jsconfig.json", "package.json"),
        {
            "disableAutomaticTypingAcquisition": True,
            # While a project loads, the syntax server would answer from one file alone.
            "tsserver": {"useSyntaxServer": "never"},
        },
        needs_opening=True,
    ),
    Kind(
        "Go",
        {"go": "go"},
        lambda find: (find("gopls"),),
        "go install golang.org/x/tools/gopls@latest",
        ("go.mod", "go.work"),
        {"pullDiagnostics": True},
        renames_from_interface=True,
    ),
    Kind(
        "Rust",
        {"rust": "rust"},
        lambda find: (find("rust-analyzer"),),
        "rustup component add rust-analyzer",
        ("Cargo.toml",),
        {
            "checkOnSave": False,
            "diagnostics": {"experimental": {"enable": True}},  # Unresolved names are among these.
            "cargo": {"extraEnv": {"CARGO_NET_OFFLINE": "true"}},  # It has no network, and would keep trying.
        },
        blind_spot="rust-analyzer misses some errors, such as the borrow checker's.",
    ),
    Kind(
        "C and C++",
        {"c": "c", "cpp": "cpp"},
        lambda find: (find("clangd"), "--log=error"),
        "Install clangd.",
        ("compile_commands.json", "compile_flags.txt"),
        is_inert=True,
        needs_opening=True,
    ),
)


def kind_of(name: str) -> Kind | None:
    language = language_of(name)
    return next((kind for kind in KINDS if language in kind.languages), None)


def command(kind: Kind, root: Path, settings: Settings) -> list[str]:
    """Raises `Missing`."""
    if not settings.language_servers:
        raise Missing(f"Language servers are off. {setting_cure('language_servers', 'on')}")
    if (obstacle := sandbox.obstacle(root, settings)) and not kind.is_inert:
        raise Missing(f"A language server for {kind.title} may run the project's code, and {obstacle}.")
    own = [] if obstacle else programs.project_folders(root, root)
    program, *words = kind.command(lambda name: programs.find(name, own) or programs.own_program(name, root))
    if not program:
        raise Missing(f"There is no language server for {kind.title}. To get one: {kind.install}")
    if obstacle and Path(program).resolve().is_relative_to(root):
        raise Missing(f"The language server for {kind.title} is inside the workspace, and {obstacle}.")
    return [program, *map(str, words)]
