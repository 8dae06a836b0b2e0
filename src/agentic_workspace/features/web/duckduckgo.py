"""DuckDuckGo, through the `ddgs` engine for it.

`DDGS.text` would send the query to other engines too, and reports a refused request as "No results found". So the
one engine is used directly, behind the guard, with a request that tells the two apart.
"""

import time
from contextlib import closing
from typing import Any

import primp
from ddgs.engines.duckduckgo import Duckduckgo

from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal
from agentic_workspace.features.web import client, urls
from agentic_workspace.features.web.guard import Guard
from agentic_workspace.features.web.proxy import Proxy


class _Engine(Duckduckgo):
    def __init__(self, proxy: Proxy, limits: client.Limits) -> None:
        super().__init__(proxy=f"socks5h://{proxy.address}")
        self.limits = limits
        self.page = ""

    def request(self, *args: Any, **kwargs: Any) -> str:
        deadline, body = time.monotonic() + self.limits.seconds, bytearray()
        self.http_client.client.follow_redirects = False
        kwargs |= {"timeout": self.limits.seconds, "stream": True}
        with self.http_client.client.request(*args, **kwargs) as response:
            if response.status_code != 200:
                why = " (it wants a human check, or fewer requests)" if response.status_code in (202, 403, 429) else ""
                raise Refusal("UNAVAILABLE", f"It answered HTTP {response.status_code}{why}.")
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > self.limits.size:
                    raise self.limits.too_large("It")
                if time.monotonic() > deadline or self.limits.cancelled.is_set():
                    raise self.limits.too_slow("It")
        self.page = body.decode("utf-8", "replace").strip()
        return self.page


def search(query: str, guard: Guard, limits: client.Limits) -> list[tuple[str, str, str]]:
    """The title, address and snippet of each result."""
    home = urls.parse(_Engine.search_url)
    guard.check(home.host, home.port)
    with closing(Proxy(guard)) as proxy:
        engine = _Engine(proxy, limits)
        try:
            results = engine.search(query) or []
        except primp.TimeoutError:
            raise limits.too_slow("It") from None
        except primp.PrimpError as error:
            failed = Refusal("UNAVAILABLE", f"The request failed: {clip(str(error), 100)}.")
            raise proxy.refusals.get((home.host, home.port), failed) from None
    found = [(result.title, result.href, result.body) for result in results if result.href]
    if not found and "no-results" not in engine.page:
        raise Refusal("UNAVAILABLE", "It sent a page without results; that may be a human check.")
    return found
