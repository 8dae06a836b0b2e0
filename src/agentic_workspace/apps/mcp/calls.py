"""Tool calls in flight. Each runs in a thread, which a cancellation cannot interrupt: a commit finishes, and a
command is told to stop."""

import base64
import threading
from contextlib import suppress
from itertools import count
from typing import Any

import anyio.from_thread
import anyio.to_thread
import mcp_types as types
from mcp.server.context import ServerRequestContext

from agentic_workspace.actions import Reply
from agentic_workspace.actions.results import PROTOCOL
from agentic_workspace.base.texts.display import sendable
from agentic_workspace.dispatch import Session

Context = ServerRequestContext[Any]
MAX_AT_ONCE = 32
MAX_MESSAGE_BYTES = 64_000_000
STOP_SECONDS = 5


class Calls:
    def __init__(self, session: Session) -> None:
        self.session = session
        # Slow calls must not use up the default pool, which other requests need.
        self._limiter = anyio.CapacityLimiter(MAX_AT_ONCE)
        self._running: set[threading.Event] = set()
        self._ended = threading.Condition()

    async def run(self, ctx: Context, tool: str, arguments: dict[str, Any] | None, has_dialogs: bool = False) -> Reply:
        cancelled, steps = threading.Event(), count(1)

        def progress(message: str) -> None:
            if not cancelled.is_set():
                with suppress(RuntimeError, anyio.BrokenResourceError, anyio.ClosedResourceError):
                    anyio.from_thread.run(ctx.session.report_progress, next(steps), None, sendable(message))

        def work() -> Reply:
            self._running.add(cancelled)
            try:
                return self.session.call(
                    tool, arguments, cancelled=cancelled, progress=progress, has_dialogs=has_dialogs
                )
            finally:
                with self._ended:
                    self._running.discard(cancelled)
                    self._ended.notify_all()

        try:
            return await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=self._limiter)
        except anyio.get_cancelled_exc_class():
            cancelled.set()
            raise

    def stop(self) -> None:
        """Before the process ends: lets commits finish and commands end their processes."""
        for cancelled in self._running.copy():
            cancelled.set()
        with self._ended:
            self._ended.wait_for(lambda: not self._running, STOP_SECONDS)


def to_result(reply: Reply) -> types.CallToolResult:
    content: list[types.ContentBlock] = [types.TextContent(type="text", text=reply.text)]
    for image in reply.images:
        content.append(types.ImageContent(type="image", data=base64.b64encode(image).decode(), mime_type="image/png"))
    return types.CallToolResult(content=content, is_error=not reply.ok, _meta={PROTOCOL: reply.envelope})
