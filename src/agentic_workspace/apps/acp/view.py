"""Shows a chat in an editor, as `Screen` does in a terminal."""

import secrets
from contextlib import suppress
from typing import Any, Literal

from acp import schema

from agentic_workspace.agent import events
from agentic_workspace.apps.acp import parts
from agentic_workspace.apps.acp.line import Line
from agentic_workspace.apps.chat import lines
from agentic_workspace.apps.chat.window import Window
from agentic_workspace.apps.slash.command import Place
from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.dispatch.approvals import Request
from agentic_workspace.dispatch.approvals.decisions import Decision
from agentic_workspace.errors import Refusal
from agentic_workspace.features.boards import Board, storage

_DECISIONS = {"allow": Decision("yes"), "always": Decision("always"), "reject": Decision("no")}


class View(Window):
    place: Place = "editor"

    def __init__(self, line: Line) -> None:
        super().__init__()
        self._line = line

    def board(self, board: Board) -> None:
        self._line.send(parts.plan((item.label(), item.status) for item in board.items))

    def confirm(self, question: str) -> bool:
        call = schema.ToolCallUpdate(tool_call_id=_new_id(), title=visible_line(question))
        return self._line.choose(call, parts.options()) == "allow"

    def show(self, event: events.Event) -> None:
        if isinstance(event, events.Used):
            used = event.usage.prompt_tokens + event.usage.output_tokens
            self._line.send(schema.UsageUpdate(used=used, size=event.context))
        super().show(event)

    def _write(self, text: str) -> None:
        self._line.send(schema.AgentMessageChunk(content=parts.text(text)))

    def _think(self, text: str) -> None:
        self._line.send(schema.AgentThoughtChunk(content=parts.text(text)))

    def _ask(self, request: Request, id: str) -> tuple[str, Decision | None]:
        id = id or _new_id()
        option = self._line.choose(parts.question(self.chat, id, request), parts.options(request))
        if request.is_plan and option == "allow":
            self._line.send(parts.plan((step, "todo") for step in request.steps))
        return id, _DECISIONS.get(option)

    def _begin_call(self, event: events.Called, accepted: str) -> str:
        """The id is ours, since a server may give two calls one id."""
        if accepted:
            self._line.send(schema.ToolCallProgress(tool_call_id=accepted, status="in_progress"))
            return accepted
        self._line.send(parts.started(id := _new_id(), event.call))
        return id

    def _end_call(self, id: str, event: events.Replied) -> None:
        reply, content = event.reply, list[Any]()
        if reply.waiting:
            return self._line.send(schema.ToolCallProgress(tool_call_id=id, status="pending"))
        with suppress(Refusal, OSError):
            if transaction := reply.data.get("transactionId"):
                content = parts.diffs(self.chat, transaction)[0]
            if reply.operation.startswith("tasks.") and (board := reply.data.get("boardId")):
                self.board(storage.get(self.chat.store, board))
        status: Literal["completed", "failed"] = "completed" if lines.went_well(event) else "failed"
        content.append(parts.verbatim(reply.text))
        return self._line.send(schema.ToolCallProgress(tool_call_id=id, status=status, content=content))

    def _close_call(self, id: str, status: Literal["completed", "failed"]) -> None:
        self._line.send(schema.ToolCallProgress(tool_call_id=id, status=status))


def _new_id() -> str:
    return f"call_{secrets.token_hex(6)}"
