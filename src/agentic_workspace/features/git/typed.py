"""Runs the part of a command line that changes the repository.

git runs in the sandbox with the repository writable, less its config and hooks. It leaves the sandbox only to sign in,
to sign, or to write what the sandbox protects. It does so only alone, with words that `git_words` has vetted, and its
hooks then stay confined.
"""

import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from agentic_workspace.actions import Call
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.display import without_passwords
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands import starting
from agentic_workspace.features.commands.policy import git_words
from agentic_workspace.features.commands.policy.git_words import GitCall
from agentic_workspace.features.commands.policy.hazards import has, operands
from agentic_workspace.features.commands.words import UNKNOWN
from agentic_workspace.features.git import guards, hooks, index, own_records, patches, refs, remotes, status, subfolder
from agentic_workspace.features.git.repository import Repository, containing
from agentic_workspace.spawn import sandbox
from agentic_workspace.spawn.environment import environment
from agentic_workspace.spawn.supervisor import LAST_EXIT
from agentic_workspace.store.opening import workspace_at

_MOVING = ("checkout", "switch", "merge", "rebase", "cherry-pick", "revert", "reset", "bisect")
_NETWORKED = ("push", "pull", "fetch", "ls-remote")
# As config and not as GIT_EDITOR, so that the line's own `-c sequence.editor=...` wins. git starts nothing for `:`.
_NO_EDITOR = {"GIT_CONFIG_PARAMETERS": "'core.editor=:' 'sequence.editor=:'"}


def run(root: Path, settings: Settings, order: dict[str, Any], argv: list[str]) -> int:
    calls = [GitCall(os.path.realpath(folder), *rest) for folder, *rest in order["calls"]]
    ours = [call for call in calls if Path(call.folder).is_relative_to(root)]
    # A worktree in /tmp writes the workspace's repository too.
    repo = containing(workspace_at(root, settings), settings, Call(), Path(ours[0].folder) if ours else root)
    if repo and order["is_confined"] and _is_planted(repo):
        raise Refusal("OUTSIDE_WORKSPACE", "This .git leads to a repository outside the workspace. Tell the user.")
    if not repo or not ours:
        return _inside(root, settings, repo, order, argv)
    ours = [_without_alias(repo, call) for call in ours]
    # Only a call that stands alone, and whose words are all known, can be run with other words or in another place.
    alone = ours[0] if order["is_alone"] and UNKNOWN not in "".join(ours[0].words) else None
    for call in ours:
        for commit in _targets(repo, call):
            guards.refuse_overwriting(repo, call.verb, commit)
        subfolder.refuse_reaching_out(repo, call, is_alone=bool(alone))
        own_records.refuse_taking(repo, call, is_alone=bool(alone))
    before = refs.find(repo, "HEAD")
    remarks = [_remark(repo, call) for call in ours]
    if alone and (worktree := _worktree_to_remove(repo, alone)):
        return _remove_worktree(repo, alone, worktree)
    if alone and _leaves(repo, alone):
        code = _outside(repo, alone)
    else:
        for call in ours:
            subfolder.refuse_moving_files_outside(repo, call, _targets(repo, call))
        if alone and (limits := [*subfolder.limits(repo, alone), *own_records.exclusion(repo, alone)]):
            separator = [] if "--" in alone.words else ["--"]
            argv = [repo.program, "-C", alone.folder, *alone.words, *separator, *limits]
        code = _inside(root, settings, repo, order, argv)
    if any(call.verb == "add" and own_records.takes_ignored(call) for call in ours):
        own_records.unstage(repo)
    remarks = [] if code else remarks
    if any(call.verb == "commit" or "--continue" in call.words for call in ours):
        remarks.append(_committed_markers(repo, before))
    for remark in filter(None, dict.fromkeys(remarks)):
        sys.stderr.buffer.write(f"{remark}\n".encode(errors="replace"))
    return code


