"""The ways to ask for a completion. All else speaks Chat Completions, and each of these translates to and from it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from agentic_workspace.llm.completion import Request
from agentic_workspace.llm.protocols import chat, framing, ollama, plugin, responses

Event = dict[str, Any]


class Protocol(NamedTuple):
    url: Callable[[str], str]
    """From the address that ends in `/v1`."""
    body: Callable[[Request], dict[str, Any]]
    frames: Callable[[Iterable[bytes]], Iterator[str]]
    chunks: Callable[[Iterable[Event]], Iterator[Event]]
    """Its events, as Chat Completions would have sent them."""


CHAT = Protocol(lambda base: f"{base}/chat/completions", chat.body, framing.events, iter)
OLLAMA = Protocol(lambda base: f"{base.removesuffix('/v1')}/api/chat", ollama.body, framing.lines, ollama.chunks)
RESPONSES = Protocol(lambda base: f"{base}/responses", responses.body, framing.events, responses.chunks)
PLUGIN = Protocol(lambda base: f"{base}/respond", plugin.body, framing.lines, plugin.chunks)
PROTOCOLS = {"chat": CHAT, "responses": RESPONSES, "ollama": OLLAMA}
