"""The published tool list. It uses only the schema keywords that every runtime's grammar can take."""

from collections.abc import Iterable
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from agentic_workspace.actions import Action, Args, Form, Scope, Step, Tool, Unpublished
from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import TOOL_PREFIX, setting_cure

Marker = TypeVar("Marker")
CORE = ("inspect", "edit", "plan", "command")
SMALL_PROFILES = {"core": CORE, "simple": (*CORE, "agent")}
_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}


def absence(tool: Tool, settings: Settings, scope: Scope) -> str:
    """Why `tool` cannot be used, or nothing."""
    if scope.tools is not None and tool.name not in scope.tools:
        return "It is not among this run's tools."
    if tool.name == "plan" and settings.permission_mode == "auto":
        return "No plan is needed in Auto mode: do the work now."
    if off := [switch for switch in tool.switches if not getattr(settings, switch)]:
        return f"It is turned off. {setting_cure(off[0], 'on')}"
    profile = settings.tool_profile
    if scope.tools is None and tool.name not in SMALL_PROFILES.get(profile, (tool.name,)):
        return f"The {profile} profile leaves it out. {setting_cure('tool_profile', 'standard')}"
    return ""


def publish(tool: Tool, full: bool) -> dict[str, Any]:
    schema = _object(tool, tool.actions.values(), full, described=True)
    return {"name": TOOL_PREFIX + tool.name, "description": tool.description, "inputSchema": schema}


def form(tool: Tool, action: Action) -> Form:
    """The fields are those that it needs, or else those of its example, and each is required."""
    fields = action.args.model_fields
    names = [name for name, field in fields.items() if field.is_required() or name in action.example]
    code = {"search", "content", "replace", "operations"}.intersection(names) if tool.name == "edit" else set()
    properties = {"action": {"type": "string", "enum": [action.name]}}
    properties |= {name: _schema(tool, fields[name].annotation, False) for name in names if name not in code}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    head = schema if code and action.name in ("create", "rewrite") else None
    return Form(tool.name, action.name, None if code else schema, not (action.gated or action.writes), head)


def options(annotation: Any) -> list[Any]:
    """The types that a field may have, None aside."""
    if get_origin(annotation) is Annotated:
        return options(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [kind for member in get_args(annotation) for kind in options(member)]
    return [] if annotation is NoneType else [annotation]


def marker(field: FieldInfo, kind: type[Marker]) -> Marker | None:
    return next((item for item in field.metadata if isinstance(item, kind)), None)


def is_marked(field: FieldInfo, kind: type) -> bool:
    return marker(field, kind) is not None


def _object(tool: Tool, actions: Iterable[Action], full: bool, described: bool) -> dict[str, Any]:
    names, fields = [], dict[str, FieldInfo]()
    for action in actions:
        names.append(action.name)
        fields = action.args.model_fields | fields
    extra = sorted(name for name in fields if full and not is_marked(fields[name], Unpublished))
    properties: dict[str, Any] = {"action": {"type": "string", "enum": names}}
    for name in dict.fromkeys([*(name for name in tool.fields if name in fields), *extra]):
        properties[name] = _schema(tool, fields[name].annotation, full)
        if described and (text := tool.fields.get(name, fields[name].description)):
            properties[name]["description"] = text
    return {"type": "object", "properties": properties, "required": ["action"]}


def _schema(tool: Tool, annotation: Any, full: bool) -> dict[str, Any]:
    """Of a union, the first member is the published one."""
    kind = options(annotation)[0]
    if kind is Step:
        return _object(tool, [action for action in tool.actions.values() if action.step], full, described=False)
    if get_origin(kind) is Literal:
        return {"type": "string", "enum": list(get_args(kind))}
    if get_origin(kind) is list:
        return {"type": "array", "items": _schema(tool, get_args(kind)[0], full)}
    if isinstance(kind, type) and issubclass(kind, Args):
        fields = kind.model_fields.items()
        return {"type": "object", "properties": {name: _schema(tool, field.annotation, full) for name, field in fields}}
    return {"type": _TYPES.get(kind, "object")}
