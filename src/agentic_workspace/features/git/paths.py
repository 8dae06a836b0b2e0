"""Paths as a model wrote them, turned into pathspecs that cannot reach outside the workspace."""

import os
import re
from collections.abc import Iterable, Sequence

from agentic_workspace.base.system.names import as_on_disk, fold
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal
from agentic_workspace.features.git.repository import Repository
from agentic_workspace.files.rules import STORE

_EVERYTHING = ("*", "-A", "-a", "--all", "all", "")


def name_of(repo: Repository, raw: str) -> str:
    """Relative to the workspace. To git a link is itself, and letter case matters even where the disk ignores it."""
    if raw.strip() in _EVERYTHING and not (raw and os.path.lexists(repo.root / raw)):
        return "."
    name = as_on_disk(repo.root, repo.workspace.resolve(raw, follow=False).name)
    if is_reserved(name):
        raise Refusal("PROTECTED_PATH", f"{clip(name)} is git's or this server's own data, and is never in a commit.")
    return name


def is_reserved(name: str) -> bool:
    return not {".git", STORE}.isdisjoint(fold(name).split("/"))


def specs(repo: Repository, names: Sequence[str]) -> list[str]:
    """The whole workspace when there are no names. One that is no file but has a `*` is a pattern."""
    found = []
    for name in names or ["."]:
        if "*" in name and not os.path.lexists(repo.root / name):
            found.append(":(top)" + re.sub(r"([*?\[\\])", r"\\\1", repo.prefix) + name)
        else:
            found.append(literal(repo.prefix.rstrip("/") if name == "." else repo.prefix + name))
    return found


def literal(git_name: str) -> str:
    return f":(literal){git_name}" if git_name else "."


def check_known(repo: Repository, names: Sequence[str], *commits: str) -> None:
    """Refuses a name that is neither on disk, nor tracked, nor in the history of one of `commits`."""
    for name in names:
        spec = specs(repo, [name])
        if "*" in name or os.path.lexists(repo.root / name) or repo.read("ls-files", "--", *spec).stdout:
            continue
        if not any(commits) or not repo.line("rev-list", "--max-count=1", *filter(None, commits), "--", *spec):
            raise repo.workspace.missing(name)


def listed(names: Iterable[str], most: int = 8) -> str:
    every = list(names)
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(shown(name) for name in every[:most]) + rest


def shown(name: str) -> str:
    """On one line, so that no name can pass for a second entry."""
    return name if name.isprintable() else repr(name)[1:-1]


def files(names: Sequence[str]) -> str:
    return f"{count(len(names), 'file')}: {listed(names)}"
