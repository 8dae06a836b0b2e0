"""One model on one server, with the user's settings for it."""

import re
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from agentic_workspace.base.settings import Settings
from agentic_workspace.base.settings.schema import Default
from agentic_workspace.base.texts import secrets
from agentic_workspace.errors import Refusal
from agentic_workspace.llm import cures, families, thinking, tokens
from agentic_workspace.llm.completion import Completion, Progress, Request, Usage
from agentic_workspace.llm.failures import Cancelled, Garbled
from agentic_workspace.llm.models import Model
from agentic_workspace.llm.protocols import CHAT, OLLAMA, PLUGIN, RESPONSES
from agentic_workspace.llm.server import LOOKUP_SECONDS, ModelServer
from agentic_workspace.llm.stream import Enough, Sink

ASSUMED_CONTEXT = 8192
OLLAMA_CONTEXT = 4096
"""What Ollama may load a model with over `/v1`, where we cannot set it."""
MIN_ANSWER_TOKENS = 64
SMALLEST_REPLY_CAP = 4096
LARGEST_REPLY_CAP = 32_768
MAX_ENDING_TOKENS = 2
"""What a server may count for a reply that is really empty."""
_RENDERS_REASONING = re.compile(r"reasoning_content|[.'\"](thinking|reasoning)\b")


