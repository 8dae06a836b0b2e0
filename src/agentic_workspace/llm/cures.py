"""Refusals that a server gives for the shape of a request, each with the reshaping that cures it."""

import hashlib
import json
import re
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

from agentic_workspace.llm.completion import Request

Message = dict[str, Any]
IN_TEXT = "tools in text"
SCHEMA_ALONE = "schema alone"
_HOW_TO_CALL = """You have these tools, one on each line:
{tools}

To call one, write this and stop. Its result comes in the next message.
<tool_call>
{{"name": "TOOL", "arguments": {{...}}}}
</tool_call>"""
_REJECTED = r"unsupported|not support|unknown|unrecogni[sz]ed|not permitted|not allowed|extra_forbidden|unexpected"


class Cure(NamedTuple):
    name: str
    refusal: str
    reshape: Callable[[Request], Request]


def applied(request: Request, names: Collection[str]) -> Request:
    for cure in CURES:
        if cure.name in names:
            request = cure.reshape(request)
    return request


def found(said: str, request: Request, names: Collection[str]) -> set[str]:
    """The cures for a refusal, less those that would send the same request again."""
    sent = applied(request, names)
    fitting = (cure.name for cure in CURES if re.search(cure.refusal, said, re.IGNORECASE))
    return {name for name in fitting if applied(request, {*names, name}) != sent}


def _less(key: str, fields: dict[str, Any]) -> dict[str, Any]:
    return {each: value for each, value in fields.items() if each != key}


def _without_tools(request: Request) -> Request:
    return _less("tool_choice", _less("tools", request))


def _schema_alone(request: Request) -> Request:
    return _without_tools(request) if "response_format" in request else request


def _tools_in_text(request: Request) -> Request:
    messages = [_as_text(message) for message in request["messages"]]
    if tools := request.get("tools"):
        lines = "\n".join(json.dumps(tool["function"], ensure_ascii=False, separators=(",", ":")) for tool in tools)
        place = int(messages[0]["role"] == "system")
        messages.insert(place, {"role": "system", "content": _HOW_TO_CALL.format(tools=lines)})
    return _without_tools(request) | {"messages": _joined(messages)}


def _as_text(message: Message) -> Message:
    if message["role"] == "tool":
        return {"role": "user", "content": f"<tool_response>\n{message['content']}\n</tool_response>"}
    parts = [message["content"]]
    for function in (call["function"] for call in message.get("tool_calls", ())):
        call = {"name": function["name"], "arguments": json.loads(function["arguments"])}
        parts.append(f"<tool_call>\n{json.dumps(call, ensure_ascii=False)}\n</tool_call>")
    return {"role": message["role"], "content": "\n".join(filter(None, parts))} | _images(message)


def _joined(messages: list[Message]) -> list[Message]:
    """Neighbours of one role become one message. Results stay apart, since each has its id."""
    joined: list[Message] = []
    for message in messages:
        if joined and joined[-1]["role"] == message["role"] != "tool":
            earlier = joined.pop()
            content = "\n\n".join(filter(None, (earlier["content"], message["content"])))
            message = message | {"content": content} | _images(earlier, message)
        joined.append(message)
    return joined


def _without_system(request: Request) -> Request:
    messages = [each | {"role": "user"} if each["role"] == "system" else each for each in request["messages"]]
    return request | {"messages": _joined(messages)}


def _alternating(request: Request) -> Request:
    """Such templates count neither calls nor results as a turn, so a user cannot speak straight after a result."""
    messages: list[Message] = []
    for message in _joined(request["messages"]):
        last = messages[-1]["role"] if messages else "system"
        if (last, message["role"]) == ("tool", "user"):
            messages.append({"role": "assistant", "content": "Noted."})
        elif (last, message["role"]) == ("system", "assistant"):
            messages.append({"role": "user", "content": "Go on."})
        messages.append(message)
    return request | {"messages": messages}


def _short_ids(request: Request) -> Request:
    def short(id: str) -> str:
        return id if re.fullmatch(r"[A-Za-z0-9]{9}", id) else hashlib.sha256(id.encode()).hexdigest()[:9]

    def shortened(message: Message) -> Message:
        if "tool_call_id" in message:
            return message | {"tool_call_id": short(message["tool_call_id"])}
        calls = [call | {"id": short(call["id"])} for call in message.get("tool_calls", ())]
        return message | {"tool_calls": calls} if calls else message

    return request | {"messages": list(map(shortened, request["messages"]))}


def _with_reasoning(request: Request) -> Request:
    """The field must be there even for a call whose reasoning we never had."""
    messages = [{"reasoning_content": " "} | each if "tool_calls" in each else each for each in request["messages"]]
    return request | {"messages": messages}


def _without_reasoning(request: Request) -> Request:
    return request | {
        "messages": [_less("reasoning", _less("reasoning_content", each)) for each in request["messages"]]
    }


def _renamed_cap(request: Request) -> Request:
    return {("max_completion_tokens" if key == "max_tokens" else key): value for key, value in request.items()}


def _dropping(field: str, refusal: str = "") -> Cure:
    return Cure(f"no {field}", refusal or field, partial(_less, field))


CURES = (
    Cure(SCHEMA_ALONE, r"cannot combine structured output|grammar.* with tools|response_format.*tool", _schema_alone),
    Cure(IN_TEXT, r"(not|n't) support tools|tools param requires|enable-auto-tool-choice", _tools_in_text),
    Cure("no system role", r"system role not supported", _without_system),
    Cure("alternating roles", r"must alternate|unexpected role 'user' after", _alternating),
    Cure("short ids", r"length (of )?9", _short_ids),
    Cure("reasoning always", r"reasoning_content.* (passed back|missing)|missing.*reasoning_content", _with_reasoning),
    Cure("no reasoning", rf"(?=.*({_REJECTED})).*\breasoning(_content)?\b|content and thinking", _without_reasoning),
    Cure("renamed cap", r"max_completion_tokens.* instead", _renamed_cap),
    _dropping("stream_options"),
    _dropping("tool_choice"),
    _dropping("reasoning_effort", r"reasoning[_.]effort|not support thinking|think value"),
    _dropping("chat_template_kwargs", r"chat_template_kwargs|not support thinking"),
    *(_dropping(field, rf"(?=.*({_REJECTED})).*\b{field}\b") for field in ("temperature", "top_p", "seed")),
)
"""In the order in which they are applied."""


def _images(*messages: dict[str, Any]) -> dict[str, Any]:
    images = [image for message in messages for image in message.get("images", ())]
    return {"images": images} if images else {}
