"""Chooses the files to stage, and tries staging them on a copy of the index."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.base.settings import home
from agentic_workspace.errors import Refusal
from agentic_workspace.features.git import patches, paths, status
from agentic_workspace.features.git.repository import Repository, joined
from agentic_workspace.features.git.status import PathStatus

MAX_FILES = 10_000
INSTALLED = ("node_modules", ".venv", "__pycache__")


class Choice(NamedTuple):
    entries: list[PathStatus]
    """Every file under the paths that has a change, staged or not."""
    skipped: str
    """What was left out and why, or nothing."""

    @property
    def unstaged(self) -> list[PathStatus]:
        return [entry for entry in self.entries if entry.unstaged != "."]


def choose(repo: Repository, names: Sequence[str]) -> Choice:
    """A secret file is taken only by its exact name, and a repository inside this one never.

    New files of a virtualenv or of node_modules are taken only by a name in that folder.
    """
    entries, secret, nested, installed = [], [], [], dict[str, None]()
    installed_at = cache(partial(_installed_at, repo.root))
    for entry in status.read(repo, names).entries:
        top = installed_at(entry.name.rpartition("/")[0]) if entry.unstaged == "?" else ""
        if top and not any(f"{name}/".startswith(f"{top}/") for name in names):
            installed[top] = None
        elif entry.name.endswith("/"):
            nested.append(entry.name)
        elif entry.name not in names and repo.workspace.is_secret(entry.name):
            secret.append(entry.name)
        elif not paths.is_reserved(entry.name):
            entries.append(entry)
    if len(entries) > MAX_FILES:
        folders = paths.listed(dict.fromkeys(entry.name.partition("/")[0] for entry in entries), 5)
        message = f"That is {len(entries):,} files (in {folders}), and one call takes {MAX_FILES:,}."
        raise Refusal("TOO_LARGE", f"{message} Put generated folders in .gitignore, or name fewer paths.")
    found = {entry.name for entry in entries}
    _check_names(repo, [name for name in names if name != "." and name not in found])
    reasons = (("secret files", secret), ("other repositories", nested), ("installed or cached", list(installed)))
    return Choice(entries, " ".join(f"Left out {what}: {paths.listed(left, 4)}." for what, left in reasons if left))


def _installed_at(root: Path, folder: str) -> str:
    """The outermost folder at or above this one that a package manager or Python filled, or nothing."""
    above = accumulate(folder.split("/"), lambda parent, name: f"{parent}/{name}") if folder else ()
    return next((each for each in above if Path(each).name in INSTALLED or (root / each / "pyvenv.cfg").exists()), "")


def stage(repo: Repository, entries: Sequence[PathStatus], git: Callable[..., object]) -> None:
    """`git add` would look into submodules and read the names as patterns; `update-index` does neither."""
    gone = [repo.prefix + entry.name for entry in entries if entry.unstaged == "D"]
    present = [repo.prefix + entry.name for entry in entries if entry.unstaged != "D"]
    for options, names in ((["--force-remove"], gone), (["--add", "--remove", "--replace"], present)):
        if names:
            git("update-index", *options, "-z", "--stdin", input=joined(names))


def unstage(repo: Repository, changes: Mapping[str, str]) -> None:
    """Puts back in the index what each of these, from `staged`, was before. A new file's mode was 0, which removes."""
    entries = [f"{change.split()[0][1:]} {change.split()[2]}\t{name}" for name, change in changes.items()]
    if entries:
        repo.write("update-index", "-z", "--index-info", input=joined(entries))


@contextmanager
def trial(repo: Repository, entries: Sequence[PathStatus]) -> Iterator[dict[str, str]]:
    """An environment in which `entries` are staged. Neither the real index nor the real objects change."""
    if not entries:
        yield {}
        return
    with home.scratch("index-") as folder:
        index, objects = Path(folder, "index"), Path(folder, "objects")
        with suppress(FileNotFoundError):
            shutil.copy2(repo.own / "index", index)  # git judges which entries to trust by the index's own time.
        borrow_objects(repo, objects)
        env = {"GIT_INDEX_FILE": str(index), "GIT_OBJECT_DIRECTORY": str(objects)}
        stage(repo, entries, partial(repo.read, env=env))
        yield env


def borrow_objects(repo: Repository, objects: Path) -> None:
    (objects / "info").mkdir(parents=True, exist_ok=True)
    (objects / "info/alternates").write_bytes(os.fsencode((repo.common / "objects").as_posix()) + b"\n")


def staged(repo: Repository, env: Mapping[str, str] | None = None) -> dict[str, str]:
    """Each staged file of the whole repository, by git's name, with its modes and hashes before and after."""
    return changed(repo, "--cached", env=env)


def changed(repo: Repository, *words: str, env: Mapping[str, str] | None = None) -> dict[str, str]:
    found = repo.whole("diff", *patches.PLAIN, "--raw", "-z", "--no-abbrev", "--no-renames", *words, "--", env=env)
    return dict(zip(found[1::2], found[::2], strict=True))


def _check_names(repo: Repository, names: Sequence[str]) -> None:
    paths.check_known(repo, [name for name in names if not status.read(repo, [name]).entries])
    asked = joined([f"./{repo.prefix}{name}" for name in names])
    if names and (ignored := repo.ask("check-ignore", "-z", "--stdin", input=asked).stdout):
        name = repo.inside(ignored.partition(b"\0")[0].decode(errors="replace").removeprefix("./"))
        raise Refusal("NOT_ALLOWED", f"{name} is ignored by .gitignore, so nothing was staged. Leave it out of paths.")
