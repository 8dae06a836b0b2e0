"""The history that the model sees. Messages never change, so a log of them rebuilds it exactly."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from agentic_workspace.actions import Reply
from agentic_workspace.llm import ToolCall

Origin = Literal["user", "note", "overview", "nudge", "summary", "model", "tool"]
INTERRUPTED = "Interrupted: this call may or may not have run. Check before you repeat it."


@dataclass(frozen=True)
class Message:
    origin: Origin
    """`user` is a request, and so a goal. A `note` is other news for the model, such as a decision or a verdict."""
    text: str
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    facts: str = ""
    """What stands in for a result once it is old."""
    important: bool = False
    progress: str = ""
    """On the note with which guided work pauses: how far it had got, as JSON. The model never sees it."""
    images: tuple[str, ...] = ()
    """PNG files, in base64."""
    reasoning: str = ""
    """What the model thought before its calls. It is sent back until the user's next request, as templates expect."""

    @property
    def role(self) -> str:
        return {"model": "assistant", "tool": "tool"}.get(self.origin, "user")

    def wire(self) -> dict[str, Any]:
        wire: dict[str, Any] = {"role": self.role, "content": self.text}
        if self.calls:
            wire["tool_calls"] = [call.wire() for call in self.calls]
        if self.reasoning:
            wire["reasoning_content"] = self.reasoning
        if self.images:
            wire["images"] = list(self.images)
        if self.origin == "tool":
            wire["tool_call_id"] = self.call_id
        return wire


def turn_start(messages: Sequence[Message]) -> int:
    """The index of the latest request, or 0."""
    return max((index for index, message in enumerate(messages) if message.origin == "user"), default=0)


def call_of(resume: Mapping[str, Any]) -> ToolCall:
    """From a request's `tool` and `arguments`."""
    return ToolCall.of(resume["tool"], resume["arguments"])


def with_images(text: str, reply: Reply, facts: str) -> Message:
    """As a note, since most templates have no place for an image in a tool's result."""
    return Message("note", text, facts=facts, images=tuple(base64.b64encode(each).decode() for each in reply.images))


def result_of(call: ToolCall, reply: Reply) -> Message:
    retention = reply.envelope.get("retention", {})
    facts = "\n".join(retention.get("facts") or [reply.envelope.get("summary", "")])
    important = retention.get("importance", "normal") != "normal"
    return Message("tool", reply.text, call_id=call.id, facts=facts, important=important)


@dataclass
class Conversation:
    system: str
    messages: list[Message] = field(default_factory=list)

    def goal(self) -> str:
        """The latest request."""
        return next((message.text for message in reversed(self.messages) if message.origin == "user"), "")

    def is_unanswered(self) -> bool:
        """Whether nothing has yet been done about the latest request."""
        return next((each.origin for each in reversed(self.messages) if each.origin != "note"), "") == "user"

    def wire(self) -> list[dict[str, Any]]:
        """Every call is followed by a result, even after a kill. User turns never repeat: templates refuse that."""
        wire: list[dict[str, Any]] = [{"role": "system", "content": self.system}]
        awaited: list[str] = []

        def close() -> None:
            wire.extend(Message("tool", INTERRUPTED, call_id=id).wire() for id in awaited)

        start = turn_start(self.messages)
        earlier = [replace(message, reasoning="") for message in self.messages[:start]]
        for message in (*earlier, *self.messages[start:]):
            if message.origin == "tool":
                if message.call_id in awaited:
                    awaited.remove(message.call_id)
                    wire.append(message.wire())
                continue
            close()
            awaited = [call.id for call in message.calls]
            if message.role == wire[-1]["role"] == "user":
                wire[-1]["content"] += f"\n\n{message.text}"
                if message.images:
                    wire[-1].setdefault("images", []).extend(message.images)
            else:
                wire.append(message.wire())
        close()
        return wire
