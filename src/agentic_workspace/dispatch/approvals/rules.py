"""What `accept --always` keeps in the user's config: a command's prefix, or programs for the allowlist."""

import shlex
from pathlib import Path

from agentic_workspace.base.settings import Source, config_file
from agentic_workspace.base.texts.words import clip
from agentic_workspace.dispatch.approvals.request import Request
from agentic_workspace.errors import Refusal
from agentic_workspace.spawn.guard import refuse_under_command

COMMANDS = "approved_commands"


def rule_for(request: Request, prefix: str = "") -> str:
    """The rule that `accept --always` would keep: the whole command, or a `prefix` of it.

    Of a refused command it keeps the programs.
    """
    if request.programs and not prefix:
        return shlex.join(request.programs)
    if request.kind != "command" or request.destructive or not request.argv:
        raise Refusal("INVALID_INPUT", f"--always is for a plain command, and {request.id} is not one.")
    try:
        words = shlex.split(prefix) or request.argv
    except ValueError as error:
        raise Refusal("INVALID_INPUT", f"The prefix cannot be read: {error}.") from None
    if request.argv[: len(words)] != words:
        raise Refusal("INVALID_INPUT", f"`{shlex.join(request.argv)}` does not start with `{prefix}`.")
    return shlex.join(words)


def kept(root: Path, key: str = COMMANDS) -> list[str]:
    """Those in the config. One that a flag or a variable gives to this process must never be saved with them."""
    return list(Source(root).stored(key))


def new_part(root: Path, request: Request, rule: str) -> str:
    """What of `rule` is not in force already. Only that is for this acceptance to take back."""
    if not rule:
        return ""
    key, entries = _entries(request, rule)
    new = [entry for entry in entries if entry not in kept(root, key)]
    return shlex.join(new) if request.programs else "".join(new)


def keep(root: Path, request: Request) -> None:
    if request.rule:
        key, entries = _entries(request, request.rule)
        config_file.save(key, [*kept(root, key), *entries], root)


def take_back(root: Path, request: Request) -> None:
    if request.rule:
        key, entries = _entries(request, request.rule)
        config_file.save(key, [each for each in kept(root, key) if each not in entries], root)


def revoke(root: Path, rule: str) -> None:
    refuse_under_command()
    if rule not in (rules := kept(root)):
        raise Refusal("NOT_FOUND", f"There is no rule {clip(rule)}. See: agentic-workspace rules")
    config_file.save(COMMANDS, [each for each in rules if each != rule], root)


def _entries(request: Request, rule: str) -> tuple[str, list[str]]:
    return ("allowed_executables", shlex.split(rule)) if request.programs else (COMMANDS, [rule])
