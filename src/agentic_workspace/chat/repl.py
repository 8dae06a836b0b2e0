"""`chat`: reads what the user types and acts on it.

`_handle` is the only place where text becomes a command, and only typed lines reach it. What a model, a file, a
skill or a log says goes to the model or the screen.
"""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial

from agentic_workspace.agent.events import Outcome
from agentic_workspace.approvals import decisions
from agentic_workspace.chat import commands, models, pursuit
from agentic_workspace.chat.engine import Chat, Demands
from agentic_workspace.chat.interrupts import stoppable
from agentic_workspace.chat.log import Log
from agentic_workspace.chat.names import ALIASES, HELP
from agentic_workspace.chat.screen import Screen
from agentic_workspace.clients import slash
from agentic_workspace.errors import Refusal, clip, io_refusal, nearest, user_command
from agentic_workspace.llm import Cancelled
from agentic_workspace.settings import Source

_COMMAND = re.compile(r"(/[\w.-]*\w)[.,:!]?(?:\s+(.*))?", re.DOTALL)


class Repl:
    def __init__(self, source: Source, demands: Demands) -> None:
        self.screen = Screen()
        self.chat = self.screen.chat = Chat(source, self.screen, demands)
        self.interactive = sys.stdin.isatty() and sys.stdout.isatty()
        self.failed = False
        """The last line came to nothing."""

    def run(self, resume: str | None, servers: tuple[str, ...]) -> int:
        lines = self._typed() if self.interactive else self._piped()
        with ExitStack() as stack:
            if resume is not None:
                self.chat.resume(resume)
            if self.chat.demands.check:
                pursuit.vet_check(self.chat, self.chat.demands.check)
            self.chat.attach_servers(stack, servers)
            self._guarded(lambda: self._greet(resume is not None))
            self.failed = False
            for line in lines:
                if re.match(r"/(exit|quit)[.,:!]?(\s|$)", line, re.IGNORECASE):
                    break
                self._guarded(lambda: self._handle(line))  # noqa: B023
        if self.chat.log.id:
            self.screen.note(f"To go on: {user_command('chat', '--resume', self.chat.log.id)}")
        return int(self.failed and not self.interactive)

    def _greet(self, resumed: bool) -> None:
        self.screen.say(f"Agentic Workspace in {self.chat.source.root()}", "bold")
        if resumed:
            commands.recap(self.chat, self.screen)
        if plan := self.chat.book.plan_in_force():
            self.screen.warn(f"In force: {plan.id}, {clip(plan.title)}. {plan.grants()} /deny ends it.")
        for request in self.chat.book.pending()[:1]:
            if request.id not in self.screen.seen:
                self.screen.request(request)
        if self.interactive:
            model = self.chat.loop().model
            self.screen.note(f"{models.label(model.model)} at {model.server.url}\n/help lists the commands.")

    def _typed(self) -> Iterator[str]:
        from agentic_workspace.chat.prompting import Completions, Prompt

        prompt = Prompt(Completions(self._names, lambda: self.chat.workspace), self.screen.status)
        self.screen.ask = prompt.ask

        def lines() -> Iterator[str]:
            with suppress(EOFError):
                while True:
                    self.screen.console.line()
                    draft, self.screen.draft = self.screen.draft, ""
                    try:
                        yield prompt.read(draft).strip()
                    except KeyboardInterrupt:
                        self.screen.note("Ctrl-D or /exit leaves.")

        return lines()

    def _piped(self) -> Iterator[str]:
        for raw in sys.stdin.buffer:
            if line := raw.decode("utf-8-sig", "replace").strip():
                self.screen.say(f"\n› {clip(line, 300)}", "bold")
                yield line

    def _names(self) -> dict[str, str]:
        skills = {f"/{name}": skill.description() for name, skill in self.chat.session.skills.items()}
        return {name: text.partition(": ")[2] for name, text in HELP.items()} | skills

    def _guarded(self, work: Callable[[], None]) -> None:
        self.failed = False
        self.chat.cancelled.clear()
        try:
            work()
        except (Refusal, OSError) as error:
            self._fail((error if isinstance(error, Refusal) else io_refusal(error)).message)
        except Cancelled:
            self.screen.warn("Stopped.")
        except KeyboardInterrupt:
            if self.chat.cancelled.is_set():
                raise  # The second one: the turn is still running, so nothing else may start.
            self.screen.warn("Stopped.")

    def _fail(self, text: str) -> None:
        self.failed = True
        self.screen.say(text, "red")

    def _handle(self, line: str) -> None:
        chat, found = self.chat, _COMMAND.fullmatch(line)
        name, rest = (ALIASES.get(found[1].lower(), found[1].lower()), found[2] or "") if found else ("", "")
        if not line:
            if news := chat.news():
                self._go_on(news)
        elif name in commands.HANDLERS:
            commands.HANDLERS[name](chat, self.screen, rest)
        elif name in ("/accept", "/deny"):
            self._decide(name, rest)
        elif name in slash.HELP:
            self._shared(name, rest)
        elif name and name[1:] not in chat.session.skills:
            near = nearest(name, self._names())
            self._fail(f"There is no command {clip(name)}. {f'Did you mean {near[0]}?' if near else 'See /help.'}")
        else:
            text = chat.prompt_for(f"{name} {rest}" if name else line)
            self._turn(lambda: chat.request(line, text, partial(pursuit.pursue, chat)))

    def _decide(self, name: str, rest: str) -> None:
        """Without an id it means the request on this screen, though another client may have staged a newer one."""
        if slash.named_id(name, rest):
            return self._shared(name, rest)
        awaited, pending = self.chat.awaited(), self.chat.book.pending()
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
            commands.new(chat, self.screen, "")
            self._turn(lambda: chat.request(name, outcome.told, partial(pursuit.pursue, chat)))
        elif chat.source.root() != root:
            chat.take_up(Log(chat.store))
        elif outcome.decided and chat.log.turns():
            self._go_on(chat.hear(outcome.decided))
        elif outcome.decided:
            told = chat.hear(outcome.decided)
            self._turn(lambda: chat.request(name, told, partial(pursuit.pursue, chat)))
        elif outcome.told:
            chat.tell(outcome.told)

    def _go_on(self, news: str) -> None:
        self._turn(lambda: self.chat.ending(lambda: pursuit.pursue(self.chat, news, "note")))

    def _turn(self, work: Callable[[], Outcome]) -> None:
        self.chat.loop()
        self.screen.offered = ""
        with self.screen.working():
            outcome = stoppable(work, self.chat.cancelled)
        if outcome.status == "waiting":
            self.screen.request(self.chat.book.get(outcome.waiting))
        elif outcome.status == "cancelled":
            self.screen.warn("Stopped. What was done is kept.")
        elif outcome.status != "done":
            self._fail(outcome.reason)
        elif outcome.reason:
            self.screen.warn(outcome.reason)
        if self.screen.offered and self.screen.ask and outcome.status not in ("waiting", "cancelled"):
            self._offer(self.screen.offered)

    def _offer(self, id: str) -> None:
        if (request := self.chat.book.get(id)).status == "offered":
            self.screen.request(request)
            if self.screen.confirm("Allow it once?"):
                self._shared("/accept", id)
