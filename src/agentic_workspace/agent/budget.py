"""How many tokens a prompt will take, and how many it may."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from agentic_workspace.agent.conversation import Message, turn_start
from agentic_workspace.base.settings.schema import Default
from agentic_workspace.llm import Overflow, reply_cap, tokens

IMAGE_TOKENS = 1500
MESSAGE_TOKENS = 10
"""A template's markup around one message or call."""
TEMPLATE_TOKENS = 120
"""A template's own words on how to call tools."""
_LOWEST_RATIO = 0.6
"""A server that counts fewer than this may be leaving out what it cached or cut."""
_CREDIBLE_RATIO = 0.25
"""One that counts fewer than this surely is, so its figure is ignored."""


def weight(messages: Sequence[Message]) -> int:
    """The estimate before calibration."""
    images = sum(len(message.images) for message in messages)
    parts = (text for message in messages for text in (message.text, *(c.name + c.arguments for c in message.calls)))
    reasoning = sum(tokens.estimate(message.reasoning) for message in messages[turn_start(messages) :])
    return sum(tokens.estimate(text) + MESSAGE_TOKENS for text in parts) + reasoning + images * IMAGE_TOKENS


class Budget:
    """The server's count of one prompt calibrates that much of the next. What was added since is counted high."""

    def __init__(self, context: int, max_output_tokens: int | Default) -> None:
        self.context, self._max_output_tokens = context, max_output_tokens
        self.fixed = 0
        self._ratio, self._measured = 1.0, 0

    def set_prefix(self, system: str, tools: Sequence[Mapping[str, Any]]) -> None:
        self.fixed = (
            TEMPLATE_TOKENS + tokens.estimate(system) + tokens.estimate(json.dumps(tools, separators=(",", ":")))
        )

    @property
    def max_output(self) -> int:
        return reply_cap(self._max_output_tokens, self.context)

    @property
    def limit(self) -> int:
        """The largest prompt that leaves room for a reply."""
        return self.context - min(self.max_output, self.context // 7)

    @property
    def room(self) -> int:
        """The weight of history that is sure to fit."""
        return int((self.limit - self.size(())) / max(1.0, self._ratio))

    def size(self, messages: Sequence[Message]) -> int:
        raw = self.fixed + weight(messages)
        known = min(raw, self._measured)
        return round(known * self._ratio + (raw - known) * max(1.0, self._ratio))

    def fits(self, messages: Sequence[Message]) -> bool:
        return self.size(messages) <= self.limit

    def output(self, messages: Sequence[Message]) -> int:
        return max(1, min(self.max_output, self.context - self.size(messages) - MESSAGE_TOKENS))

    def measured(self, messages: Sequence[Message], prompt_tokens: int) -> None:
        if prompt_tokens > (raw := self.fixed + weight(messages)) * _CREDIBLE_RATIO:
            self._measured, self._ratio = raw, max(_LOWEST_RATIO, prompt_tokens / raw)

    def rewritten(self) -> None:
        """After compaction the count of the old history says little of the new."""
        self._measured = min(self._measured, self.fixed)

    def overflowed(self, messages: Sequence[Message], overflow: Overflow) -> None:
        """Learns from a refusal, so that the same prompt no longer fits."""
        self.context = min(self.context, overflow.context or self.context)
        self.measured(messages, overflow.prompt_tokens)
        if self.fits(messages):
            self.context = self.size(messages)
