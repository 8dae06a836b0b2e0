"""The engine of guided work. A procedure is a plain function that acts only through a `Work`.

Whatever depends on the outside (the model, the files, a command) happens in a function marked `@recorded`. When a call
must wait for the user, the procedure is abandoned and its journal is saved. To go on, it runs again from the top, and
each recorded function returns what it returned before. So a procedure keeps its state in local variables, and must take
the same path whenever its recorded functions give the same results.
"""

import json
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, get_type_hints

from agentic_workspace.actions import Reply, digest_of
from agentic_workspace.agent.asking import Asker, Question
from agentic_workspace.agent.bench import Workbench
from agentic_workspace.agent.check import TOOL, Check
from agentic_workspace.agent.events import CALL_LIMIT, Called, Event, Noted, Outcome, Replied
from agentic_workspace.agent.guided.background import Background
from agentic_workspace.agent.guided.journal import Journal, Record
from agentic_workspace.agent.suspects.ranking import Spot
from agentic_workspace.agent.suspects.sources import Sources
from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import TOOL_PREFIX, Refusal
from agentic_workspace.llm import Cancelled, ToolCall
from agentic_workspace.store import Store, records, transactions

CALLS_AN_ATTEMPT = 4
P = ParamSpec("P")
T = TypeVar("T")


