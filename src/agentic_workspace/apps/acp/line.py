"""The way from a working thread to the editor."""

import asyncio
import threading
from concurrent.futures import wait
from typing import Any

import acp
from acp import schema

POLL_SECONDS = 0.1


class Line:
    """An editor that has gone is no failure of the work, which the closing connection cancels."""

    def __init__(self, client: acp.Client, loop: asyncio.AbstractEventLoop) -> None:
        self._client, self._loop = client, loop
        self.session = ""
        self.cancelled = threading.Event()

    def send(self, update: Any) -> None:
        sending = self._client.session_update(session_id=self.session, update=update)
        wait([asyncio.run_coroutine_threadsafe(sending, self._loop)])

    def choose(self, call: schema.ToolCallUpdate, options: list[schema.PermissionOption]) -> str:
        """The id of the option that the user chose. Nothing for a cancel, an error or an id that was not offered."""
        asking = self._client.request_permission(session_id=self.session, tool_call=call, options=options)
        answer = asyncio.run_coroutine_threadsafe(asking, self._loop)
        while not wait([answer], POLL_SECONDS).done:
            if self.cancelled.is_set():
                answer.cancel()
                return ""
        if answer.cancelled() or answer.exception() or self.cancelled.is_set():
            return ""
        chosen = getattr(answer.result().outcome, "option_id", "")
        return chosen if any(option.option_id == chosen for option in options) else ""
