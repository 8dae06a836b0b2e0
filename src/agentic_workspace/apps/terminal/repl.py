"""`chat`: reads what the user types in a terminal, or pipes in."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial

from agentic_workspace.apps.chat import goals, models
from agentic_workspace.apps.chat.commands import handlers, setup
from agentic_workspace.apps.chat.commands.registry import Leave
from agentic_workspace.apps.chat.engine import Chat, Requirements
from agentic_workspace.apps.chat.talk import Talk
from agentic_workspace.apps.terminal.screen import Screen
from agentic_workspace.base.settings import Source
from agentic_workspace.base.texts.words import clip
from agentic_workspace.dispatch.approvals import Request, rules
from agentic_workspace.dispatch.approvals.decisions import Decision
from agentic_workspace.errors import Refusal, user_command


class Repl:
    def __init__(self, source: Source, requirements: Requirements) -> None:
        self.screen = Screen(source.settings().theme)
        self.chat = self.screen.chat = Chat(source, self.screen, requirements)
        self.interactive = sys.stdin.isatty() and sys.stdout.isatty()
        self.talk = Talk(self.chat, self.screen)

    def run(self, resume: str | None, servers: tuple[str, ...]) -> int:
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

    def _handle(self, line: str) -> None:
        self.screen.question = None
        if self.interactive and not line and (awaited := self.chat.still_awaited()):
            self.screen.request(awaited)
        else:
            self.talk.handle(line)
        while self.interactive and (request := self.screen.question) and request.status == "pending":
            self.screen.question = None
            if decision := self._decision(request):
                self.talk.decide(request.id, decision)

    def _decision(self, request: Request) -> Decision | None:
        always = self._always(request)
        choices = {"y": "yes", "n": "no"} | ({"a": always} if always else {})
        key = self.screen.key("", choices)
        if key == "n" and (reason := self.screen.line("Why not? Enter for no reason.")) is not None:
            return Decision("no", reason)
        if key == "a" and request.kind == "edit":
            self.chat.source.flags["accept_edits"] = True
        elif key == "a":
            return Decision("always")
        if key in ("y", "a"):
            return Decision("yes")
        self.screen.note("It still waits: /accept [note], /deny [reason], or Enter to be asked again.")
        return None

    def _always(self, request: Request) -> str:
        settings = self.chat.settings
        if request.kind == "edit" and settings.permission_mode == "manual":
            return "" if request.destructive or "edit" in settings.always_ask else "yes to all edits"
        with suppress(Refusal):
            return rules.rule_for(request) and "always this command"
        return ""

    def _typed(self) -> Iterator[str]:
        from agentic_workspace.apps.terminal.keyboard import Keyboard
        from agentic_workspace.apps.terminal.prompting import Completions, Prompt

        completions = Completions(self.talk.names, lambda: self.chat.workspace)
        prompt = Prompt(completions, self.screen.status, self._next_mode, self.chat.settings.theme == "plain")
        keyboard = self.screen.keyboard = Keyboard(prompt.input, self.screen.interrupt, self._next_mode)
        self.chat.typed_meanwhile = self.screen.typed_meanwhile
        self.chat.extras.person = self.screen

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
