"""One guarded GET. Each redirect is a new request, judged like the first, and one clock covers them all."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urljoin

import anyio
import anyio.to_thread
import httpx2

from agentic_workspace import __version__
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, setting_cure
from agentic_workspace.features.web import urls
from agentic_workspace.features.web.guard import Guard

MAX_REDIRECTS = 10
CONNECT_SECONDS = 4
"""For each address of a host but the last, which has all the time that is left."""
_HEADERS = {
    "User-Agent": f"agentic-workspace/{__version__} (a research tool run by its user)",
    "Accept": "text/html,application/xhtml+xml,text/markdown,text/plain,application/json;q=0.9,*/*;q=0.8",
    "Accept-Encoding": "gzip, deflate",
}


@dataclass(frozen=True)
class Limits:
    seconds: float
    size: int
    """Bytes, after decompression."""
    cancelled: threading.Event = field(default_factory=threading.Event)

    def too_large(self, host: str) -> Refusal:
        cure = setting_cure("max_web_response_bytes", str(min(self.size * 4, 50_000_000)))
        return Refusal("TOO_LARGE", f"{clip(host)} sent over {self.size:,} bytes. Try another page. {cure}")

    def too_slow(self, host: str) -> Refusal:
        if self.cancelled.is_set():
            return Refusal("TIMEOUT", "The call was cancelled.")
        return Refusal("TIMEOUT", f"{clip(host)} did not finish answering in {self.seconds:.0f} s. Try another page.")


class Response(NamedTuple):
    url: urls.Url
    """After redirects."""
    status: int
    content_type: str
    body: bytes
    """Empty unless the status is one of success."""


def get(url: urls.Url, guard: Guard, limits: Limits, headers: Mapping[str, str] | None = None) -> Response:
    """`headers` are sent to the first origin only."""
    outcome = anyio.run(_timed, url, guard, limits, headers or {})
    if isinstance(outcome, Refusal):
        raise outcome
    return outcome


async def _timed(url: urls.Url, guard: Guard, limits: Limits, headers: Mapping[str, str]) -> Response | Refusal:
    """Returns a refusal, since a task group would wrap a raised one."""
    outcome: Response | Refusal | None = None
    with anyio.move_on_after(limits.seconds) as scope:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_watch, limits.cancelled, scope)
            try:
                outcome = await _follow(url, guard, limits, headers)
            except Refusal as refusal:
                outcome = refusal
            scope.cancel()
    return outcome or limits.too_slow(url.host)


async def _watch(cancelled: threading.Event, scope: anyio.CancelScope) -> None:
    while not cancelled.is_set():
        await anyio.sleep(0.1)
    scope.cancel()


async def _follow(first: urls.Url, guard: Guard, limits: Limits, headers: Mapping[str, str]) -> Response:
    url, location = first, ""
    for _ in range(MAX_REDIRECTS + 1):
        try:
            url = urls.parse(urljoin(url.text, location)) if location else url
            addresses = await anyio.to_thread.run_sync(guard.addresses, url.host, url.port, abandon_on_cancel=True)
        except ValueError:
            raise Refusal("UNAVAILABLE", f"{clip(url.host)} redirects to something that is no address.") from None
        except Refusal as refusal:
            redirect = location and f"{clip(first.host)} redirects to an address that cannot be used. "
            raise Refusal(refusal.code, redirect + refusal.message) from None
        try:
            response, location = await _exchange(url, addresses, limits, headers if url[:3] == first[:3] else {})
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            cause = clip(str(error), 160).rstrip(".") or type(error).__name__
            raise Refusal("UNAVAILABLE", f"The request to {clip(url.authority)} failed: {cause}.") from None
        if not location:
            return response
    raise Refusal("UNAVAILABLE", f"{clip(first.host)} redirects more than {MAX_REDIRECTS} times. Try another page.")


async def _exchange(
    url: urls.Url, addresses: list[str], limits: Limits, headers: Mapping[str, str]
) -> tuple[Response, str]:
    """The response, and where it redirects to. A bare transport takes no proxy or password from the environment."""
    async with httpx2.AsyncHTTPTransport() as transport:
        reply = await _send(transport, url, addresses, headers)
        body = bytearray()
        try:
            if reply.is_success:
                async for chunk in reply.aiter_bytes():
                    body += chunk
                    if len(body) > limits.size:
                        raise limits.too_large(url.host)
        finally:
            await reply.aclose()
    location = reply.headers["location"] if reply.has_redirect_location else ""
    return Response(url, reply.status_code, reply.headers.get("content-type", ""), bytes(body)), location


async def _send(
    transport: httpx2.AsyncHTTPTransport, url: urls.Url, addresses: list[str], headers: Mapping[str, str]
) -> httpx2.Response:
    """Connects to a checked address. The name goes only into the Host header and the certificate check."""
    address, *others = addresses
    request = httpx2.Request(
        "GET",
        url._replace(host=address).text,
        headers={"Host": url.authority, **_HEADERS, **headers},
        extensions={"sni_hostname": url.host, "timeout": {"connect": CONNECT_SECONDS if others else None}},
    )
    try:
        return await transport.handle_async_request(request)
    except (httpx2.ConnectError, httpx2.ConnectTimeout):
        if not others:
            raise
    return await _send(transport, url, others, headers)
