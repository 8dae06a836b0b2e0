"""The way from a working thread to the editor."""

import asyncio
import math
import threading
import time
from collections.abc import Coroutine
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any, TypeVar

import acp
from acp import schema

T = TypeVar("T")
POLL_SECONDS = 0.1
FILE_SECONDS = 10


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
        answer = self._request(
            self._client.request_permission(session_id=self.session, tool_call=call, options=options)
        )
        chosen = getattr(answer.result().outcome, "option_id", "") if answer else ""
        return chosen if any(option.option_id == chosen for option in options) else ""

    def read_file(self, path: Path) -> str | None:
        answer = self._request(self._client.read_text_file(session_id=self.session, path=str(path)), FILE_SECONDS)
        return answer.result().content if answer else None

    def write_file(self, path: Path, text: str) -> bool:
        writing = self._client.write_text_file(session_id=self.session, path=str(path), content=text)
        return self._request(writing, FILE_SECONDS) is not None

    def _request(self, request: Coroutine[Any, Any, T], seconds: float = math.inf) -> Future[T] | None:
        """None for a cancel, an error, or no answer in time."""
        answer, deadline = asyncio.run_coroutine_threadsafe(request, self._loop), time.monotonic() + seconds
        while not wait([answer], POLL_SECONDS).done:
            if self.cancelled.is_set() or time.monotonic() > deadline:
                answer.cancel()
                return None
        return None if answer.cancelled() or answer.exception() or self.cancelled.is_set() else answer
