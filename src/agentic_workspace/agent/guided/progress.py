"""How far guided work has got. It is saved whenever the work pauses, so another process can go on with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from agentic_workspace.agent.conversation import Message
from agentic_workspace.agent.suspects.tally import Tally
from agentic_workspace.store import records

Operation = dict[str, Any]
"""A step of `workspace_edit apply`."""


@dataclass(frozen=True)
class TestRun:
    command: str
    job: str
    green: bool
    tally: Tally
    seconds: float
    hung: bool = False

    def improves_on(self, before: "TestRun") -> bool:
        """Green must not have come about by running fewer tests."""
        if not self.green:
            return self.tally.beats(before.tally)
        if self.tally.passed is None:
            return before.tally.passed is None or before.hung  # A runner that counted before has been cut short.
        return self.tally.passed > (before.tally.passed or 0)

    def spoils(self, before: "TestRun") -> bool:
        return not self.green and (before.green or self.tally.broke(before.tally))

    def words(self) -> str:
        counts = "it did not end" if self.hung else self.tally.words()
        return f"`{self.command}` {'passes' if self.green else 'fails'}{counts and f' ({counts})'}"


@dataclass
class Trial:
    """An edit on its way: drafted, then applied, then tested."""

    operations: list[Operation]
    label: str
    transaction: str = ""
    tested: TestRun | None = None
    errors: list[str] = field(default_factory=list)
    """The new ones that a language server found."""


@dataclass
class Progress:
    request: str
    fixing: bool
    """A fault is to be mended, so failing tests say what to do."""
    background: str = ""
    """The exchange before the request, to which it may refer."""
    may_test: bool | None = None
    plan: str = ""
    """The plan that this work proposed."""
    waiting: str = ""
    began: bool = False
    first: TestRun | None = None
    """Before any edit."""
    best: TestRun | None = None
    """Of the files as they stand, a trial aside."""
    files: list[str] = field(default_factory=list)
    """Those that a change is to write."""
    drafts: dict[str, Operation] = field(default_factory=dict)
    examples: list[str] = field(default_factory=list)
    """Files of tests that were made of examples. Shown a failure, a model would bend them to fit the program."""
    errors: list[str] = field(default_factory=list)
    """Of an earlier draft, which was taken back for them."""
    trial: Trial | None = None
    kept: list[Trial] = field(default_factory=list)
    attempts: int = 0
    failures: int = 0
    misses: int = 0
    """Failures since the tests last improved."""
    tried: list[str] = field(default_factory=list)
    """The digest of each edit, so that none is tested twice."""

    def saved(self) -> Message:
        return Message("note", "Guided work is paused.", progress=records.dumps(self).decode())


def paused(messages: Sequence[Message]) -> Progress | None:
    """Only notes, such as the user's decision, may have come since."""
    for message in reversed(messages):
        if message.origin != "note":
            break
        if message.progress:
            try:
                return records.loads(Progress, message.progress.encode())
            except ValueError:
                break
    return None
