"""Shows a chat in an editor, as `Screen` does in a terminal."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

from acp import schema

from agentic_workspace.agent import events
from agentic_workspace.agent.checklist import Checklist, Step
from agentic_workspace.apps.acp import parts
from agentic_workspace.apps.acp.line import Line
from agentic_workspace.apps.chat import lines
from agentic_workspace.apps.chat.window import Window
from agentic_workspace.apps.slash.command import Place
from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.dispatch.approvals import Request, questions
from agentic_workspace.dispatch.approvals.decisions import Decision
from agentic_workspace.errors import Refusal
from agentic_workspace.features.boards import Board, storage


class View(Window):
    place: Place = "editor"

    def __init__(self, line: Line) -> None:
        super().__init__()
        self._line = line
        self.begin_message()

    def begin_message(self) -> None:
        self.failure = ""
        self.was_cut_off = False
        """Whether the model was last sent back to work because its reply had reached the cap."""

    def say(self, text: str, style: str = "", indent: int = 0) -> None:
        if style == "red":
            self.failure = text
        super().say(text, style, indent)

    def show_steps(self, checklist: Checklist, changed: Sequence[Step]) -> None:
        """The protocol has no status for a step that failed or was skipped, so the step's own words say so."""
        self._line.send(parts.plan((step.line(), step.status) for step in checklist))
        # Not every editor draws plans, and none keeps them in the transcript.
        if ended := [step for step in changed if step.status not in ("todo", "doing")]:
            super().show_steps(checklist, ended)

    def board(self, board: Board) -> None:
        self._line.send(parts.plan((item.label(), item.status) for item in board.items))

    def confirm(self, question: str) -> bool:
        call = schema.ToolCallUpdate(tool_call_id=_new_id(), title=visible_line(question))
        is_yes = self._line.choose(call, parts.options({"yes": "yes", "no": "no"})) == "yes"
        self._close_call(call.tool_call_id, "completed" if is_yes else "failed")
        return is_yes

    def show(self, event: events.Event) -> None:
        if isinstance(event, events.Used):
            used = event.usage.prompt_tokens + event.usage.output_tokens
            self._line.send(schema.UsageUpdate(used=used, size=event.context))
        elif isinstance(event, events.Nudged):
            self.was_cut_off = event.reason == "cut_off"
        super().show(event)

    def _write(self, text: str) -> None:
        self._line.send(schema.AgentMessageChunk(content=parts.text(text)))

    def _think(self, text: str) -> None:
        self._line.send(schema.AgentThoughtChunk(content=parts.text(text)))

    def _ask(self, request: Request, id: str) -> tuple[str, Decision | None]:
        self._preview(request)  # An editor may show no more of a permission request than its title.
        id, choices = id or _new_id(), questions.choices(request, self.chat.settings)
        option = self._line.choose(parts.question(self.chat, id, request), parts.options(choices))
        if request.is_plan and option == "yes" and not self.chat.checklist:
            self._line.send(parts.plan((step, "todo") for step in request.steps))
        return id, next((Decision(answer) for answer in choices if answer == option), None)

    def _begin_call(self, event: events.Called, accepted: str) -> str:
        """The id is ours, since a server may give two calls one id."""
        if accepted:
            self._line.send(schema.ToolCallProgress(tool_call_id=accepted, status="in_progress"))
            return accepted
        self._line.send(parts.started(id := _new_id(), event.call, self.chat.source.root()))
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
