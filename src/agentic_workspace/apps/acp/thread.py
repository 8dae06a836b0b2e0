"""One chat in an editor. A prompt lasts through every approval that its work needs."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from acp import schema

from agentic_workspace.apps.acp import incoming, opened, parts
from agentic_workspace.apps.acp.buffers import Buffers
from agentic_workspace.apps.acp.line import Line
from agentic_workspace.apps.acp.options import Options
from agentic_workspace.apps.acp.view import View
from agentic_workspace.apps.chat import transcript
from agentic_workspace.apps.chat.engine import Chat, Requirements
from agentic_workspace.apps.chat.talk import Talk
from agentic_workspace.base.settings import Source
from agentic_workspace.dispatch.unsaved import Unsaved


class Failed(Exception):
    """The message came to nothing. A client must not take that for a finished turn."""


class Thread:
    def __init__(
        self, source: Source, line: Line, id: str, servers: Sequence[Any], files: schema.FileSystemCapabilities
    ) -> None:
        self.view = View(line)
        self.chat = self.view.chat = Chat(source, self.view, Requirements())
        self.talk = Talk(self.chat, self.view)
        self.options = Options(self.chat)
        self.busy = asyncio.Lock()
        self.cancelled = line.cancelled = self.chat.cancelled
        self._root = source.root()
        self._line, self._stack, self._servers = line, ExitStack(), incoming.server_tables(servers, self._root)
        self._has_servers = False
        if id and not opened.is_unused(self._root, id):
            self.chat.resume(id)
        else:
            id = self.chat.log.reserve(id)
            opened.add(self._root, id)
        self.id = line.session = id
        if files.read_text_file:
            self.chat.session.unsaved = Unsaved(Buffers(line, self.view, files))

    def close(self) -> None:
        self._stack.close()

    def set_option(self, id: str, value: str) -> None:
        with self._telling_of_changes():
            self.options.set(id, value)

    def announce(self) -> None:
        known = [schema.AvailableCommand(name=name[1:], description=text) for name, text in self.talk.names().items()]
        self._line.send(schema.AvailableCommandsUpdate(available_commands=known))

    def replay(self) -> None:
        for update in parts.history(transcript.messages(self.chat.log), self._root):
            self._line.send(update)
        if self.chat.checklist:
            self.view.show_steps(self.chat.checklist, [])
        if request := self.chat.still_awaited():
            self.view.warn(f"{request.id} still waits for you. /accept shows it.")
        if plan := self.chat.approvals.plan_in_force():
            self.view.warn(f"In force: {plan.id}. {plan.grants()} /deny ends it.")

    def take(self, prompt: Sequence[Any]) -> schema.StopReason:
        self.view.begin_message()
        earlier_entries = len(self.chat.log.entries)
        with self._telling_of_changes():
            self.talk.guarded(lambda: self._work(*incoming.message(prompt, self.chat.session.workspace())))
        if self.chat.log.id:
            opened.forget(self._root, self.id)
        if self.cancelled.is_set():
            return "cancelled"
        if not self.talk.failed:
            return "end_turn"
        endings = [entry.text for entry in self.chat.log.entries[earlier_entries:] if entry.type == "ended"]
        if endings[-1:] == ["out_of_rounds"]:
            return "max_turn_requests"
        if endings[-1:] == ["stalled"] and self.view.was_cut_off:
            return "max_tokens"
        raise Failed(self.view.failure)

    @contextmanager
    def _telling_of_changes(self) -> Iterator[None]:
        """The mode and the model can be changed by either picker or by a command, and each picker must follow."""
        mode, options = self.chat.settings.permission_mode, self.options.listed()
        yield
        if (new_mode := self.chat.settings.permission_mode) != mode:
            self._line.send(schema.CurrentModeUpdate(current_mode_id=new_mode))
        if (new_options := self.options.listed()) != options:
            self._line.send(schema.ConfigOptionUpdate(config_options=new_options))

    def _work(self, typed: str, attached: str) -> None:
        if not self._has_servers:
            self._has_servers = True
            self.chat.attach_servers(self._stack, (), self._servers)
            self._stack.enter_context(self.chat.lifetime())
        self.options.apply_model()
        self.view.take(self.talk, typed, attached)
