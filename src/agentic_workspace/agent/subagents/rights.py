"""What a run may do. It follows from the run's kind and the user's settings, and never exceeds its caller's rights."""

from dataclasses import dataclass
from pathlib import Path

from agentic_workspace.actions import Kind, Scope
from agentic_workspace.agent.subagents.runs import Run
from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Refusal, setting_cure

# No run has `agent`, so none starts another, or `plan`, so none replaces the plan that its caller works under.
_TOOLS = {
    "coding": ("inspect", "edit", "command"),
    "research": ("inspect", "research", "notes"),
    "general": ("inspect", "edit", "command", "research", "notes", "tasks", "vcs"),
}
_LOST_WITH_A_WORKTREE = ("notes", "tasks", "vcs")
_KINDS: dict[str, Kind] = {"command": "command", "vcs": "git", "research": "web"}
_WORDS = {"command": "run allowed commands", "git": "use git", "web": "search and fetch the web"}


@dataclass(frozen=True)
class Rights:
    tools: tuple[str, ...]
    uses: tuple[Kind, ...]
    """The kinds of effect, edits aside, that its tools can have."""
    granted: tuple[Kind, ...]
    """Those that the user allows by approving the run."""
    hold_edits: bool
    isolated: bool

    def scope(self, worktree: Path | None) -> Scope:
        # Edits in a worktree touch none of the user's files: what comes back is gated as one transaction.
        granted: tuple[Kind, ...] = (*self.granted, "edit") if worktree else self.granted
        return Scope(frozenset(self.tools), self.hold_edits, frozenset(granted), worktree)

    def describe(self) -> str:
        edits = "plan edits for you to apply" if self.hold_edits or self.isolated else "edit files"
        abilities = ["read files", *([edits] if "edit" in self.tools else []), *(_WORDS[kind] for kind in self.uses)]
        granted = " or ".join(_WORDS[kind] for kind in self.granted)
        unasked = granted and f" It will not ask again to {granted}."
        return f"It may {', '.join(abilities)}.{unasked}{' It works in a git worktree.' if self.isolated else ''}"


def of(run: Run, settings: Settings) -> Rights:
    commands, isolated = settings.agent_allow_commands and settings.commands_enabled, run.isolation == "worktree"
    allowed = {
        "command": commands,
        "vcs": commands and settings.vcs_enabled and run.commit_edits,
        "research": settings.agent_allow_web and settings.research_enabled,
    }
    tools = [name for name in _TOOLS[run.kind] if allowed.get(name, True)]
    tools = [name for name in tools if not (isolated and name in _LOST_WITH_A_WORKTREE)]
    if run.check and not commands:
        switch = "agent_allow_commands" if settings.commands_enabled else "commands_enabled"
        raise Refusal("NOT_ALLOWED", f"A check is a command, and runs may not use any. {setting_cure(switch, 'on')}")
    if run.check and "command" not in tools:
        raise Refusal("INVALID_INPUT", "A research run has no commands. Leave check out, or use kind coding.")
    if isolated and not settings.commands_enabled:
        raise Refusal("NOT_ALLOWED", f"A worktree needs git, which is off. {setting_cure('commands_enabled', 'on')}")
    manual = settings.permission_mode == "manual"
    uses = tuple(_KINDS[name] for name in tools if name in _KINDS)
    # Git can change the user's files, which in Manual no run does unasked.
    granted = tuple(kind for kind in uses if manual and kind != "git")
    return Rights(tuple(tools), uses, granted, not isolated and (manual or not run.commit_edits), isolated)
