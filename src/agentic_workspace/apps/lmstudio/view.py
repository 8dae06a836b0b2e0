"""Shows a chat as LM Studio's blocks, and asks through its permission prompt."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

from agentic_workspace.agent import events
from agentic_workspace.agent.checklist import Checklist, Step
from agentic_workspace.apps.chat import lines
from agentic_workspace.apps.chat.window import Window
from agentic_workspace.apps.lmstudio import history
from agentic_workspace.apps.lmstudio.line import Line
from agentic_workspace.apps.slash.command import Place
from agentic_workspace.base.texts.display import sendable, visible, visible_line
from agentic_workspace.base.texts.words import clip
from agentic_workspace.dispatch.approvals import Request
from agentic_workspace.dispatch.approvals.decisions import Decision
from agentic_workspace.errors import Refusal
from agentic_workspace.features.boards import Board
from agentic_workspace.store import transactions

MAX_DIFF_CHARS = 100_000
_STEP_STATUSES = {"todo": "waiting", "doing": "loading", "done": "done", "failed": "error", "skipped": "canceled"}


class View(Window):
    place: Place = "lmstudio"

    def __init__(self, line: Line) -> None:
        super().__init__()
        self._line = line
        self._count = 0
        self._started: dict[str, float] = {}
        """The calls that are shown with no result yet."""
        self._previewed = ""

    def board(self, board: Board) -> None:
        self.say("\n".join(f"{item.status:<8}{item.label()}" for item in board.items))

    def show_steps(self, checklist: Checklist, changed: Sequence[Step]) -> None:
        """Each step is a status line, which the plugin updates in place."""
        self._flush()
        for step in changed:
            state = {"status": _STEP_STATUSES[step.status], "text": visible_line(step.line().partition(" ")[2])}
            self._line.send("step", key=f"{step.number} {step.title}", state=state)

    def confirm(self, question: str) -> bool:
        name, parameters = "confirm", {"question": visible_line(question)}
        id = self._open(name, parameters)
        is_yes = self._prompt(id, name, parameters) == Decision("yes")
        self._close_call(id, "completed" if is_yes else "failed")
        return is_yes

    def _write(self, text: str) -> None:
        self._line.send("text", text=sendable(text))

    def _think(self, text: str) -> None:
        self._line.send("thinking", text=sendable(text))

    def _ask(self, request: Request, id: str) -> tuple[str, Decision | None]:
        parameters = {"id": request.id, "title": visible_line(request.title)}
        if request.destructive:
            parameters["destructive"] = visible_line(f"It would {request.destructive}.")
        self._preview(request)
        # Should LM Studio ever remember a yes for a name, that must not cover what is destructive or was refused.
        is_grave = request.destructive or request.status == "offered"
        name = f"accept_{request.id if is_grave else request.kind}"
        self._previewed = str(request.resume.get("arguments", {}).get("transaction_id", ""))
        id = id if id in self._started else self._open(name, parameters)
        return id, self._prompt(id, name, parameters)

    def _prompt(self, id: str, name: str, parameters: dict[str, str]) -> Decision | None:
        self._status(id, "confirmingToolCall")
        answer = self._line.ask(callId=int(id), name=name, parameters=parameters)
        if answer.get("type") == "deny":
            self._finish(id, "Denied.", "toolCallDenied", denyReason=(reason := answer.get("denyReason") or ""))
            return Decision("no", reason)
        if answer.get("toolArgsOverride") not in (None, parameters):
            self.say("Nothing was decided, since the request cannot be edited there. Type /accept, or /deny REASON.")
            return None
        return Decision("yes") if answer.get("type") == "allow" else None

    def _begin_call(self, event: events.Called, accepted: str) -> str:
        id = accepted or self._open(visible_line(event.call.name), event.call.parsed() or {})
        self._status(id, "callingTool")
        return id

    def _end_call(self, id: str, event: events.Replied) -> None:
        reply = event.reply
        if reply.waiting:
            return
        if lines.went_well(event):
            self._succeed(id, reply.text)
        else:
            self._finish(id, reply.text, "toolCallFailed", error=clip(reply.envelope["summary"], 200))
        with suppress(Refusal, OSError):
            if transaction := reply.data.get("transactionId"):
                self._changed(transactions.get(self.chat.store, transaction), reply.operation)

    def _changed(self, transaction: transactions.Transaction, operation: str) -> None:
        if transaction.status != "committed" or operation in ("edit.show", "edit.list"):
            return
        history.note_change(self.chat.log, transaction.id)
        if transaction.id == self._previewed:
            return
        diff = transactions.diff(self.chat.store, transaction.id, self.chat.workspace.is_secret)
        self.diff(diff[:MAX_DIFF_CHARS])
        if len(diff) > MAX_DIFF_CHARS:
            self.say(f"For all of it: /diff {transaction.id}")

    def _close_call(self, id: str, status: Literal["completed", "failed"]) -> None:
        if status == "completed":
            self._succeed(id, "Accepted.")
        else:
            self._finish(id, "Not done.", "toolCallFailed", error="Not done.")

    def _open(self, name: str, parameters: dict[str, Any]) -> str:
        self._count += 1
        self._started[id := str(self._count)] = time.monotonic()
        self._line.send("call", callId=self._count, name=name, parameters=parameters)
        return id

    def _succeed(self, id: str, result: str) -> None:
        seconds = time.monotonic() - self._started[id]
        self._finish(id, result, "toolCallSucceeded", timeMs=round(seconds * 1000))

    def _finish(self, id: str, result: str, status: str, **details: object) -> None:
        if self._started.pop(id, None) is not None:
            self._status(id, status, **details)
            self._line.send("result", callId=int(id), content=visible(result))

    def _status(self, id: str, status: str, **details: object) -> None:
        self._line.send("status", callId=int(id), status={"type": status, **details})
