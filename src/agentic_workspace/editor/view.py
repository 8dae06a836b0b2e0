"""Shows a chat in an editor, as `Screen` does in a terminal."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Literal

from acp import schema

from agentic_workspace.agent import events
from agentic_workspace.approvals import Request
from agentic_workspace.boards import Board, storage
from agentic_workspace.chat import lines
from agentic_workspace.chat.engine import Chat
from agentic_workspace.chat.transcript import fenced
from agentic_workspace.editor import parts
from agentic_workspace.editor.line import Line
from agentic_workspace.errors import Refusal
from agentic_workspace.files.display import visible, visible_line
from agentic_workspace.llm.families import CALL_MARKS


class View:
    chat: Chat

    def __init__(self, line: Line) -> None:
        self._line = line
        self.seen: set[str] = set()
        self.draft = ""
        self._question: Request | None = None
        self._offered = ""
        self._calls: dict[str, str] = {}
        """The shown call that each request came from."""
        self._current = self._accepted = ""
        self._held, self._is_printed_call, self._has_begun = "", False, False

    def say(self, text: str, style: str = "", indent: int = 0) -> None:
        is_plain = "\n" not in text and not set(text) & set("<[*")
        self._write(f"{visible(text) if is_plain else fenced(visible(text))}\n\n")

    def note(self, text: str) -> None:
        self.say(text)

    def warn(self, text: str) -> None:
        self.say(text)

    def prose(self, text: str) -> None:
        self._write(f"{text}\n\n")

    def diff(self, diff: str) -> None:
        self.prose(fenced(visible(diff).rstrip("\n"), "diff"))

    def board(self, board: Board) -> None:
        self._line.send(parts.board(board))

    def commands(self, described: Mapping[str, str]) -> None:
        self.say("\n".join(f"{name:<12}{text}" for name, text in described.items()))

    def status(self) -> str:
        return ""

    def confirm(self, question: str) -> bool:
        call = schema.ToolCallUpdate(tool_call_id=_new_id(), title=visible_line(question))
        return self._line.choose(call, parts.options()) == "allow"

    def request(self, request: Request) -> None:
        self._question = request

    def allows_once(self) -> str:
        """It is asked like any other request, so that `always` is on offer too."""
        if self._offered and (request := self.chat.book.get(self._offered)).status == "offered":
            self._question = request
        return ""

    def next_question(self) -> Request | None:
        question, self._question = self._question, None
        return question

    def put(self, request: Request) -> str:
        """The option that the user chose, or nothing."""
        id = self._calls.pop(request.id, "") or _new_id()
        choice = self._line.choose(parts.question(self.chat, id, request), parts.options(request))
        self.seen.add(request.id)
        if choice in ("", "reject"):
            self._end_call(id, "failed")
        elif request.is_plan:
            self._end_call(id, "completed")
            self._line.send(parts.plan((step, "todo") for step in request.steps))
        else:
            self._accepted = id
        return choice

    @contextmanager
    def working(self) -> Iterator[None]:
        self._offered, self._question = "", None
        try:
            yield
        finally:
            self._flush()
            if unmade := self._accepted:
                self._accepted = ""
                self._end_call(unmade, "failed")

    def show(self, event: events.Event) -> None:
        if isinstance(event, events.Thinking):
            self._line.send(schema.AgentThoughtChunk(content=parts.text(event.text)))
        elif isinstance(event, events.Text):
            self._stream(event.text)
        elif isinstance(event, events.Rescued):
            self._is_printed_call = event.how != "held"
        elif isinstance(event, events.Used):
            used = event.usage.prompt_tokens + event.usage.output_tokens
            self._line.send(schema.UsageUpdate(used=used, size=event.context))
        elif isinstance(event, events.Asked) or (isinstance(event, events.Added) and event.message.origin == "model"):
            self._flush()
        elif isinstance(event, events.Called):
            self._called(event)
        elif isinstance(event, events.Replied):
            self._replied(event)
        elif text := lines.aside(event):
            self._flush()
            self.say(text)

    def _write(self, text: str) -> None:
        self._line.send(schema.AgentMessageChunk(content=parts.text(text)))

    def _stream(self, piece: str) -> None:
        """What is sent cannot be taken back, so text is held from where a printed call may begin."""
        self._held += piece
        if self._held.startswith(CALL_MARKS):
            return
        sure = next((at for at in range(len(self._held)) if _may_be_a_mark(self._held, at)), len(self._held))
        if sure:
            self._write(self._held[:sure])
            self._held, self._has_begun = self._held[sure:], True

    def _flush(self) -> None:
        rest = "" if self._is_printed_call else self._held
        if rest or self._has_begun:
            self.prose(rest)
        self._held, self._is_printed_call, self._has_begun = "", False, False

    def _called(self, event: events.Called) -> None:
        """An accepted call goes on in the place where it was asked for. Servers may give two calls one id."""
        self._flush()
        self._current, self._accepted = self._accepted, ""
        if self._current:
            self._line.send(schema.ToolCallProgress(tool_call_id=self._current, status="in_progress"))
        else:
            self._current = _new_id()
            self._line.send(parts.started(self._current, event.call))

    def _replied(self, event: events.Replied) -> None:
        reply, content = event.reply, list[Any]()
        self._offered = reply.offered.get("id", self._offered)
        if request := reply.waiting or reply.offered.get("id"):
            self._calls[request] = self._current
        if reply.waiting:
            return self._line.send(schema.ToolCallProgress(tool_call_id=self._current, status="pending"))
        with suppress(Refusal, OSError):
            if id := reply.data.get("transactionId"):
                content = parts.diffs(self.chat, id)[0]
            if reply.operation.startswith("tasks.") and (id := reply.data.get("boardId")):
                self.board(storage.get(self.chat.store, id))
        status: Literal["completed", "failed"] = "completed" if lines.went_well(event) else "failed"
        return self._end_call(self._current, status, [*content, parts.verbatim(reply.text)])

    def _end_call(self, id: str, status: Literal["completed", "failed"], content: list[Any] | None = None) -> None:
        self._line.send(schema.ToolCallProgress(tool_call_id=id, status=status, content=content))


def _may_be_a_mark(text: str, at: int) -> bool:
    return text[at] in "<[" and any(mark.startswith(text[at : at + len(mark)]) for mark in CALL_MARKS)


def _new_id() -> str:
    return f"call_{secrets.token_hex(6)}"
