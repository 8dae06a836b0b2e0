"""The commands of `chat`, with their help."""

from collections.abc import Mapping

from agentic_workspace.apps.chat.library import Skill
from agentic_workspace.apps.slash import slash

_FIXED = slash.HELP | {
    "/diff": "[ID]: what changed since this chat began, or one transaction",
    "/tasks": "[ID]: the task board",
    "/jobs": "[ID | start COMMAND | stop ID]: recent commands, one's output, or one in the background",
    "/model": "[PROVIDER] [NAME] [CONTEXT]: list the models, switch, or load at a context size",
    "/check": "[COMMAND|off]: a command that must pass before a turn is done",
    "/supervise": "[on|off]: have a reviewer judge each turn",
    "/compact": ": shorten the conversation now",
    "/cost": ": the tokens and time that this chat took",
    "/memory": "[FACT]: show your memory for all folders, or add to it",
    "/resume": "[ID|NAME]: list the chats, or go on with one",
    "/rewind": "[N] [--files]: take back your last N messages and, if wanted, their edits",
    "/branch": "[NAME]: go on in a copy of this chat",
    "/new": "[NAME]: start an empty chat",
    "/doctor": ": check the set-up",
    "/help": ": this list",
    "/exit": ": leave; so does Ctrl-D",
}
HELP = _FIXED | {
    "/sh": "COMMAND: run a command of your own, and show the model its output; so does !COMMAND",
    "/commit": "[MESSAGE]: commit what is staged, or else all changes, with a message that the model drafts",
    "/init": ": write AGENTS.md from the project",
    "/status": ": the folder, mode, plan, model and sandbox",
    "/config": "[KEY [VALUE]]: show the settings, or change one for this chat",
    "/effort": "[none|low|medium|high|default]: how much the model reasons",
    "/system": "[TEXT|off]: show the system prompt, or add to it",
    "/tools": ": what the model can call",
    "/mcp": ": the other MCP servers",
    "/unload": "[NAME]: free the model's memory",
    "/recall": "WORDS: find old results, and show them to the model again",
    "/copy": ": copy the last answer",
    "/name": "[NAME]: name this chat",
}
ALIASES = {"/quit": "/exit", "/clear": "/new", "/models": "/model"}
RESERVED = frozenset(name[1:] for name in _FIXED | ALIASES)
"""No skill can take one of these names. The others yield, since many users have a /commit of their own."""


def listed(skills: Mapping[str, Skill]) -> list[Skill]:
    """Beside /handoff, the built-in /hand-off would only confuse."""
    return [skill for skill in skills.values() if (skill.name, skill.origin) != ("hand-off", "built-in")]