def _is_planted(repo: Repository) -> bool:
    """Whether a command may have written this `.git` to make some other repository writable."""
    root = repo.outer.root
    if not hooks.is_suspect(repo) or all(path.is_relative_to(root) for path in (repo.own, repo.common)):
        return False
    outer = containing(repo.outer, repo.settings, repo.call, root) if repo.root != root else None
    is_its_worktree = outer and outer.common == repo.common and repo.own.is_relative_to(repo.common)
    return not (outer and is_its_worktree and not hooks.is_suspect(outer))


def _without_alias(repo: Repository, call: GitCall) -> GitCall:
    """So that `git co` is guarded as `git checkout` is."""
    alias = repo.config.get(f"alias.{call.verb.lower()}", "")
    with suppress(ValueError):
        if alias[:1].isalpha() and call.verb not in (*_MOVING, *git_words.LEAVING, "add", "commit", "stash"):
            return call._replace(words=[*shlex.split(alias), *call.arguments])
    return call


def _targets(repo: Repository, call: GitCall) -> list[str]:
    """The commits whose files it would check out, as far as its words tell."""
    names_paths = "--" in call.arguments[:-1] or (call.verb == "checkout" and len(operands(call.arguments)) > 2)
    is_soft = call.verb == "reset" and not has(call.arguments, "", "--hard", "--keep", "--merge")
    if call.verb not in _MOVING or names_paths or is_soft or call.arguments[:1] == ["run"]:
        return []
    names = ["@{-1}" if word == "-" else word for word in call.arguments if word == "-" or word[:1] not in "-^:"]
    found = []
    for name in (name.rpartition("..")[2] or "HEAD" for name in names if name.isprintable()):
        guesses = [name, *(f"{remote}/{name}" for remote in remotes.names(repo))]
        with suppress(Refusal):
            found.append(next(filter(None, (refs.find(repo, guess) for guess in guesses)), ""))
    if call.verb == "checkout" and len(names) == 2 and not has(call.arguments, "bB"):
        return []  # A commit and a path.
    return list(filter(None, found))


def _remark(repo: Repository, call: GitCall) -> str:
    """What `workspace_vcs` would say of the same change."""
    named = operands(call.arguments)
    takes_all = call.verb == "add" and (named == ["."] or (not named and has(call.arguments, "A", "--all")))
    if takes_all and Path(call.folder) == repo.root and not has(call.arguments, "f", "--force"):
        return index.choose(repo, []).skipped
    if call.verb == "commit" and "--amend" in call.arguments and guards.is_pushed(repo, "HEAD"):
        return "Warning: the amended commit had been pushed, so others may have it."
    return ""


def _committed_markers(repo: Repository, before: str) -> str:
    if (after := refs.find(repo, "HEAD")) == before:
        return ""
    patch = patches.diff(repo, guards.MARKER_OPTION, before or refs.empty_tree(repo), after)
    return guards.commit_warnings(repo, [], patch)


def _leaves(repo: Repository, call: GitCall) -> bool:
    if (named := git_words.vetted(call.words)) is None or guards.has_planted_commands(repo):
        return False
    if call.verb in _NETWORKED:
        return not named or named[0] in remotes.names(repo)  # An address of the model's choosing gets no credentials.
    if call.verb in git_words.LEAVING or _is_signed(repo, call):
        return True
    if call.verb in ("checkout", "switch"):
        if named[1:] or not (_targets(repo, call) or "-b" in call.arguments):
            return False  # It restores files, which only the sandbox can keep to those that may be written.
        # Following a remote's branch is written in the config.
        names = [name for each in named if not refs.branch_commit(repo, each) for name in (each, f"*/{each}")]
        if any(repo.line("for-each-ref", "--count=1", f"refs/remotes/{name}") for name in names):
            return True
    if repo.prefix and subfolder.goes_on(call):
        return True
    changed = (name for commit in _targets(repo, call) for name in subfolder.moved(repo, call.verb, commit))
    return any((inside := repo.inside(name)) is None or repo.workspace.protection(inside) for name in changed)


