"""Serves the page on loopback under a secret that lives only as long as the process."""

import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import uvicorn

from agentic_workspace.apps.review_page import app
from agentic_workspace.apps.review_page.backend import Backend
from agentic_workspace.base.settings import home
from agentic_workspace.errors import Refusal
from agentic_workspace.files.disk import Disk

LAUNCHER_SECONDS = 60


def serve(backend: Backend, port: int, open_browser: bool, announce: Callable[[str], None]) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        message = f"Port {port} cannot be used: {error.strerror}. Leave out --port to get a free one."
        raise Refusal("UNAVAILABLE", message) from None
    port, secret = listener.getsockname()[1], secrets.token_urlsafe(24)
    link = f"http://127.0.0.1:{port}/#{secret}"
    config = uvicorn.Config(
        app.build(backend, port, secret),
        lifespan="off",
        ws="none",
        log_level="error",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    with listener, _launched(link) if open_browser else nullcontext():
        announce(link)
        uvicorn.Server(config).run([listener])


@contextmanager
def _launched(link: str) -> Iterator[None]:
    """Any process can read a browser's command line, so that names a private file which leads to the link."""
    home.state_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    launcher = home.state_dir() / f"review-{secrets.token_hex(4)}.html"
    Disk().create(launcher, f'<!doctype html><meta http-equiv="refresh" content="0;url={link}">'.encode(), 0o600)
    removal = threading.Timer(LAUNCHER_SECONDS, launcher.unlink, kwargs={"missing_ok": True})
    removal.start()
    threading.Thread(target=webbrowser.open, args=[launcher.as_uri()], daemon=True).start()
    try:
        yield
    finally:
        removal.cancel()
        launcher.unlink(missing_ok=True)