def reply_cap(setting: int | Default, context: int) -> int:
    """The most tokens that one reply may have: the user's `max_output_tokens`, or else half of the context."""
    if setting != "default":
        return setting
    return min(max(SMALLEST_REPLY_CAP, context // 2), LARGEST_REPLY_CAP)


@dataclass
class Connection:
    server: ModelServer
    model: Model
    settings: Settings

    @property
    def context(self) -> int:
        """The tokens to budget for. `context_tokens` can raise it only where each request sets it."""
        wanted, model = self.settings.context_tokens, self.model
        if self.server.protocol is OLLAMA:
            wanted = wanted or model.context or ASSUMED_CONTEXT
            return min(wanted, model.max_context or wanted)
        loaded = OLLAMA_CONTEXT if self.server.kind == "ollama" else model.context
        return min(filter(None, (wanted, loaded)), default=ASSUMED_CONTEXT)

    @property
    def reply_cap(self) -> int:
        return reply_cap(self.settings.max_output_tokens, self.context)

    @property
    def slots(self) -> int:
        """How many requests the server runs at once, or 1 when it does not say. They may share one context."""
        return self.model.slots or 1

    @property
    def takes_reasoning(self) -> bool:
        """Whether reasoning that we send back with a call may reach the model."""
        if self.server.protocol is PLUGIN:
            return families.of(self.model).thinking == (families.THINK,)
        if self.server.kind == "llama.cpp" and self.model.template:
            return bool(_RENDERS_REASONING.search(self.model.template))
        return self.server.protocol is not RESPONSES

    @property
    def takes_schema_with_tools(self) -> bool:
        """If not, a schema drops the tools from the prompt, and so the server reads the whole history again."""
        return self.server.protocol is not PLUGIN and cures.SCHEMA_ALONE not in self.server.cures[self._name]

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
        if self.model.is_routed and not self.model.loaded:
            self.model = self.server.wake(self.model, cancelled)
        most = min(max_tokens or self.reply_cap, self.reply_cap)
        request = {"messages": self._prepared(messages), "max_tokens": most} | self._sampling() | fields
        if tools:
            request["tools"] = tools
        if schema:
            request["response_format"] = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        hooks: dict[str, Any] = {"on_text": on_text, "on_thinking": on_thinking, "on_progress": on_progress}
        hooks |= {"cancelled": cancelled, "enough": enough}
        budget = self.settings.thinking_budget or most // 2
        answer = self._send(self._with_thinking(request), thinking_budget=budget, **hooks)
        if answer.overthought:
            answer = self._hurried(request, answer, hooks)
        if not self.model.loaded or (self.server.kind == "llama.cpp" and not self.model.context):
            with suppress(Refusal):  # The request loaded it, so its context can now be learnt.
                self.model = self.server.pick(self.model.id)
        if schema and not answer.text and answer.finish != "length":
            return replace(answer, text=thinking.closing_object(answer.thinking))
        return answer

    def warm(
        self,
        messages: Sequence[Mapping[str, Any]],
        *,
        tools: Sequence[Mapping[str, Any]] = (),
        schema: Mapping[str, Any] | None = None,
        cancelled: threading.Event | None = None,
    ) -> Usage:
        """Has the server read the start of a coming request into its cache. A failure or a cancel is no error.

        Give the `tools` and the `schema` of that request, since both shape the prompt. One token is written and thrown
        away, because several servers take a cap of 0 for no cap. A server that may charge for it is not asked.
        """
        if self.model.is_remote or (self.server.kind == "other" and not self.server.is_on_this_machine):
            return Usage()
        if messages[-1]["role"] not in ("user", "tool"):
            messages = [*messages, {"role": "user", "content": "."}]  # Templates insist on something to answer.
        with suppress(Refusal, Cancelled):
            return self.complete(messages, tools=tools, schema=schema, max_tokens=1, cancelled=cancelled).usage
        return Usage()

    @property
    def _name(self) -> str:
        return next(iter(self.model.instances), self.model.id)

    def _send(self, request: Request, **options: Any) -> Completion:
        needed = self.server.cures[self._name]
        needed.update(families.of(self.model).cures, [] if self.model.takes_tools else [cures.IN_TEXT])
        if self.server.protocol is OLLAMA:
            options["num_ctx"] = self.context
        answer = self.server.complete(self._name, **request, **options)
        if answer.usage.output_tokens >= request["max_tokens"]:
            return replace(answer, finish="length")  # Some servers call it `tool_calls` or `stop` all the same.
        is_empty = not (answer.text or answer.calls or answer.thinking or answer.finish == "length")
        if is_empty and "tools" in request and answer.usage.output_tokens > MAX_ENDING_TOKENS:
            raise Garbled(self.server.url, "it dropped the call without a word.")
        return answer

    def _hurried(self, request: Request, first: Completion, hooks: dict[str, Any]) -> Completion:
        """Asks again with thinking off. The thoughts go into the prompt, so they count against the reply's cap."""
        thoughts = tokens.shorten(first.thinking, request["max_tokens"] // 2)
        left = max(request["max_tokens"] - tokens.estimate(thoughts), MIN_ANSWER_TOKENS)
        again = thinking.hurried(request, thoughts) | {"max_tokens": left}
        answer = self._send(self._without_thinking(again), thinking_budget=self._patience(again), **hooks)
        if answer.overthought:  # Words did not stop it, so the switch is worth a second reading of the prompt.
            answer = self._send(self._switched(again, on=False), **hooks)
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

    def _with_thinking(self, request: Request) -> Request:
        """As the user set it. Otherwise it is left to the server, except that a schema needs no thought."""
        if self.settings.thinking != "auto":
            return self._switched(request, on=self.settings.thinking == "on")
        is_left_to_us = self.settings.reasoning_effort == "default"
        if "response_format" in request and is_left_to_us and families.of(self.model).thinking:
            return self._without_thinking(request)
        return request

    def _without_thinking(self, request: Request) -> Request:
        """Turns thinking off for this one request, as far as that leaves the conversation's cached prefix whole."""
        if "tools" not in request:
            return self._switched(request, on=False)  # Only a conversation has tools, and a long prefix to lose.
        if self.settings.thinking != "auto":
            request = self._with_thinking(request)
        if not self._must_keep_switch(request):
            return self._switched(request, on=False, for_once=True)
        # llama.cpp can end a thought as soon as it begins, which changes nothing in the prompt.
        return request | {"thinking_budget_tokens": 0} if self.server.kind == "llama.cpp" else request

    def _must_keep_switch(self, request: Request) -> bool:
        return "tools" in request and families.of(self.model).switch_at_top

    def _patience(self, request: Request) -> int:
        """The tokens for which a model that was told to answer may still think. 0 is no limit."""
        return request["max_tokens"] // 4 if self._must_keep_switch(request) else 0

    def _switched(self, request: Request, *, on: bool, for_once: bool = False) -> Request:
        protocol, kind = self.server.protocol, self.server.kind
        by_template = protocol is OLLAMA or (protocol is CHAT and kind in ("llama.cpp", "vllm"))
        return thinking.switched(request, families.of(self.model), on=on, by_template=by_template, for_once=for_once)

    def _prepared(self, messages: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Masks secrets, and leaves out what this model cannot take, since the chat may have begun with another."""
        prepared = [
            {key: value if key == "images" else secrets.mask_all(value) for key, value in message.items()}
            for message in messages
        ]
        for message in prepared:
            if not self.model.sees_images:
                message.pop("images", None)
            if "reasoning_content" not in message:
                continue
            if not self.takes_reasoning:
                del message["reasoning_content"]
            elif self.server.kind in ("vllm", "ollama"):
                message["reasoning"] = message["reasoning_content"]  # Their name for it.
        return prepared


def connect(settings: Settings, model: str = "", *, seconds: float = LOOKUP_SECONDS) -> Connection:
    """Finds `model`, else the `model` setting, else the loaded one. `UNAVAILABLE` when there is none."""
    server = ModelServer.configured(settings)
    return Connection(server, server.pick(model or settings.model, seconds), settings)