class Paused(Exception):
    """The work can go on later: after the user's decision, or with more rounds."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class Unusable(Exception):
    """A reply or an edit is of no use. The message is a clause that says why, such as "it changes nothing"."""


class Denied(Exception):
    """The user said no to a call. The message is their reason, and is empty if they gave none."""


@dataclass
class Work:
    journal: Journal
    bench: Workbench
    asker: Asker
    background: Background
    check: Check | None
    """The user's own check, which takes the place of the project's tests."""
    rounds: int
    calls: int
    """`rounds` and `calls` are what is left of each."""
    on_call: Callable[[ToolCall, Reply], None]
    listen: Callable[[], str]
    """Gives what the user has said since it was last called."""
    kept: list[Any] = field(default_factory=list)
    """The attempts that stand, oldest first."""
    attempt: str = ""
    """The id of the innermost attempt that is under way."""
    left_over: list[str] = field(default_factory=list)
    """What the dropped attempts could not take back."""
    denial: str | None = None
    """The user's reason, if they denied the call that the work was waiting for."""
    _position: int = 0
    _depth: int = 0

    def __post_init__(self) -> None:
        if not self.journal.records:
            self.journal.marker = transactions.marker(self.store)

    @property
    def settings(self) -> Settings:
        return self.asker.model.settings

    @property
    def store(self) -> Store:
        return Store(self.bench.workspace().root)

    @property
    def quietly(self) -> Asker:
        """For words that reach the user only in the report, once they have been checked."""
        return replace(self.asker, is_quiet=True)

    @property
    def is_replaying(self) -> bool:
        return self._position < len(self.journal.records)

    def has(self, tool: str) -> bool:
        return any(form.tool == tool for form in self.bench.forms())

    def asks_singly(self) -> bool:
        """Whether each command is put to the user. Optional runs are then left out."""
        return self.settings.permission_mode == "manual" or "command" in self.settings.always_ask

    def emit(self, event: Event) -> None:
        """A replay is silent, since the user has seen it all before."""
        if not self.is_replaying:
            self.asker.emit(event)

    def note(self, text: str) -> None:
        self.emit(Noted(text))

    def sources(self) -> Sources:
        """The files as they are now."""
        assert self._depth, "Files may be read only in a recorded function, or a replay would see later edits."
        return Sources(self.bench.workspace())

    def record(self, name: str, kind: Any, act: Callable[[], T], about: Sequence[object] = ()) -> T:
        """Does `act` once. A replay gets its result back as a `kind`, or the same `Unusable` or `Denied`."""
        if self._depth:
            return act()
        digest = digest_of(name, *about)[:16]
        if self._position == len(self.journal.records):
            self.journal.records.append(self._perform(digest, act))
        entry = self.journal.records[self._position]
        if entry.digest != digest:
            del self.journal.records[self._position :]
            self._position = 0
            raise Refusal("STALE", "The paused work cannot go on, because the settings or the program have changed.")
        self._position += 1
        if entry.ending == "unusable":
            raise Unusable(entry.value)
        if entry.ending == "denied":
            raise Denied(entry.value)
        result: T = records.loads(kind, entry.value.encode())
        return result

    def _perform(self, digest: str, act: Callable[[], object]) -> Record:
        self._depth += 1
        try:
            return Record(digest, "returned", records.dumps(act()).decode())
        except Unusable as why:
            return Record(digest, "unusable", str(why))
        except Denied as reason:
            return Record(digest, "denied", str(reason))
        finally:
            self._depth -= 1

    def ask(self, question: Question, about: str) -> Any:
        """The model's answer to a typed question, or None if it is in doubt."""
        return self.record(question.name, Any, lambda: self.asker.typed(question, about))

    def call(self, tool: str, **arguments: Any) -> Reply:
        """Makes an ordinary call, so hooks, the gate and the sandbox apply. Raises `Paused` or `Denied`."""

        def send() -> tuple[str, dict[str, Any]]:
            self._mind_denial()
            call = ToolCall.of(TOOL_PREFIX + tool, arguments)
            self.asker.emit(Called(call))
            # An edit is quick, and half of one is of no use.
            cancelled = threading.Event() if tool in ("edit", "plan") else self.asker.cancelled
            reply = self.bench.call(call.name, arguments, cancelled=cancelled)
            self.asker.emit(Replied(call, reply.text, reply.envelope))
            return self._answered(call, reply)

        return Reply(*self.record(tool, tuple[str, dict[str, Any]], send, [arguments["action"]]))

    def run(self, command: Check) -> Reply:
        """Runs a command to its end. Raises `Paused` or `Denied`."""

        def send() -> tuple[str, dict[str, Any]]:
            self._mind_denial()
            reply = command.run(self.bench, self.asker.emit, self.asker.cancelled)
            return self._answered(ToolCall("", TOOL, json.dumps({"command": command.command})), reply)

        return Reply(*self.record("run", tuple[str, dict[str, Any]], send, [command.command]))

    def may_show(self, spot: Spot) -> bool:
        """Reads the lines through a call, so that a hook can keep them from the model."""
        return self.call("inspect", action="read", path=spot.file, start_line=spot.first, end_line=spot.last).ok

    def mind_limits(self) -> None:
        """Limits bind only between edits, so that none is left untested."""
        if self.is_replaying:
            return
        if self.asker.cancelled.is_set():
            raise Cancelled
        if self.calls < CALLS_AN_ATTEMPT:
            raise Paused(Outcome("out_of_rounds", reason=CALL_LIMIT))

    def take_round(self) -> None:
        """Call it before asking the model to write."""
        self.mind_limits()
        if self.rounds <= 0:
            raise Paused(Outcome("out_of_rounds"))
        self.rounds -= 1
        if said := self.listen():
            self.journal.additions.append(said)

    def hear(self, said: str) -> None:
        """Adds what the user said with a decision to every later prompt."""
        if said:
            self.journal.additions.append(f"The user then said, and this comes first: {said}")

    def _denied(self, reason: str) -> Denied:
        self.hear(reason)
        return Denied(reason)

    def _mind_denial(self) -> None:
        if self.denial is not None:
            reason, self.denial = self.denial, None
            raise self._denied(reason)

    def _answered(self, call: ToolCall, reply: Reply) -> tuple[str, dict[str, Any]]:
        self.calls -= 1
        self.on_call(call, reply)
        if reply.waiting:
            raise Paused(Outcome("waiting", reason=reply.text, waiting=reply.waiting))
        if not reply.ok and reply.refusal.code == "DENIED":
            raise self._denied(reply.refusal.details.get("note", ""))
        return reply.text, reply.envelope


def recorded(function: Callable[Concatenate[Work, P], T]) -> Callable[Concatenate[Work, P], T]:
    """Runs a function once, and replays its result from then on.

    The result must survive JSON as the annotated type. The function must change none of its arguments, and if it pauses
    it runs again from its start, so it should make at most one gated call.
    """

    @wraps(function)
    def wrapper(work: Work, /, *args: P.args, **kwargs: P.kwargs) -> T:
        kind = get_type_hints(function)["return"]
        return work.record(function.__qualname__, kind, lambda: function(work, *args, **kwargs))

    return wrapper
