"""The workspace's own files, as a web site that only our browser can reach.

A `file:` page could load any file of the user's. Served like this, a page gets only what the workspace's rules let a
model read, less git's data, our store and the clients' settings. The host name is random, so that other pages and
other programs cannot ask for it.
"""

import mimetypes
import secrets
import shutil
import socket
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import PurePosixPath
from typing import Any, cast
from urllib.parse import unquote

from agentic_workspace.base.texts import text
from agentic_workspace.errors import Refusal
from agentic_workspace.files import rules
from agentic_workspace.files.workspace import Place, Workspace

MAX_FILE_BYTES = 200_000_000
# The registry of some Windows machines calls scripts plain text, which a browser will not run.
_TYPES = {".js": "text/javascript", ".mjs": "text/javascript", ".css": "text/css", ".wasm": "application/wasm"}


def servable(workspace: Workspace, path: str) -> Place:
    """The file at `path`, or a folder's index.html."""
    place = workspace.resolve(path, near=False)
    if place.path.is_dir():
        place = workspace.resolve(f"{place.given}/index.html", near=False)
    workspace.check_readable(place)
    if reason := rules.always_protected(place.name) or rules.always_protected(place.given):
        raise Refusal("PROTECTED_PATH", f"{place.given} cannot be opened in the browser: {reason}.")
    if not place.path.is_file():
        raise Refusal("NOT_FOUND", place.given)
    if place.path.stat().st_size > MAX_FILE_BYTES:
        raise Refusal("TOO_LARGE", f"{place.given} is over {MAX_FILE_BYTES:,} bytes.")
    return place


class Site:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.host = f"w{secrets.token_hex(12)}.localhost"
        self.origin = f"http://{self.host}"
        self.folder = "."
        """That of the page last opened: a built site in dist/ asks for /assets/app.js."""

    def serve(self, connection: socket.socket) -> None:
        _Handler(connection, ("", 0), cast(Any, self))

    def find(self, target: str) -> Place:
        name = unquote(target.partition("?")[0]).lstrip("/")
        with suppress(Refusal):
            return servable(self.workspace, f"./{name}")
        return servable(self.workspace, f"./{self.folder}/{name}")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        try:
            place = cast(Site, self.server).find(self.path)
        except Refusal as refusal:
            return self.send_error(404 if refusal.code == "NOT_FOUND" else 403)
        with open(place.path, "rb") as file:
            kind = _TYPES.get(PurePosixPath(place.given).suffix.lower()) or mimetypes.guess_type(place.given)[0]
            encoding = text.sniff(file.read(65536), whole=False)
            charset = "; charset=utf-8" if encoding and encoding.name == "utf-8" and kind and "text/" in kind else ""
            self.send_response(200)
            self.send_header("Content-Type", (kind or "application/octet-stream") + charset)
            self.send_header("Cache-Control", "no-store")
            self.send_header("Cross-Origin-Resource-Policy", "same-origin")
            self.send_header("Referrer-Policy", "same-origin")
            self.end_headers()
            file.seek(0)
            shutil.copyfileobj(file, self.wfile)

    def log_message(self, format: str, *args: Any) -> None:
        """The page's own report names what failed."""
