"""`chat`: reads what the user types in a terminal, or pipes in."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial

from agentic_workspace.apps.chat import goals, interrupts, models
from agentic_workspace.apps.chat.commands import handlers, setup
from agentic_workspace.apps.chat.commands.registry import Leave
from agentic_workspace.apps.chat.engine import Chat, Requirements
from agentic_workspace.apps.chat.talk import Talk
from agentic_workspace.apps.terminal import approving
from agentic_workspace.apps.terminal.screen import Screen
from agentic_workspace.base.settings import Source
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, user_command


class Repl:
    def __init__(self, source: Source, requirements: Requirements) -> None:
        self.screen = Screen(source.settings().theme)
        self.chat = self.screen.chat = Chat(source, self.screen, requirements)
        self.interactive = sys.stdin.isatty() and sys.stdout.isatty()
        self.talk = Talk(self.chat, self.screen)

    def run(self, resume: str | None, servers: tuple[str, ...], task: str = "") -> int:
        lines = self._typed() if self.interactive else self._piped()
        with ExitStack() as stack:
            if resume is not None:
                self.chat.resume(resume)
            if self.chat.requirements.check:
                goals.vet_check(self.chat, self.chat.requirements.check)
            self.chat.attach_servers(stack, servers)
            stack.enter_context(self.chat.lifetime())
            self._guarded(lambda: self._greet(resume is not None))
            self.talk.failed = False
            with suppress(Leave):
                if task:
                    self._guarded(partial(self._handle, self.screen.echo(task)))
                for line in lines:
                    self._guarded(partial(self._handle, line))
        if self.chat.log.id:
            self.screen.note(f"To go on: {user_command('chat', '--resume', self.chat.log.id)}")
        return int(self.talk.failed and not self.interactive)

    def _greet(self, resumed: bool) -> None:
        self.screen.say(f"Agentic Workspace in {self.chat.source.root()}", "bold")
        if resumed:
            handlers.recap(self.chat, self.screen)
        if plan := self.chat.approvals.plan_in_force():
            self.screen.warn(f"In force: {plan.id}, {clip(plan.title)}. {plan.grants()} /deny ends it.")
        for request in self.chat.approvals.pending()[:1]:
            if request.id not in self.screen.seen:
                self.screen.request(request)
        if self.interactive:
            model = self.chat.loop().model
            self.screen.note(f"{models.label(model.model)} at {model.server.url}\n/help lists the commands.")
            self.chat.loop().read_ahead()

    def _handle(self, line: str) -> None:
        self.screen.question = None
        if self.interactive and not line and (awaited := self.chat.still_awaited()):
            self.screen.request(awaited)
        else:
            self.talk.handle(line)
        while self.interactive and (request := self.screen.question) and request.is_undecided:
            if decision := approving.read_answer(self.screen, request):
                self.talk.decide(request.id, decision)
            else:
                self.screen.note(
                    f"{request.id} still waits: /accept [note], /deny [reason], or Enter to be asked again."
                )

    def _typed(self) -> Iterator[str]:
        from agentic_workspace.apps.terminal.keyboard import Keyboard
        from agentic_workspace.apps.terminal.prompting import Completions, Prompt

        completions = Completions(self.talk.names, lambda: self.chat.workspace)
        prompt = Prompt(completions, self.screen.status, self._next_mode, self.chat.settings.theme == "plain")
        keyboard = self.screen.keyboard = Keyboard(prompt.input, self.screen.interrupt, self._next_mode)
        self.chat.typed_meanwhile = self.screen.typed_meanwhile
        self.chat.extras.person = self.screen
        self.chat.attend(partial(approving.ask, self.screen))

        def lines() -> Iterator[str]:
            with suppress(EOFError):
                while True:
                    self.screen.console.line()
                    # After a stop, what was queued may no longer be wanted.
                    if keyboard.queued and not self.chat.cancelled.is_set():
                        yield self.screen.echo(keyboard.queued.popleft())
                        continue
                    draft, self.screen.draft = self.screen.draft + keyboard.take_back(), ""
                    try:
                        yield prompt.read(draft).strip()
                    except KeyboardInterrupt:
                        if interrupts.terminated.is_set():
                            raise
                        self.screen.note("Ctrl-D or /exit leaves.")

        return lines()

    def _next_mode(self) -> None:
        with suppress(Refusal, OSError):
            setup.next_mode(self.chat)
        self.screen.refresh_status()

    def _piped(self) -> Iterator[str]:
        for raw in sys.stdin.buffer:
            if line := raw.decode("utf-8-sig", "replace").strip():
                self.screen.console.line()
                yield self.screen.echo(line)

    def _guarded(self, work: Callable[[], None]) -> None:
        self.chat.cancelled.clear()
        try:
            with self.screen.attending():
                self.talk.guarded(work)
        except KeyboardInterrupt:
            if self.chat.cancelled.is_set():
                raise  # The second one: the turn is still running, so nothing else may start.
            self.screen.warn("Stopped.")
        if interrupts.terminated.is_set():
            raise KeyboardInterrupt
