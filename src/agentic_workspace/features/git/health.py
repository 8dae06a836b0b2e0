"""What `doctor` says about git and gh. Nothing here reaches the network."""

import re
import time
from pathlib import Path

from agentic_workspace.actions import Call
from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Finding, Refusal
from agentic_workspace.features.git import process, refs
from agentic_workspace.features.git.repository import Repository
from agentic_workspace.files.rules import repository_top
from agentic_workspace.spawn import running
from agentic_workspace.spawn.programs import own_program
from agentic_workspace.store.opening import workspace_at

OLDEST_GIT = (2, 26)
WAIT_SECONDS = 10


def findings(root: Path, settings: Settings) -> list[Finding]:
    if not (settings.vcs_enabled and settings.commands_enabled):
        return [Finding("git", "note", "workspace_vcs is turned off.")]
    gh = Finding("gh", "note", "gh is not installed, so there are no GitHub actions.", "Install the GitHub CLI.")
    if version := _version("gh", root, settings):
        gh = Finding("gh", "ok", f"gh {version}. Its sign-in was not checked; `gh auth status` does that.")
    return [_git(root, settings), gh]


def _git(root: Path, settings: Settings) -> Finding:
    if not (version := _version("git", root, settings)):
        return Finding("git", "note", "git is not installed. Edits and undo work without it.", "Install git.")
    if tuple(map(int, version.split(".")[:2])) < OLDEST_GIT:
        return Finding(
            "git", "problem", f"git {version} is too old.", "Install git {}.{} or later.".format(*OLDEST_GIT)
        )
    if not repository_top(root):
        return Finding("git", "ok", f"git {version}. This folder is not in a repository.")
    try:
        repo = Repository(workspace_at(root, settings), settings, Call(deadline=time.monotonic() + WAIT_SECONDS))
        text, known = f"git {version}, on {refs.head(repo)}.", repo.line("var", "GIT_COMMITTER_IDENT")
    except Refusal as refusal:
        return Finding("git", "problem", refusal.cause, "Run git status there.")
    if not known:
        cure = "Set user.name and user.email with git config --global."
        return Finding("git", "note", f"{text} It does not know who you are, so it cannot commit.", cure)
    return Finding("git", "ok", text)


def _version(name: str, root: Path, settings: Settings) -> str:
    if not (program := own_program(name, root)):
        return ""
    env = process.own_environment(root, settings)
    try:
        done = running.run([program, "--version"], cwd=Path(program).parent, env=env, timeout=WAIT_SECONDS)
    except OSError:
        return ""
    found = re.search(rb"\d+\.\d+(\.\d+)?", done.stdout)
    return found[0].decode() if found else ""
