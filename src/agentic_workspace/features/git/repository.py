"""One repository, as one call sees it.

- git always starts in the repository's top folder. Started lower, it would take a folder that only looks like a
  repository (HEAD, objects, refs, config: all plain files that an edit can make) for one, and obey that config.
- `read` runs no program that a config file names, reaches no network and takes no lock.
- `write` runs git itself outside the sandbox, since signing and pushing need the user's keys; see `hooks`.
- Names that come from git are relative to the top folder, and names that go to the model to the workspace.
"""

import os
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from agentic_workspace.actions import Call
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Code, Refusal, hint
from agentic_workspace.features.git import hooks, process
from agentic_workspace.files.rules import repository_top
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.spawn import running
from agentic_workspace.spawn.running import Finished
from agentic_workspace.store.authors import Author
from agentic_workspace.store.opening import workspace_at

MAX_OUTPUT_BYTES = 20_000_000
_ALWAYS = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.askPass": "",
    "core.quotePath": "false",
    "color.ui": "false",
    "log.showSignature": "false",
    "log.follow": "false",
    "i18n.logOutputEncoding": "UTF-8",
    "diff.suppressBlankEmpty": "false",
    "diff.ignoreSubmodules": "dirty",
    "submodule.recurse": "false",
    "fetch.recurseSubmodules": "false",
    "push.recurseSubmodules": "no",
    "protocol.ext.allow": "never",
    # A collection would go on in the background, and be ended half way with the rest of the process tree.
    "gc.auto": "0",
    "maintenance.auto": "false",
}
# `git diff` writes the index back even when optional locks are off, unless this is off too.
_READING = _ALWAYS | {"diff.autoRefreshIndex": "false", "core.splitIndex": "false"}
# A partial clone would otherwise fetch what a read misses, through the config's ssh command.
_READING_ENV = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
KEEP_MESSAGE = {"GIT_EDITOR": ":"}  # git starts no program for this one.
"""Where git would open an editor, it takes the message that it has prepared."""


