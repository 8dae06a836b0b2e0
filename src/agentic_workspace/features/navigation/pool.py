"""The running language servers. One starts when it is first needed, and ends when it has been idle."""

import atexit
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agentic_workspace.actions import Call
from agentic_workspace.base.settings import Settings
from agentic_workspace.features.navigation import kinds
from agentic_workspace.features.navigation.kinds import Absent, Kind, Missing
from agentic_workspace.features.navigation.server import Server
from agentic_workspace.features.syntax.languages import extension_of
from agentic_workspace.files.workspace import Workspace

IDLE_SECONDS: float = 600
MAX_SERVERS = 4
END_SECONDS = 3
_lock = threading.Lock()
_running: dict[tuple[Path, str], tuple[object, Server]] = {}
"""Each with what it was started from, the most recently used last."""
logging.getLogger("pylsp_jsonrpc").setLevel(logging.CRITICAL)


@contextmanager
def server_for(name: str, workspace: Workspace, settings: Settings, call: Call) -> Iterator[Server]:
    """The server for that file, up to date and the caller's alone. Raises `Absent`."""
    if not (kind := kinds.kind_of(name)):
        raise Missing(f"No language server is known for .{extension_of(name)} files.")
    server = _started(kind, workspace.root, settings)
    if not server.lock.acquire(timeout=min(call.remaining(), threading.TIMEOUT_MAX)):
        raise Absent(f"The language server for {kind.title} is busy.")
    try:
        server.refresh(workspace, call)
        yield server
    finally:
        server.used = time.monotonic()
        server.lock.release()


@atexit.register
def end_all() -> None:
    with _lock:
        while _running:
            _running.popitem()[1][1].process.end(END_SECONDS)


def _started(kind: Kind, root: Path, settings: Settings) -> Server:
    argv = kinds.command(kind, root, settings)
    recipe = argv, settings.sandbox, settings.secret_patterns
    with _lock:
        before, server = _running.pop((root, kind.title), (None, None))
        if server and not (before == recipe and server.process.is_usable):
            server.process.end()
            server = None
        if not server:
            server = Server(kind, argv, root, settings)
            threading.Thread(target=_end_when_idle, args=(server,), daemon=True).start()
        _running[root, kind.title] = recipe, server
        if len(_running) > MAX_SERVERS:
            _running.pop(next(iter(_running)))[1].process.end()
        server.used = time.monotonic()
        return server


def _end_when_idle(server: Server) -> None:
    while not server.process.ended.wait(IDLE_SECONDS / 10):
        if not server.lock.locked() and time.monotonic() - server.used > IDLE_SECONDS:
            server.process.end()
