"""What has really happened since the last request, judged by the tools' replies and never by the model's words."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from agentic_workspace.actions import Reply
from agentic_workspace.agent.events import Replied
from agentic_workspace.agent.suspects.sources import PROSE
from agentic_workspace.features.commands.checks import runners
from agentic_workspace.llm import ToolCall

MAX_CALLS_A_REPLY = 12
MAX_IDLE_ROUNDS = 5
_NO_CHANGE = ("edit.preview", "edit.show", "edit.list")
_FUMBLES = ("INVALID_INPUT", "NO_MATCH", "AMBIGUOUS_MATCH")


@dataclass
class Turn:
    request: str = ""
    calls: int = 0
    last: Reply | None = None
    acted: bool = False
    """It did more than look."""
    edited: bool = False
    edited_code: bool = False
    ran_command: bool = False
    fumbles: int = 0
    """Edits that were refused for their form, and calls that could not be read, since an edit last landed."""
    saw_failure: bool = False
    """A check failed, and code was edited after that."""
    marker: int = 0
    """Of the transactions, when the turn began."""
    intent: str = ""
    """One of `intents.KINDS`. It is empty until the model has had to be asked."""
    may_test: bool | None = None
    was_guided: bool = False
    flaw: str = ""
    """What the last edit or test run left plainly wrong."""
    held: bool = False
    """A call of the last reply was held back."""
    idle_rounds: int = 0
    answers: list[str] = field(default_factory=list)
    """What the model has said since its last call."""
    nudges: list[str] = field(default_factory=list)
    must_call: str = ""
    """As the last nudge asked, for one reply."""
    repairs: int = 0
    _is_failing: bool = False
    _seen: set[str] = field(default_factory=set)
    _changes: set[str] = field(default_factory=set)
    _known_paths: set[str] = field(default_factory=set)

    @classmethod
    def recalled(cls, replies: Iterable[Replied]) -> "Turn":
        turn = cls()
        turn.saw_round([(event.call, event.reply) for event in replies])
        return turn

    @property
    def stalled(self) -> bool:
        return self.idle_rounds >= MAX_IDLE_ROUNDS

    def resumed(self) -> "Turn":
        """The same turn after news from outside, such as a decision: what was tried before is worth trying again.

        After a denial, doing nothing may be just what the user wants, so it counts as having acted.
        """
        fresh = replace(self, last=None, held=False, must_call="", idle_rounds=0, answers=[], nudges=[], _seen=set())
        return replace(fresh, acted=True)

    def objection(self, call: ToolCall, earlier: Sequence[tuple[ToolCall, Reply]]) -> str:
        """Why `call` should not run after the `earlier` ones of the same reply, whose results are still unseen."""
        if len(earlier) >= MAX_CALLS_A_REPLY:
            return f"Not run: at most {MAX_CALLS_A_REPLY} calls run at a time."
        if any(_key(call) == _key(other) for other, _ in earlier[-1:]):
            return "Not run: it repeats the call before it."
        if "inspect" in call.name:
            return ""
        if self.held or any(not reply.ok and reply.operation.startswith("edit") for _, reply in earlier):
            return "Not run, because an earlier call was not done."
        looked = {_path(other) for other, reply in earlier if reply.operation in ("inspect.read", "inspect.search")}
        creates = (call.parsed() or {}).get("action") in ("create", "mkdir")
        if "edit" in call.name and not creates and _path(call) and _path(call) in looked - self._known_paths:
            self.held = True
            return f"Not run: you wrote this before you saw {_path(call)}. Send the edit now, with the real text."
        return ""

    def saw_round(self, results: Sequence[tuple[ToolCall, Reply]]) -> None:
        progress = [self._saw(call, reply) for call, reply in results]
        self.idle_rounds = 0 if any(progress) else self.idle_rounds + 1
        self.answers.clear()

    def saw_check(self, reply: Reply) -> None:
        """For a check that the loop ran by itself."""
        self.calls += 1
        self._is_failing |= bool(reply.ok and reply.data.get("exitCode"))

    def _saw(self, call: ToolCall, reply: Reply) -> bool:
        """Whether it was progress: something new that worked, or waiting for a job."""
        self.calls, self.last = self.calls + 1, reply
        self.fumbles += not reply.ok and reply.operation.startswith("edit") and reply.refusal.code in _FUMBLES
        if not reply.ok or reply.waiting:
            return False
        key, operation, data = _key(call), reply.operation, reply.data
        self.acted |= not operation.startswith(("inspect.", "plan."))
        if operation == "inspect.read":
            self._known_paths.add(_path(call))
        if operation.startswith("edit.") and operation not in _NO_CHANGE and _landed(reply):
            self.edited, self.fumbles = True, 0
            self.flaw = next(iter(reply.syntax_errors), "")
            self.edited_code |= not all(name.endswith(PROSE) for name in data.get("files", ()))
            self.saw_failure |= self._is_failing
            if key not in self._changes:
                self._changes.add(key)
                self._seen = set(self._changes) - {key}  # After a new change, reads and tests are worth repeating.
        elif data.get("noTests"):
            self.flaw = self.flaw or "No test was found, so none has passed."
        elif (
            operation.startswith("command.") and data.get("status") != "cancelled" and data.get("exitCode") is not None
        ):
            self.ran_command, self.flaw = True, ""
            is_check = operation == "command.check" or runners.identify(str((call.parsed() or {}).get("command", "")))
            self._is_failing |= bool(is_check and data["exitCode"])
        new = key not in self._seen
        self._seen.add(key)
        return new or (operation.endswith(".status") and data.get("status") == "running")


def _landed(reply: Reply) -> bool:
    return reply.data.get("status") not in ("planned", "pending_approval") and not reply.data.get("dryRun")


def _key(call: ToolCall) -> str:
    return call.name + json.dumps(call.parsed() or call.arguments, sort_keys=True)


def _path(call: ToolCall) -> str:
    arguments = call.parsed() or {}
    return (
        str(arguments.get("path") or arguments.get("file_path") or "").replace("\\", "/").removeprefix("./").lstrip("/")
    )