def _is_signed(repo: Repository, call: GitCall) -> bool:
    if call.verb in ("checkout", "switch"):
        return False
    key, option = ("tag.gpgsign", "-s") if call.verb == "tag" else ("commit.gpgsign", "-S")
    return option in call.arguments or (key in repo.config and repo.line("config", "--bool", key) == "true")


def _inside(root: Path, settings: Settings, repo: Repository | None, order: dict[str, Any], argv: list[str]) -> int:
    cwd, unsaved = Path(order["cwd"]), list(map(Path, order["unsaved"]))
    confinement = hooks.with_repository(repo, unsaved) if repo else sandbox.confinement(root, settings, (), unsaved)
    if order["is_confined"] and not confinement:
        raise Refusal("UNAVAILABLE", "The sandbox has just stopped working.")
    env = environment(root, settings, cwd) | order["env"] | _NO_EDITOR | {LAST_EXIT: os.environ.get(LAST_EXIT, "0")}
    del env["GIT_EDITOR"], env["GIT_SEQUENCE_EDITOR"]
    argv, env = starting.prepared(argv, cwd, env, confinement)
    with hooks.no_redirects(repo) if repo and confinement else nullcontext():
        return subprocess.call(argv, cwd=root if confinement and sandbox.CAN_REDIRECT else cwd, env=env)


def _outside(repo: Repository, call: GitCall) -> int:
    if hooks.is_suspect(repo) and hooks.unconfined(repo):
        message = "A command may have made this repository, and its config names programs."
        raise Refusal("NOT_ALLOWED", f"{message} Use workspace_vcs, which asks the user.")
    if call.verb in (*_NETWORKED, "remote") and not {"add", "set-url", "remove", "rm"} & set(call.arguments[:1]):
        remotes.check_all(repo)
    if call.verb == "pull":
        # What it brings is known only after a fetch. If that fails, the pull says why.
        fetched = repo.attempt("fetch", "--quiet", *operands(call.arguments))
        if not fetched.exit_code and (commit := refs.find(repo, "FETCH_HEAD")):
            guards.refuse_overwriting(repo, "pull", commit)
    # Unless it is quiet, a switch looks into submodules, under their own config.
    quiet = ["--quiet"] if call.verb in ("checkout", "switch") else []
    return _relayed(repo, ["-C", call.folder, call.verb, *quiet, *call.arguments])


def _relayed(repo: Repository, words: Sequence[str]) -> int:
    done = repo.attempt(*words)
    for stream, data in ((sys.stdout, done.stdout), (sys.stderr, done.stderr)):
        stream.buffer.write(without_passwords(data.decode(errors="replace")).encode())
    return done.exit_code


def _worktree_to_remove(repo: Repository, call: GitCall) -> Path | None:
    """One whose `.git` the sandbox protects, so that git could remove only half of it there."""
    named = [word for word in call.words if word not in ("-f", "--force")]
    if len(named) != 3 or named[:2] != ["worktree", "remove"]:
        return None
    folder = Path(os.path.realpath(Path(call.folder, named[2])))
    is_ours = hooks.is_models_place(repo, folder) and not repo.outer.root.is_relative_to(folder)
    return folder if is_ours and os.path.isfile(folder / ".git") else None


def _remove_worktree(repo: Repository, call: GitCall, folder: Path) -> int:
    """git's own look for changes would obey a config that a command may have written, so we look and then force it."""
    worktree = Repository(repo.outer, repo.settings, repo.call, folder)
    if not has(call.arguments, "f", "--force") and status.read(worktree, untracked="normal").entries:
        raise Refusal("STALE", f"{folder.name} has changed or untracked files. Use --force to delete it.")
    return _relayed(repo, ["worktree", "remove", "--force", str(folder)])
