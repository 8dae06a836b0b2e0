"""Chat Completions, which takes a request as it is but for a message's `images`."""

from typing import Any

from agentic_workspace.llm.completion import Request


def body(request: Request) -> dict[str, Any]:
    return request | {"messages": [_message(each) for each in request["messages"]]}


def image_urls(message: dict[str, Any]) -> list[str]:
    return [f"data:image/png;base64,{image}" for image in message.get("images", ())]


def _message(message: dict[str, Any]) -> dict[str, Any]:
    if not (urls := image_urls(message)):
        return message
    images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return {"role": message["role"], "content": [{"type": "text", "text": message["content"]}, *images]}
