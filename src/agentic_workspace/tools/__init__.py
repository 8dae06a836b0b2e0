"""The tools. Each is a module, or a package whose modules add their actions to its `tool`."""

import pkgutil
from functools import cache
from importlib import import_module

from agentic_workspace.actions import Tool

NAMES = ("inspect", "edit", "plan", "notes", "tasks", "research", "command", "vcs", "browser", "agent")
INSTRUCTIONS = (
    "These tools work on the user's project folder; paths are relative to it. Act by calling them, one call at a time: "
    "code in a reply changes no file. You cannot see a file until you read it with a tool, so read it "
    "before you edit it, and copy its text exactly. If you do not know the files, list them first. If a call is "
    "refused, send the call that the refusal gives. After editing, run the tests and report only what they showed. "
    "When a result waits for approval, stop and ask the user: you cannot approve."
)


@cache
def load() -> tuple[Tool, ...]:
    found = []
    for name in NAMES:
        module = import_module(f"{__name__}.{name}")
        for part in pkgutil.iter_modules(getattr(module, "__path__", [])):
            import_module(f"{module.__name__}.{part.name}")
        found.append(module.tool)
    return tuple(found)
