from typing import Annotated

from pydantic import Field

from agentic_workspace.actions import Action, Aliases, Args, Result, Tool
from agentic_workspace.base.settings import Settings
from agentic_workspace.dispatch import Session, offers, routing
from agentic_workspace.errors import TOOL_PREFIX, hint
from agentic_workspace.tools.inspect import tool


class Help(Args):
    query: Annotated[str, Aliases("topic", "tool", "name", "path")] = Field(
        "", description="A tool, an action, or both."
    )


@tool.action("help", "Explain a tool's actions and all their fields.", {"query": "edit replace"}, aliases=("usage",))
def help(args: Help, settings: Settings, session: Session) -> Result:
    tools = session.available(settings)
    named, word = routing.split_tool_name(args.query, tools)
    found = [
        (each, action)
        for each in ([named] if named else tools)
        if (action := routing.named(each.actions.values(), word if named else args.query))
    ]
    if found:
        return Result(f"Help on {args.query}:", "\n".join(_explain(each, action) for each, action in found))
    if named:
        lines = (f"{action.name}({_fields(action)}): {action.help}" for action in named.actions.values())
        more = hint("inspect", "help", query=f"{named.name} {next(iter(named.actions))}")
        return Result(f"Actions of workspace_{named.name}:", "\n".join(lines), f"One action in full: {more}")
    lines = (f"{TOOL_PREFIX}{each.name}: {', '.join(each.actions)}" for each in tools)
    return Result("Tools and their actions:", "\n".join(lines), f"One tool: {hint('inspect', 'help', query='edit')}")


def _fields(action: Action) -> str:
    return ", ".join(name + ("" if field.is_required() else "?") for name, field in action.args.model_fields.items())


def _explain(owner: Tool, action: Action) -> str:
    lines = [f"{owner.name} {action.name}({_fields(action)}): {action.help}"]
    lines += [f"- {name}: {field.description}" for name, field in action.args.model_fields.items() if field.description]
    return "\n".join([*lines, f"Form: {offers.call(owner, action, {}, is_meant=True)}"])
