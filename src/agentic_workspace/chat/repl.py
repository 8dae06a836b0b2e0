"""`chat`: reads what the user types in a terminal, or pipes in."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress

from agentic_workspace.chat import commands, models, pursuit
from agentic_workspace.chat.engine import Chat, Demands
from agentic_workspace.chat.screen import Screen
from agentic_workspace.chat.talk import Talk
from agentic_workspace.errors import clip, user_command
from agentic_workspace.settings import Source


class Repl:
    def __init__(self, source: Source, demands: Demands) -> None:
        self.screen = Screen()
        self.chat = self.screen.chat = Chat(source, self.screen, demands)
        self.interactive = sys.stdin.isatty() and sys.stdout.isatty()
        self.talk = Talk(self.chat, self.screen)

    def run(self, resume: str | None, servers: tuple[str, ...]) -> int:
        lines = self._typed() if self.interactive else self._piped()
        with ExitStack() as stack:
            if resume is not None:
                self.chat.resume(resume)
            if self.chat.demands.check:
                pursuit.vet_check(self.chat, self.chat.demands.check)
            self.chat.attach_servers(stack, servers)
            self._guarded(lambda: self._greet(resume is not None))
            self.talk.failed = False
            for line in lines:
                if re.match(r"/(exit|quit)[.,:!]?(\s|$)", line, re.IGNORECASE):
                    break
                self._guarded(lambda: self.talk.handle(line))  # noqa: B023
        if self.chat.log.id:
            self.screen.note(f"To go on: {user_command('chat', '--resume', self.chat.log.id)}")
        return int(self.talk.failed and not self.interactive)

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

        prompt = Prompt(Completions(self.talk.names, lambda: self.chat.workspace), self.screen.status)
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

    def _guarded(self, work: Callable[[], None]) -> None:
        self.chat.cancelled.clear()
        try:
            self.talk.guarded(work)
        except KeyboardInterrupt:
            if self.chat.cancelled.is_set():
                raise  # The second one: the turn is still running, so nothing else may start.
            self.screen.warn("Stopped.")
