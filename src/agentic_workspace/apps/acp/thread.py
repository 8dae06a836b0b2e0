"""One chat in an editor. A prompt lasts through every approval that its work needs."""

import asyncio
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from acp import schema

from agentic_workspace.apps.acp import incoming, parts
from agentic_workspace.apps.acp.line import Line
from agentic_workspace.apps.acp.view import View
from agentic_workspace.apps.chat import transcript
from agentic_workspace.apps.chat.engine import Chat, Requirements
from agentic_workspace.apps.chat.talk import Talk
from agentic_workspace.apps.slash import slash
from agentic_workspace.base.settings import Source
from agentic_workspace.errors import Refusal


class Thread:
    def __init__(self, source: Source, line: Line, id: str, servers: Sequence[Any]) -> None:
        self.view = View(line)
        self.chat = self.view.chat = Chat(source, self.view, Requirements())
        self.talk = Talk(self.chat, self.view)
        self.busy = asyncio.Lock()
        self.cancelled = line.cancelled = self.chat.cancelled
        self._line, self._stack, self._servers = line, ExitStack(), incoming.server_tables(servers, source.root())
        self._has_servers = False
        self.id = line.session = id or self.chat.log.reserve()
        if id:
            self.chat.resume(id)

    def close(self) -> None:
        self._stack.close()

    def modes(self) -> schema.SessionModeState:
        modes = [schema.SessionMode(id=id, name=id.capitalize(), description=text) for id, text in slash.MODES.items()]
        return schema.SessionModeState(current_mode_id=self.chat.settings.permission_mode, available_modes=modes)

    def set_mode(self, mode: str) -> None:
        """It holds at once. The model hears of it before its next step, since a call may now await its result."""
        outcome = slash.handle(f"/mode {mode}", self.chat.session)
        if not (outcome and outcome.told):
            raise Refusal("INVALID_INPUT", outcome.shown if outcome else "")
        self.chat.pending_notes.append(outcome.told)

    def announce(self) -> None:
        known = [schema.AvailableCommand(name=name[1:], description=text) for name, text in self.talk.names().items()]
        self._line.send(schema.AvailableCommandsUpdate(available_commands=known))

    def replay(self) -> None:
        for update in parts.history(transcript.messages(self.chat.log)):
            self._line.send(update)
        if request := self.chat.still_awaited():
            self.view.warn(f"{request.id} still waits for you. /accept shows it.")
        if plan := self.chat.approvals.plan_in_force():
            self.view.warn(f"In force: {plan.id}. {plan.grants()} /deny ends it.")

    def take(self, prompt: Sequence[Any]) -> None:
        mode = self.chat.settings.permission_mode
        self.talk.guarded(lambda: self._work(*incoming.message(prompt, self.chat.session.workspace())))
        if (now := self.chat.settings.permission_mode) != mode:
            self._line.send(schema.CurrentModeUpdate(current_mode_id=now))

    def _work(self, typed: str, attached: str) -> None:
        if not self._has_servers:
            self._has_servers = True
            self.chat.attach_servers(self._stack, (), self._servers)
            self._stack.enter_context(self.chat.lifetime())
        self.view.take(self.talk, typed, attached)
