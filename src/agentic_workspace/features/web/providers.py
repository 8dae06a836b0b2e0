"""Web search. A provider that fails is never taken for one that found nothing."""

import base64
import html
import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlencode, urljoin, urlsplit

from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, setting_cure
from agentic_workspace.features.web import client, untrusted, urls
from agentic_workspace.features.web.guard import Guard

WIKIPEDIA = "https://en.wikipedia.org/w/api.php"
MAX_HITS = 20
Found = list[tuple[str, str, str]]


class Hit(NamedTuple):
    title: str
    url: urls.Url
    snippet: str


class Answer(NamedTuple):
    provider: str
    hits: list[Hit]
    passed: list[str]
    """What became of each provider that was asked before."""


def chain(settings: Settings, wanted: str) -> tuple[str, ...]:
    """Who is asked, in order. A call may narrow the user's choice, but not send the query to someone else."""
    chosen: str = settings.web_search_provider
    if wanted != "auto":
        if chosen not in ("auto", wanted):
            raise Refusal("NOT_ALLOWED", f"The user chose {chosen} for searches. Send the call without provider.")
        chosen = wanted
    if chosen == "searxng" and not settings.searxng_url:
        raise Refusal("INVALID_INPUT", f"No SearXNG is set. {setting_cure('searxng_url', 'http://localhost:8888')}")
    everyone = ("searxng", "duckduckgo", "wikipedia") if settings.searxng_url else ("duckduckgo", "wikipedia")
    return everyone if chosen == "auto" else (chosen,)


def recipients(names: tuple[str, ...], settings: Settings) -> str:
    own = urlsplit(settings.searxng_url).netloc.rpartition("@")[2]
    spelled = {"searxng": f"your SearXNG ({own})", "duckduckgo": "DuckDuckGo", "wikipedia": "Wikipedia"}
    return ", then if need be ".join(spelled[name] for name in names)


def search(query: str, names: tuple[str, ...], settings: Settings, limits: client.Limits, deadline: float) -> Answer:
    """The first provider with results. Without any: an empty answer if every one answered, else a refusal."""
    passed, failures = [], []
    for place, name in enumerate(names):
        # One that hangs must leave time for those after it.
        share = (deadline - time.monotonic()) * (1 if place == len(names) - 1 else 0.6)
        if limits.cancelled.is_set():
            raise limits.too_slow(name)
        try:
            found = _PROVIDERS[name](query, settings, replace(limits, seconds=max(0.1, min(limits.seconds, share))))
        except Refusal as refusal:
            failures.append(refusal.code)
            passed.append(f"{name} failed: {refusal.message}")
            continue
        if hits := _hits(found):
            return Answer(name, hits, passed)
        passed.append(f"{name} found nothing.")
    if failures:
        code = failures[0] if len(set(failures)) == 1 else "UNAVAILABLE"
        raise Refusal(code, f"The search failed, which does not mean that nothing exists. {' '.join(passed)}")
    return Answer(", ".join(names), [], [])


def _hits(found: Found) -> list[Hit]:
    hits: dict[str, Hit] = {}
    for title, address, snippet in found[: MAX_HITS * 5]:
        with suppress(Refusal):
            url = urls.parse(address)
            hit = Hit(clip(untrusted.plain(title), 120), url, clip(untrusted.plain(snippet), 220))
            hits.setdefault(urls.identity(url), hit)
    return list(hits.values())[:MAX_HITS]


def _duckduckgo(query: str, settings: Settings, limits: client.Limits) -> Found:
    from agentic_workspace.features.web import duckduckgo

    found = duckduckgo.search(query, Guard.of(settings), limits)
    return [(title, _unwrapped(address), snippet) for title, address, snippet in found]


def _unwrapped(address: str) -> str:
    """DuckDuckGo sometimes links to a result through a redirect of its own."""
    start, _, query = address.partition("?")
    return dict(parse_qsl(query)).get("uddg", address) if start.endswith("duckduckgo.com/l/") else address


def _wikipedia(query: str, settings: Settings, limits: client.Limits) -> Found:
    fields = {"action": "query", "list": "search", "srsearch": query, "srlimit": MAX_HITS, "format": "json"}
    reply = _json(client.get(urls.parse(f"{WIKIPEDIA}?{urlencode(fields)}"), Guard.of(settings), limits))
    if isinstance(error := reply.get("error"), dict):
        raise Refusal("UNAVAILABLE", f"It answered with the error {clip(str(error.get('code')), 60)}.")
    return [
        (
            title := str(page.get("title", "")),
            urljoin(WIKIPEDIA, "/wiki/" + quote(title.replace(" ", "_"), "/:(),", errors="replace")),
            html.unescape(re.sub(r"</?span[^>]{0,100}>", "", str(page.get("snippet", "")))),
        )
        for page in _rows(reply.get("query"), "search")
    ]


def _searxng(query: str, settings: Settings, limits: client.Limits) -> Found:
    parts = urlsplit(settings.searxng_url)
    login, _, place = parts.netloc.rpartition("@")
    fields = urlencode(dict(parse_qsl(parts.query)) | {"q": query, "format": "json"})
    url = urls.parse(f"{parts.scheme}://{place}{parts.path.rstrip('/').removesuffix('/search')}/search?{fields}")
    headers = {"Authorization": f"Basic {base64.b64encode(unquote(login).encode()).decode()}"} if login else {}
    response = client.get(url, replace(Guard.of(settings), exempt=(url.host, url.port)), limits, headers)
    if response.status == 403:
        raise Refusal("UNAVAILABLE", "It answered HTTP 403. The user must add json to search.formats in settings.yml.")
    reply = _json(response)
    rows = _rows(reply, "results")
    if not rows and (silent := reply.get("unresponsive_engines")):
        raise Refusal("UNAVAILABLE", f"Its engines did not answer: {clip(json.dumps(silent), 100)}.")
    return [(str(row.get("title") or ""), str(row.get("url") or ""), str(row.get("content") or "")) for row in rows]


def _json(response: client.Response) -> dict[str, Any]:
    if response.status != 200:
        raise Refusal("UNAVAILABLE", f"It answered HTTP {response.status}.")
    with suppress(ValueError, RecursionError):
        if isinstance(reply := json.loads(response.body), dict):
            return reply
    raise Refusal("UNAVAILABLE", "Its answer is not the JSON of a search.")


def _rows(parent: object, key: str) -> list[dict[str, Any]]:
    if not isinstance(parent, dict) or not isinstance(rows := parent.get(key), list):
        raise Refusal("UNAVAILABLE", "Its answer has no list of results.")
    return [row for row in rows if isinstance(row, dict)]


_PROVIDERS: dict[str, Callable[[str, Settings, client.Limits], Found]] = {
    "searxng": _searxng,
    "duckduckgo": _duckduckgo,
    "wikipedia": _wikipedia,
}
