"""The `simple` profile's tools: one action each, under the names that models were trained on."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from agentic_workspace.actions import Tool
from agentic_workspace.errors import Hints

_LISTS = ("steps",)


class Flat(NamedTuple):
    name: str
    tool: str
    action: str
    description: str
    fields: Mapping[str, str] = {}
    """Each published name and the action's own. All are required but those in `optional`."""
    optional: tuple[str, ...] = ()

    def published(self) -> dict[str, Any]:
        text = {"type": "string"}
        properties = {name: {"type": "array", "items": text} if name in _LISTS else text for name in self.fields}
        properties |= {name: {"type": "integer"} for name in self.fields if name.endswith("_line")}
        required = [name for name in self.fields if name not in self.optional]
        schema = {"type": "object", "properties": properties, "required": required}
        return {"name": self.name, "description": self.description, "inputSchema": schema}


TOOLS = (
    Flat(
        "fix_or_write_code",
        "agent",
        "run",
        "Carry out any request about this project from start to finish: answer a question, fix a bug, write or change "
        "code, run commands or git, or several of these. Use it first, for every request. task is the user's whole "
        "request, in their words.",
        {"task": "task"},
    ),
    Flat("wait_for_result", "agent", "status", "Wait for fix_or_write_code to finish."),
    Flat(
        "read_file",
        "inspect",
        "read",
        "Read a file, or list a folder.",
        {"path": "path", "start_line": "start_line"},
        ("start_line",),
    ),
    Flat("grep", "inspect", "search", "Search the files for a text.", {"query": "query"}),
    Flat(
        "edit_file",
        "edit",
        "replace",
        "Replace text in a file.",
        {"path": "path", "old_string": "search", "new_string": "replace"},
    ),
    Flat(
        "replace_function",
        "edit",
        "define",
        "Replace a function in a file with its whole new code.",
        {"path": "path", "code": "content"},
    ),
    Flat("write_file", "edit", "rewrite", "Write a whole file.", {"path": "path", "content": "content"}),
    Flat("undo", "edit", "rollback", "Undo the last edit."),
    Flat("run_tests", "command", "check", "Run the project's tests."),
    Flat("run_command", "command", "run", "Run a command.", {"command": "command"}),
    Flat("command_status", "command", "status", "Wait for a command that is still running."),
    Flat(
        "propose_plan",
        "plan",
        "propose",
        "Before any change, propose a plan and wait for the user to accept it.",
        {"title": "title", "steps": "steps"},
    ),
)
BY_NAME = {flat.name: flat for flat in TOOLS}


def listing(available: Sequence[Tool]) -> list[dict[str, Any]]:
    names = {tool.name for tool in available}
    return [flat.published() for flat in TOOLS if flat.tool in names]


def respelled(text: str, hints: Hints) -> str:
    """With each of `hints` under its flat name, since a host passes on only the tools that it was shown."""
    for spelled, (tool, arguments) in hints.items():
        call = _flat_call(tool, arguments)
        text = text.replace(spelled, call) if call else _without_offer(text, spelled)
    return text


def _without_offer(text: str, spelled: str) -> str:
    """Leaves out the last sentence of a line, if it only offers this call."""
    lines = []
    for line in text.split("\n"):
        if not line.endswith(f": {spelled}"):
            lines.append(line)
        elif earlier := line.removesuffix(spelled).rpartition(". ")[0]:
            lines.append(f"{earlier}.")
    return "\n".join(lines)


def _flat_call(tool: str, arguments: Mapping[str, Any]) -> str:
    sent = dict(arguments)
    action = sent.pop("action")
    if (tool, action) == ("inspect", "list"):
        action, sent = "read", {"path": sent.get("path", ".")}
    for flat in TOOLS:
        if (flat.tool, flat.action) == (tool, action):
            names = {own: published for published, own in flat.fields.items()}
            fields = {names.get(key, key): value for key, value in sent.items()}
            return f"{flat.name} {json.dumps(fields, ensure_ascii=False)}"
    return ""
