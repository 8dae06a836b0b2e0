"""Finds tool calls that a model printed as text, in the forms that the common chat templates teach.

Text that only talks about a call must not run. So outside call markup, a call counts only if it names a real tool
and stands at the start of a line or at the very end of the reply. Even then it is only `quoted`, unless
the reply holds nothing else.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from agentic_workspace.agent import spellings
from agentic_workspace.agent.spellings import MAX_CHARS
from agentic_workspace.llm import ToolCall
from agentic_workspace.llm.completion import new_call_id
from agentic_workspace.llm.families import CALL_MARKS

MAX_TRIES = 100
_MARK = "|".join(map(re.escape, CALL_MARKS))
_MARKER = rf"{_MARK}|</tool_call>"  # Some models open a call with the closing tag.
_MARKUP = re.compile(
    rf"{_MARKER}|\[END_TOOL_REQUEST\]|</[\w:｜]+>|<\|\w+\|>|<\w+\|>|<｜[\w▁]+｜>|<end_function_call>|```\w*\s*```"
)
_START = re.compile(
    r"<function=(?P<function>[\w.-]+)>|<(?:｜DSML｜)?invoke name=\"(?P<invoke>[\w.-]+)\">"
    r"|(?<=call>)call:(?P<gemma>[\w.-]{1,80})(?=\{)"
    r"|(?<![\w.-])(?P<name>[\w.-]{1,80})(?:(?P<keys>\s{0,9}(?=<arg_key>))|(?P<paren>\()"
    r"|(?:\[ARGS\]|\[CALL_ID\]\w+|:\d{1,4}|[\s:`]|json|<\|\w+\|>|<｜tool▁sep｜>|(?<=\|>)commentary){1,12}(?=\{))"
    r"|(?=\{\s{0,40}[\"'])"
)
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.S)
_OPENS_A_LINE = re.compile(rf"^[ \t]*(?!<tools>)(?:{_MARK})", re.M)
_LIKE_A_MARK = r"<[^<>\s]{0,30}(?:tool|func|invoke|call|action)|<[|｜]|\[/?[A-Z_]{4,30}\]"
Listing = Sequence[Mapping[str, Any]]


class Printed(NamedTuple):
    calls: tuple[ToolCall, ...]
    text: str
    """The words before the first call. What follows one is a result that the model made up."""
    broken: bool = False
    """It tried to call a tool, but the call cannot be read."""
    quoted: bool = False
    """The calls stand in a fence or among prose, with no call markup: they may be shown, and not meant."""
    closing: tuple[ToolCall, ...] = ()
    """Those of the calls that no words follow."""


def find(text: str, listing: Listing) -> Printed:
    calls: list[ToolCall] = []
    closing: list[ToolCall] = []
    position, tries, first, broken = 0, 0, len(text), False
    meant, last = False, 0
    while tries < MAX_TRIES and (start := _START.search(text, position, MAX_CHARS)):
        before, position = text[max(0, start.start() - 60) : start.start()], max(start.end(), start.start() + 1)
        tagged = start["function"] or start["invoke"] or start["gemma"]
        marked = bool(tagged or re.search(rf"(?:{_MARKER})[\s\[]*$|to=$", before))
        name = (tagged or start["name"] or "").removeprefix("functions.")
        if name and not marked and not _is_tool(name, listing):
            position = start.end()
            continue
        tries += 1
        value, end = _arguments(text, start)
        call = _call(name, value, listing, marked)
        alone = re.search(r"(?:^|\n)[\s`\[,]*(?:json\s*|Call: )?$", before) or (calls and before.rstrip()[-1:] in ",;")
        if call and (marked or alone or not text[end:].strip("`. \n")):
            calls.append(call)
            closing = [call] if _has_words(text[last : start.start()]) else [*closing, call]
            first, last, meant = min(first, start.start()), end, meant or marked
        elif value is None:
            opening = text[start.start() : position + 60]
            broken |= marked or bool(alone and any(tool["name"] in opening for tool in listing))
            if broken:
                break  # What is inside a broken call is a file's content, not more calls.
        position = max(position, end)
    if not calls:
        return Printed((), text, broken or _holds_unknown_markup(text, listing))
    words = re.sub(r"(?:```\w*|Call:|\w*\s?to=|[\s`\[])+$", "", _MARKUP.sub("", text[max(0, first - 200) : first]))
    around = text[:first] + text[last:]
    is_all = "```" not in around and not _MARKUP.sub("", around).strip("[] \n")
    said = (text[: max(0, first - 200)] + words).strip()
    return Printed(tuple(calls), said, False, not (meant or is_all), () if _has_words(text[last:]) else tuple(closing))


def read_object(text: str) -> dict[str, Any] | None:
    """The object at the start of `text`, in JSON or Python spelling."""
    value = spellings.value(text.strip(), 0)[0]
    return value if isinstance(value, dict) else None


def _has_words(text: str) -> bool:
    return any(map(str.isalpha, _MARKUP.sub("", text)))


def _holds_unknown_markup(text: str, listing: Listing) -> bool:
    """Outside code: a call mark that opens a line, or something like one with a tool's name hard upon it."""
    if not listing:
        return False
    prose, names = _CODE.sub("", text[:MAX_CHARS]), "|".join(re.escape(tool["name"]) for tool in listing)
    near = rf"(?:{_LIKE_A_MARK})\S{{0,60}}(?:\s{{1,9}}\S{{0,40}}){{0,2}}?(?:{names})|<(?:{names})\b"
    return bool(_OPENS_A_LINE.search(prose) or re.search(near, prose))


def _arguments(text: str, start: re.Match[str]) -> tuple[Any, int]:
    if start["paren"]:
        return spellings.keywords(text, start.end() - 1)
    if start["gemma"]:
        return spellings.gemma(text, start.end())
    if start["function"] or start["invoke"] or start["keys"] is not None:
        return spellings.parameters(text, start.end())
    return spellings.value(text, start.end())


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
    return ToolCall(new_call_id(), name, value) if isinstance(value, str) else ToolCall.of(name, value)


def _is_tool(name: str, listing: Listing) -> bool:
    return any(name.startswith(tool["name"]) for tool in listing)


def _actions(tool: Mapping[str, Any]) -> list[str]:
    action = tool["inputSchema"].get("properties", {}).get("action")
    return list(action.get("enum", ())) if isinstance(action, dict) else []
