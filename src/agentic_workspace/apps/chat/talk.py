"""Acts on what the user types, wherever they type it.

`handle` is the only place where text becomes a command, and only typed lines reach it. What a model, a file, a
skill or a log says goes to the model or the screen.
"""

import re
from collections.abc import Callable, Container
from functools import partial

from agentic_workspace.agent.events import Outcome
from agentic_workspace.apps.chat import goals
from agentic_workspace.apps.chat.commands import handlers
from agentic_workspace.apps.chat.engine import Chat
from agentic_workspace.apps.chat.interrupts import stoppable
from agentic_workspace.apps.chat.log import Log
from agentic_workspace.apps.chat.names import ALIASES, HELP, listed
from agentic_workspace.apps.chat.surface import Surface
from agentic_workspace.apps.slash import slash
from agentic_workspace.base.texts.words import clip, nearest
from agentic_workspace.dispatch.approvals import decisions
from agentic_workspace.errors import Refusal, io_refusal, to_a_person
from agentic_workspace.llm import Cancelled

_COMMAND = re.compile(r"(/[\w.-]*\w)[.,:!]?(?:\s+(.*))?", re.DOTALL)


class Talk:
    def __init__(self, chat: Chat, screen: Surface, absent: Container[str] = ()) -> None:
        """`absent` are the commands that this surface does without."""
        self.chat, self.screen, self._absent = chat, screen, absent
        self.failed = False
        """The last line came to nothing."""

    def names(self) -> dict[str, str]:
        built_in = {name: text.partition(": ")[2] for name, text in HELP.items() if name not in self._absent}
        return built_in | {f"/{skill.name}": skill.description() for skill in listed(self.chat.extras.skills)}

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
        chat, found = self.chat, _COMMAND.fullmatch(line)
        name, rest = (ALIASES.get(found[1].lower(), found[1].lower()), found[2] or "") if found else ("", "")
        if line.startswith("!"):
            name, rest = "!", line[1:].strip()
        is_skill = name[1:] in chat.extras.skills
        if not line:
            if news := chat.news():
                self._go_on(news)
        elif name in self._absent and not is_skill:
            self._fail(f"{name} is not for here. Use this program's own way to do that.")
        elif name in handlers.HANDLERS and not is_skill:
            handlers.HANDLERS[name](chat, self.screen, rest)
        elif name in ("/accept", "/deny"):
            self._decide(name, rest)
        elif name in slash.HELP:
            self._shared(name, rest)
        elif name and not is_skill:
            near = nearest(name, self.names())
            self._fail(f"There is no command {clip(name)}. {f'Did you mean {near[0]}?' if near else 'See /help.'}")
        else:
            text = "\n\n".join(filter(None, [chat.prompt_for(f"{name} {rest}" if name else line), attached]))
            self._request(line, text)

    def _decide(self, name: str, rest: str) -> None:
        """Without an id it means the request on this screen, though another client may have staged a newer one."""
        if slash.named_id(name, rest):
            return self._shared(name, rest)
        awaited, pending = self.chat.awaited(), self.chat.approvals.pending()
        if awaited and awaited.status == "accepted" and name == "/accept" and not rest:
            self.screen.note(f"{awaited.id} was already accepted.")
            return self._go_on(self.chat.news())
        request = awaited if awaited and awaited.status == "pending" else next(iter(pending), None)
        if request and request.id not in self.screen.seen:
            self.screen.warn(f"Nothing was decided: you have not been shown {request.id}. Here it is.")
            return self.screen.request(request)
        if request:
            decisions.check_note(rest, request, pending)
        elif name == "/accept":
            raise Refusal("NOT_FOUND", "Nothing is pending.")
        self._shared(name, f"{request.id} {rest}" if request else rest)

    def _shared(self, name: str, rest: str) -> None:
        chat, root = self.chat, self.chat.log.store.root
        outcome = slash.handle(f"{name} {rest}", chat.session)
        if not outcome or not outcome.ok:
            return self._fail(outcome.shown if outcome else f"{name} could not be read.")
        self.screen.say(outcome.shown)
        if name == "/handoff":
            handlers.new(chat, self.screen, "")
            self._request(name, outcome.told)
        elif chat.source.root() != root:
            chat.take_up(Log(chat.store))
        elif outcome.decided and chat.log.turns():
            self._go_on(chat.hear(outcome.decided))
        elif outcome.decided:
            self._request(name, chat.hear(outcome.decided))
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
        if outcome.status == "waiting":
            self.screen.request(self.chat.approvals.get(outcome.waiting))
        elif outcome.status == "cancelled":
            self.screen.warn("Stopped. What was done is kept.")
        elif outcome.status != "done":
            self._fail(outcome.reason)
        elif outcome.reason:
            self.screen.warn(outcome.reason)
        if outcome.status not in ("waiting", "cancelled") and (id := self.screen.allows_once()):
            self._shared("/accept", id)
