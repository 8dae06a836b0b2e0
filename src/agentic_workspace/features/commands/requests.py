"""Works out what a call would run, as an Effect. Nothing starts here."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from agentic_workspace.actions import Effect, Kind, Result, digest_of
from agentic_workspace.base.settings.layers import Loaded
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import command_line, hint
from agentic_workspace.features.commands import jobs
from agentic_workspace.features.commands.checks.toolchains import javascript
from agentic_workspace.features.commands.launching import Request
from agentic_workspace.features.commands.policy.judging import Judge
from agentic_workspace.features.commands.resolving import Command
from agentic_workspace.features.commands.shell import carried
from agentic_workspace.spawn import sandbox

_NODE_RUNNERS, _INSTALLS = ("npm", "npx", "pnpm", "yarn"), ("", "install", "i", "ci", "add")
_GIT_WRITES = re.compile(
    "add|commit|checkout|switch|pull|fetch|push|branch|stash|reset|restore|merge|rebase|revert|cherry-pick|tag|rm|mv"
)
_PROCESS_TOOLS = ("ps", "pgrep", "pkill", "lsof")
LONGER_BY = 10
"""How many times the default time limit a call may ask for."""


def time_limit(kind: jobs.Kind, asked: float, loaded: Loaded, notes: list[str]) -> int | None:
    """A limit that the user set is the most that a call gets."""
    seconds, usual = max(1, round(asked)) if asked else None, loaded.settings.max_command_seconds
    if kind == "start":
        return seconds
    most = usual * LONGER_BY if loaded.origins["max_command_seconds"] == "default" else usual
    if seconds and seconds > most:
        notes.append(f"timeout_seconds was lowered to {most} (max_command_seconds). start has no limit.")
    return min(seconds or usual, most)


def digest(kind: jobs.Kind, commands: Sequence[Command], cwd: Path, input: str, judge: Judge) -> str:
    """The meanings are covered too, so an approval does not follow an alias that has changed."""
    covered = [(_shown(each), each.verdict.meanings) for each in commands]
    return digest_of("command", kind, covered, cwd, input, *judge.variables.items())


def failure_hint(command: Command, judge: Judge) -> str:
    """A likely cause, to give if it fails."""
    program, verb = [*next(iter(command.verdict.meanings), ()), "", ""][:2]
    if program == "gh" and judge.allowlist.is_confined:
        return f"Commands cannot use the user's GitHub login. workspace_vcs can: {hint('vcs', 'pr_list')}"
    if program == "git" and _GIT_WRITES.fullmatch(verb) and not command.changes_git and judge.allowlist.is_confined:
        return "This command cannot write .git or use the user's credentials. Use workspace_vcs, or ask the user."
    if program in _NODE_RUNNERS and verb not in _INSTALLS and javascript.lacks_packages(command.steps[0].cwd):
        manager = "npm" if program == "npx" else program
        return f"There is no node_modules yet. Run `{manager} install` first."
    if not judge.settings.shell and any(re.fullmatch(r"[\w./-]*\*[\w./*-]*", word) for word in command.words):
        return "There is no shell, so * was passed on as it is."
    return ""


def process_notes(commands: Sequence[Command], judge: Judge) -> list[str]:
    """Without this, an empty process list would pass for a server that has stopped."""
    programs = {words[0] for command in commands for words in command.verdict.meanings}
    if programs.isdisjoint(_PROCESS_TOOLS) or not (sandbox.CAN_REDIRECT and judge.allowlist.is_confined):
        return []
    return [f"A command sees only its own processes. To see the jobs, and cancel one: {hint('command', 'list')}"]


def effect(request: Request, judge: Judge, run: Callable[[], Result]) -> Effect:
    commands, settings = request.commands, judge.settings
    unconfined = sandbox.check_required(judge.root, settings)
    texts = [command.typed or command.line for command in commands]
    programs = (shown[0] for shown in map(_shown, commands) if isinstance(shown, list))
    lines = [*texts, *(f"Program: {program}" for program in dict.fromkeys(programs))]
    lines += [f"git reads it as: {command_line(each)}" for command in commands for each in _aliased(command)]
    lines += [f"In: {request.cwd}", *([f"Not confined: {unconfined}."] if unconfined else [])]
    lines += [f"With: {each}" for each in carried.describe(judge.variables)]
    lines += [f"Input:\n{request.input}"] if request.input else []
    publishes = any(each.verdict.publishes for each in commands)
    also: list[Kind] = ["command"] if publishes else []
    destroys = next(
        (f"{each.verdict.destroys} ({clip(each.line, 60)})" for each in commands if each.verdict.destroys), ""
    )
    restriction, digest = next((each.restriction for each in commands if each.restriction), None), request.digest
    if any(each.changes_git for each in commands):
        also.append("git")
        if settings.permission_mode == "manual" or settings.always_ask or publishes or destroys or restriction:
            lines.append(judge.repository.preview(commands[0].git_verbs))
            digest = digest_of(digest, lines[-1])
    # A kept rule stands for one command's words, so it covers no other command, variable or script on stdin.
    is_plain = len(commands) == 1 and not (request.input or judge.variables)
    return Effect(
        "publish" if publishes else "command",
        clip(f"{request.kind} {'; '.join(texts)}", 200),
        "\n".join(lines),
        digest,
        run,
        destroys,
        also=tuple(also),
        argv=tuple(commands[0].words) if is_plain else (),
        restriction=restriction,
        reads_only=request.reads_only,
    )


def variables(request: Request, judge: Judge) -> dict[str, str]:
    """What its environment needs besides the usual."""
    verbs = {verb for command in request.commands for verb in command.git_verbs}
    is_governed = verbs and (request.reads_only or any(command.changes_git for command in request.commands))
    found = judge.repository.variables(verbs, reads_only=request.reads_only) if is_governed else {}
    left_out = judge.variables.keys() - carried.for_bash(judge.variables).keys()
    return found | {name: judge.variables[name] or "" for name in left_out}


def _shown(command: Command) -> list[str] | str:
    """A plain call with its program resolved, or a line as it was sent."""
    is_direct = command.words and command.steps[0].argv[1:2] != ["--noprofile"]
    return command.steps[0].argv if is_direct else command.line


def _aliased(command: Command) -> list[tuple[str, ...]]:
    return [each for each in command.verdict.meanings[1:] if command.words[:1] == ["git"] and each[0] == "git"]
