"""Finds tool calls that a model printed as text, in the forms that the common chat templates teach.

Text that only talks about a call must not run. So outside call markup, a call counts only if it names a real tool
and stands at the start of a line or at the very end of the reply. Even then it is only `quoted`, unless
the reply holds nothing else.
"""

import ast
import json
import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from agentic_workspace.llm import ToolCall
from agentic_workspace.llm.stream import new_call_id

MAX_CHARS = 400_000
MAX_TRIES = 100
_MARKER = r"</?(?:tool_call|function_call|tool_use)s?>|\[TOOL_(?:CALLS|REQUEST)\]|<\|(?:python_tag|tool_call\w*)\|>"
_MARKUP = re.compile(rf"{_MARKER}|\[END_TOOL_REQUEST\]|</function>|<\|\w+\|>|```\w*\s*```")
_START = re.compile(
    r"<function=(?P<function>[\w.-]+)>|<invoke name=\"(?P<invoke>[\w.-]+)\">"
    r"|(?<![\w.-])(?P<name>[\w.-]{1,80})(?:(?P<keys>\s{0,9}(?=<arg_key>))|(?P<paren>\()"
    r"|(?:\[ARGS\]|[\s:`]|json|<\|\w+\|>){1,12}(?=\{))"
    r"|(?=\{\s{0,40}[\"'])"
)
_PARAMETER = re.compile(
    r"\s*(?:<parameter(?:=| name=\")([\w-]+)\"?>\n?(.*?)\n?</parameter>"
    r"|<arg_key>([\w-]+)</arg_key>\s*<arg_value>(.*?)</arg_value>)",
    re.S,
)
_BRACKETS = re.compile(r'"""(?:\\.|[^\\])*?"""|"(?:\\.|[^"\\])*"|\'(?:\\.|[^\'\\])*\'|[(){}\[\]"\']', re.S)
_CLOSER = re.compile(r"\s*(?:</function>|</invoke>|</tool_call>)")
Listing = Sequence[Mapping[str, Any]]


class Printed(NamedTuple):
    calls: tuple[ToolCall, ...]
    text: str
    """The words before the first call. What follows one is a result that the model made up."""
    broken: bool = False
    """It tried to call a tool, but the call cannot be read."""
    quoted: bool = False
    """The calls stand in a fence or among prose, with no call markup: they may be shown, and not meant."""


def find(text: str, listing: Listing) -> Printed:
    calls: list[ToolCall] = []
    position, tries, first, broken = 0, 0, len(text), False
    meant, last = False, 0
    while tries < MAX_TRIES and (start := _START.search(text, position, MAX_CHARS)):
        before, position = text[max(0, start.start() - 60) : start.start()], max(start.end(), start.start() + 1)
        marked = bool(start["function"] or start["invoke"] or re.search(rf"(?:{_MARKER})[\s\[]*$|to=$", before))
        name = (start["function"] or start["invoke"] or start["name"] or "").removeprefix("functions.")
        if name and not marked and not _is_tool(name, listing):
            position = start.end()
            continue
        tries += 1
        value, end = _arguments(text, start)
        call = _call(name, value, listing, marked)
        alone = re.search(r"(?:^|\n)[\s`\[,]*(?:json\s*|Call: )?$", before) or (calls and before.rstrip()[-1:] in ",;")
        if call and (marked or alone or not text[end:].strip("`. \n")):
            calls.append(call)
            first, last, meant = min(first, start.start()), end, meant or marked
        elif value is None:
            opening = text[start.start() : position + 60]
            broken |= marked or bool(alone and any(tool["name"] in opening for tool in listing))
            if broken:
                break  # What is inside a broken call is a file's content, not more calls.
        position = max(position, end)
    if not calls:
        return Printed((), text, broken)
    words = re.sub(r"(?:```\w*|Call:|\w*\s?to=|[\s`\[])+$", "", _MARKUP.sub("", text[max(0, first - 200) : first]))
    around = text[:first] + text[last:]
    is_all = "```" not in around and not _MARKUP.sub("", around).strip("[] \n")
    return Printed(tuple(calls), (text[: max(0, first - 200)] + words).strip(), quoted=not (meant or is_all))


