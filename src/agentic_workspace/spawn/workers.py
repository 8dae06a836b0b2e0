"""Runs our own long computations in child processes.

A thread would hold the interpreter's lock against every other call, and could not be stopped. A worker takes one
pickled call at a time on its stdin, and is kept for the next. It ends when that pipe closes, even in the middle of
a call, so none outlives the server. It imports nothing from the workspace, and the pipe carries only our own data.
"""

import atexit
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pkgutil import resolve_name
from typing import IO, Any, NamedTuple

from agentic_workspace.errors import Hints, Refusal, note_hints, noting_hints

MAX_IDLE_WORKERS = 2
IDLE_SECONDS = 600
_START = "from agentic_workspace.spawn.workers import serve; serve()"
_lock = threading.Lock()
_idle: dict[str, list["_Worker"]] = {}


class _Answer(NamedTuple):
    value: Any
    failed: bool
    hints: Hints


def run(
    function: str,
    *arguments: object,
    seconds: float,
    overdue: str,
    cancelled: threading.Event | None = None,
    pool: str = "",
) -> Any:
    """Calls `function`, given as "module:name" so that only the worker imports it. What it raises is raised here.

    `overdue` is the refusal's message if time runs out or the call is cancelled. Calls that leave work running in
    their worker have a `pool` of their own.
    """
    with _lock:
        ready = _idle.setdefault(pool, [])
        ready[:] = [worker for worker in ready if worker.alive]
        kept = ready.pop() if ready else None
    worker = kept or _Worker()
    try:
        answer = worker.ask(pickle.dumps((function, arguments)), time.monotonic() + seconds, cancelled)
        if answer is None:
            raise Refusal("TIMEOUT", overdue)
    except BaseException:
        worker.end()
        raise
    with _lock:
        ready.append(worker)
        if len(ready) > MAX_IDLE_WORKERS:
            ready.pop(0).end()
    note_hints(answer.hints)
    if answer.failed:
        raise answer.value
    return answer.value


def end_idle() -> None:
    with _lock:
        for ready in _idle.values():
            while ready:
                ready.pop().end()


class _Worker:
    def __init__(self) -> None:
        atexit.unregister(end_idle)
        atexit.register(end_idle)
        # With "." on PYTHONPATH a worker imports from its folder, so that is the standard library's.
        pipe, here = subprocess.PIPE, os.path.dirname(os.__file__)
        flags = getattr(subprocess, "CREATE_NO_WINDOW", 0)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=pipe,
            stdout=pipe,
            cwd=here,
            creationflags=flags,
            start_new_session=True,
        )
        self.alive = True
        self._answers: queue.SimpleQueue[_Answer] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def ask(self, request: bytes, deadline: float, cancelled: threading.Event | None) -> _Answer | None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # The listener reports a worker that died.
            self._process.stdin.write(request)
            self._process.stdin.flush()
        while (left := deadline - time.monotonic()) > 0 and not (cancelled and cancelled.is_set()):
            with suppress(queue.Empty):
                return self._answers.get(timeout=min(left, 0.1))
        return None

    def end(self) -> None:
        self.alive = False
        if self._process.poll() is None:
            _kill_group(self._process.pid)
        self._process.wait()

    def _listen(self) -> None:
        assert self._process.stdout
        with suppress(OSError), self._process:
            _pump(self._process.stdout, self._answers)
            self.alive = False
        message = "The process that did this work ended early, perhaps for lack of memory. Try again, or with less."
        self._answers.put(_Answer(Refusal("UNAVAILABLE", message), True, {}))


def _kill_group(leader: int) -> None:
    """A worker leads a process group, so that the ripgrep it started goes with it."""
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(leader, signal.SIGTERM)
        else:
            os.killpg(leader, signal.SIGKILL)


def _pump(stream: IO[bytes], into: "queue.SimpleQueue[Any]") -> None:
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            into.put(pickle.load(stream))


def serve() -> None:
    """The worker's side."""
    if sys.platform != "win32":
        os.nice(5)  # A quick call, or the model on the same laptop, goes first.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not pass for an answer.
    requests: queue.SimpleQueue[tuple[str, tuple[object, ...]]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            _pump(sys.stdin.buffer, requests)
        finally:
            _kill_group(os.getpid())

    threading.Thread(target=listen, daemon=True).start()
    with suppress(queue.Empty, OSError):
        while True:
            answers.write(_answer(*requests.get(timeout=IDLE_SECONDS)))
            answers.flush()
    os._exit(0)


def _answer(function: str, arguments: tuple[object, ...]) -> bytes:
    with noting_hints() as hints:
        try:
            return pickle.dumps(_Answer(resolve_name(function)(*arguments), False, hints))
        except (Refusal, OSError) as error:
            return pickle.dumps(_Answer(error, True, hints))
        except Exception as error:
            return pickle.dumps(_Answer(RuntimeError(f"{type(error).__name__}: {error}"), True, hints))
