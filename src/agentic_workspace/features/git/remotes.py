"""The repository's own remotes. A call chooses among them by name, and can never give an address."""

import os
import re
from typing import NamedTuple

from agentic_workspace.base.system.names import from_file_url
from agentic_workspace.base.texts.display import without_passwords
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.git.repository import Repository

_HOSTED = re.compile(
    r"(?:(?:https?|ssh|git)://(?:[^/]*@)?([\w.-]+)(?::\d+)?/|(?:[^/@]*@)?(\w[\w.-]+):/?)(\w[\w.-]*/[\w.-]+?)(?:\.git)?/?",
    re.ASCII,
)


class Remote(NamedTuple):
    name: str
    urls: list[str]
    """As git will use them, after its own rewriting."""

    def __str__(self) -> str:
        return f"{self.name} ({without_passwords(', '.join(self.urls))})"


def names(repo: Repository) -> list[str]:
    return [found[1] for key in repo.config if (found := re.fullmatch(r"remote\.([^-].*)\.url", key))]


def choose(repo: Repository, wanted: str, branch: str = "", *, pushing: bool = False) -> Remote:
    known = names(repo)
    keys = ([f"branch.{branch}.pushremote", "remote.pushdefault"] if pushing else []) + [f"branch.{branch}.remote"]
    usual = [*(repo.config.get(key, "") for key in keys), "origin", *(known if len(known) == 1 else [])]
    if not known:
        raise Refusal("NOT_FOUND", "This repository has no remote. Ask the user to add one with git remote add.")
    if (name := wanted or next((each for each in usual if each in known), "")) not in known:
        problem = f"There is no remote {clip(without_passwords(wanted))}" if wanted else "No remote is the usual one"
        raise Refusal("NOT_FOUND", f"{problem}. Set remote to one of: {clip(', '.join(known), 200)}.")
    urls = repo.line("remote", "get-url", *(["--push", "--all"] if pushing else []), name).split("\n")
    return Remote(name, urls)


def check_not_ours(repo: Repository, remote: Remote) -> None:
    """git would run that repository's hooks unconfined, and the model can write them."""
    for url in remote.urls:
        path = from_file_url(os.path.expanduser(url))
        is_local = os.path.isabs(path) or ":" not in path.partition("/")[0]
        if is_local and repo.outer.name_of(os.path.realpath(repo.top / path)):
            raise Refusal("NOT_ALLOWED", f"The remote {remote.name} lies inside the workspace. Ask the user to do it.")


def check_all(repo: Repository) -> None:
    """For a command that leaves it to git which remote is meant. A branch's own may be an address."""
    for key, value in repo.config.items():
        if re.fullmatch(r"branch\..*\.(push)?remote|remote\.pushdefault", key) and value not in (*names(repo), "."):
            check_not_ours(repo, Remote(key, [value]))
    for name in names(repo):
        for pushing in (False, True):
            check_not_ours(repo, choose(repo, name, pushing=pushing))


def hosted(repo: Repository, remote: Remote) -> str:
    """`HOST/OWNER/REPO`, as gh takes it."""
    for url in (repo.config[f"remote.{remote.name}.url"], *remote.urls):
        found = _HOSTED.fullmatch(url)
        host = (found[1] or found[2]).lower() if found else ""
        # People with two accounts give GitHub a second name in their ssh config.
        if re.fullmatch(r"(ssh\.|www\.)github\.com|github(\.com)?([-_][\w-]+)?", host):
            host = "github.com"
        if found and "." in host:
            return f"{host}/{found[3]}"
    raise Refusal("UNSUPPORTED", f"The remote {clip(str(remote), 200)} is not a GitHub repository.")
