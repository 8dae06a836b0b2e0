"""Keeps the tools that a coding turn rarely needs out of the prompt, until the model asks for one."""

from collections.abc import Sequence
from typing import Any

from agentic_workspace.agent.conversation import Message
from agentic_workspace.errors import TOOL_PREFIX

SHELVED = {"notes": "memory", "tasks": "to-do board", "research": "web", "agent": "sub-agents", "vcs": "git, GitHub"}
_INSPECT = f"{TOOL_PREFIX}inspect"


def listing(tools: list[dict[str, Any]], messages: Sequence[Message]) -> list[dict[str, Any]]:
    """A tool is listed from the time that it is called, asked about with `help`, or named in a message."""
    if not any(tool["name"] == f"{TOOL_PREFIX}edit" for tool in tools):
        return tools
    calls = [call for message in messages for call in message.calls]
    asked = " ".join(call.arguments for call in calls if (call.parsed() or {}).get("action") == "help")
    named = " ".join([*(call.name for call in calls), *(each.text for each in messages if each.role == "user")])
    unused = [name for name in SHELVED if TOOL_PREFIX + name not in named and name not in asked]
    shelved = [name for name in unused if any(tool["name"] == TOOL_PREFIX + name for tool in tools)]
    if not shelved:
        return tools
    offers = ", ".join(f"{TOOL_PREFIX}{name} ({SHELVED[name]})" for name in shelved)
    note = f" Action help with a tool's name as query adds that tool: {offers}."
    kept = (tool for tool in tools if tool["name"].removeprefix(TOOL_PREFIX) not in shelved)
    return [tool | {"description": tool["description"] + note} if tool["name"] == _INSPECT else tool for tool in kept]
