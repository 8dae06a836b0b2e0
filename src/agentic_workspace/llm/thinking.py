"""Turns a model's thinking on or off, and gets an answer out of one that has only thought."""

import json
import re
from contextlib import suppress
from typing import Any

from agentic_workspace.llm.completion import Request
from agentic_workspace.llm.families import Family

ANSWER_NOW = "Your reasoning so far:\n{thoughts}\n\nThere is no time to reason further. Answer, or call a tool, now."
MAX_OBJECT_STARTS = 50


def switched(request: Request, family: Family, *, on: bool, by_template: bool) -> Request:
    """`by_template` says that the server passes a switch to the template. Any other is told in every way there is."""
    request = request | {"chat_template_kwargs": {family.variable: on}}
    if not on:
        request.pop("reasoning_effort", None)
        if effort := family.least_effort or ("" if by_template else "none"):
            request["reasoning_effort"] = effort
    if by_template or not (words := family.words[on]):
        return request
    first, *rest = request["messages"]
    return request | {"messages": [_followed(first, words), *rest]}


def hurried(request: Request, thoughts: str) -> Request:
    """The same request, with what has been thought and an order to answer."""
    *earlier, last = request["messages"]
    order = ANSWER_NOW.format(thoughts=thoughts)
    ending = [_followed(last, order)] if last["role"] == "user" else [last, {"role": "user", "content": order}]
    return request | {"messages": [*earlier, *ending]}


def closing_object(thoughts: str) -> str:
    """The JSON object with which the reasoning ends, if it does. Some servers label a schema's answer as reasoning."""
    text = thoughts.rstrip("` \n")
    for start in list(re.finditer(r"\{", text))[-MAX_OBJECT_STARTS:]:
        with suppress(ValueError, RecursionError):
            json.loads(text[start.start() :], strict=False)
            return text[start.start() :]
    return ""


def _followed(message: dict[str, Any], text: str) -> dict[str, Any]:
    return message | {"content": f"{message['content']}\n\n{text}"}
