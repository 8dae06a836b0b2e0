"""Refs as a model wrote them. Only full object names ever go on to git, so none is read as an option or a path."""

import os
import re
from typing import NamedTuple

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.git.repository import Repository, text

MAX_LISTED = 200


class Head(NamedTuple):
    branch: str
    """Empty when HEAD is detached."""
    commit: str
    """Empty before the first commit."""

    def __str__(self) -> str:
        return self.branch or f"detached HEAD at {self.commit[:7]}"


def head(repo: Repository) -> Head:
    return Head(repo.line("symbolic-ref", "--quiet", "HEAD").removeprefix("refs/heads/"), find(repo, "HEAD"))


def find(repo: Repository, ref: str) -> str:
    """The commit that `ref` names, or nothing."""
    if re.search(r"^[-^:]|[\x00-\x1f\ud800-\udc7f\udd00-\udfff]", ref):
        raise Refusal("INVALID_INPUT", f"{clip(ref)!r} is no ref. Give a branch, tag or commit, such as HEAD~1.")
    return repo.line("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")


def commit(repo: Repository, ref: str) -> str:
    if found := find(repo, ref):
        return found
    raise unknown(repo, ref)


def unknown(repo: Repository, ref: str) -> Refusal:
    if ".." not in ref and not os.path.isabs(ref) and os.path.lexists(repo.root / ref):
        return Refusal("NOT_FOUND", f"{clip(ref)} is a path and not a ref. Send it in paths.")
    if not (names := branches(repo)) and not find(repo, "HEAD"):
        return Refusal("NOT_FOUND", f"There are no commits yet, so there is no {clip(ref)}.")
    known = f"Branches: {clip(', '.join(names), 200) or 'none'}. Commits: {hint('vcs', 'log')}"
    return Refusal("NOT_FOUND", f"There is no branch, tag or commit {clip(ref)}. {known}")


def span(repo: Repository, ref: str) -> str:
    """One commit, `a..b` or `a...b`, in full object names."""
    if parts := re.fullmatch(r"(.*?)(\.\.\.?)(.*)", ref):
        return commit(repo, parts[1] or "HEAD") + parts[2] + commit(repo, parts[3] or "HEAD")
    return commit(repo, ref)


def branches(repo: Repository) -> list[str]:
    """The most recently changed first."""
    words = ("--sort=-committerdate", f"--count={MAX_LISTED}", "--format=%(refname:lstrip=2)", "refs/heads")
    return text(repo.read("for-each-ref", *words).stdout).split("\n")[:-1]


def is_branch_name(repo: Repository, name: str) -> bool:
    if re.search(r"^[-+]|^refs/|[\x00-\x1f\ud800-\udfff]", name) or name.upper() in ("HEAD", "@"):
        return False
    return not repo.ask("check-ref-format", f"refs/heads/{name}").exit_code


def branch_commit(repo: Repository, name: str, under: str = "refs/heads") -> str:
    """The commit of exactly that branch, or nothing."""
    return find(repo, f"{under}/{name}") if is_branch_name(repo, name) else ""


def empty_tree(repo: Repository) -> str:
    return text(repo.read("hash-object", "-t", "tree", "--stdin", input=b"").stdout).strip()


def subjects(repo: Repository, *revisions: str, most: int) -> list[str]:
    lines = repo.whole("log", "-z", f"--max-count={most}", "--no-notes", "--format=%h %s", *revisions, "--")
    return [clip(line, 120) for line in lines]
