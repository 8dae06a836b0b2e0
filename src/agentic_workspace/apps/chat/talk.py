"""Acts on what the user types, wherever they type it.

`handle` is the only place where text becomes a command, and only typed lines reach it. What a model, a file, a
skill or a log says goes to the model or the screen.
"""

import re
from collections.abc import Callable
from functools import partial

from agentic_workspace.agent.events import Outcome
from agentic_workspace.apps.chat import goals
from agentic_workspace.apps.chat.commands import registry
from agentic_workspace.apps.chat.engine import Chat
from agentic_workspace.apps.chat.interrupts import stoppable
from agentic_workspace.apps.chat.log import Log
from agentic_workspace.apps.chat.surface import Surface
from agentic_workspace.apps.slash import slash
from agentic_workspace.base.texts.words import clip, nearest
from agentic_workspace.dispatch.approvals.decisions import Decision
from agentic_workspace.errors import Refusal, io_refusal, to_a_person
from agentic_workspace.llm import Cancelled

_COMMAND = re.compile(r"(/[\w.-]*\w)[.,:!]?(?:\s+(.*))?", re.DOTALL)


class Talk:
    def __init__(self, chat: Chat, screen: Surface) -> None:
        self.chat, self.screen = chat, screen
        self.failed = False
        """The last line came to nothing."""

    def names(self) -> dict[str, str]:
        return registry.described(self.screen.place, self.chat.extras.skills)

    def command(self, line: str) -> registry.ChatCommand | None:
        """The built-in command that a typed line starts with."""
        return registry.find(_split(line)[0], self.chat.extras.skills)

    def guarded(self, work: Callable[[], None]) -> None:
        self.failed = False
        try:
            work()
        except (Refusal, OSError) as error:
            self._fail(io_refusal(error).message)
        except Cancelled:
            self.screen.warn("Stopped.")

    def _fail(self, text: str) -> None:
        self.failed = True
        self.screen.say(to_a_person(text), "red")

    def handle(self, line: str, attached: str = "") -> None:
        """`attached` goes to the model with a message, and is never read for a command or a mention."""
        chat, command = self.chat, self.command(line)
        name, rest = _split(line)
        if not line:
            if news := chat.news():
                self._go_on(news)
        elif command and self.screen.place not in command.where:
            self._fail(f"{name} is not available here. Use this program's own way to do that.")
        elif command:
            if outcome := command.run(chat, self.screen, rest):
                self._act_on(name, outcome)
        elif name and name[1:] not in chat.extras.skills:
            near = nearest(name, self.names())
            self._fail(f"There is no command {clip(name)}. {f'Did you mean {near[0]}?' if near else 'See /help.'}")
        else:
            text = "\n\n".join(filter(None, [chat.prompt_for(f"{name} {rest}" if name else line), attached]))
            self._request(line, text)

    def decide(self, id: str, decision: Decision) -> None:
        """Records the key or button that the user pressed, and lets the model go on."""
        outcome = slash.decide(self.chat.source, id, decision)
        if decision.answer == "task" and outcome.decided:
            self.chat.session.questions.allow_for_task(outcome.decided)
        self._act_on("/deny" if decision.answer == "no" else "/accept", outcome)

    def _act_on(self, name: str, outcome: slash.Outcome) -> None:
        chat = self.chat
        if not outcome.ok:
            return self._fail(outcome.shown)
        self.screen.say(to_a_person(outcome.shown))
        if chat.source.root() != chat.log.store.root:
            chat.take_up(Log(chat.store))
        elif outcome.decided and chat.log.turns():
            self._go_on(chat.hear(outcome.decided))
        elif outcome.decided:
            self._request(name, chat.hear(outcome.decided))
        elif outcome.go:
            self._request(name, outcome.told)
        elif outcome.told:
            chat.tell(outcome.told)

    def _request(self, typed: str, text: str) -> None:
        self._turn(lambda: self.chat.request(typed, text, partial(goals.pursue, self.chat)))

    def _go_on(self, news: str) -> None:
        self._turn(lambda: self.chat.ending(lambda: goals.pursue(self.chat, news, "note")))

    def _turn(self, work: Callable[[], Outcome]) -> None:
        self.chat.loop()
        with self.screen.working():
            outcome = stoppable(work, self.chat.cancelled)
        if outcome.status == "waiting" and outcome.waiting == self.chat.left_open:
            self.screen.note(f"{outcome.waiting} still waits: /accept [note] or /deny [reason].")
        elif outcome.status == "waiting":
            self.screen.request(self.chat.approvals.get(outcome.waiting))
        elif outcome.status == "cancelled":
            self.screen.warn("Stopped. What was done is kept.")
        elif outcome.status != "done":
            self._fail(outcome.reason)
        elif outcome.reason:
            self.screen.warn(outcome.reason)
        if outcome.status == "done" and (runs := self.chat.sub_agents.unfinished(self.chat.session)):
            self.screen.warn(f"{', '.join(runs)} has not finished, so its work is not done yet. Ask how it stands.")


def _split(line: str) -> tuple[str, str]:
    """The name of the command that a line starts with, if any, and the rest of the line."""
    if line.startswith("!"):
        return "!", line[1:].strip()
    found = _COMMAND.fullmatch(line)
    return (found[1].lower(), found[2] or "") if found else ("", "")
