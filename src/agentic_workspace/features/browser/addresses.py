"""What `open` was given: an address on the web, or a page in the workspace."""

import hashlib
import re
from typing import NamedTuple
from urllib.parse import quote

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.browser import site
from agentic_workspace.features.web import urls
from agentic_workspace.features.web.guard import LOOPBACK, Guard
from agentic_workspace.files.workspace import Workspace

_PAGE = re.compile(r"(?i)\.(x?html?|svg)$")


class Address(NamedTuple):
    shown: str
    url: str
    """For a file, the part after our own site's origin."""
    file: str = ""
    sha256: str = ""


def read(raw: str, workspace: Workspace, guard: Guard) -> Address:
    text, scheme = raw.strip(), urls.scheme_of(raw.strip())
    path = text if not scheme and _exists(workspace, text) else re.split(r"[?#]", text)[0]
    names_host = re.match(r"[\w-]+((\.[\w-]+)+(:\d+)?|:\d+)/", path) and not _exists(workspace, path.partition("/")[0])
    looks_local = (
        _exists(workspace, path) or path.startswith((".", "/", "~")) or (_PAGE.search(path) and not names_host)
    )
    if scheme == "file" or len(scheme) == 1 or (not scheme and looks_local):
        return _file(workspace, path, text[len(path) :])
    url = urls.parse(text)
    if url.host in ("0.0.0.0", "::"):  # What many dev servers print as their address.
        url = url._replace(host="localhost")
    try:
        guard.check(url.host, url.port)
    except Refusal as refusal:
        if url.host not in LOOPBACK and not urls.is_local_name(url.host):
            raise
        # The likely cause is a server that is not up yet, or is on another port, and no setting need change for that.
        ports = ", ".join(map(str, sorted(guard.own_ports())))
        way = f"Ours are on {clip(ports)}." if ports else f"See whether it is up: {hint('command', 'list')}"
        raise Refusal(refusal.code, f"No job listens on port {url.port}. {way}\n{refusal.message}") from None
    whole = url.text + (url.fragment and f"#{url.fragment}")
    return Address(whole, whole)


def _exists(workspace: Workspace, path: str) -> bool:
    try:
        return ":" not in path and workspace.resolve(path, near=False).path.exists()
    except (Refusal, OSError):
        return False


def _file(workspace: Workspace, path: str, rest: str) -> Address:
    try:
        place = site.servable(workspace, path)
    except Refusal as refusal:
        raise workspace.missing(refusal.message) if refusal.code == "NOT_FOUND" else refusal from None
    if not _PAGE.search(place.given):
        way = hint("inspect", "read", path=place.given)
        raise Refusal("UNSUPPORTED", f"The browser opens a workspace's HTML and SVG files. For this one: {way}")
    with open(place.path, "rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return Address(place.given + rest, f"/{quote(place.given, errors='surrogateescape')}{rest}", place.given, digest)
