"""Ollama's own API. Its `/v1` cannot set the context, cuts long prompts, hides errors and overrides the Modelfile."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from agentic_workspace.llm.completion import Request

_OPTIONS = {"max_tokens": "num_predict"} | {name: name for name in ("num_ctx", "temperature", "top_p", "seed", "stop")}


def body(request: Request) -> dict[str, Any]:
    calls = (call for message in request["messages"] for call in message.get("tool_calls", ()))
    names = {call["id"]: call["function"]["name"] for call in calls}
    options = {theirs: request[ours] for ours, theirs in _OPTIONS.items() if ours in request}
    if "response_format" in request:
        options["repeat_penalty"] = 1  # Its default turns a model away from the answer that the last example had.
    fields = {
        "model": request["model"],
        "messages": [_message(message, names) for message in request["messages"]],
        "tools": request.get("tools"),
        "format": request.get("response_format", {}).get("json_schema", {}).get("schema"),
        "think": _think(request),
        "options": options,
        # Without these it drops the front of a long prompt, before or while it writes, and says nothing.
        "truncate": False,
        "shift": False,
    }
    return {key: value for key, value in fields.items() if value is not None}


def chunks(events: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for event in events:
        if "error" in event:
            yield event
            continue
        message = event["message"]
        delta = {
            "content": message.get("content"),
            "reasoning": message.get("thinking"),
            "tool_calls": message.get("tool_calls"),
        }
        finish = event.get("done_reason", "stop") if event.get("done") else None
        usage = {
            "prompt_tokens": event.get("prompt_eval_count"),
            "completion_tokens": event.get("eval_count"),
            "prompt_tokens_details": {"cached_tokens": event.get("prompt_eval_cached_count")},
        }
        yield {"choices": [{"delta": delta, "finish_reason": finish}], "usage": usage}


def _message(message: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    if message["role"] == "tool":
        return message | {"tool_name": names.get(message["tool_call_id"], "")}
    calls = [
        {"id": call["id"], "function": call["function"] | {"arguments": json.loads(call["function"]["arguments"])}}
        for call in message.get("tool_calls", ())
    ]
    fields = {"tool_calls": calls, "thinking": message.get("reasoning_content"), "images": message.get("images")}
    return {"role": message["role"], "content": message["content"]} | {
        key: each for key, each in fields.items() if each
    }


def _think(request: Request) -> bool | str | None:
    if effort := request.get("reasoning_effort"):
        return effort != "none" and str(effort)
    switches = request.get("chat_template_kwargs")
    return any(switches.values()) if switches else None
