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
from agentic_workspace.features.commands.policy import git_words, hazards, removals, rules, wrappers
from agentic_workspace.features.commands.policy.allowlist import SYNTAX, Allowlist
from agentic_workspace.features.commands.policy.meanings import Words
from agentic_workspace.features.commands.policy.rules import Verdict
from agentic_workspace.features.commands.shell.parsing import Line, Part
from agentic_workspace.features.commands.words import UNKNOWN, unseen_if_remote
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store

MAX_FOLDERS = 32


class Repository(Protocol):
    """What must be asked of git about a line. `git.lines` answers, without running any program of the project's."""

    def is_safe_to_read(self) -> bool: ...
    def can_switch(self, ref: str, *, is_new: bool, is_saved: bool) -> bool: ...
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
    def _removals(self) -> removals.Removals:
        return removals.Removals(Store(self.root))

    def command(
        self, words: Sequence[str], cwd: Path, folders: Collection[Path] | None, earlier: Sequence[Words] = ()
    ) -> Verdict:
        """`folders` are all those that it may run in, if that is known. `earlier` is what the line runs before it."""
        words = [unseen_if_remote(word) for word in words]
        if not self.settings.shell:
            return rules.judge(words, self.root, cwd, self.settings)
        verdict = rules.judge(words, self.root, cwd, self.settings, partial(self._spares, folders, earlier))
        for each in verdict.meanings:
            if each[0] == "git":
                git_words.refuse_setting_programs(each)
            elif each[0] in removals.PROGRAMS and not verdict.destroys and self._removals.loses(each, folders):
                verdict = verdict._replace(destroys="delete or move files")
        return verdict

    def refused(self, words: Sequence[str], folders: Collection[Path], own: Collection[str] = ()) -> list[list[str]]:
        """The commands in `words` that the allowlist refuses. `own` are names that need no program."""
        started = wrappers.unwrapped(words) if self.settings.shell else [list(words)]
        found = [each if not rules.hides_its_verb(each) else [f"{each[0]} {UNKNOWN}"] for each in started]
        return [each for each in found if each[0] not in own and not self.allowlist.allows(each, folders)]

    def line(self, line: Line, cwd: Path) -> tuple[Verdict, list[list[str]]]:
        """And the commands that the allowlist refuses."""
        whole, refused = Verdict([], "", False), list[list[str]]()
        folders: set[Path] | None = {cwd}
        for part in line.parts:
            _refuse_set(part)
            if part.name in ("cd", "pushd"):
                folders = _after_cd(part, folders)
            if part.name in ("", ":", "true") and (emptied := [name for how, name in part.files if how == ">"]):
                loses = self._removals.loses(["rm", "--", *map(unseen_if_remote, emptied)], folders)
                whole = whole._replace(destroys=whole.destroys or "empty a file" * loses)
            if part.words:
                verdict = self.command(part.words, cwd, folders, whole.meanings)
                destroys, publishes = whole.destroys or verdict.destroys, whole.publishes or verdict.publishes
                whole = Verdict(whole.meanings + verdict.meanings, destroys, publishes)
                refused += self.refused(part.words, folders or [Path(os.sep)], SYNTAX | line.functions)
        if line.doubt and not self.allowlist.allows_any:
            refused.insert(0, [line.doubt + UNKNOWN])
        return whole, refused

    def _spares(self, folders: Collection[Path] | None, earlier: Sequence[Words], words: Words) -> bool:
        """Whether a git command that can destroy work loses nothing this time."""
        if words[0] != "git" or any(UNKNOWN in word for word in words):
            return False
        verb, rest = words[1], [word for word in words[2:] if word not in ("-q", "--quiet")]
        if verb in ("rm", "mv"):
            return not any(word.startswith((":", "--pathspec")) for word in rest) and self._spares_files(words, folders)
        options = [word for word in rest if word.startswith("-") and word != "--"]
        if verb == "restore":
            return options == ["--staged"]
        if verb == "branch":
            return options in (["-d"], ["--delete"])  # git itself keeps one that is not merged.
        if verb not in ("checkout", "switch") or folders is None or len(hazards.operands(rest)) > 2:
            return False
        rest = rest[2:] if rest[:1] in (["-b"], ["-c"]) else rest
        before = [each[1:] for each in earlier if each[0] == "git"]
        is_new = any(
            each[:1] in (("checkout",), ("switch",), ("branch",)) and rest[0:1] == [each[-1]] for each in before
        )
        is_saved = any(each[:1] in (("commit",), ("stash",)) for each in before)
        return len(rest) == 1 and self.repository.can_switch(rest[0], is_new=is_new, is_saved=is_saved)

    def _spares_files(self, words: Words, folders: Collection[Path] | None) -> bool:
        """git's patterns reach further than the shell's, and its -C is not among `words`, so each must be there."""
        names = hazards.operands(words[2:])[: -1 if words[1] == "mv" else None]
        are_there = all(os.path.lexists(folder / name) for folder in folders or () for name in names)
        return are_there and not self._removals.loses(words[1:], folders)


def _refuse_set(part: Part) -> None:
    """A model on Windows writes cmd's way, which bash accepts and takes for something else."""
    if sys.platform == "win32" and part.name == "set" and re.match(r"\w+=", " ".join(part.words[1:])):
        raise Refusal("INVALID_INPUT", "This line is run by bash, so nothing ran. Write export in place of set.")


def _after_cd(part: Part, folders: set[Path] | None) -> set[Path] | None:
    """It may fail or be skipped, so the earlier folders stay possible."""
    if folders is None or len(part.words) != 2 or UNKNOWN in unseen_if_remote(part.words[1]) or part.words[1] == "-":
        return None
    folders = folders | {Path(os.path.normpath(folder / part.words[1])) for folder in folders}
    return folders if len(folders) <= MAX_FOLDERS else None
