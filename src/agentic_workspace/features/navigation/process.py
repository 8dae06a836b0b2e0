"""A language server's process, and JSON-RPC with it. Threads do all the blocking, so that every wait has an end."""

import io
import itertools
import queue
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from pylsp_jsonrpc.endpoint import Endpoint
from pylsp_jsonrpc.exceptions import JsonRpcException
from pylsp_jsonrpc.streams import JsonRpcStreamReader, JsonRpcStreamWriter

from agentic_workspace.actions import Call
from agentic_workspace.base.texts.words import clip
from agentic_workspace.features.navigation.kinds import Absent
from agentic_workspace.spawn.watching import Tree

HUNG_SECONDS = 120
POLL_SECONDS = 0.02
KEPT_ERROR_BYTES = 300
UNKNOWN_ERROR = -32001
TRY_AGAIN = (-32801, -32802)
"""The codes with which a server says that the files changed under a request."""


class Process:
    def __init__(
        self,
        title: str,
        argv: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        handlers: Mapping[str, Callable[..., Any]],
    ) -> None:
        self.title = title
        self.ended = threading.Event()
        self._outbox: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._endpoint = Endpoint(handlers, self._outbox.put, itertools.count(1).__next__)
        self._errors = b""
        self._overdue: tuple[Future[Any], float] | None = None
        self._writer = threading.Thread(target=self._run, args=(argv, cwd, env), name=title, daemon=True)
        self._writer.start()

    @property
    def is_usable(self) -> bool:
        is_hung = self._overdue and not self._overdue[0].done() and time.monotonic() - self._overdue[1] > HUNG_SECONDS
        return not (self.ended.is_set() or is_hung)

    def notify(self, method: str, params: object) -> None:
        self._endpoint.notify(method, params)

    def send(self, method: str, params: object) -> Future[Any]:
        future: Future[Any] = self._endpoint.request(method, params)
        return future

    def ask(self, method: str, params: object, call: Call) -> Any:
        return self.answer(self.send(method, params), call, lambda: self.ask(method, params, call))

    def answer(self, future: Future[Any], call: Call, again: Callable[[], Any] | None = None) -> Any:
        """Raises `Absent` if none comes in time."""
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        try:
            self.wait(done, call)
            return future.result()
        except JsonRpcException as error:
            if error.code in TRY_AGAIN and again and not self.ended.wait(5 * POLL_SECONDS):
                return again()
            raise Absent(f"The language server for {self.title} says: {clip(str(error.message), 200)}") from None
        finally:
            if not future.done() and (not self._overdue or self._overdue[0].done()):
                self._overdue = future, time.monotonic()

    def wait(self, event: threading.Event, call: Call) -> None:
        while not event.wait(min(POLL_SECONDS, call.remaining())):
            if self.ended.is_set():
                cause = clip(self._errors.decode(errors="replace").strip().rpartition("\n")[2], 200)
                raise Absent(f"The language server for {self.title} ended. {cause}".strip())
            if call.must_stop():
                raise Absent(f"The language server for {self.title} has not answered yet. It may still be loading.")

    def end(self, seconds: float = 0) -> None:
        self.ended.set()
        self._writer.join(seconds)

    def _run(self, argv: Sequence[str], cwd: str, env: Mapping[str, str]) -> None:
        """This thread lasts as long as the process, since bubblewrap dies with the thread that started it."""
        try:
            tree = Tree(argv, cwd, env, piped=True, alone=False)
        except OSError as error:
            self._errors = str(error).encode(errors="replace")
            return self.ended.set()
        process = tree.process
        jobs = ((self._write, process.stdin), (self._keep_errors, process.stderr), (self._read, process.stdout))
        for job, pipe in jobs:
            threading.Thread(target=job, args=(pipe,), daemon=True).start()
        self.ended.wait()
        self._outbox.put(None)
        return tree.end()

    def _write(self, pipe: io.RawIOBase) -> None:
        with suppress(OSError), io.BufferedWriter(pipe) as stream:
            writer = JsonRpcStreamWriter(stream)
            while (message := self._outbox.get()) and not self.ended.is_set():
                writer.write(message)

    def _read(self, pipe: io.RawIOBase) -> None:
        try:
            with suppress(OSError, LookupError, TypeError), io.BufferedReader(pipe) as stream:
                JsonRpcStreamReader(stream).listen(self._consume)
        finally:
            time.sleep(POLL_SECONDS)  # For its last words to be read.
            self.ended.set()

    def _consume(self, message: dict[str, Any]) -> None:
        """gopls refuses with the code 0, which the library takes for a missing one and fails on."""
        if error := message.get("error"):
            message["error"] = {"code": error.get("code") or UNKNOWN_ERROR, "message": error.get("message") or "?"}
        self._endpoint.consume(message)

    def _keep_errors(self, pipe: io.RawIOBase) -> None:
        with suppress(OSError), pipe:
            while data := pipe.read(1 << 16):
                self._errors = (self._errors + data)[-KEPT_ERROR_BYTES:]
