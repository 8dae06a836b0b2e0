"""Decides when a turn goes to guided work, and brings the result back into the conversation."""

from dataclasses import dataclass
from typing import Protocol

from agentic_workspace.actions import Reply, Toolbox
from agentic_workspace.agent.asking import Asker
from agentic_workspace.agent.bench import Workbench
from agentic_workspace.agent.check import Check
from agentic_workspace.agent.conversation import Conversation, Message, turn_start
from agentic_workspace.agent.events import CALL_LIMIT, Noted, Outcome, Text
from agentic_workspace.agent.guided.background import Background
from agentic_workspace.agent.guided.journal import Journal, paused
from agentic_workspace.agent.guided.work import Paused, Work
from agentic_workspace.agent.turn import Turn
from agentic_workspace.llm import ToolCall

MAX_FUMBLES = 2


class Host(Protocol):
    """The part of the loop that is needed here."""

    toolbox: Toolbox
    conversation: Conversation
    check: Check | None
    rules: str
    turn: Turn
    rounds_left: int
    last_call: int

    @property
    def asker(self) -> Asker: ...

    def add(self, message: Message) -> None: ...

    def intent(self) -> str: ...

    def listen(self) -> str: ...


def leads_from_the_start(asker: Asker) -> bool:
    guided = asker.model.settings.guided
    return guided == "on" or (guided == "auto" and asker.model.model.needs_guidance(asker.model.settings))


@dataclass(frozen=True)
class Guide:
    """Its methods give None when the tool loop should go on."""

    loop: Host

    def lead(self) -> Outcome | None:
        """Before each round: goes on with paused work, or begins it if that is due."""
        loop, messages = self.loop, self.loop.conversation.messages
        if journal := paused(messages):
            return self._work(journal)
        # Guided work shows the model only text.
        has_images = any(message.images for message in messages[max(0, turn_start(messages) - 3) :])
        if leads_from_the_start(loop.asker) and loop.conversation.is_unanswered() and not has_images:
            return self._work(Journal(loop.turn.request, [])) if self._may_begin() else None
        return self.take_over() if loop.turn.fumbles >= MAX_FUMBLES else None

    def queue(self, request: str, kind: str = "") -> None:
        """Has the next run take up a request of our own in guided steps, as it would take up paused work."""
        self.loop.add(Journal(request, [], kind).saved())

    def take_over(self, *, fixing: bool = False) -> Outcome | None:
        """For an edit that the tool loop cannot make. With `fixing`, the user's check has failed."""
        loop = self.loop
        if not self._may_begin():
            return None
        kind = "repair" if fixing else loop.intent()
        if kind not in ("repair", "write"):
            return None
        loop.asker.emit(Noted("Working in guided steps."))
        return self._work(Journal(loop.turn.request, [], kind, loop.turn.repairs))

    def _may_begin(self) -> bool:
        loop = self.loop
        is_allowed = loop.asker.model.settings.guided != "off" and isinstance(loop.toolbox, Workbench)
        return is_allowed and not loop.turn.was_guided

    def _work(self, journal: Journal) -> Outcome | None:
        from agentic_workspace.agent.guided import steps

        loop, calls = self.loop, self.loop.last_call - self.loop.turn.calls
        if not isinstance(loop.toolbox, Workbench):
            return None
        awaited = loop.toolbox.approvals().find(journal.waiting) if journal.waiting else None
        if awaited and awaited.is_undecided:
            return Outcome("waiting", waiting=awaited.id)
        loop.turn.was_guided, journal.waiting = True, ""
        background = Background.of(loop.conversation.messages, loop.rules)
        work = Work(
            journal, loop.toolbox, loop.asker, background, loop.check, loop.rounds_left, calls, self._saw, loop.listen
        )
        if awaited and awaited.status == "denied":
            work.denial = awaited.note
        elif awaited and awaited.note:
            work.hear(awaited.note)
        try:
            outcome = steps.carry_out(work)
        except Paused as pause:
            journal.waiting = pause.outcome.waiting
            loop.add(journal.saved())
            return pause.outcome if journal.waiting or pause.outcome.reason == CALL_LIMIT else None
        finally:
            loop.rounds_left = work.rounds
        if outcome:
            loop.asker.emit(Text(outcome.text))
            loop.add(Message("model", " ".join(filter(None, (outcome.text, outcome.reason)))))
        return outcome

    def _saw(self, call: ToolCall, reply: Reply) -> None:
        self.loop.turn.saw_round([(call, reply)])
