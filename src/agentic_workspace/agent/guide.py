"""Decides when a turn goes to guided work, and brings the result back into the conversation."""

from dataclasses import dataclass
from typing import Protocol

from agentic_workspace.actions import Reply, Toolbox
from agentic_workspace.agent.asking import Asker
from agentic_workspace.agent.bench import Workbench
from agentic_workspace.agent.check import Check
from agentic_workspace.agent.conversation import Conversation, Message
from agentic_workspace.agent.events import CALL_LIMIT, Noted, Outcome, Text
from agentic_workspace.agent.guided import procedure
from agentic_workspace.agent.guided.progress import Progress, paused
from agentic_workspace.agent.guided.work import GuidedWork, Paused
from agentic_workspace.agent.turn import Turn
from agentic_workspace.agent.wishes import Wish
from agentic_workspace.llm import Model, ToolCall, tokens

SMALL_BILLIONS = 8.5
SMALL_BYTES = 3_000_000_000
"""For a model of which only the file's size is known."""
MAX_FUMBLES = 2
BACKGROUND_TOKENS = 150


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

    def wish(self) -> Wish: ...

    def listen(self) -> str: ...


def is_small(model: Model) -> bool:
    if model.trained_for_tool_use is False:
        return True
    return 0 < model.size_bytes < SMALL_BYTES if model.billions is None else model.billions < SMALL_BILLIONS


@dataclass(frozen=True)
class Guide:
    """Its methods give None when the tool loop should go on."""

    loop: Host

    def lead(self) -> Outcome | None:
        """Before each round: goes on with paused work, or begins it if that is due."""
        loop, model = self.loop, self.loop.asker.model
        if progress := paused(loop.conversation.messages):
            return self._work(progress)
        from_the_start = model.settings.guided == "on" or is_small(model.model)
        is_due = (from_the_start and loop.conversation.is_unanswered()) or loop.turn.fumbles >= MAX_FUMBLES
        return self.take_over() if is_due else None

    def take_over(self, *, fixing: bool = False) -> Outcome | None:
        """With `fixing`, the user's check has failed, so there is no need to ask what they want."""
        loop, toolbox = self.loop, self.loop.toolbox
        if loop.turn.was_guided or loop.asker.model.settings.guided == "off" or not isinstance(toolbox, Workbench):
            return None
        if not any(form.tool == "edit" for form in toolbox.forms()):
            return None
        if not fixing and loop.wish() not in ("fix", "change"):
            return None
        loop.asker.emit(Noted("Working in guided steps."))
        progress = Progress(loop.turn.request, fixing or loop.wish() == "fix", self._background())
        progress.attempts = loop.turn.repairs
        return self._work(progress)

    def _work(self, progress: Progress) -> Outcome | None:
        loop, calls = self.loop, self.loop.last_call - self.loop.turn.calls
        if not isinstance(loop.toolbox, Workbench):
            return None
        loop.turn.was_guided = True
        work = GuidedWork(
            progress, loop.toolbox, loop.asker, loop.check, loop.rules, loop.rounds_left, calls, self._saw, loop.listen
        )
        try:
            outcome = procedure.carry_out(work)
        except Paused as pause:
            progress.waiting = pause.outcome.waiting
            loop.add(progress.saved())
            return pause.outcome if progress.waiting or pause.outcome.reason == CALL_LIMIT else None
        finally:
            loop.rounds_left = work.rounds
        if outcome:
            loop.asker.emit(Text(outcome.text))
            loop.add(Message("model", " ".join(filter(None, (outcome.text, outcome.reason)))))
        else:
            loop.add(Message("nudge", "Use the tools for this."))
        return outcome

    def _saw(self, call: ToolCall, reply: Reply) -> None:
        self.loop.turn.saw_round([(call, reply)])

    def _background(self) -> str:
        """The request before this one and its answer, since "now the same for…" means nothing alone."""
        messages = self.loop.conversation.messages
        requests = [at for at, message in enumerate(messages) if message.origin == "user"]
        if len(requests) < 2:
            return ""
        between = messages[requests[-2] : requests[-1]]
        answer = next((each.text for each in reversed(between) if each.origin == "model" and each.text), "")
        asked, answer = (tokens.shorten(text, BACKGROUND_TOKENS) for text in (between[0].text, answer))
        return f"Earlier request, now over: {asked}\nIts result: {answer}\n\nThe request now:"
