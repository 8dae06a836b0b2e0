"""Streamable HTTP. Every request needs the bearer token, and its Host and Origin must name this machine."""

import hmac
import ipaddress
import os
import re
import secrets
import socket
from collections.abc import Callable

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from agentic_workspace.apps.mcp.app import build
from agentic_workspace.apps.mcp.calls import MAX_MESSAGE_BYTES, Calls
from agentic_workspace.base.settings import home
from agentic_workspace.base.texts.words import clip
from agentic_workspace.dispatch import Session
from agentic_workspace.errors import Refusal
from agentic_workspace.files.disk import Disk

TOKEN_VARIABLE = "AGENTIC_HTTP_TOKEN"
LOOPBACK = ("127.0.0.1", "localhost", "::1")


def serve(session: Session, address: str, say: Callable[[str], None]) -> None:
    host, port = parse_address(address)
    # Taken out of the environment, which a command may inherit.
    given = os.environ.pop(TOKEN_VARIABLE, "")
    token = _checked(given, TOKEN_VARIABLE) if given else _kept_token()
    with _listen(host, port) as listener:
        bound, port = listener.getsockname()[:2]
        app = build(Calls(session)).streamable_http_app(
            transport_security=security(host), max_request_body_size=MAX_MESSAGE_BYTES
        )
        say(f"Serving MCP at http://{_bracketed(host)}:{port}/mcp")
        say(f"Send the header  Authorization: Bearer {f'${TOKEN_VARIABLE}' if given else token}")
        if not ipaddress.ip_address(bound).is_loopback:
            say("Other machines can reach this address, and nothing is encrypted. Prefer an SSH tunnel to loopback.")
        config = uvicorn.Config(_with_token(app, token), log_level="warning", ws="none", timeout_graceful_shutdown=1)
        uvicorn.Server(config).run([listener])


def parse_address(address: str) -> tuple[str, int]:
    found = re.fullmatch(r"(?:http://)?(?:(?:\[([0-9a-fA-F:.]+)\]|([\w.-]*)):)?(\d{1,5})(?:/|/mcp)?", address, re.ASCII)
    if not found or int(found[3]) > 65535:
        raise Refusal(
            "INVALID_INPUT", f"--http takes HOST:PORT or PORT, such as 127.0.0.1:8765, not {clip(address)!r}."
        )
    return found[1] or found[2] or LOOPBACK[0], int(found[3])


def security(host: str) -> TransportSecuritySettings:
    """A page that rebinds its own name to this address still sends that name, which is none of these."""
    names = [*LOOPBACK, host]
    if host in ("0.0.0.0", "::"):
        import psutil

        addresses = (each for card in psutil.net_if_addrs().values() for each in card)
        names += [each.address for each in addresses if each.family in (socket.AF_INET, socket.AF_INET6)]
        names.append(socket.gethostname())
    hosts = [_bracketed(name) + port for name in names for port in ("", ":*")]
    return TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=[f"http://{each}" for each in hosts])


def _with_token(app: ASGIApp, token: str) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            scheme, _, sent = Headers(scope=scope).get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(sent.strip().encode(), token.encode()):
                message = "Send the header Authorization: Bearer TOKEN, with the token that `serve --http` printed."
                return await PlainTextResponse(message, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
        await app(scope, receive, send)

    return guarded


def _kept_token() -> str:
    """The same for every start, so that a client's config stays right. It sits beside the key, out of tools' reach."""
    path = home.state_dir() / "http-token"
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        Disk().replace(path, secrets.token_urlsafe(32).encode(), mode=0o600)
    return _checked(path.read_text(encoding="utf-8-sig", errors="replace"), str(path))


def _checked(token: str, origin: str) -> str:
    if not re.fullmatch(r"[!-~]{16,1000}", token := token.strip()):
        message = f"The token in {origin} must be 16 to 1,000 ASCII characters without spaces."
        raise Refusal("INVALID_INPUT", f"{message} Remove it to have one made.")
    return token


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise Refusal("UNAVAILABLE", f"Cannot listen on {_bracketed(host)}:{port}: {cause}. Try another.") from None


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
