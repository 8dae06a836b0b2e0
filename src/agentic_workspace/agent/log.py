"""The lines of a conversation's log. Chats and sub-agents both keep one, and rebuild the conversation from it."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from agentic_workspace.agent import events
from agentic_workspace.agent.checklist import Step
from agentic_workspace.agent.conversation import Message
from agentic_workspace.llm import ToolCall, Usage
from agentic_workspace.store import now, record, records


@record("chat-entry", "chats/chat_*.ndjson")
@record("run-entry", "runs/run_*/log.ndjson")
@dataclass(frozen=True)
class LogLine:
    """One line of a log. A chat's first is a `start`.

    Only LM Studio's chats have `exchange` and `changed`, and only sub-agents have `call`, `note` and `rescue`.
    """

    type: Literal[
        "start",
        "turn",
        "message",
        "compacted",
        "usage",
        "ended",
        "rewind",
        "exchange",
        "changed",
        "steps",
        "call",
        "note",
        "rescue",
    ]
    time: str = field(default_factory=now)
    text: str = ""
    """The title (`start`), what was typed (`turn`, `exchange`), the model's name (`usage`), the status (`ended`),
    a word for the user (`note`), or how the loop helped the model along (`rescue`)."""
    number: int = 0
    """The file history's marker (`turn`), or how many turns are taken back (`rewind`)."""
    ref: str = ""
    """The chat that it branched from (`start`), its reply's label (`exchange`), the request that waits
    (`ended`), or a transaction (`changed`)."""
    messages: tuple[Message, ...] = ()
    """One more message (`message`), or all that take the history's place (`compacted`)."""
    usage: Usage | None = None
    steps: tuple[Step, ...] = ()
    """The turn's whole checklist, as it now stands (`steps`)."""
    verified: bool = False
    evidence: tuple[str, ...] = ()
    """With `verified`, what the turn's outcome said (`ended`)."""
    call: ToolCall | None = None
    envelope: dict[str, Any] = field(default_factory=dict)
    """With `call`, what was sent and what came of it. The result's text is in the `message` that follows."""
    seal: str = ""

    def dumps(self) -> bytes:
        return json.dumps({key: value for key, value in asdict(self).items() if value}, separators=(",", ":")).encode()


def line_for(event: events.Event | None) -> LogLine | None:
    """None for an event that no log keeps. Steps are logged as a whole checklist instead."""
    match event:
        case events.Added(message):
            return LogLine("message", messages=(message,))
        case events.Compacted(messages=messages):
            return LogLine("compacted", messages=messages)
        case events.Used(usage):
            return LogLine("usage", usage=usage)
        case events.Replied(call, _, envelope):
            return LogLine("call", call=call, envelope=envelope)
        case events.Noted(text):
            return LogLine("note", text=text)
        case events.Nudged(how) | events.Rescued(how):
            return LogLine("rescue", text=how)
    return None


def read(data: bytes) -> Iterator[LogLine | None]:
    """None stands for a damaged line, such as one that a crash tore."""
    for line in filter(bytes.strip, data.splitlines()):
        try:
            yield records.loads(LogLine, line)
        except ValueError:
            yield None


def messages(lines: Iterable[LogLine]) -> list[Message]:
    """What the model sees."""
    found: list[Message] = []
    for line in lines:
        if line.type == "compacted":
            found.clear()
        found += line.messages
    return found
