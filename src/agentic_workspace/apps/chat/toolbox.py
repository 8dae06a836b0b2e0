"""A session with the user's hooks around it, and a chat's extra tools beside it."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from agentic_workspace.actions import Reply
from agentic_workspace.apps.chat import hooks
from agentic_workspace.apps.chat.extras import Extras
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.display import sendable
from agentic_workspace.base.texts.words import clip
from agentic_workspace.dispatch import Session, render, routing
from agentic_workspace.dispatch.coerce import parse_text
from agentic_workspace.dispatch.repair import Repair, plain
from agentic_workspace.errors import TOOL_PREFIX, Refusal, io_refusal
from agentic_workspace.store import Store, journal

Arguments = Mapping[str, Any] | str | None


class ChatToolbox:
    def __init__(self, session: Session, extras: Extras | None = None) -> None:
        self.session, self.extras = session, extras or Extras()
        self.workspace, self.approvals, self.forms = session.workspace, session.approvals, session.forms
        self.set_attempt, self.drop_attempt = session.set_attempt, session.drop_attempt
        self.keep_reads_shown_in = session.keep_reads_shown_in
        session.around_children = ChatToolbox  # Or starting a sub-agent would be a way round a before-hook.

    def listing(self) -> list[dict[str, Any]]:
        return self.session.listing() + self.extras.listing()

    def call(
        self,
        tool: str,
        arguments: Arguments,
        *,
        cancelled: threading.Event | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> Reply:
        session, settings = self.session, Settings()
        cancelled = cancelled or threading.Event()
        act = partial(self._unhooked, tool, arguments, cancelled, progress)
        try:
            settings, root = session.source.settings(), session.scope.root or session.source.root()
            if not (settings.before_tool_hooks or settings.after_tool_hooks):
                return act()
            name, meant = self._meaning(tool, arguments)
            facts = {"tool": name, "arguments": meant}
            before = hooks.run(settings.before_tool_hooks, {"event": "before_tool", **facts}, root, settings, cancelled)
            if not before.ok:
                journal.add(Store(root), "refusal", clip(name, 64), before.text, code="NOT_ALLOWED")
                raise Refusal("NOT_ALLOWED", f"Not done. {before.text}")
            reply = act()
        except (Refusal, OSError) as error:
            return render.failure(clip(tool, 64), io_refusal(error), [], settings)
        facts |= {"event": "after_tool", "text": reply.text, "envelope": reply.envelope}
        said = hooks.run(settings.after_tool_hooks, facts, root, settings, cancelled).text
        return reply._replace(text=f"{reply.text}\n{sendable(said)}") if said else reply

    def _meaning(self, tool: str, arguments: Arguments) -> tuple[str, Any]:
        """The call as it will be understood, so that a hook is not dodged by another spelling of it."""
        if self.extras.has(tool):
            return tool, _fields(arguments)
        found, word = routing.split_tool_name(tool, self.session.tools)
        if found is None:
            return tool, arguments
        with suppress(Refusal):  # The call path refuses it too.
            action, args = Repair(found, []).read(arguments, word)
            arguments = plain(action.name, args)
        return TOOL_PREFIX + found.name, arguments

    def _unhooked(
        self, tool: str, arguments: Arguments, cancelled: threading.Event, progress: Callable[[str], None] | None
    ) -> Reply:
        if self.extras.has(tool):
            return self.extras.call(self.session, tool, _fields(arguments), cancelled)
        return self.session.call(tool, arguments, cancelled=cancelled, progress=progress)


def _fields(arguments: Arguments) -> object:
    return parse_text(arguments) if isinstance(arguments, str) and arguments.strip() else arguments or {}
