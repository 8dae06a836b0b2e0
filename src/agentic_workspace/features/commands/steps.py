"""Cuts a line into processes. Mostly that is one bash.

A part that changes the repository gets a process of its own, because only its sandbox may write `.git`, and because
git's guards look at the repository just before it starts. A pipe or a loop cannot be cut, so the programs that share
one with git share its sandbox too, as a hook would.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.policy import folders, git_words
from agentic_workspace.features.commands.policy.git_words import GitCall
from agentic_workspace.features.commands.shell import script
from agentic_workspace.features.commands.shell.carried import is_activation
from agentic_workspace.features.commands.shell.parsing import Line, Part
from agentic_workspace.features.commands.shell.wrappers import unwrapped
from agentic_workspace.features.commands.words import UNKNOWN
from agentic_workspace.spawn.supervisor import LAST_EXIT

_KEPT_STATE = ("cd", "export", "unset", "set", "")
_LOST_STATE = ("source", ".", "exit", "pushd", "popd", "read", "declare", "local", "eval", "exec", "trap", "shopt")
_RESTORE_EXIT_CODE = f'(exit "${{{LAST_EXIT}:-0}}") && :'
_STEERS_GIT = re.compile(r"(?:GIT_|LD_|DYLD_|BASH|XDG_).*|PATH|HOME|ENV")


class Step(NamedTuple):
    argv: list[str]
    cwd: Path
    after: str = ";"
    """The operator that joins it to the step before."""
    git: dict[str, Any] | None = None
    """The order for `features.git.step`, which then starts `argv`."""


def changes_git(parts: Sequence[Part]) -> bool:
    return any(_git_calls(part) for part in parts)


def split(line: Line, root: Path, cwd: Path, lead: Sequence[str], *, is_confined: bool) -> list[Step]:
    """For a line that changes the repository. `lead` is what each step's bash runs first."""
    steps = _by_segment(line, root, cwd, lead) if line.can_split and not line.functions else None
    if not steps:
        text = script.text(line, 0, len(line.source), lead, outlasts=line.leaves_a_job)
        steps = [Step(script.argv(root, text), cwd, git=_git_order(line, line.parts, cwd))]
    return [_checked(step, root) for step in steps] if is_confined else steps


def of_plain_git(argv: list[str], call: GitCall, root: Path, cwd: Path, *, is_confined: bool) -> Step:
    order = {"calls": [call._replace(folder=str(cwd / call.folder))], "is_alone": not call.sets_config}
    step = Step(argv, cwd, git=order)
    return _checked(step, root) if is_confined else step


def _by_segment(line: Line, root: Path, cwd: Path, lead: Sequence[str]) -> list[Step] | None:
    """None if a segment sets something that a later process could not be given."""
    steps, state, stops_on_failure, step_cwd = [], list[str](), False, cwd
    for number, segment in enumerate(line.segments):
        parts, source = line.within(number), line.source[segment.start : segment.end].decode().strip()
        exit_code = [_RESTORE_EXIT_CODE] if "$?" in source else []
        argv = script.argv(root, script.text(line, segment.start, segment.end, [*lead, *state, *exit_code]))
        after = "&&" if stops_on_failure and segment.after == ";" else segment.after
        steps.append(Step(argv, step_cwd, after, _git_order(line, parts, cwd) if changes_git(parts) else None))
        setter = next((part for part in parts if part.name in (*_KEPT_STATE, *_LOST_STATE)), None)
        if not setter or number == len(line.segments) - 1:
            continue
        if "$?" in source or not _can_be_repeated(line, number, setter):
            return None
        if setter.name == "cd":
            step_cwd = Path(os.path.normpath(step_cwd / setter.words[1]))
        else:
            state.append(source)
        if setter.name == "set" and any(re.fullmatch(r"-\w*e\w*", word) for word in setter.words):
            stops_on_failure = True
    return steps


def _can_be_repeated(line: Line, number: int, setter: Part) -> bool:
    """Whether each later step can be given what this segment sets, without running a program twice."""
    after, later = line.segments[number].after, line.segments[number + 1 :]
    is_plain = setter.name in _KEPT_STATE or is_activation(setter.words)
    is_known = setter.name != "cd" or (len(setter.words) == 2 and not re.search(f"^-$|{UNKNOWN}", setter.words[1]))
    is_certain = after == ";" or (after == "&&" and all(each.after == "&&" for each in later))
    return len(line.within(number)) == 1 and not setter.files and is_plain and is_known and is_certain


def _git_calls(part: Part) -> list[GitCall]:
    changing = (words for words in unwrapped(part.words) if git_words.role(words) == "changes") if part.words else ()
    return list(filter(None, map(git_words.split, changing)))


def _git_order(line: Line, parts: Sequence[Part], cwd: Path) -> dict[str, Any]:
    calls = []
    for part, places in folders.of_parts(line, cwd):
        if any(part is each for each in parts):
            folder = max(places or [cwd], key=lambda place: len(str(place)))  # A cd most likely succeeded.
            calls += [call._replace(folder=str(folder / call.folder)) for call in _git_calls(part)]
    first, *others = parts
    # What only shortens the output can be left out, since a result is shortened anyway.
    is_shortened = all(part.is_fed and part.name in ("head", "tail", "cat") for part in others)
    steering = [name for name, value in first.assigns if _STEERS_GIT.fullmatch(name) and value not in ("true", ":")]
    is_alone = first.name == "git" and is_shortened and not steering and not any(part.files for part in parts)
    return {"calls": calls, "is_alone": is_alone and not calls[0].sets_config}


def _checked(step: Step, root: Path) -> Step:
    """Refuses now what would certainly fail in the sandbox, so that no earlier part of the line runs."""
    order = step.git or {"calls": []}
    for call in order["calls"]:
        is_ours = Path(os.path.normpath(call.folder)).is_relative_to(root)
        may_leave = order["is_alone"] and git_words.vetted(call.words) is not None
        if is_ours and call.verb in git_words.MUST_LEAVE and not may_leave:
            shown = clip(" ".join(["git", *call.words]).replace(UNKNOWN, ""), 80)
            message = f"`{shown}` must run outside the sandbox, so it cannot be part of a pipe, a loop or a script."
            way = "Send it by itself, with usual options and no variables (HEAD is the current branch)."
            raise Refusal("NOT_ALLOWED", f"{message} {way} A remote's address must be https or ssh. Nothing ran.")
    return step
