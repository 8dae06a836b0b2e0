"""A model server at one address: its models, loading them, and completions."""

import json
import os
import re
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from agentic_workspace.errors import Refusal, clip, nearest, setting_cure
from agentic_workspace.llm.completion import Completion
from agentic_workspace.llm.failures import TOKEN_VARIABLE, Cancelled, Passing, Silent, Unreachable, refusal
from agentic_workspace.llm.models import Model, ServerKind, discover
from agentic_workspace.llm.stream import Assembly, Enough, Sink
from agentic_workspace.llm.transport import Exchange
from agentic_workspace.settings import Settings

LOOKUP_SECONDS = 8
SHORTEST_LOOKUP_SECONDS = 2
LOAD_SECONDS = 600
SILENCE_SECONDS = 1800
RETRY_SECONDS = (0.25, 1.0, 4.0)
_OPTIONAL = ("stream_options", "reasoning_effort", "tool_choice")


class ModelServer:
    """Only `configured` reads the token, so that looking for a server at other addresses never sends it."""

    def __init__(self, url: str, token: str = "") -> None:
        if not re.fullmatch(r"[!-~]*", token := token.strip()):
            raise Refusal("INVALID_INPUT", f"{TOKEN_VARIABLE} holds spaces or other characters that no token has.")
        url = url.rstrip("/").removesuffix("/chat/completions")
        self._base = url if urlsplit(url).path else f"{url}/v1"
        self._token = token
        self._unsupported: set[str] = set()
        self.url = re.sub(r"//[^/]*@", "//", self._base)
        """The address to show: without a password."""
        self.kind: ServerKind = "other"
        """Known once `models` has been called."""

    @classmethod
    def configured(cls, settings: Settings) -> "ModelServer":
        return cls(settings.model_url or Settings().model_url, os.environ.get(TOKEN_VARIABLE, ""))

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
        if name:
            for model in models:
                if name in model.instances or model.id.lower() in (name.lower(), f"{name.lower()}:latest"):
                    return model
            if self.kind == "llama.cpp" and len(models) == 1:
                return models[0]  # It serves its one model under any name.
            if self.kind == "other":
                return Model(name)  # A gateway need not list all that it serves.
        elif usable := [model for model in models if model.loaded] or (models if len(models) == 1 else []):
            return min(usable, key=lambda model: model.trained_for_tool_use is False)
        if not models:
            raise Refusal("UNAVAILABLE", f"The model server at {self.url} has no model. Download one there.")
        best = [*nearest(name, ids), *(model.id for model in models if model.trained_for_tool_use), *ids][0]
        problem = f"has no model {clip(name)}" if name else "has no model loaded"
        offer = f"It has {clip(', '.join(ids), 200)}. {setting_cure('model', best)}"
        raise Refusal("UNAVAILABLE", f"The model server at {self.url} {problem}. {offer}")

    def load(self, name: str, context: int = 0, cancelled: threading.Event | None = None) -> Model:
        """Loads a model in LM Studio, in place of any loaded copy of it."""
        model = self.unload(name)
        body = {"model": model.id} | ({"context_length": context} if context else {})
        self.request("/api/v1/models/load", body, LOAD_SECONDS, cancelled)
        return self.pick(model.id)

    def unload(self, name: str) -> Model:
        """Unloads every copy of a model from LM Studio."""
        model = self.pick(name)
        if self.kind != "lmstudio":
            raise Refusal("UNSUPPORTED", f"Only LM Studio loads models on request. Load it at {self.url} yourself.")
        for instance in model.instances:
            self.request("/api/v1/models/unload", {"instance_id": instance}, LOAD_SECONDS)
        return model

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
        cancelled: threading.Event | None = None,
        enough: Enough | None = None,
        **fields: Any,
    ) -> Completion:
        """`fields` go into the request as they are: `tools`, `max_tokens`, `temperature` and so on."""
        body = {
            "model": model,
            "messages": messages,
            "stream": True,
            "stream_options": {"include_usage": True},
        } | fields
        pauses = list(RETRY_SECONDS)
        while True:
            sent = {key: value for key, value in body.items() if key not in self._unsupported}
            assembly = Assembly(self.url, on_text, on_thinking, enough)
            exchange = Exchange(f"{self._base}/chat/completions", self.url, self._token, sent, SILENCE_SECONDS)
            try:
                with closing(exchange.chunks(cancelled)) as chunks:
                    return assembly.read(chunks)
            except Refusal as failure:
                said = failure.message.replace("does not support thinking", "reasoning_effort")
                if rejected := [key for key in _OPTIONAL if key in sent and key in said]:
                    self._unsupported.update(rejected)
                elif not isinstance(failure, Passing) or assembly.shown or not pauses:
                    raise
                elif (cancelled or threading.Event()).wait(pauses.pop(0)):
                    raise Cancelled from None

    def _optional(self, deadline: float, path: str, body: object = None) -> dict[str, Any]:
        try:
            return self.request(path, body, left) if (left := deadline - time.monotonic()) > 0 else {}
        except Refusal:
            return {}

    def _json(self, url: str, body: object, seconds: float, cancelled: threading.Event | None = None) -> dict[str, Any]:
        exchange = Exchange(url, self.url, self._token, body, seconds)
        text = b"".join(exchange.chunks(cancelled, seconds)).decode(errors="replace")
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            raise Refusal("UNAVAILABLE", f"What answers at {self.url} is no model server. It sent: {clip(text)}")
        if value.get("error"):
            raise refusal(self.url, 200, text)
        return value
