"""The standing words. Every token here is read before every first reply, at up to 200 ms each."""

from collections.abc import Collection
from pathlib import Path

from agentic_workspace.actions import Toolbox
from agentic_workspace.agent.conversation import Message
from agentic_workspace.features.commands.checks import detection
from agentic_workspace.llm import tokens

_ROLE = "You are a {} agent in the user's project folder. Act by calling tools, one call at a time."
_READ = "Read a file before you edit it, and copy its text exactly."
_TEST = "After editing, run the tests."
_END = "If a call is refused, do what the refusal says. When done, answer briefly, and claim only what a tool showed."
_HELD = "Your edits are only planned, for the user to apply later: make one edit a file, and do not apply or test them."
_CITE = "Name the source of each finding."
SYSTEM = " ".join((_ROLE.format("coding"), _READ, _TEST, _END))
CARRY_ON = "You were stopped and may now go on. Send again any call that waited for approval."
FRESH_WORKTREE = "You may now go on, in a fresh copy of the project. Your earlier edits may be missing: read first."
MAX_OVERVIEW_TOKENS = 1200


def for_run(kind: str, tools: Collection[str], *, held: bool) -> str:
    """A sub-agent is told only of what it can do."""
    if "edit" not in tools:
        return " ".join((_ROLE.format(kind), _CITE, _END))
    after = _HELD if held else _TEST if "command" in tools else ""
    return " ".join(filter(None, (_ROLE.format("coding"), _READ, after, _END)))


def test_command(root: Path, stated: str) -> str:
    """For `Loop.tests`: how this project runs its tests, or nothing. `stated` is the user's own command."""
    tested = (suite for suite in detection.nearby(root, root) if suite.tests)
    return stated or next(map(detection.test_line, tested), "")


def overview(toolbox: Toolbox, context: int, *, with_notes: bool = True) -> Message | None:
    """Saves the model its first call. With no word of the workspace, a small model answers in prose."""
    reply = toolbox.call("workspace_inspect", {"action": "overview"})
    if not reply.ok:
        return None
    whole = reply.text if with_notes else reply.text[: reply.data["notesAt"]]
    text = tokens.shorten(whole, min(MAX_OVERVIEW_TOKENS, context // 8))
    return Message("overview", f"The project:\n{text}", facts=tokens.shorten(f"The project:\n{text}", 150))
