"""The package caches of a confined command.

A command must not change the user's shared caches, since other projects run what is in them. So each workspace has
caches of its own, and these start with what the user has already downloaded: through the tool's own setting for a
read-only cache where it has one, and otherwise through a symbolic link to each file.
"""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.spawn import folders

RELINK_SECONDS = 600
MAX_FOLDERS = 100_000
VARIABLES = {
    "XDG_CACHE_HOME": "xdg",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "npm_config_cache": "npm",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "berry",
    "PNPM_HOME": "pnpm",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "COREPACK_HOME": "corepack",
    "DENO_DIR": "deno",
    "CARGO_HOME": "cargo",
    "GRADLE_USER_HOME": "gradle",
    "MAVEN_USER_HOME": "m2",
    "NUGET_PACKAGES": "nuget",
    "NUGET_HTTP_CACHE_PATH": "nuget-http",
    "DOTNET_CLI_HOME": "dotnet",
    "CCACHE_DIR": "ccache",
    "GOCACHE": "go-build",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
}


class Share(NamedTuple):
    """A part of a shared cache whose entries are linked into the workspace's own."""

    signs: tuple[str, ...]
    """The names of files that show a project to use it."""
    source: Path
    target: str
    entries: str
    """A pattern for the paths to link. They are ones that the tool only reads, or replaces by a rename."""
    depth: int = 20


def prepare(root: Path, packages: Path) -> dict[str, str]:
    """Fills the caches in `packages`, and returns the variables that point a command at them."""
    shares = [share for share in _shares() if os.path.isdir(share.source)]
    names = {name for folder in folders.scan(root).values() for name in folder.names} if shares else set()
    for share in shares:
        if not names.isdisjoint(share.signs):
            with suppress(OSError):  # The tool then downloads what is missing.
                _refresh(share, root, packages)
    env = {name: str(packages / folder) for name, folder in VARIABLES.items()}
    # Maven 3.9 and later read the tail. It serves snapshots, which are not linked because `install` overwrites them.
    env["MAVEN_OPTS"] = (
        f"-Dmaven.repo.local={packages / 'maven'} -Dmaven.repo.local.tail={Path.home() / '.m2/repository'}"
    )
    if os.path.isdir(gradle := _folder("GRADLE_USER_HOME", ".gradle") / "caches/modules-2"):
        env["GRADLE_RO_DEP_CACHE"] = str(gradle.parent)
    if os.path.isdir(nuget := _folder("NUGET_PACKAGES", ".nuget/packages")):
        env["NUGET_FALLBACK_PACKAGES"] = str(nuget)
    return env


def _shares() -> list[Share]:
    cargo, gradle = _folder("CARGO_HOME", ".cargo"), _folder("GRADLE_USER_HOME", ".gradle")
    modules = Path(os.environ.get("GOMODCACHE") or _folder("GOPATH", "go") / "pkg/mod")
    maven, rust = Path.home() / ".m2", ("Cargo.toml", "Cargo.lock")
    java = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
    return [
        Share(rust, cargo, "cargo", r"config(\.toml)?", depth=1),
        Share(rust, cargo / "registry/cache", "cargo/registry/cache", r".*\.crate"),
        Share(rust, cargo / "registry/index", "cargo/registry/index", r"[^/]+/(config\.json|\.cache/.*)"),
        Share(("go.mod", "go.sum"), modules / "cache/download", "go/pkg/mod/cache/download", r".*\.(zip|mod|info)"),
        Share(("pom.xml",), maven / "repository", "maven", r"(?!.*SNAPSHOT|.*-local\.xml).*\.(jar|pom|zip|exe|xml)"),
        Share(("mvnw",), maven / "wrapper/dists", "m2/wrapper/dists", r"[^/]+/[^/]+", depth=2),
        Share(java, gradle, "gradle", r"gradle\.properties|init\.d|init\.gradle(\.kts)?", depth=1),
        Share(java, gradle / "jdks", "gradle/jdks", r"(?!.*\.lock).*", depth=1),
        Share(("gradlew",), gradle / "wrapper/dists", "gradle/wrapper/dists", r"(?!.*\.(lck|part)$).*/.*/.*", depth=3),
    ]


def _folder(variable: str, usual: str) -> Path:
    return Path(os.environ.get(variable, "").partition(os.pathsep)[0] or Path.home() / usual)


def _refresh(share: Share, root: Path, packages: Path) -> None:
    """Links again now and then, and whenever the project's dependencies may have changed."""
    stamp = packages.with_name("linked") / share.target.replace("/", "-")
    changed = [os.path.getmtime(root / name) for name in share.signs if os.path.exists(root / name)]
    if stamp.exists() and stamp.stat().st_mtime > max([time.time() - RELINK_SECONDS, *changed]):
        return
    _link(share, packages / share.target)
    stamp.parent.mkdir(exist_ok=True)
    stamp.touch()


def _link(share: Share, target: Path) -> None:
    wanted = re.compile(share.entries)
    for number, (folder, inner, files) in enumerate(os.walk(share.source)):
        if number == MAX_FOLDERS:
            return
        place = Path(folder).relative_to(share.source)
        names = files
        if len(place.parts) + 1 == share.depth:
            names = files + inner
            inner.clear()
        missing = [name for name in names if wanted.fullmatch((place / name).as_posix())]
        missing = [name for name in missing if not os.path.lexists(target / place / name)]
        # Commands write this cache, so a folder in it may have been replaced by a link that leads out.
        if missing and Path(os.path.realpath(target / place)) == target / place:
            (target / place).mkdir(parents=True, exist_ok=True)
            for name in missing:
                os.symlink(os.path.join(folder, name), target / place / name)
