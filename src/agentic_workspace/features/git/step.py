"""Runs the part of a command line that changes the repository. A job's supervisor starts this module.

git runs in the sandbox with the repository writable, less its config and hooks. It leaves the sandbox only to sign in,
to sign or to write plain config, with words that `commands.git_words` has vetted, and its hooks then stay confined.
"""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from agentic_workspace.actions import Call
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.display import without_passwords
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.policy import git_words
from agentic_workspace.features.git import combining, hooks, refs, remotes
from agentic_workspace.features.git.repository import KEEP_MESSAGE, Repository
from agentic_workspace.files.rules import repository_top
from agentic_workspace.spawn.environment import environment
from agentic_workspace.store.opening import workspace_at

REFUSED = 128
"""As git ends when it gives up."""


def main(order: dict[str, Any]) -> int:
    sent = order["settings"].items()
    fields: dict[str, Any] = {name: tuple(value) if isinstance(value, list) else value for name, value in sent}
    settings, root, folder = Settings(**fields), Path(order["root"]), Path(os.path.realpath(order["folder"]))
    repo = _opened(root, folder, settings)
    if order["must_leave"] or (order["words"] and _needs_to_leave(repo, order["words"])):
        return _outside(repo, folder, order["words"])
    if not (confinement := hooks.with_repository(repo)):
        raise Refusal("UNAVAILABLE", "The sandbox has just stopped working.")
    env = environment(root, settings, folder) | order["env"] | dict(confinement.env) | KEEP_MESSAGE
    with hooks.no_redirects(repo):
        return subprocess.call(confinement.wrap(order["argv"], order["cwd"]), cwd=order["cwd"], env=env)


def _opened(root: Path, folder: Path, settings: Settings) -> Repository:
    top = repository_top(folder)
    if not folder.is_relative_to(root):
        raise Refusal("OUTSIDE_WORKSPACE", "git may change only the workspace's repository.")
    if top and not top.is_relative_to(root):
        message = "The repository starts above the workspace, and a git command would act on all of it."
        raise Refusal("OUTSIDE_WORKSPACE", f"{message} Use workspace_vcs, which keeps to the workspace.")
    repo = Repository(workspace_at(root, settings), settings, Call(), top if top != root else None)
    if hooks.is_suspect(repo) and not all(path.is_relative_to(root) for path in (repo.own, repo.common)):
        raise Refusal(
            "OUTSIDE_WORKSPACE", "This .git leads to a repository outside the workspace.", cure="Tell the user."
        )
    return repo


def _needs_to_leave(repo: Repository, words: list[str]) -> bool:
    verb, operands = words[0], git_words.vetted(words) or []
    if verb in ("checkout", "switch"):  # Following a remote's branch is written in the config.
        names = [name for each in operands if not refs.branch_commit(repo, each) for name in (each, f"*/{each}")]
        return any(repo.line("for-each-ref", "--count=1", f"refs/remotes/{name}") for name in names)
    is_signed = repo.line("config", "--bool", "tag.gpgsign" if verb == "tag" else "commit.gpgsign") == "true"
    return is_signed or ("-s" if verb == "tag" else "-S") in words


def _outside(repo: Repository, folder: Path, words: list[str]) -> int:
    verb, operands = words[0], git_words.vetted(words) or []
    if hooks.is_suspect(repo) and hooks.unconfined(repo):
        message = "A command may have made this repository, and its config names programs."
        raise Refusal("NOT_ALLOWED", f"{message} Use workspace_vcs, which asks the user.")
    if verb in ("push", "pull", "fetch"):
        if operands and operands[0] not in remotes.names(repo):
            known = ", ".join(remotes.names(repo)) or "none"
            raise Refusal("NOT_FOUND", f"There is no remote {clip(operands[0])}. There are: {known}.")
        remotes.check_all(repo)
    combining.refuse_planted_commands(repo)
    # Unless it is quiet, a switch looks into submodules, under their own config.
    quiet = ["--quiet", "--no-overwrite-ignore"] * (verb in ("checkout", "switch"))
    done = repo.attempt("-C", str(folder), verb, *quiet, *words[1:])
    for stream, data in ((sys.stdout, done.stdout), (sys.stderr, done.stderr)):
        stream.buffer.write(without_passwords(data.decode(errors="replace")).encode())
    return done.exit_code


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(REFUSED))  # So that a time-out still clears up.
    try:
        sys.exit(main(json.loads(sys.argv[1])))
    except (Refusal, OSError) as error:
        sys.stderr.buffer.write(f"{error}\n".encode(errors="replace"))
        sys.exit(REFUSED)
