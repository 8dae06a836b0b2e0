"""Turns a model's thinking on or off, and gets an answer out of one that has only thought."""

import json
import re
from contextlib import suppress

from agentic_workspace.llm.completion import Request
from agentic_workspace.llm.families import Family

ANSWER_NOW = "Your reasoning so far:\n{thoughts}\n\nThere is no time to reason further. Answer, or call a tool, now."
MAX_OBJECT_STARTS = 50


def switched(request: Request, family: Family, *, on: bool, by_template: bool, for_once: bool = False) -> Request:
    """`by_template` says that the server passes a switch to the template. Any other is told in every way there is.

    `for_once` is for one request of a conversation. Its words go last, so that the cached prefix still matches.
    """
    request = request | {"chat_template_kwargs": {family.variable: on}}
    if not on:
        request.pop("reasoning_effort", None)
        if effort := family.least_effort or ("" if by_template else "none"):
            request["reasoning_effort"] = effort
    words = family.words[on]
    if by_template or not words:
        return request
    return _with_words(request, -1 if for_once else 0, words)


def hurried(request: Request, thoughts: str) -> Request:
    """The same request, with what has been thought and an order to answer.

    The order gets no message of its own, since templates drop all reasoning that came before a user's message.
    """
    return _with_words(request, -1, ANSWER_NOW.format(thoughts=thoughts))


def closing_object(thoughts: str) -> str:
    """The JSON object with which the reasoning ends, if it does. Some servers label a schema's answer as reasoning."""
    text = thoughts.rstrip("` \n")
    for start in list(re.finditer(r"\{", text))[-MAX_OBJECT_STARTS:]:
        with suppress(ValueError, RecursionError):
            json.loads(text[start.start() :], strict=False)
            return text[start.start() :]
    return ""


def _with_words(request: Request, index: int, words: str) -> Request:
    messages = list(request["messages"])
    messages[index] = messages[index] | {"content": f"{messages[index]['content']}\n\n{words}"}
    return request | {"messages": messages}
