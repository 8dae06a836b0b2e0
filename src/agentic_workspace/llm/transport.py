"""One HTTP exchange that can be cancelled at any moment.

A model on a CPU is silent for minutes before its first token, and a blocked read cannot watch an event. So a thread
reads, the caller waits on a queue, and leaving shuts the socket down, which also makes the server stop generating.
Redirects are never followed and plain HTTP never goes through a proxy: the token reaches the given address only.
"""

import json
import queue
import socket
import threading
import time
from collections.abc import Generator
from contextlib import suppress
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.llm.failures import Cancelled, Passing, Silent, Unreachable, turned_away
from agentic_workspace.llm.providers import Provider

LOOPBACK = ("localhost", "127.0.0.1", "::1")
CONNECT_SECONDS = 3
MAX_RESPONSE_BYTES = 128_000_000
MAX_ERROR_BYTES = 20_000
_POLL_SECONDS = 0.05


class Exchange:
    """`silence` is the longest wait for the next byte."""

    def __init__(self, url: str, provider: Provider, body: object, silence: float) -> None:
        self.url, self.provider, self.body, self.silence = url, provider, body, silence
        self.shown = provider.shown
        self._arrived: queue.SimpleQueue[bytes | Exception | None] = queue.SimpleQueue()
        self._sockets: list[socket.socket] = []
        self._left = False

    def chunks(self, cancelled: threading.Event | None = None, seconds: float = 1e9) -> Generator[bytes, None, None]:
        import_module("httpx2")  # Before the clock starts: loading it is no fault of the server's.
        deadline = time.monotonic() + seconds
        threading.Thread(target=self._read, name="model request", daemon=True).start()
        try:
            while True:
                if cancelled and cancelled.is_set():
                    raise Cancelled
                if time.monotonic() > deadline:
                    raise Silent(self.shown, seconds)
                try:
                    item = self._arrived.get(timeout=_POLL_SECONDS)
                except queue.Empty:
                    continue
                if item is None:
                    return
                if isinstance(item, Exception):
                    raise item
                yield item
        finally:
            self._left = True
            self._hang_up()

    def _read(self) -> None:
        import httpx2

        try:
            self._receive()
            self._arrived.put(None)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.InvalidURL) as error:
            cause = clip(str(error), 100) or "timed out"
            self._arrived.put(Unreachable(self.shown, cause, self.provider.address_cure))
        except httpx2.TimeoutException:
            self._arrived.put(Silent(self.shown, self.silence))
        except httpx2.HTTPError as error:
            self._arrived.put(Passing("UNAVAILABLE", f"{self.shown} broke off its answer: {clip(str(error), 150)}"))
        except Exception as error:
            self._arrived.put(error)

    def _receive(self) -> None:
        import httpx2

        address = urlsplit(self.url)
        secure = address.scheme == "https"
        proxied = secure and address.hostname not in LOOPBACK
        headers = {"Content-Type": "application/json"}
        if self.provider.token:
            headers["Authorization"] = f"Bearer {self.provider.token}"
        method, content = ("GET", None) if self.body is None else ("POST", json.dumps(self.body).encode())
        timeout = httpx2.Timeout(self.silence, connect=CONNECT_SECONDS)
        with (
            # Loading the certificates is slow, and plain HTTP has no use for them.
            httpx2.Client(timeout=timeout, trust_env=proxied, verify=secure, follow_redirects=False) as client,
            client.stream(method, self.url, content=content, headers=headers, extensions={"trace": self._trace}) as got,
        ):
            if not got.is_success:
                body = next(got.iter_bytes(MAX_ERROR_BYTES), b"").decode(errors="replace")
                raise turned_away(self.provider, got.status_code, body)
            size = 0
            for chunk in got.iter_bytes():
                if (size := size + len(chunk)) > MAX_RESPONSE_BYTES:
                    raise Refusal("TOO_LARGE", f"{self.shown} sent over {MAX_RESPONSE_BYTES:,} bytes in one answer.")
                self._arrived.put(chunk)

    def _trace(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._sockets.append(info["return_value"].get_extra_info("socket"))
            if self._left:
                self._hang_up()

    def _hang_up(self) -> None:
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
