"""The commands of `chat`, with their help. No skill or custom command can take one of these names."""

from agentic_workspace.clients import slash

HELP = slash.HELP | {
    "/diff": "[ID]: what changed since this chat began, or one transaction",
    "/tasks": "[ID]: the task board",
    "/jobs": "[ID]: recent commands, or one's output",
    "/model": "[PROVIDER] [NAME] [CONTEXT]: list the models, switch, or load at a context size",
    "/check": "[COMMAND|off]: a command that must pass before a turn is done",
    "/supervise": "[on|off]: have a reviewer judge each turn",
    "/compact": ": shorten the conversation now",
    "/cost": ": the tokens and time that this chat took",
    "/memory": "[FACT]: show your memory for all folders, or add to it",
    "/resume": "[ID]: list the chats, or go on with one",
    "/rewind": "[N] [--files]: take back your last N messages and, if wanted, their edits",
    "/branch": ": go on in a copy of this chat",
    "/new": ": start an empty chat",
    "/doctor": ": check the set-up",
    "/help": ": this list",
    "/exit": ": leave; so does Ctrl-D",
}
ALIASES = {"/quit": "/exit", "/clear": "/new", "/models": "/model"}
RESERVED = frozenset(name[1:] for name in HELP | ALIASES)
