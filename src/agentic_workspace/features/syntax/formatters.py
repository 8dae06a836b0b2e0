"""The command that formats some lines with the formatter that a project has configured and installed."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from agentic_workspace.features.syntax.languages import SCRIPTS, extension_of, language_of

_MAX_CONFIG_BYTES = 200_000
_PRETTIER_CONFIGS = (".prettierrc", ".prettierrc.*", "prettier.config.*")


def formatter_command(root: Path, name: str, first: int, last: int) -> list[str] | None:
    """The words of a command, to be run in `root`, that formats the lines `first` to `last` of the file `name`.

    None if the project has no formatter for it. gofmt and rustfmt cannot be limited to some lines, so see
    `formats_whole_file` before running those.
    """
    language = language_of(name)
    folders = [root / folder for folder in Path(name).parents]
    path = f"./{name}" if name.startswith("-") else name
    if language == "python":
        if _has(folders, "ruff.toml", ".ruff.toml") or _says(folders, "pyproject.toml", "[tool.ruff"):
            uses_black = _says(folders, "pyproject.toml", "[tool.black")
            if not uses_black:
                return _command(root, folders, "ruff", "format", "--force-exclude", f"--range={first}-{last + 1}", path)
        if _says(folders, "pyproject.toml", "[tool.black") or _says(folders, ".pre-commit-config.yaml", "id: black"):
            return _command(root, folders, "black", "--quiet", f"--line-ranges={first}-{last}", path)
    elif language in SCRIPTS and (_has(folders, *_PRETTIER_CONFIGS) or _says(folders, "package.json", '"prettier"')):
        start, end = _offsets(root / name, first, last)
        return _command(root, folders, "prettier", "--write", f"--range-start={start}", f"--range-end={end}", path)
    elif language in ("c", "cpp", "java") and _has(folders, ".clang-format", "_clang-format"):
        return _command(root, folders, "clang-format", "-i", f"--lines={first}:{last}", path)
    elif language == "go" and _has(folders, "go.mod"):
        return _command(root, folders, "gofmt", "-w", path)
    elif (
        extension_of(name) == "rs" and _has(folders, "rustfmt.toml", ".rustfmt.toml") and not _has_modules(root / name)
    ):
        editions = (year for year in ("2024", "2021", "2018") if _says(folders, "Cargo.toml", f'edition = "{year}"'))
        return _command(root, folders, "rustfmt", f"--edition={next(editions, '2015')}", path)
    return None


def formats_whole_file(command: Sequence[str]) -> bool:
    """Whether the command may change other lines too. If it does, the caller should take its change back."""
    return Path(command[0]).stem in ("gofmt", "rustfmt")


def _has(folders: list[Path], *patterns: str) -> bool:
    return any(any(folder.glob(pattern)) for folder in folders for pattern in patterns)


def _says(folders: list[Path], file: str, text: str) -> bool:
    paths = (folder / file for folder in folders)
    small = (path for path in paths if path.is_file() and path.stat().st_size <= _MAX_CONFIG_BYTES)
    return any(text.encode() in path.read_bytes() for path in small)


def _has_modules(path: Path) -> bool:
    """rustfmt also formats the files of the modules that a file declares."""
    lines = (line.split() for line in path.read_bytes().splitlines())
    return any(b"mod" in words[:2] and words[-1].endswith(b";") for words in lines)


def _offsets(path: Path, first: int, last: int) -> tuple[int, int]:
    """Prettier counts as JavaScript does, in UTF-16."""
    lines = path.read_bytes().splitlines(keepends=True)
    start, end = (
        len(b"".join(lines[:count]).decode(errors="replace").encode("utf-16-le")) // 2 for count in (first - 1, last)
    )
    return start, end


def _command(root: Path, folders: list[Path], program: str, *arguments: str) -> list[str] | None:
    """The project's own copy of the program comes before one on the PATH."""
    scripts = "Scripts" if sys.platform == "win32" else "bin"
    places = (
        folder / place for folder in folders for place in ("node_modules/.bin", f".venv/{scripts}", f"venv/{scripts}")
    )
    for place in places:
        if own := shutil.which(program, path=place):
            return [Path(own).relative_to(root).as_posix(), *arguments]
    return [program, *arguments] if shutil.which(program) else None
