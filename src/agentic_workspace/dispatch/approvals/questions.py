"""Asking the user at the moment of a call, and remembering what they allow for the rest of the task."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agentic_workspace.base.settings import Settings
from agentic_workspace.dispatch.approvals import decisions, gate, rules
from agentic_workspace.dispatch.approvals.decisions import Answer, Decision
from agentic_workspace.dispatch.approvals.request import Request
from agentic_workspace.dispatch.approvals.store import ApprovalStore
from agentic_workspace.errors import Refusal

Ask = Callable[[Request], Decision | None]
"""Shows a request and waits for the answer. None means that the user left it open, or decided it elsewhere."""
LABEL_CHARS = 60
_FOR_THE_TASK = {
    "edit": ("all edits", {"edit"}),
    "command": ("all commands", {"command", "git"}),
    "git": ("all git changes", {"git"}),
    "web": ("all web requests", {"web"}),
}


def choices(request: Request, settings: Settings) -> dict[Answer, str]:
    """The answers that make sense for a request, each with a label."""
    found: dict[Answer, str] = {"yes": "yes"}
    is_exception = request.status == "offered" and not request.programs
    if request.kind in _FOR_THE_TASK and not (
        request.destructive or is_exception or request.kind in settings.always_ask
    ):
        programs = f", with {', '.join(request.programs)}," if request.programs else ""
        found["task"] = f"{_FOR_THE_TASK[request.kind][0]}{programs} for this task"
    with suppress(Refusal):
        rule = rules.rule_for(request)
        is_readable = len(rule) <= LABEL_CHARS and "'" not in rule  # The request itself shows it as it was typed.
        found["always"] = f"always allow {rule if is_readable else 'this command'}"
    return found | {"no": "no"}


class Questions:
    """One session's. An app that can wait for the user inside a call sets `ask`."""

    def __init__(self) -> None:
        self.ask: Ask | None = None
        self._one_at_a_time = threading.Lock()
        self._kinds: frozenset[str] = frozenset()
        self._programs: tuple[str, ...] = ()
        self._last_call = time.monotonic()
        self._situation: tuple[Path, str] | None = None

    def user(self, has_dialogs: bool) -> gate.User:
        return gate.User(has_dialogs or self.ask is not None, self._kinds)

    def begin_call(self, root: Path, settings: Settings) -> None:
        """What was allowed for a task lapses as a plan does, and also when the folder or the mode changes."""
        is_idle = time.monotonic() - self._last_call > settings.idle_minutes * 60
        if is_idle or self._situation != (root, settings.permission_mode):
            self.end_task()
        self._last_call, self._situation = time.monotonic(), (root, settings.permission_mode)

    def with_task_programs(self, settings: Settings) -> Settings:
        if not self._programs:
            return settings
        return replace(settings, allowed_executables=(*settings.allowed_executables, *self._programs))

    def end_task(self) -> None:
        self._kinds, self._programs = frozenset(), ()

    def allow_for_task(self, request: Request) -> None:
        if request.kind in _FOR_THE_TASK and not request.destructive:
            self._kinds |= _FOR_THE_TASK[request.kind][1]
            self._programs += tuple(request.programs)
            self._last_call = time.monotonic()

    def put(self, approvals: ApprovalStore, id: str) -> Request:
        """Asks the user, and then does as `record`."""
        with self._one_at_a_time:
            request = approvals.get(id)
            decision = self.ask(request) if self.ask and request.is_undecided else None
            return self.record(approvals, id, decision, via="chat")

    def record(self, approvals: ApprovalStore, id: str, decision: Decision | None, via: str) -> Request:
        """Gives the request, accepted or still undecided. If the call must not go on, it refuses.

        A decision that was made elsewhere meanwhile stands, except that a no takes back an acceptance.
        """
        request = approvals.get(id)
        is_no = decision is not None and decision.answer == "no"
        if decision and not is_no and request.is_undecided and decisions.staleness(approvals, request):
            with approvals.store.lock():
                approvals.update(approvals.get(id), status="superseded")
            raise Refusal("STALE", "A file changed while the user was asked. Read it, then send the edit again.")
        if decision and (request.is_undecided or (is_no and request.status == "accepted")):
            request, _ = decisions.decide(approvals, id, decision, via)
            if decision.answer == "task":
                self.allow_for_task(request)
        if request.status == "denied":
            raise gate.denial(request)
        if request.status != "accepted" and not request.is_undecided:
            raise Refusal("STALE", f"{id} became {request.status} while the user was asked. This call did nothing.")
        return request
