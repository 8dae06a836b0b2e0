"""A chat shown in another program's window, which renders Markdown and has a permission prompt of its own."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Literal

from agentic_workspace.agent import events
from agentic_workspace.agent.checklist import Checklist, Step
from agentic_workspace.apps.chat import lines
from agentic_workspace.apps.chat.engine import Chat
from agentic_workspace.apps.chat.progress import ReadingClock
from agentic_workspace.apps.chat.talk import Talk
from agentic_workspace.apps.slash.command import Place
from agentic_workspace.base.texts.display import fenced, visible, visible_line
from agentic_workspace.dispatch.approvals import Request
from agentic_workspace.dispatch.approvals.decisions import Decision
from agentic_workspace.errors import Refusal, to_a_person
from agentic_workspace.features.boards import Board
from agentic_workspace.llm.families import CALL_MARKS


class Window(ABC):
    chat: Chat
    place: Place

    def __init__(self) -> None:
        self.seen: set[str] = set()
        self.draft = ""
        self._question: Request | None = None
        self._running: events.Called | None = None
        self._reading = ReadingClock()
        self._current = ""
        self._held, self._is_printed_call, self._has_begun = "", False, False

    @abstractmethod
    def board(self, board: Board) -> None: ...

    @abstractmethod
    def confirm(self, question: str) -> bool: ...

    @abstractmethod
    def _write(self, text: str) -> None: ...

    @abstractmethod
    def _think(self, text: str) -> None: ...

    @abstractmethod
    def _begin_call(self, event: events.Called, accepted: str) -> str:
        """Gives the id that the call is shown under. An `accepted` one is already shown, and goes on there."""

    @abstractmethod
    def _end_call(self, id: str, event: events.Replied) -> None: ...

    @abstractmethod
    def _close_call(self, id: str, status: Literal["completed", "failed"]) -> None:
        """For one that ends with no result."""

    @abstractmethod
    def _ask(self, request: Request, id: str) -> tuple[str, Decision | None]:
        """Asks at the call `id`, or at a new one if that is empty. Gives the id that it used.

        The decision is None if the user left the question open.
        """

    def say(self, text: str, style: str = "", indent: int = 0) -> None:
        is_plain = "\n" not in text and not set(text) & set("<[*")
        self.prose(visible(text) if is_plain else fenced(visible(text)))

    def note(self, text: str) -> None:
        self.say(to_a_person(text))

    def warn(self, text: str) -> None:
        self.note(text)

    def prose(self, text: str) -> None:
        self._write(f"{text}\n\n")

    def diff(self, diff: str) -> None:
        self.prose(fenced(visible(diff).rstrip("\n"), "diff"))

    def commands(self, described: Mapping[str, str]) -> None:
        self.say("\n".join(f"{name:<12}{text}" for name, text in described.items()))

    def status(self) -> str:
        return ""

    def request(self, request: Request) -> None:
        self._question = request

    def ask(self, request: Request) -> Decision | None:
        """Asks at the call that is running, which waits for the answer. Between calls, it asks at a new one."""
        self._flush()
        running = self._running
        id, decision = self._ask(request, self._current if running else "")
        self.seen.add(request.id)
        is_yes = decision is not None and decision.answer != "no"
        if running and id == self._current:
            if is_yes:
                self._begin_call(running, id)
        else:
            self._close_call(id, "completed" if is_yes else "failed")
        return decision

    @contextmanager
    def working(self) -> Iterator[None]:
        self._question = None
        try:
            yield
        finally:
            self._flush()

    def show_steps(self, checklist: Checklist, changed: Sequence[Step]) -> None:
        """As text. A window that has a checklist of its own draws the whole `checklist` there."""
        self._flush()
        if steps := checklist.worth_telling(changed):
            self.say("\n".join(visible_line(step.line()) for step in steps))

    def show(self, event: events.Event) -> None:
        if long_wait := self._reading.announcement(event):
            self.say(long_wait)
        if isinstance(event, events.Thinking):
            self._think(event.text)
        elif isinstance(event, events.Text):
            self._stream(event.text)
        elif isinstance(event, events.Rescued):
            self._is_printed_call = event.how != "held"
        elif isinstance(event, events.Asked) or (isinstance(event, events.Added) and event.message.origin == "model"):
            self._flush()
        elif isinstance(event, events.Called):
            self._flush()
            self._current = self._begin_call(event, "")
            self._running = event
        elif isinstance(event, events.Replied):
            self._running = None
            self._end_call(self._current, event)
            if event.reply.waiting:
                self._close_call(self._current, "failed")
        elif text := lines.aside(event):
            self._flush()
            self.say(text)

    def take(self, talk: Talk, typed: str, attached: str = "") -> None:
        """One message, through every approval that its work needs."""
        self.chat.attend(self.ask)
        talk.handle(typed, attached)
        while not self.chat.cancelled.is_set() and (request := self._question):
            self._question = None
            self._settle(talk, request, self.ask(request))

    def _preview(self, request: Request) -> None:
        """Whole, however long: it is what the user decides on."""
        self.prose(fenced(visible(request.preview).rstrip("\n"), "diff" if request.shows_diff else ""))
        if request.is_plan:
            self.say(request.grants())
        if request.destructive:
            self.say(f"DESTRUCTIVE: it would {request.destructive}.")

    def _settle(self, talk: Talk, request: Request, decision: Decision | None) -> None:
        if not decision:
            return None
        with suppress(Refusal):
            if not self.chat.approvals.get(request.id).is_undecided and decision.answer != "no":
                return talk.handle("")  # It was decided elsewhere meanwhile, and that stands.
        return talk.decide(request.id, decision)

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


def _may_be_a_mark(text: str, at: int) -> bool:
    return text[at] in "<[" and any(mark.startswith(text[at : at + len(mark)]) for mark in CALL_MARKS)
