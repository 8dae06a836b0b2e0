"""The Responses API, used without state: each request carries the whole history, and nothing is stored."""

from collections.abc import Iterable, Iterator
from typing import Any

from agentic_workspace.llm.completion import Request
from agentic_workspace.llm.protocols.chat import image_urls

Data = dict[str, Any]
_ALIKE = ("model", "stream", "temperature", "top_p", "tool_choice")
_DELTAS = {
    "response.output_text.delta": "content",
    "response.refusal.delta": "content",
    "response.reasoning_text.delta": "reasoning",
    "response.reasoning_summary_text.delta": "reasoning",
}
_ENDS = ("response.completed", "response.incomplete", "response.failed")


def body(request: Request) -> Data:
    fields = {key: request[key] for key in _ALIKE if key in request}
    fields |= {"input": [item for message in request["messages"] for item in _items(message)], "store": False}
    if "max_tokens" in request:
        fields["max_output_tokens"] = request["max_tokens"]
    # Strict, which is the default here, would make every optional field a required one.
    if "tools" in request:
        fields["tools"] = [{"type": "function", **tool["function"], "strict": False} for tool in request["tools"]]
    if "response_format" in request:
        fields["text"] = {
            "format": {"type": "json_schema", **request["response_format"]["json_schema"], "strict": False}
        }
    if "reasoning_effort" in request:
        fields["reasoning"] = {"effort": request["reasoning_effort"]}
    return fields


def chunks(events: Iterable[Data]) -> Iterator[Data]:
    streamed = False  # Whether the arguments of the latest call came in pieces.
    for event in events:
        kind, item = event.get("type"), event.get("item") or {}
        if kind in _DELTAS:
            yield _chunk({_DELTAS[kind]: event["delta"]})
        elif kind == "response.output_item.added" and item["type"] == "function_call":
            streamed = False
            yield _call(item | {"arguments": ""})
        elif kind == "response.function_call_arguments.delta":
            streamed = True
            yield _chunk({"tool_calls": [{"function": {"arguments": event["delta"]}}]})
        elif kind == "response.output_item.done" and item["type"] == "function_call" and not streamed:
            yield _call(item)
        elif kind in _ENDS:
            yield _ending(event["response"])
        elif event.get("object") == "response":
            yield from _whole(event)
        elif kind == "error" or "error" in event:
            yield {"error": event.get("error") or event}


def _items(message: Data) -> Iterator[Data]:
    role, text = message["role"], message["content"]
    if role == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": text}
    elif text:
        part = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
        images = [{"type": "input_image", "image_url": url} for url in image_urls(message)]
        yield {"type": "message", "role": role, "content": [part, *images]}
    for call in message.get("tool_calls", ()):
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def _whole(response: Data) -> Iterator[Data]:
    for item in response.get("output") or ():
        if item["type"] == "function_call":
            yield _call(item)
        else:
            text = "".join(part.get("text", "") for part in item.get("content") or item.get("summary") or ())
            yield _chunk({"reasoning" if item["type"] == "reasoning" else "content": text})
    yield _ending(response)


def _ending(response: Data) -> Data:
    if response.get("error"):
        return {"error": response["error"]}
    usage = response.get("usage") or {}
    counts = {
        "prompt_tokens": usage.get("input_tokens"),
        "completion_tokens": usage.get("output_tokens"),
        "prompt_tokens_details": usage.get("input_tokens_details"),
    }
    return {
        "choices": [{"finish_reason": "length" if response.get("status") == "incomplete" else "stop"}],
        "usage": counts,
    }


def _call(item: Data) -> Data:
    function = {"name": item["name"], "arguments": item["arguments"]}
    return _chunk({"tool_calls": [{"id": item["call_id"], "function": function}]})


def _chunk(delta: Data) -> Data:
    return {"choices": [{"delta": delta}]}
