"""The processes of one line. Mostly that is one bash. Only git may write `.git`, so it gets processes of its own."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.policy import git_words
from agentic_workspace.features.commands.shell import script
from agentic_workspace.features.commands.shell.carried import is_activation
from agentic_workspace.features.commands.shell.parsing import COMPOUND, Line, Part
from agentic_workspace.features.commands.words import UNKNOWN
from agentic_workspace.spawn import programs

FILTERS = ("cat", "head", "tail", "grep", "wc", "cut", "tr", "date")
"""These write no file and start no program, so they may share a shell with git."""
_HARMLESS = (*FILTERS, "echo", "printf", "true", ":", COMPOUND)
_KEPT_STATE = ("cd", "export", "unset", "set", "")
_LOST_STATE = ("source", ".", "exit", "pushd", "popd", "read", "declare", "local", "eval", "exec", "trap")
_STEERS_GIT = re.compile(r"(?:GIT_(?!AUTHOR_|COMMITTER_)|LD_|DYLD_|BASH|XDG_).*|PATH|HOME|ENV")


class Step(NamedTuple):
    argv: list[str]
    cwd: Path
    after: str = ";"
    """The operator that joins it to the step before."""
    git: "GitStep | None" = None


class GitStep(NamedTuple):
    folder: str
    """Where git starts, after its own `-C`."""
    words: list[str]
    """From the verb on, if they may run outside the sandbox."""
    must_leave: bool


def changes_git(parts: Sequence[Part]) -> bool:
    return any(git_words.role(part.words) in ("changes", "leaves") for part in parts)


def split(line: Line, root: Path, cwd: Path, lead: Sequence[str]) -> list[Step]:
    """For a line that changes the repository. `lead` is for the steps that are not git's."""
    if _is_all_git(line.parts) and not any(git_words.role(each.words) == "leaves" for each in line.parts):
        if len(line.segments) > 1 and not any(part.is_nested for part in line.parts) and line.can_split:
            return _by_segment(line, root, cwd, lead)  # Each may have to be signed.
        return [_git_step(line, line.parts, 0, len(line.source), root, cwd, [])]
    if not line.can_split or line.functions:
        raise _mixed("a function, a background job or the line of a here-document")
    return _by_segment(line, root, cwd, lead)


def _by_segment(line: Line, root: Path, cwd: Path, lead: Sequence[str]) -> list[Step]:
    steps, state, for_git, stops = [], list[str](), list[str](), False
    for number, (start, end, after) in enumerate((each.start, each.end, each.after) for each in line.segments):
        parts = line.within(number)
        if changes_git(parts):
            if not _is_all_git(parts):
                raise _mixed(f"`{clip(line.source[start:end].decode(), 60)}`")
            step = _git_step(line, parts, start, end, root, cwd, for_git)
        else:
            step = Step(script.argv(root, script.text(line, start, end, [*lead, *state])), cwd)
        steps.append(step._replace(after="&&" if stops and after == ";" else after))
        if not (part := _setting(line, number)):
            continue
        if part.name == "cd":
            cwd = Path(os.path.normpath(cwd / part.words[1]))
        else:
            state.append(line.source[start:end].decode().strip())
            for_git += state[-1:] * (not is_activation(part.words) and not _steers_git(part))
            stops |= part.name == "set" and any(re.fullmatch(r"-\w*e\w*", word) for word in part.words)
    return steps


def _setting(line: Line, number: int) -> Part | None:
    """The segment's one command, if it sets what the later ones need. Those steps are then given it again."""
    parts, later = line.within(number), line.segments[number + 1 :]
    setters = [part for part in parts if part.name in (*_KEPT_STATE, *_LOST_STATE)]
    if not setters or (not later and number):
        return None
    part, after = setters[0], line.segments[number].after
    is_plain = part.name in _KEPT_STATE or is_activation(part.words)
    is_known = part.name != "cd" or (len(part.words) == 2 and UNKNOWN not in part.words[1])
    is_certain = after == ";" or (after == "&&" and all(each.after == "&&" for each in later))
    if parts[1:] or part.files or not (is_plain and is_known and is_certain):
        raise _mixed(f"what `{clip(' '.join(part.words) or 'a variable', 40).replace(UNKNOWN, '')}` sets")
    return part


def _is_all_git(parts: Sequence[Part]) -> bool:
    def belongs(part: Part) -> bool:
        is_git = git_words.role(part.words) != "other"
        writes = any(">" in operator for operator, _ in part.files)
        return (is_git or part.name in _HARMLESS) and not writes and not _steers_git(part)

    return all(map(belongs, parts))


def _steers_git(part: Part) -> bool:
    return any(_STEERS_GIT.fullmatch(name) and (name, value) != ("GIT_EDITOR", "true") for name, value in part.assigns)


def _git_step(line: Line, parts: list[Part], start: int, end: int, root: Path, cwd: Path, state: list[str]) -> Step:
    calls = [part for part in parts if changes_git([part])]
    folder, words = git_words.split(calls[0].words) or (".", [])
    # What only shortens the output can be left out, since a result is shortened anyway.
    is_alone = all(part is calls[0] or (part.is_fed and part.name in ("head", "tail", "cat")) for part in parts)
    may_leave = is_alone and git_words.vetted(words) is not None
    must_leave = any(git_words.role(part.words) == "leaves" for part in calls)
    if must_leave and not may_leave:
        shown = clip(line.source[start:end].decode(), 80)
        message = f"`{shown}` must run outside the sandbox, which takes only git's usual options, written out in full"
        raise Refusal("NOT_ALLOWED", f"{message}, and an https or ssh address. Simplify it, or ask the user to run it.")
    # The project's own folders come first on PATH, and may have programs of these names.
    real = {name: programs.own_program(name, root) for name in ("git", *FILTERS)}
    lead = [script.stand_in(name, [path]) for name, path in real.items() if path]
    argv = script.argv(root, script.text(line, start, end, [*lead, *state]))
    return Step(argv, cwd, git=GitStep(str(cwd / folder), words * may_leave, must_leave))


def _mixed(what: str) -> Refusal:
    message = f"Only git may change the repository, so it runs apart from the rest, and cannot share {what}."
    return Refusal("UNSUPPORTED", f"{message} Nothing ran. Send the git commands in a call of their own.")
