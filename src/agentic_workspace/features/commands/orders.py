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
from agentic_workspace.features.commands import starting
from agentic_workspace.features.commands.jobs import Job
from agentic_workspace.features.commands.resolving import Command
from agentic_workspace.features.commands.steps import Step
from agentic_workspace.files.rules import STORE
from agentic_workspace.spawn import sandbox, supervisor
from agentic_workspace.spawn.environment import environment
from agentic_workspace.spawn.guard import MARKER
from agentic_workspace.store import Store

_GIT_SETTINGS = (
    *("sandbox", "sandbox_network", "inherit_environment", "inherited_variables", "readable_folders"),
    *("protected_patterns", "secret_patterns", "max_history_bytes", "denied_commands"),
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
        reads_only: bool,
        unsaved: Sequence[Path],
    ) -> None:
        """`unsaved` are the paths that undo has no copy of, so that they are read-only in the sandbox."""
        self.store, self.settings, self.job, self.reads_only = store, settings, job, reads_only
        self.variables = {**variables, MARKER: mark}
        self.unsaved = unsaved
        self.confine = partial(sandbox.confinement, store.root, settings, protected=unsaved)
        self.note = ""
        """What the sandbox could not protect, once `steps` has been called."""

    def steps(self, command: Command) -> list[supervisor.Step]:
        variables = dict(self.variables)
        # CI=true ends watch modes and prompts, but makes pnpm and Yarn refuse to update a lock file.
        if not any(map(_installs, command.verdict.meanings)):
            variables["CI"] = os.environ.get("CI", "true") if self.settings.inherit_environment else "true"
        return [
            self._ordinary(command, step, variables) if step.git is None else self._git(step, variables)
            for step in command.steps
        ]

    def _ordinary(self, command: Command, step: Step, variables: dict[str, str]) -> supervisor.Step:
        root, cwd = self.store.root, step.cwd
        env = environment(root, self.settings, cwd) | variables
        empty = self._empty_folder(command) if step is command.steps[0] and not self.reads_only else None
        if self.reads_only:
            confinement = sandbox.for_reading(root, self.settings, hide_secrets=command.reading == "contents")
        elif empty and self.job.sandbox and sandbox.CAN_REDIRECT:
            confinement = self.confine(stand_in=empty)
        else:
            confinement, cwd = self.confine(writable=[empty] if empty else []), empty or cwd
        if self.job.sandbox and not confinement:
            raise Refusal("UNAVAILABLE", f"{self.job.sandbox} has just stopped working, so nothing ran.")
        self.note = confinement.note if confinement else ""
        # A read that is neither confined nor approved must load no library from the workspace.
        is_bare = self.reads_only and not confinement
        argv, env = (step.argv, env) if is_bare else starting.prepared(step.argv, cwd, env, confinement)
        moves = (str(empty), str(root)) if empty else None
        start = str(root if confinement and sandbox.CAN_REDIRECT else cwd)
        return supervisor.Step(argv=argv, cwd=start, env=env, wrapped=bool(confinement), after=step.after, moves=moves)

    def _empty_folder(self, command: Command) -> Path | None:
        """A scaffolder refuses a folder that has our store in it, so in a new project it is given an empty one.

        Only a sandbox that can show that one at the project's own path does so for every command.
        """
        root = self.store.root
        if self.job.kind != "run" or self.job.cwd != ".":
            return None
        with os.scandir(root) as entries:
            if any(entry.name not in (*_NOT_CONTENT, ".git") for entry in entries):
                return None
        is_unseen = self.job.sandbox and sandbox.CAN_REDIRECT and not os.path.lexists(root / ".git")
        scaffolds = _SCAFFOLDS.search(command.line) and not re.search(r"\bvenv\b|^git (?!clone)", command.line)
        if not (is_unseen or scaffolds):
            return None
        # With the project's own name, since a scaffolder names the package after its folder.
        (empty := self.store.make(f"jobs/{self.job.id}/new") / root.name).mkdir()
        return empty

    def _git(self, step: Step, variables: dict[str, str]) -> supervisor.Step:
        """`git.step` makes its sandbox only when it is due, since an earlier step may make the repository."""
        settings = {name: getattr(self.settings, name) for name in _GIT_SETTINGS}
        order: dict[str, object] = {"root": str(self.store.root), "cwd": str(step.cwd), "job": self.job.id}
        order |= {"settings": settings, "env": variables, "is_confined": bool(self.job.sandbox), **(step.git or {})}
        order["unsaved"] = list(map(str, self.unsaved))
        argv = [sys.executable, "-P", "-m", "agentic_workspace.features.git.step", json.dumps(order), *step.argv]
        env = {**os.environ, MARKER: self.variables[MARKER]}
        top = os.path.abspath(os.sep)
        return supervisor.Step(argv=argv, cwd=top, env=env, wrapped=False, after=step.after, moves=None)


def _installs(words: tuple[str, ...]) -> bool:
    return words[0] in ("pnpm", "yarn") and words[1:2] in ((), ("install",), ("i",))
