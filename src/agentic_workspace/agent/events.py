"""What the loop tells its caller as it goes. `Added` and `Compacted` alone rebuild the conversation."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, cast, get_args

from agentic_workspace.actions import Reply
from agentic_workspace.agent.conversation import Message
from agentic_workspace.llm import ToolCall, Usage
from agentic_workspace.llm.completion import Drafting as Drafting
from agentic_workspace.llm.completion import Reading as Reading
from agentic_workspace.store import records


@dataclass(frozen=True)
class Text:
    """A piece of the reply as it streams. A call printed as text shows here, but not in the message added after."""

    text: str


@dataclass(frozen=True)
class Thinking:
    text: str


@dataclass(frozen=True)
class Added:
    message: Message


@dataclass(frozen=True)
class Called:
    """A call is about to run."""

    call: ToolCall


@dataclass(frozen=True)
class Replied:
    call: ToolCall
    text: str
    envelope: dict[str, Any]

    @property
    def reply(self) -> Reply:
        return Reply(self.text, self.envelope)


@dataclass(frozen=True)
class Used:
    """One request was answered. Where the server counts no tokens, these are estimates."""

    usage: Usage
    context: int


@dataclass(frozen=True)
class Compacted:
    """`messages` take the place of the whole history. `before` and `after` are in tokens."""

    how: Literal["shrunk", "folded", "summarised"]
    before: int
    after: int
    messages: tuple[Message, ...]


@dataclass(frozen=True)
class Nudged:
    """The model was sent back to work; the words follow in an `Added`."""

    reason: str


@dataclass(frozen=True)
class Rescued:
    """A call was `printed` as text, `retried` under a schema, or `held` back unrun."""

    how: Literal["printed", "retried", "held"]


@dataclass(frozen=True)
class Asked:
    """The model answered one question in a context of its own. Neither enters the conversation."""

    prompt: str
    answer: str


@dataclass(frozen=True)
class Noted:
    """A word for the user on how guided work is going."""

    text: str


StepStatus = Literal["done", "failed", "skipped"]


@dataclass(frozen=True)
class StepsListed:
    """The request was split into these steps. A view draws them as a checklist, numbered from 1."""

    titles: tuple[str, ...]


@dataclass(frozen=True)
class StepStarted:
    number: int
    title: str


@dataclass(frozen=True)
class StepEnded:
    """A step that was skipped ends without having started."""

    number: int
    title: str
    status: StepStatus
    evidence: str = ""
    """What shows that the step worked, or why it did not."""


Passing = Text | Thinking | Called | Reading | Drafting
"""These only show what is under way, and no log keeps them."""
StepEvent = StepsListed | StepStarted | StepEnded
Event = Passing | Added | Replied | Used | Compacted | Nudged | Rescued | Asked | Noted | StepEvent
# Runs from earlier releases logged these, each with its `type`.
records.record("run-event", "runs/run_*/events.ndjson")(cast(type, Event))
Listener = Callable[[Event], None]
Status = Literal["done", "waiting", "cancelled", "stalled", "out_of_rounds", "failed"]
CALL_LIMIT = "It reached its limit of tool calls."


@dataclass(frozen=True)
class Outcome:
    status: Status
    text: str = ""
    """The model's answer, if it gave one."""
    reason: str = ""
    """Why it is not done; or, when it is, what was left unverified."""
    waiting: str = ""
    """The id of the plan or approval that waits for the user."""
    verified: bool = False
    """Whether evidence about the request itself shows that it was met."""
    evidence: tuple[str, ...] = ()
    """What we ran or checked, and what it showed."""


_TYPES = {kind.__name__.lower(): kind for kind in get_args(Event)}


def from_json(value: object) -> Event | None:
    """None for whatever is not one of these events, so that a log may hold other lines, and damaged ones."""
    kind = _TYPES.get(str(value.get("type"))) if isinstance(value, dict) else None
    try:
        return records.loads(kind, json.dumps(value).encode()) if kind else None
    except ValueError:
        return None


def replay(events: Iterable[Event | None]) -> list[Message]:
    messages: list[Message] = []
    for event in events:
        if isinstance(event, Added):
            messages.append(event.message)
        elif isinstance(event, Compacted):
            messages = list(event.messages)
    return messages
