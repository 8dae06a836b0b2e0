"""Gives each step of a job its sandbox and its environment."""

import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.jobs import Job
from agentic_workspace.features.commands.resolving import Command
from agentic_workspace.features.commands.steps import GitStep, Step
from agentic_workspace.files.rules import STORE
from agentic_workspace.spawn import sandbox, supervisor
from agentic_workspace.spawn.environment import LOADER_PATHS, environment
from agentic_workspace.spawn.guard import MARKER
from agentic_workspace.store import Store

GIT_SETTINGS = (
    *("sandbox", "sandbox_network", "inherit_environment", "max_command_seconds"),
    *("protected_patterns", "secret_patterns", "readable_folders", "inherited_variables"),
)
_NOT_CONTENT = {STORE, ".DS_Store", "Thumbs.db", "desktop.ini"}
_SCAFFOLDS = re.compile(r"(?<![\w/.-])(?:create|degit|(?<=git )clone|(?<!git )init|new)\b")


class Orders:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        job: Job,
        mark: str,
        variables: Mapping[str, str],
        read_only: Sequence[Path],
    ) -> None:
        self.store, self.settings, self.job = store, settings, job
        self.variables = {**variables, MARKER: mark}
        self.confine = partial(sandbox.confinement, store.root, settings, protected=read_only)
        self.confinement = self.confine()
        if job.sandbox and not self.confinement:
            raise Refusal("UNAVAILABLE", f"{job.sandbox} has just stopped working, so nothing ran.")
        self.note = self.confinement.note if self.confinement else ""

    def steps(self, command: Command) -> list[supervisor.Step]:
        return [
            self._git(step, step.git) if step.git else self._ordinary(command, step, is_first=not number)
            for number, step in enumerate(command.steps)
        ]

    def _ordinary(self, command: Command, step: Step, is_first: bool) -> supervisor.Step:
        root, argv, cwd, confinement = self.store.root, step.argv, step.cwd, self.confinement
        env = environment(root, self.settings, cwd) | self.variables
        # CI=true ends watch modes and prompts, but makes pnpm and Yarn refuse to update a lock file.
        if not any(map(_installs, command.verdict.meanings)):
            env.setdefault("CI", "true")
        if empty := self._empty_folder(command) if is_first else None:
            is_redirected = bool(confinement) and sandbox.CAN_REDIRECT
            confinement = self.confine(stand_in=empty) if is_redirected else self.confine(writable=[empty])
            cwd = cwd if is_redirected else empty
        loaders = {name: os.environ[name] for name in LOADER_PATHS if name in os.environ and not command.reads_only}
        if confinement:
            setting = ["/usr/bin/env", *(f"{name}={value}" for name, value in loaders.items())] if loaders else []
            argv = confinement.wrap([*setting, *argv], cwd)
            env = {name: value for name, value in env.items() if name not in LOADER_PATHS} | dict(confinement.env)
        else:
            env |= loaders
        moves = (str(empty), str(root)) if empty else None
        start = str(root if confinement and sandbox.CAN_REDIRECT else cwd)
        return supervisor.Step(argv=argv, cwd=start, env=env, wrapped=bool(confinement), after=step.after, moves=moves)

    def _empty_folder(self, command: Command) -> Path | None:
        """A scaffolder refuses a folder that has our store in it, so in a new project it is given an empty one.

        Only a sandbox that can show that one at the project's own path does so for every command.
        """
        root = self.store.root
        if self.job.kind != "run" or self.job.cwd != "." or not self.settings.shell:
            return None
        with os.scandir(root) as entries:
            if any(entry.name not in (*_NOT_CONTENT, ".git") for entry in entries):
                return None
        is_unseen = self.confinement and sandbox.CAN_REDIRECT and not os.path.lexists(root / ".git")
        scaffolds = _SCAFFOLDS.search(command.line) and not re.search(r"\bvenv\b|^git (?!clone)", command.line)
        if not (is_unseen or scaffolds):
            return None
        # With the project's own name, since a scaffolder names the package after its folder.
        (empty := self.store.make(f"jobs/{self.job.id}/new") / root.name).mkdir()
        return empty

    def _git(self, step: Step, git: GitStep) -> supervisor.Step:
        """`git.step` makes its sandbox only when it is due, since an earlier step may make the repository."""
        order = {"root": str(self.store.root), "argv": step.argv, "cwd": str(step.cwd), **git._asdict()}
        order |= {"settings": {name: getattr(self.settings, name) for name in GIT_SETTINGS}, "env": self.variables}
        argv = [sys.executable, "-P", "-m", "agentic_workspace.features.git.step", json.dumps(order)]
        env = {**os.environ, MARKER: self.variables[MARKER]}
        top = os.path.abspath(os.sep)
        return supervisor.Step(argv=argv, cwd=top, env=env, wrapped=False, after=step.after, moves=None)


def _installs(words: tuple[str, ...]) -> bool:
    return words[0] in ("pnpm", "yarn") and words[1:2] in ((), ("install",), ("i",))
