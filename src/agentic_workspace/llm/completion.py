"""One reply of a model, as a value."""

import json
import secrets
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

Request = dict[str, Any]
"""As Chat Completions takes it."""


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """As the model wrote them, so perhaps not JSON."""

    @classmethod
    def of(cls, name: str, arguments: object) -> "ToolCall":
        """One that we make, or have read from a model's text."""
        return cls(new_call_id(), name, json.dumps(arguments, ensure_ascii=False))

    def parsed(self) -> dict[str, Any] | None:
        try:
            value = json.loads(self.arguments.strip() or "{}", strict=False)
        except (ValueError, RecursionError):
            return None
        return value if isinstance(value, dict) else None

    def wire(self) -> dict[str, Any]:
        """Always valid JSON: llama.cpp fails every later request over one past call that is not."""
        arguments = json.dumps(self.parsed() or {}, ensure_ascii=False)
        return {"id": self.id, "type": "function", "function": {"name": self.name, "arguments": arguments}}


@dataclass(frozen=True)
class Usage:
    """Token counts are the server's own, and 0 where it gave none."""

    prompt_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    """The part of `prompt_tokens` that the server already held."""
    seconds: float = 0.0
    first_token_seconds: float = 0.0

    @property
    def read_tokens(self) -> int:
        """The part of the prompt that the server had to read, which is what the user waits for."""
        return max(0, self.prompt_tokens - self.cached_tokens)

    @property
    def tokens_per_second(self) -> float:
        writing = self.seconds - self.first_token_seconds
        # A server that holds a call back until it is whole sends its first token last.
        return self.output_tokens / (writing if writing > 0.05 else self.seconds) if self.seconds else 0.0


@dataclass(frozen=True)
class Reading:
    """How far the server has got through the prompt, in tokens."""

    done: int
    total: int


@dataclass(frozen=True)
class Drafting:
    """A piece of a call's arguments, as it streams."""

    name: str
    text: str


Progress = Callable[[Reading | Drafting], None]


@dataclass(frozen=True)
class Completion:
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    thinking: str = ""
    finish: str = "stop"
    """`length` when the reply was cut off."""
    usage: Usage = field(default_factory=Usage)
    looped: bool = False
    """We cut it off, because it had begun to repeat itself."""
    overthought: bool = False
    """We cut it off, because it had thought for as long as it may."""

    def message(self) -> dict[str, Any]:
        """For the history of a plain host, which keeps no reasoning."""
        calls = {"tool_calls": [call.wire() for call in self.calls]} if self.calls else {}
        return {"role": "assistant", "content": self.text, **calls}


def new_call_id() -> str:
    """Nine letters and digits, the only shape that Mistral's templates take."""
    return "c" + secrets.token_hex(4)


def tool_specs(listing: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """An MCP tool list in the form that a model server takes."""
    return [
        {
            "type": "function",
            "function": {
                "name": tool["name"],
                "description": tool.get("description") or "",
                "parameters": tool["inputSchema"],
            },
        }
        for tool in listing
    ]
