"""What guided work has done so far. It is saved when the work pauses, so that any process can replay it and go on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from agentic_workspace.agent.conversation import Message
from agentic_workspace.store import records


@dataclass(frozen=True)
class Record:
    """How one recorded action ended."""

    digest: str
    """Of the action's name and arguments. A replay that reaches another action here has gone astray."""
    ending: Literal["returned", "unusable", "denied"]
    value: str
    """The result as JSON, or the reason for any other ending."""


@dataclass
class Journal:
    request: str
    records: list[Record]
    kind: str = ""
    """Set when the tool loop hands over a request whose kind it already knows."""
    repairs: int = 0
    """The attempts that the tool loop had already made."""
    additions: list[str] = field(default_factory=list)
    """What the user has said since the request: typed while we worked, or given with a decision."""
    waiting: str = ""
    """The id of the plan or approval that the work waits for."""
    plan: str = ""
    """The id of the plan that this work proposed."""
    marker: int = 0
    """Where the history of the files stood when the work began."""
    parked: str = ""
    """The id of the attempt that was under way when the work paused."""

    def saved(self) -> Message:
        return Message("note", "Guided work is paused.", progress=records.dumps(self).decode())


def paused(messages: Sequence[Message]) -> Journal | None:
    """The journal of paused work, if only notes, such as the user's decision, have come since.

    A journal that cannot be read counts as none, so its request starts again.
    """
    for message in reversed(messages):
        if message.origin != "note":
            break
        if message.progress:
            try:
                return records.loads(Journal, message.progress.encode())
            except ValueError:
                break
    return None
