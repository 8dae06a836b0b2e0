"""Puts a completion together from a stream of events, or from the plain JSON of a server that does not stream."""

import json
import re
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from agentic_workspace.errors import Refusal, clip
from agentic_workspace.llm.completion import Completion, ToolCall, Usage
from agentic_workspace.llm.failures import Overflow, Passing, refusal
from agentic_workspace.llm.repeats import Watch

Sink = Callable[[str], None]
Enough = Callable[[str], bool]
"""Given each new piece of a reply's text, it says whether the rest can be done without."""
_OPEN, _CLOSE = "<think>", "</think>"


class Assembly:
    def __init__(self, url: str, on_text: Sink | None, on_thinking: Sink | None, enough: Enough | None = None) -> None:
        self.url = url
        self._enough, self._watch = enough, Watch()
        self._satisfied = self._looped = False
        self.shown = False
        """Some of it has gone to a sink, so the request cannot quietly be made again."""
        self._sinks = {"text": on_text, "thinking": on_thinking}
        self._parts: dict[str, list[str]] = {"text": [], "thinking": []}
        self._calls: list[dict[str, Any]] = []
        self._usage: dict[str, Any] = {}
        self._finish, self._state, self._held = "", "start", ""
        self._started, self._first = time.monotonic(), 0.0

    def read(self, chunks: Iterable[bytes]) -> Completion:
        ended = False
        for event in _events(chunks):
            if ended := event == "[DONE]":
                break
            try:
                self._take(json.loads(event), event)
            except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
                raise Refusal("UNAVAILABLE", f"{self.url} sent no chat completion, but: {clip(event, 120)}") from None
            if self._looped or self._satisfied:
                self._finish = "length" if self._looped else "stop"
                break
        if not (self._finish or self._first):
            raise Overflow("the server sent an empty answer, which usually means this")
        if not (self._finish or ended):
            raise Passing("UNAVAILABLE", f"{self.url} broke off its answer.")
        self._emit("thinking" if self._state == "thinking" else "text", self._held)
        return self._completion()

    def _take(self, event: dict[str, Any], raw: str) -> None:
        if event.get("error") or event.get("object") == "error" or ("message" in event and "choices" not in event):
            raise refusal(self.url, 200, raw)
        self._usage = dict(event.get("usage") or self._usage)
        for choice in (event.get("choices") or [])[:1]:
            delta = choice.get("delta") or choice.get("message") or {}
            self._finish = str(choice.get("finish_reason") or self._finish)
            thinking, content = delta.get("reasoning_content") or delta.get("reasoning"), delta.get("content")
            if not self._first and (thinking or content or delta.get("tool_calls")):
                self._first = time.monotonic()
            if isinstance(content, list):
                content = "".join(part.get("text", "") for part in content)
            self._emit("thinking", str(thinking or ""))
            self._split(content or "")
            for piece in delta.get("tool_calls") or ():
                self._extend_call(piece)

    def _split(self, content: str) -> None:
        """Sets apart a `<think>` block that opens the reply, even when a tag comes in pieces."""
        self._held += content
        if self._state == "start":
            self._held = self._held.lstrip()
            if self._held.startswith(_OPEN):
                self._state, self._held = "thinking", self._held.removeprefix(_OPEN)
            elif not _OPEN.startswith(self._held):
                self._state = "text"
        if self._state == "thinking":
            thought, closed, rest = self._held.partition(_CLOSE)
            sure = len(thought) if closed else max(0, len(thought) - len(_CLOSE))
            self._emit("thinking", thought[:sure])
            self._state, self._held = ("start", "") if closed else ("thinking", thought[sure:])
            if closed:
                self._split(rest)
        elif self._state == "text":
            self._emit("text", self._held)
            self._held = ""

    def _emit(self, kind: str, text: str) -> None:
        if text:
            self._parts[kind].append(text)
            self._looped |= self._watch.repeats(text)
            self._satisfied |= bool(kind == "text" and self._enough and self._enough(text))
            if sink := self._sinks[kind]:
                self.shown = True
                sink(text)

    def _extend_call(self, piece: dict[str, Any]) -> None:
        """Some servers give every call index 0, or none: a name under a new id then starts the next call."""
        function, index, id = piece.get("function") or {}, piece.get("index"), piece.get("id")
        call = next((call for call in reversed(self._calls) if call["index"] == index), None)
        if call is None or (function.get("name") and call["name"] and (id != call["id"] if id else index is None)):
            self._calls.append(call := {"index": index, "id": id, "name": "", "arguments": []})
        call["name"] = str(function.get("name") or call["name"])
        if (arguments := function.get("arguments")) is not None:
            call["arguments"].append(arguments if isinstance(arguments, str) else json.dumps(arguments))
            self._looped |= self._watch.repeats(call["name"] * bool(function.get("name")) + call["arguments"][-1])

    def _completion(self) -> Completion:
        text, thinking = "".join(self._parts["text"]), "".join(self._parts["thinking"])
        # A template that opens the block itself leaves only the closing tag in the reply.
        if not thinking and _OPEN not in text and (closing := re.search(rf"{_CLOSE}[ \t]*$", text, re.M)):
            thinking, text = text[: closing.start()], text[closing.end() :]
        calls: dict[str, ToolCall] = {}
        for call in self._calls:
            id = str(call["id"]) if call["id"] and str(call["id"]) not in calls else new_call_id()
            calls[id] = ToolCall(id, _whole(call["name"]), _whole("".join(call["arguments"])))
        details, now = self._usage.get("prompt_tokens_details"), time.monotonic()
        cached = details.get("cached_tokens") if isinstance(details, dict) else 0
        counts = (self._usage.get("prompt_tokens"), self._usage.get("completion_tokens"), cached)
        prompt, output, cached = (each if isinstance(each, int) else 0 for each in counts)
        usage = Usage(prompt, output, cached, now - self._started, (self._first or now) - self._started)
        finish = self._finish or "stop"
        return Completion(_whole(text), tuple(calls.values()), _whole(thinking), finish, usage, self._looped)


def new_call_id() -> str:
    """Nine letters and digits, the only shape that Mistral's templates take."""
    return "c" + secrets.token_hex(4)


def _whole(text: str) -> str:
    """Joins the halves of a character that came in two events, and replaces a half that stayed alone."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()


def _events(chunks: Iterable[bytes]) -> Iterator[str]:
    """Each event's data or, when there were no events, the whole body."""
    other: list[bytes] | None = []
    for line in _lines(chunks):
        field, _, value = line.partition(b":")
        if field in (b"data", b"error") and (text := value.decode(errors="replace").strip()):
            other = None
            yield text if field == b"data" else json.dumps({"error": text})
        elif other is not None and field.strip() not in (b"", b"data", b"event", b"id", b"retry"):
            other.append(line)
    if other:
        yield b"\n".join(other).decode(errors="replace")


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Splits bytes, not text, in which U+2028 inside a JSON string would count as a line end."""
    pending: list[bytes] = []
    for chunk in chunks:
        *ended, rest = chunk.split(b"\n")
        for line in ended:
            yield b"".join([*pending, line])
            pending = []
        pending.append(rest)
    yield b"".join(pending)
