"""Puts a completion together from a stream of events, or from the plain JSON of a server that does not stream."""

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.llm import tokens
from agentic_workspace.llm.completion import Completion, Drafting, Progress, Reading, ToolCall, Usage, new_call_id
from agentic_workspace.llm.failures import Overflow, Passing, refusal
from agentic_workspace.llm.families import THINKING_TAGS
from agentic_workspace.llm.protocols import CHAT, Event, Protocol
from agentic_workspace.llm.repeats import Watch

Sink = Callable[[str], None]
Enough = Callable[[str], bool]
"""Given each new piece of a reply's text, it says whether the rest can be done without."""
_CUTS = ("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded", "abort")
_LONE_CLOSE = re.compile(r"</think>[ \t]*$", re.M)


class Assembly:
    def __init__(
        self, url: str, on_text: Sink | None, on_thinking: Sink | None, enough: Enough | None = None, budget: int = 0
    ) -> None:
        """With a `budget`, the reply is stopped once it has thought for that many tokens."""
        self.url = url
        self.on_progress: Progress = lambda step: None
        self._budget, self._thought = budget, 0
        self._enough, self._watch = enough, Watch()
        self._satisfied = self._looped = False
        self.shown = False
        """Some of it has gone to a sink, so the request cannot quietly be made again."""
        self._sinks = {"text": on_text, "thinking": on_thinking}
        self._parts: dict[str, list[str]] = {"text": [], "thinking": []}
        self._calls: list[dict[str, Any]] = []
        self._counts: dict[str, int] = {}
        self._finish, self._state, self._held, self._close = "", "start", "", ""
        self._frame = ""
        self._started, self._first = time.monotonic(), 0.0

    def read(self, chunks: Iterable[bytes], protocol: Protocol = CHAT) -> Completion:
        for event in self._events(protocol, chunks):
            with self._expecting_a_completion():
                self._take(event)
            if self._looped or self._satisfied or self._overthought:
                self._emit_held()
                return self._completion("stop" if self._satisfied and not self._looped else "length")
        if not (self._finish or self._first):
            raise Overflow("the server sent an empty answer, which usually means this")
        if not (self._finish or self._frame == "[DONE]"):
            raise Passing("UNAVAILABLE", f"{self.url} broke off its answer.")
        self._emit_held()
        return self._completion("length" if self._finish.lower() in _CUTS else self._finish or "stop")

    def cut_off(self) -> Completion:
        """What had come when the server gave up on a call that the reply's cap had cut."""
        self._emit_held()
        return self._completion("length")

    def has_filled(self, cap: int) -> bool:
        """Whether the reply has reached a cap of that many tokens, by the server's word or by our own count."""
        arguments = (piece for call in self._calls for piece in call["arguments"])
        written = tokens.estimate("".join([*self._parts["thinking"], *self._parts["text"], *arguments]))
        return self._finish.lower() in _CUTS or 0 < cap <= written

    def _events(self, protocol: Protocol, chunks: Iterable[bytes]) -> Iterator[Event]:
        def parsed() -> Iterator[Event]:
            for self._frame in protocol.frames(chunks):
                if self._frame == "[DONE]":
                    return
                yield json.loads(self._frame)

        with self._expecting_a_completion():
            yield from protocol.chunks(parsed())

    @contextmanager
    def _expecting_a_completion(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
            raise Refusal("UNAVAILABLE", f"{self.url} sent no chat completion, but: {clip(self._frame, 120)}") from None

    @property
    def _overthought(self) -> bool:
        has_answered = self._finish or self._parts["text"] or self._calls
        return 0 < self._budget < self._thought and not has_answered

    def _take(self, event: Event) -> None:
        if event.get("error") or event.get("object") == "error" or ("message" in event and "choices" not in event):
            raise refusal(self.url, 200, json.dumps(event))
        self._counts |= _counts(event)
        if read := event.get("prompt_progress"):
            self.on_progress(Reading(int(read["processed"]), int(read["total"])))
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
        """Sets apart a thinking block that opens the reply, even when a tag comes in pieces."""
        self._held += content
        if self._state == "start":
            self._held = self._held.lstrip()
            if tag := next(filter(self._held.startswith, THINKING_TAGS), ""):
                self._state, self._held, self._close = "thinking", self._held.removeprefix(tag), THINKING_TAGS[tag]
            elif not any(tag.startswith(self._held) for tag in THINKING_TAGS):
                self._state = "text"
        if self._state == "thinking":
            thought, closed, rest = self._held.partition(self._close)
            sure = len(thought) if closed else max(0, len(thought) - len(self._close))
            self._emit("thinking", thought[:sure])
            self._state, self._held = ("start", "") if closed else ("thinking", thought[sure:])
            if closed:
                self._split(rest)
        elif self._state == "text":
            self._emit("text", self._held)
            self._held = ""

    def _emit_held(self) -> None:
        self._emit("thinking" if self._state == "thinking" else "text", self._held)

    def _emit(self, kind: str, text: str) -> None:
        if text:
            self._parts[kind].append(text)
            self._thought += tokens.estimate(text) if kind == "thinking" else 0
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
            self.on_progress(Drafting(call["name"], call["arguments"][-1]))
            self._looped |= self._watch.repeats(str(function.get("name") or "") + call["arguments"][-1])

    def _completion(self, finish: str) -> Completion:
        text, thinking = "".join(self._parts["text"]), "".join(self._parts["thinking"])
        # A template that opens the block itself leaves only the closing tag in the reply.
        if not thinking and "<think>" not in text and (closing := _LONE_CLOSE.search(text)):
            thinking, text = text[: closing.start()], text[closing.end() :]
        calls: dict[str, ToolCall] = {}
        for call in self._calls:
            id = str(call["id"]) if call["id"] and str(call["id"]) not in calls else new_call_id()
            calls[id] = ToolCall(id, _bare(_whole(call["name"])), _whole("".join(call["arguments"])))
        now = time.monotonic()
        usage = Usage(
            prompt_tokens=self._counts.get("prompt", 0),
            output_tokens=self._counts.get("output", 0),
            cached_tokens=self._counts.get("cached", 0),
            seconds=now - self._started,
            first_token_seconds=(self._first or now) - self._started,
        )
        said = _whole(text), tuple(calls.values()), _whole(thinking)
        return Completion(*said, finish, usage, self._looped, self._overthought and not self._looped)


def _counts(event: Event) -> dict[str, int]:
    """The token counts in one event. llama.cpp's progress comes first, so even a reply that we stop has those."""
    usage, progress, timings = (event.get(key) or {} for key in ("usage", "prompt_progress", "timings"))
    details = usage.get("prompt_tokens_details") or {}
    found = [
        ("prompt", progress.get("total")),
        ("prompt", usage.get("prompt_tokens")),
        ("output", usage.get("completion_tokens")),
        ("cached", progress.get("cache")),
        ("cached", timings.get("cache_n")),
        ("cached", usage.get("prompt_cache_hit_tokens")),
        ("cached", details.get("cached_tokens")),
    ]
    return {name: value for name, value in found if isinstance(value, int)}


def _bare(name: str) -> str:
    """A server that parses Harmony may leave its tokens on a tool's name."""
    return name.partition("<|")[0].removeprefix("functions.").strip()


def _whole(text: str) -> str:
    """Joins the halves of a character that came in two events, and replaces a half that stayed alone."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()