class Repository:
    def __init__(self, workspace: Workspace, settings: Settings, call: Call, inner: Path | None = None) -> None:
        """`inner` is the top of a submodule or another repository inside the workspace, to open in its place."""
        self.outer, self.settings, self.call = workspace, settings, call
        self.workspace = workspace_at(inner, settings) if inner else workspace
        self.root = self.workspace.root
        self.deadline = call.deadline
        self.program = process.program("git", workspace.root)
        if (top := repository_top(self.root)) is None:
            raise Refusal("NOT_FOUND", f"This folder is not in a git repository. To make one: {hint('vcs', 'init')}")
        self.top = top
        self.prefix = "" if top == self.root else self.root.relative_to(top).as_posix() + "/"
        self.own, self.common = _git_folders(top, self.program)
        self.env = process.own_environment(workspace.root, settings)
        self.author = Author()
        """Of the transactions that a change records itself."""
        self.remarks: list[str] = []
        """What the answer should add about how hooks ran."""

    @cached_property
    def config(self) -> dict[str, str]:
        """Each key's last value. Sections and names are in lower case."""
        done = self._run(["config", "-z", "--list"], {}, _READING_ENV)
        entries = (entry.partition("\n") for entry in fields(process.check(done, "git config").stdout))
        config = {key: value for key, _, value in entries}
        if (tree := config.get("core.worktree")) and Path(os.path.realpath(self.own / tree)) != self.top:
            raise Refusal(
                "UNSUPPORTED", "This repository's core.worktree points at another folder.", cure="Tell the user."
            )
        return config

    def ask(self, *words: str, input: bytes | None = None, env: Mapping[str, str] | None = None) -> Finished:
        """A read whose exit code is part of the answer."""
        done = self._run(words, _READING | hooks.switched_off(self.config), {**_READING_ENV, **(env or {})}, input)
        stopped = done.stopped or b"dubious ownership" in done.stderr
        return process.check(done._replace(stdout=b""), f"git {words[0]}") if stopped else done

    def read(self, *words: str, input: bytes | None = None, env: Mapping[str, str] | None = None) -> Finished:
        done = self.ask(*words, input=input, env=env)
        # What a failed read printed has not been through the filter for secrets.
        return process.check(done._replace(stdout=b"") if done.exit_code else done, f"git {words[0]}")

    def whole(self, *words: str, env: Mapping[str, str] | None = None) -> list[str]:
        """The NUL-separated fields of a read that is of no use in part."""
        if (done := self.read(*words, env=env)).truncated:
            message = f"git {words[0]} printed over {MAX_OUTPUT_BYTES:,} bytes."
            raise Refusal("TOO_LARGE", f"{message} Name fewer paths, or put generated folders in .gitignore.")
        return fields(done.stdout)

    def line(self, *words: str) -> str:
        """What it prints, or nothing if it fails."""
        done = self.ask(*words)
        return "" if done.exit_code else text(done.stdout).strip()

    def attempt(self, *words: str, input: bytes | None = None, config: Mapping[str, str] | None = None) -> Finished:
        """A change whose failure the caller explains."""
        with hooks.confined(self) as wrapped:
            return self._run(words, {**_ALWAYS, **wrapped, **(config or {})}, KEEP_MESSAGE, input)

    def write(self, *words: str, input: bytes | None = None, outcome: str = "", code: Code = "IO_ERROR") -> Finished:
        return process.check(self.attempt(*words, input=input), f"git {words[0]}", outcome, code)

    def seconds_left(self) -> float:
        return min(3600.0, max(0.1, self.deadline - time.monotonic()))

    def inside(self, name: str) -> str | None:
        """The workspace's name for one of git's, or None when it lies outside."""
        return name[len(self.prefix) :] if name.startswith(self.prefix) else None

    def run_program(self, argv: Sequence[str], env: Mapping[str, str], input: bytes | None) -> Finished:
        return running.run(
            argv,
            cwd=self.top,
            env={**self.env, **env},
            timeout=self.seconds_left(),
            input=input,
            cancelled=self.call.cancelled,
            max_bytes=MAX_OUTPUT_BYTES,
        )

    def _run(
        self, words: Sequence[str], config: Mapping[str, str], env: Mapping[str, str], input: bytes | None = None
    ) -> Finished:
        if odd := next((key for key in config if "=" in key), None):
            raise Refusal("UNSUPPORTED", f"The git setting {clip(odd)} has = in its name. Ask the user to rename it.")
        options = [word for key, value in config.items() for word in ("-c", f"{key}={value}")]
        return self.run_program([self.program, "--no-pager", "--no-replace-objects", *options, *words], env, input)


def containing(workspace: Workspace, settings: Settings, call: Call, folder: Path) -> Repository | None:
    """The repository in which git would act from `folder`: the workspace's, or one inside it."""
    if (top := repository_top(folder)) is None:
        return None
    return Repository(workspace, settings, call, top if workspace.root in top.parents else None)


def text(data: bytes) -> str:
    """Keeps every byte, so that a name can go back to git as it came."""
    return data.decode("utf-8", "surrogateescape")


def fields(data: bytes) -> list[str]:
    return text(data).split("\0")[:-1]


def joined(names: Sequence[str]) -> bytes:
    return "".join(f"{name}\0" for name in names).encode("utf-8", "surrogateescape")


def _git_folders(top: Path, program: str) -> tuple[Path, Path]:
    """The worktree's own git folder, and the one that all worktrees share."""
    # GitPython runs git as it is imported, and would take the first one on PATH.
    os.environ["GIT_PYTHON_GIT_EXECUTABLE"] = program
    try:
        import git
    except ImportError:
        raise Refusal("UNAVAILABLE", f"{program} does not start. Ask the user to install git.") from None
    try:
        with git.Repo(top, expand_vars=False) as found:
            own, common = (Path(os.path.realpath(folder)) for folder in (found.git_dir, found.common_dir))
    except (git.GitError, ValueError):
        own = common = top
    if own == top:
        raise Refusal(
            "IO_ERROR", f"{top / '.git'} is damaged, or points at a repository that is gone.", cure="Tell the user."
        )
    return own, common
