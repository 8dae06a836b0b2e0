"""The model of an LM Studio chat, as our plugin lends it: the SDK's history and options in, its events out."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from agentic_workspace.llm.completion import Request

_OPTIONS = {"max_tokens": "maxTokens", "temperature": "temperature", "top_p": "topPSampling", "stop": "stopStrings"}
_CUTS = ("maxPredictedTokensReached", "contextLengthReached")
_BREAKS = ("userStopped", "modelUnloaded", "failed")


def body(request: Request) -> dict[str, Any]:
    options = {theirs: request[ours] for ours, theirs in _OPTIONS.items() if ours in request}
    options["contextOverflowPolicy"] = "stopAtLimit"  # Else it drops the middle of a long prompt, and says nothing.
    # LM Studio refuses tools together with a schema.
    if schema := request.get("response_format", {}).get("json_schema", {}).get("schema"):
        options |= {"structured": {"type": "json", "jsonSchema": schema}, "repeatPenalty": False}
    elif request.get("tools") and request.get("tool_choice") != "none":
        options["rawTools"] = {"type": "toolArray", "tools": request["tools"]}
        if request.get("tool_choice") == "required":
            options["rawTools"]["force"] = True
    if switches := request.get("chat_template_kwargs"):
        options["enableThinking"] = any(switches.values())  # SDK 1.5 drops it.
    return {"history": {"messages": [_message(each) for each in request["messages"]]}, "options": options}


def chunks(events: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for event in events:
        if "error" in event:
            yield event
        elif stats := event.get("stats"):
            yield _ending(stats)
        else:
            yield {"choices": [{"delta": _delta(event)}]}


def _delta(event: dict[str, Any]) -> dict[str, Any]:
    if call := event.get("call"):
        function = {"name": call["name"], "arguments": call.get("arguments", {})}
        return {"tool_calls": [{"function": function}]}
    if "unread" in event:
        return {"content": event["unread"]}  # A call that LM Studio could not read may still be rescued from text.
    fragment = event["fragment"]
    if fragment["reasoningType"] == "reasoning":
        return {"reasoning": fragment["content"]}
    is_markup = fragment["reasoningType"] != "none" or fragment["isStructural"]
    return {} if is_markup else {"content": fragment["content"]}


def _ending(stats: dict[str, Any]) -> dict[str, Any]:
    if (reason := stats["stopReason"]) in _BREAKS:
        return {"error": f"LM Studio ended the reply: {reason}"}
    usage = {"prompt_tokens": stats.get("promptTokensCount"), "completion_tokens": stats.get("predictedTokensCount")}
    return {"choices": [{"finish_reason": "length" if reason in _CUTS else "stop"}], "usage": usage}


def _message(message: dict[str, Any]) -> dict[str, Any]:
    if message["role"] == "tool":
        result = {"type": "toolCallResult", "toolCallId": message["tool_call_id"], "content": message["content"]}
        return {"role": "tool", "content": [result]}
    text = message.get("content") or ""
    if reasoning := message.get("reasoning_content"):
        text = f"<think>\n{reasoning}\n</think>\n\n{text}"  # The SDK's history has no other place for it.
    parts: list[dict[str, Any]] = [{"type": "text", "text": text}]
    for call in message.get("tool_calls", ()):
        function = call["function"] | {"arguments": json.loads(call["function"]["arguments"])}
        parts.append({"type": "toolCallRequest", "toolCallRequest": {"id": call["id"], "type": "function", **function}})
    return {"role": message["role"], "content": parts}