def read_object(text: str) -> dict[str, Any] | None:
    """The object at the start of `text`, in JSON or Python spelling."""
    value = _value(text.strip(), 0)[0]
    return value if isinstance(value, dict) else None


def _arguments(text: str, start: re.Match[str]) -> tuple[Any, int]:
    position = start.end()
    if start["paren"]:
        return _keywords(text, position - 1)
    if start["function"] or start["invoke"] or start["keys"] is not None:
        found = {}
        while parameter := _PARAMETER.match(text, position):
            found[parameter[1] or parameter[3]] = parameter[2] if parameter[1] else parameter[4]
            position = parameter.end()
        if _CLOSER.match(text, position):
            return found, position
        position += len(text[position:]) - len(text[position:].lstrip())
    return _value(text, position)


def _value(text: str, start: int) -> tuple[Any, int]:
    try:
        return json.JSONDecoder(strict=False).raw_decode(text, start)
    except (ValueError, RecursionError):
        node, end = _expression(text, start, "")
    return _literal(node), end


def _keywords(text: str, start: int) -> tuple[Any, int]:
    node, end = _expression(text, start, "call")
    if not isinstance(node, ast.Call) or len(node.args) > 1:
        return None, end
    values = {keyword.arg: _literal(keyword.value) for keyword in node.keywords}
    leading = _literal(node.args[0]) if node.args else {}
    if leading is None or None in values:
        return None, end
    return (leading if isinstance(leading, dict) else {"action": leading}) | values, end


def _expression(text: str, start: int, prefix: str) -> tuple[ast.expr | None, int]:
    """Parses from the bracket at `start` to its partner. Nothing is ever evaluated."""
    depth = 0
    for piece in _BRACKETS.finditer(text, start, MAX_CHARS):
        if piece[0] in ("'", '"'):
            break
        depth += (piece[0] in ("(", "{", "[")) - (piece[0] in (")", "}", "]"))
        if depth <= 0:
            try:
                with warnings.catch_warnings(action="ignore"):
                    return ast.parse(prefix + text[start : piece.end()], mode="eval").body, piece.end()
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                break
    return None, start


class _JsonWords(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.AST:
        words = {"true": True, "false": False, "null": None}
        return ast.Constant(words[node.id]) if node.id in words else node


def _literal(node: ast.expr | None) -> Any:
    try:
        return json.loads(json.dumps(ast.literal_eval(_JsonWords().visit(node)))) if node else None
    except (ValueError, TypeError, RecursionError):
        return None


def _call(name: str, value: Any, listing: Listing, marked: bool) -> ToolCall | None:
    if not isinstance(value, dict):
        return None
    if not name:
        value = value["function"] if isinstance(value.get("function"), dict) else value
        key = next((key for key in ("name", "tool", "tool_name", "function") if isinstance(value.get(key), str)), "")
        if key and (_is_tool(value[key], listing) or (marked and "action" not in value)):
            name, rest = value[key], {each: item for each, item in value.items() if each != key}
            value = next((rest[each] for each in ("arguments", "parameters", "args", "input") if each in rest), rest)
        elif len(owners := [tool["name"] for tool in listing if value.get("action") in _actions(tool)]) == 1:
            name = owners[0]
        else:
            return None
    return ToolCall(new_call_id(), name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _is_tool(name: str, listing: Listing) -> bool:
    return any(name.startswith(tool["name"]) for tool in listing)


def _actions(tool: Mapping[str, Any]) -> list[str]:
    action = tool["inputSchema"].get("properties", {}).get("action")
    return list(action.get("enum", ())) if isinstance(action, dict) else []
