"""A model server at one address: its models, loading them, and completions."""

import json
import re
import threading
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip, nearest
from agentic_workspace.errors import Refusal, setting_cure
from agentic_workspace.llm import cures, providers
from agentic_workspace.llm.completion import Completion, Progress
from agentic_workspace.llm.failures import (
    Cancelled,
    Garbled,
    Overflow,
    Passing,
    Silent,
    Unexplained,
    Unreachable,
    refusal,
)
from agentic_workspace.llm.models import Model, ServerKind, discover, llama_path
from agentic_workspace.llm.protocols import CHAT, OLLAMA, PLUGIN, PROTOCOLS, Protocol
from agentic_workspace.llm.providers import Provider
from agentic_workspace.llm.stream import Assembly, Enough, Sink
from agentic_workspace.llm.transport import LOOPBACK, Exchange

LOOKUP_SECONDS = 8
SHORTEST_LOOKUP_SECONDS = 2
LOAD_SECONDS = 600
SILENCE_SECONDS = 1800
RETRY_SECONDS = (0.25, 1.0, 4.0)


class ModelServer:
    """Only `configured` reads the token, so that looking for a server at other addresses never sends it."""

    def __init__(self, url: str, token: str = "", provider: Provider | None = None) -> None:
        url = url.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
        self._base = url if urlsplit(url).path else f"{url}/v1"
        self.provider = replace(provider or Provider(url), url=self._base, token=token.strip())
        if not re.fullmatch(r"[!-~]*", self.provider.token):
            variable = self.provider.key_variable
            raise Refusal("INVALID_INPUT", f"{variable} holds spaces or other characters that no token has.")
        self.url = self.provider.shown
        self.cures: dict[str, set[str]] = defaultdict(set)
        """What each model's requests are known to need."""
        self.kind: ServerKind = "other"
        """Known once `models` has been called."""

    @classmethod
    def configured(cls, settings: Settings) -> "ModelServer":
        provider = providers.chosen(settings)
        return cls(provider.url, provider.token, provider)

    @property
    def protocol(self) -> Protocol:
        if self.provider.protocol:
            return PROTOCOLS[self.provider.protocol]
        return {"ollama": OLLAMA, "lmstudio-plugin": PLUGIN}.get(self.kind, CHAT)

    @property
    def is_on_this_machine(self) -> bool:
        return urlsplit(self.url).hostname in LOOPBACK

    @property
    def loads(self) -> bool:
        """Whether it loads a model at a context of our choice."""
        return self.kind == "lmstudio" or self.protocol is OLLAMA

    def models(self, seconds: float = LOOKUP_SECONDS) -> list[Model]:
        """Every chat model, loaded or not."""
        seconds = round(min(max(seconds, SHORTEST_LOOKUP_SECONDS), LOOKUP_SECONDS), 1)
        failure = None
        try:
            listed = self._json(f"{self._base}/models", None, seconds)
        except (Unreachable, Silent):
            raise
        except Refusal as refused:
            listed, failure = {}, refused
        self.kind, models = discover(listed, partial(self._optional, time.monotonic() + seconds))
        if failure and self.kind != "lmstudio":  # Its own list may be served where the common one is not.
            raise failure
        return models

    def pick(self, name: str = "", seconds: float = LOOKUP_SECONDS) -> Model:
        """The model of that name or, with none, the loaded one, by preference one trained for tools."""
        models = self.models(seconds)
        ids = [model.id for model in models]
        if name := name or self.provider.model:
            for model in models:
                if name in model.instances or model.id.lower() in (name.lower(), f"{name.lower()}:latest"):
                    return model
            if self.kind in ("llama.cpp", "lmstudio-plugin") and len(models) == 1:
                return models[0]  # It serves its one model under any name.
            if self.kind == "other":
                return Model(name)  # A gateway need not list all that it serves.
        elif self.kind == "other" and len(models) > 1:
            # It may list all that it has on disk, and replace the running model with whichever we name.
            offer = f"It has {clip(', '.join(ids), 200)}. {setting_cure('model', 'NAME')}"
            raise Refusal("UNAVAILABLE", f"The model server at {self.url} does not say which model is loaded. {offer}")
        elif usable := [model for model in models if model.loaded] or self._idle(models):
            return min(usable, key=lambda model: model.trained_for_tool_use is False)
        if not models:
            raise Refusal("UNAVAILABLE", f"The model server at {self.url} has no model. Download one there.")
        best = [*nearest(name, ids), *(model.id for model in models if model.trained_for_tool_use), *ids][0]
        problem = f"has no model {clip(name)}" if name else "has no model loaded"
        offer = f"It has {clip(', '.join(ids), 200)}. {setting_cure('model', best)}"
        raise Refusal("UNAVAILABLE", f"The model server at {self.url} {problem}. {offer}")

    def _idle(self, models: list[Model]) -> list[Model]:
        """Those that may be woken unasked. Ollama unloads every idle model, and lists the newest first."""
        if self.kind == "ollama":
            return [model for model in models if not model.is_remote]
        return models if len(models) == 1 else []

    def load(self, name: str, context: int = 0, cancelled: threading.Event | None = None) -> Model:
        """Loads a model in LM Studio or Ollama, in place of any loaded copy of it."""
        model = self.unload(name)
        if self.protocol is OLLAMA:
            context = context or model.context
            self.request("/api/chat", {"model": model.id, "options": {"num_ctx": context}}, LOAD_SECONDS, cancelled)
            return replace(model, loaded=True, context=context)
        body = {"model": model.id} | ({"context_length": context} if context else {})
        self.request("/api/v1/models/load", body, LOAD_SECONDS, cancelled)
        return self.pick(model.id)

    def unload(self, name: str) -> Model:
        """Unloads every copy of a model from LM Studio or Ollama."""
        model = self.pick(name)
        if not self.loads:
            raise Refusal("UNSUPPORTED", f"Only LM Studio and Ollama load on request. Load it at {self.url} yourself.")
        if self.protocol is OLLAMA and model.loaded:
            self.request("/api/chat", {"model": model.id, "keep_alive": 0}, LOAD_SECONDS)
        for instance in model.instances:
            self.request("/api/v1/models/unload", {"instance_id": instance}, LOAD_SECONDS)
        return model

    def wake(self, model: Model, cancelled: threading.Event | None = None) -> Model:
        """Has llama.cpp's router load a model. Only then does it say what the model's template can do."""
        self.request(llama_path("/props", model, loading=True), None, LOAD_SECONDS, cancelled)
        return self.pick(model.id)

    def slot_states(self, model: Model) -> list[dict[str, Any]]:
        """What llama.cpp says of each of its slots."""
        url = self._base.removesuffix("/v1") + llama_path("/slots", model)
        slots = _parsed(self._text(url, None, LOOKUP_SECONDS))
        return [slot for slot in slots if isinstance(slot, dict)] if isinstance(slots, list) else []

    def request(
        self, path: str, body: object = None, seconds: float = LOOKUP_SECONDS, cancelled: threading.Event | None = None
    ) -> dict[str, Any]:
        """The JSON object at a path of the server's own API. With a body it is a POST."""
        return self._json(self._base.removesuffix("/v1") + path, body, seconds, cancelled)

    def complete(
        self,
        model: str,
        messages: Sequence[Mapping[str, Any]],
        *,
        on_text: Sink | None = None,
        on_thinking: Sink | None = None,
        on_progress: Progress | None = None,
        cancelled: threading.Event | None = None,
        enough: Enough | None = None,
        thinking_budget: int = 0,
        **fields: Any,
    ) -> Completion:
        """`fields` are those of Chat Completions: `tools`, `max_tokens`, `temperature` and so on."""
        request = {"model": model, "messages": messages, "stream": True, "stream_options": {"include_usage": True}}
        request |= fields
        if self.kind == "llama.cpp" and self.protocol is CHAT:
            request["return_progress"] = True
            if effort := request.get("reasoning_effort"):  # Older builds pass it to the template only in this way.
                request["chat_template_kwargs"] = fields.get("chat_template_kwargs", {}) | {"reasoning_effort": effort}
        protocol, needed, pauses = self.protocol, self.cures[model], list(RETRY_SECONDS)
        while True:
            body = protocol.body(cures.applied(request, needed))
            assembly = Assembly(self.url, on_text, on_thinking, enough, thinking_budget)
            assembly.on_progress = on_progress or assembly.on_progress
            exchange = Exchange(protocol.url(self._base), self.provider, body, SILENCE_SECONDS)
            try:
                with closing(exchange.chunks(cancelled)) as chunks:
                    return assembly.read(chunks, protocol)
            except Overflow:
                raise
            except Garbled as garbled:
                return _if_cut_off(garbled, assembly, request)
            except Refusal as failure:
                if not assembly.shown and (found := cures.found(failure.message, request, needed)):
                    needed |= found
                elif isinstance(failure, Unexplained) and "tools" in request:
                    return _if_cut_off(Garbled(self.url, failure.said), assembly, request)
                elif assembly.shown or not isinstance(failure, Passing) or not pauses:
                    raise
                elif (cancelled or threading.Event()).wait(pauses.pop(0)):
                    raise Cancelled from None

    def _optional(self, deadline: float, path: str, body: object = None) -> dict[str, Any]:
        try:
            return self.request(path, body, left) if (left := deadline - time.monotonic()) > 0 else {}
        except Refusal:
            return {}

    def _json(self, url: str, body: object, seconds: float, cancelled: threading.Event | None = None) -> dict[str, Any]:
        text = self._text(url, body, seconds, cancelled)
        value = _parsed(text)
        if not isinstance(value, dict):
            raise Refusal("UNAVAILABLE", f"What answers at {self.url} is no model server. It sent: {clip(text)}")
        if value.get("error"):
            raise refusal(self.url, 200, text)
        return value

    def _text(self, url: str, body: object, seconds: float, cancelled: threading.Event | None = None) -> str:
        exchange = Exchange(url, self.provider, body, seconds)
        return b"".join(exchange.chunks(cancelled, seconds)).decode(errors="replace")


def _if_cut_off(garbled: Garbled, assembly: Assembly, request: Mapping[str, Any]) -> Completion:
    """Asking again for a call that the cap has cut would only cut it at the same place."""
    if garbled.is_unfinished or assembly.has_filled(request.get("max_tokens", 0)):
        return assembly.cut_off()
    raise garbled


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
