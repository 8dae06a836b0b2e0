"""One model on one server, with the user's settings for it."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Refusal
from agentic_workspace.llm import cures, families, thinking, tokens
from agentic_workspace.llm.completion import Completion, Progress, Request
from agentic_workspace.llm.failures import Garbled, Overflow
from agentic_workspace.llm.models import Model
from agentic_workspace.llm.protocols import CHAT, OLLAMA
from agentic_workspace.llm.server import LOOKUP_SECONDS, ModelServer
from agentic_workspace.llm.stream import Enough, Sink

ASSUMED_CONTEXT = 8192
OLLAMA_CONTEXT = 4096
"""What Ollama may load a model with over `/v1`, where we cannot set it."""
MIN_ANSWER_TOKENS = 64
MAX_THOUGHTS = 200
MAX_ENDING_TOKENS = 2
"""What a server may count for a reply that is really empty."""


@dataclass
class Connection:
    server: ModelServer
    model: Model
    settings: Settings
    _thoughts: dict[str, str] = field(default_factory=dict, repr=False)
    """The reasoning before the newest calls, by the call's id, for a server that wants it back."""

    @property
    def context(self) -> int:
        """The tokens to budget for. `context_tokens` can raise it only where each request sets it."""
        wanted, model = self.settings.context_tokens, self.model
        if self.server.protocol is OLLAMA:
            wanted = wanted or model.context or ASSUMED_CONTEXT
            return min(wanted, model.max_context or wanted)
        loaded = OLLAMA_CONTEXT if self.server.kind == "ollama" else model.context
        return min(filter(None, (wanted, loaded)), default=ASSUMED_CONTEXT)

    def complete(
        self,
        messages: Sequence[Mapping[str, Any]],
        *,
        tools: Sequence[Mapping[str, Any]] = (),
        max_tokens: int = 0,
        schema: Mapping[str, Any] | None = None,
        on_text: Sink | None = None,
        on_thinking: Sink | None = None,
        on_progress: Progress | None = None,
        cancelled: threading.Event | None = None,
        enough: Enough | None = None,
        **fields: Any,
    ) -> Completion:
        """`tools` come from `tool_specs`. With a JSON `schema`, the reply's text is held to it."""
        most = min(max_tokens or self.settings.max_output_tokens, self.settings.max_output_tokens)
        request = {"messages": self._prepared(messages), "max_tokens": most} | self._sampling() | fields
        if tools:
            request["tools"] = tools
        if schema:
            request["response_format"] = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        hooks: dict[str, Any] = {"on_text": on_text, "on_thinking": on_thinking, "on_progress": on_progress}
        hooks |= {"cancelled": cancelled, "enough": enough}
        budget = self.settings.thinking_budget or most // 2
        answer = self._send(self._switched(request, self._should_think(bool(schema))), thinking_budget=budget, **hooks)
        if answer.overthought:
            answer = self._hurried(request, answer, hooks)
        if not self.model.loaded or (self.server.kind == "llama.cpp" and not self.model.context):
            with suppress(Refusal):  # The request loaded it, so its context can now be learnt.
                self.model = self.server.pick(self.model.id)
        if answer.thinking and answer.calls:
            newest = list(self._thoughts.items())[-MAX_THOUGHTS:]
            self._thoughts = dict(newest) | {answer.calls[0].id: answer.thinking}
        if schema and not answer.text and answer.finish != "length":
            return replace(answer, text=thinking.closing_object(answer.thinking))
        return answer

    def _send(self, request: Request, **options: Any) -> Completion:
        name = next(iter(self.model.instances), self.model.id)
        needed = self.server.cures[name]
        needed.update(families.of(self.model).cures, [] if self.model.takes_tools else [cures.IN_TEXT])
        if self.server.protocol is OLLAMA:
            options["num_ctx"] = self.context
        answer = self.server.complete(name, **request, **options)
        if answer.usage.output_tokens >= request["max_tokens"]:
            return replace(answer, finish="length")  # Some servers call it `tool_calls` or `stop` all the same.
        is_empty = not (answer.text or answer.calls or answer.thinking or answer.finish == "length")
        if is_empty and "tools" in request and answer.usage.output_tokens > MAX_ENDING_TOKENS:
            raise Garbled("UNAVAILABLE", f"{self.server.url} dropped a tool call that it could not read.")
        return answer

    def _hurried(self, request: Request, first: Completion, hooks: dict[str, Any]) -> Completion:
        """Asks again with thinking off. The thoughts go into the prompt, so they count against the reply's cap."""
        thoughts = tokens.shorten(first.thinking, request["max_tokens"] // 2)
        left = max(request["max_tokens"] - tokens.estimate(thoughts), MIN_ANSWER_TOKENS)
        again = thinking.hurried(request, thoughts) | {"max_tokens": left}
        answer = self._send(self._switched(again, False), **hooks)
        written = tokens.estimate(first.thinking) + answer.usage.output_tokens
        prompt = max(0, answer.usage.prompt_tokens - tokens.estimate(thoughts))
        seconds = first.usage.seconds + answer.usage.seconds
        usage = replace(first.usage, prompt_tokens=prompt, output_tokens=written, seconds=seconds)
        return replace(answer, usage=usage)

    def _sampling(self) -> dict[str, Any]:
        """The user's values, else the server's own, else the model card's."""
        names = ("temperature", "top_p", "seed", "reasoning_effort")
        own = {name: value for name in names if (value := getattr(self.settings, name)) != "default"}
        return ({} if self.model.has_sampling else families.sampling(self.model)) | own

    def _should_think(self, has_schema: bool) -> bool | None:
        """None leaves it to the server."""
        if self.settings.thinking != "auto":
            return self.settings.thinking == "on"
        is_left_to_us = self.settings.reasoning_effort == "default"
        return False if has_schema and is_left_to_us and families.of(self.model).thinking else None

    def _switched(self, request: Request, on: bool | None) -> Request:
        if on is None:
            return request
        protocol, kind = self.server.protocol, self.server.kind
        by_template = protocol is OLLAMA or (protocol is CHAT and kind in ("llama.cpp", "vllm"))
        return thinking.switched(request, families.of(self.model), on=on, by_template=by_template)

    def _prepared(self, messages: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """With the reasoning before each call, which is taken out again unless the server has asked for it."""
        filled = [dict(message) for message in messages]
        for message in filled:
            if not self.model.sees_images:
                message.pop("images", None)  # The chat may have begun with another model.
            if (calls := message.get("tool_calls")) and calls[0]["id"] in self._thoughts:
                message["reasoning_content"] = self._thoughts[calls[0]["id"]]
        return filled


def connect(settings: Settings, model: str = "", *, seconds: float = LOOKUP_SECONDS) -> Connection:
    """Finds `model`, else the `model` setting, else the loaded one. `UNAVAILABLE` when there is none."""
    server = ModelServer.configured(settings)
    return Connection(server, server.pick(model or settings.model, seconds), settings)


def ask(
    settings: Settings,
    prompt: str,
    *,
    system: str = "",
    model: str = "",
    max_tokens: int = 0,
    schema: Mapping[str, Any] | None = None,
    cancelled: threading.Event | None = None,
) -> str:
    """One answer, without tools. To size a prompt first, see `connect(settings).context` and `tokens.shorten`."""
    connection = connect(settings, model)
    size = tokens.estimate(system) + tokens.estimate(prompt) + 32
    if (room := connection.context - size) < min(max_tokens or 128, 128):
        raise Overflow(f"about {size:,} tokens of {connection.context:,}", connection.context, size)
    messages = [{"role": role, "content": text} for role, text in (("system", system), ("user", prompt)) if text]
    return connection.complete(
        messages, max_tokens=min(max_tokens or room, room), schema=schema, cancelled=cancelled
    ).text
