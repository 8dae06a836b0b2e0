"""Judges every program that a call would start, as one verdict."""

import os
import re
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol

from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.policy import folders as cds
from agentic_workspace.features.commands.policy import git_words, removals, rules
from agentic_workspace.features.commands.policy.allowlist import SYNTAX, Allowlist
from agentic_workspace.features.commands.policy.folders import Folders
from agentic_workspace.features.commands.policy.meanings import Words
from agentic_workspace.features.commands.policy.removals import Removals
from agentic_workspace.features.commands.policy.rules import Verdict
from agentic_workspace.features.commands.shell import variables, wrappers
from agentic_workspace.features.commands.shell.parsing import Line, Part
from agentic_workspace.features.commands.words import UNKNOWN, unseen_if_remote
from agentic_workspace.files.workspace import Workspace


class Repository(Protocol):
    """What must be asked of git about a line. `git.lines` answers, without running any program of the project's."""

    def is_safe_to_read(self) -> bool: ...
    def tracks_secrets(self) -> bool: ...
    def is_recoverable(self, name: str) -> bool: ...
    def loses_nothing(self, words: Words, folder: Path, earlier: Sequence[Words], removals: Removals) -> bool: ...
    def committed_secrets(self, line: Sequence[Words]) -> list[str]: ...
    def preview(self, verbs: Collection[str]) -> str: ...
    def variables(self, verbs: Collection[str], *, reads_only: bool) -> dict[str, str]: ...


@dataclass
class Judge:
    workspace: Workspace
    settings: Settings
    action: str
    open_repository: Callable[[], Repository]
    may_change_git: bool = True
    variables: dict[str, str | None] = field(default_factory=dict)
    """Those that are carried over."""

    @property
    def root(self) -> Path:
        return self.workspace.root

    @cached_property
    def allowlist(self) -> Allowlist:
        return Allowlist(self.root, self.settings)

    @cached_property
    def repository(self) -> Repository:
        return self.open_repository()

    @cached_property
    def _removals(self) -> Removals:
        return Removals(self.workspace, self.settings, lambda name: self.repository.is_recoverable(name))

    def command(self, words: Sequence[str], cwd: Path, folders: Folders, earlier: Sequence[Words] = ()) -> Verdict:
        """`folders` are all those that it may run in. `earlier` is what the line runs before it."""
        words = [unseen_if_remote(word) for word in words]
        spares = partial(self._spares, _git_folders(words, folders), earlier)
        verdict = rules.judge(words, self.root, cwd, self.settings, spares)
        for each in removals.as_find_delete(words) or verdict.meanings:
            if each[0] == "git":
                git_words.refuse_setting_programs(each)
            elif each[0] in removals.PROGRAMS and not verdict.destroys and self._removals.loses(each, folders):
                verdict = verdict._replace(destroys="delete or move files")
        return verdict

    def refused(self, words: Sequence[str], folders: Collection[Path], own: Collection[str] = ()) -> list[list[str]]:
        """The commands in `words` that the allowlist refuses. `own` are names that need no program."""
        started = wrappers.unwrapped(words)
        found = [each if not rules.hides_its_verb(each) else [f"{each[0]} {UNKNOWN}"] for each in started]
        return [each for each in found if each[0] not in own and not self.allowlist.allows(each, folders)]

    def line(self, line: Line, cwd: Path) -> tuple[Verdict, list[list[str]]]:
        """The verdict on all of its parts, and the commands that the allowlist refuses."""
        whole, refused = Verdict([], "", False), list[list[str]]()
        variables.fill_in(line)
        for part, folders in cds.of_parts(line, cwd):
            _refuse_set(part)
            if not whole.destroys and self._empties_a_file(part, folders):
                whole = whole._replace(destroys="empty a file")
            if part.words:
                verdict = self.command(part.words, cwd, folders, whole.meanings)
                destroys, publishes = whole.destroys or verdict.destroys, whole.publishes or verdict.publishes
                whole = Verdict(whole.meanings + verdict.meanings, destroys, publishes)
                refused += self.refused(part.words, folders or [Path(os.sep)], SYNTAX | line.functions)
        if line.doubt and not self.allowlist.allows_any:
            refused.insert(0, [line.doubt + UNKNOWN])
        return whole, refused

    def _empties_a_file(self, part: Part, folders: Folders) -> bool:
        emptied = [unseen_if_remote(name) for operator, name in part.files if operator == ">"]
        return part.name in ("", ":", "true") and self._removals.loses(["rm", "--", *emptied], folders)

    def _spares(self, folders: Folders, earlier: Sequence[Words], words: Words) -> bool:
        """Whether a git command that can destroy work loses nothing this time."""
        if words[0] != "git" or folders is None:
            return False
        return all(self.repository.loses_nothing(words, folder, earlier, self._removals) for folder in folders)


def _git_folders(words: Sequence[str], folders: Folders) -> Folders:
    """Where git acts, after its own `-C`. That cannot be told if another program starts it with such an option."""
    if folders is not None and (call := git_words.split(words)):
        return frozenset(Path(os.path.normpath(folder / call.folder)) for folder in folders)
    is_moved = any(word.startswith(("-C", "--git-dir", "--work-tree", "-execdir")) for word in words)
    return None if is_moved else folders


def _refuse_set(part: Part) -> None:
    """A model on Windows writes cmd's way, which bash accepts and takes for something else."""
    if sys.platform == "win32" and part.name == "set" and re.match(r"\w+=", " ".join(part.words[1:])):
        raise Refusal("INVALID_INPUT", "This line is run by bash, so nothing ran. Write export in place of set.")
