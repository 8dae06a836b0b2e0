"""Searching, fetching and paging, as results for a model."""

import time
from dataclasses import replace
from functools import partial
from threading import Event

from agentic_workspace.actions import Call, Result
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.fitting import first_lines
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.commands import jobs
from agentic_workspace.features.research import passages
from agentic_workspace.features.research.ledger import MAX_OFFERED_CHARS, Ledger, Source
from agentic_workspace.features.web import client, pages, providers, untrusted, urls
from agentic_workspace.features.web.guard import LOOPBACK, Guard

WINDOW_CHARS = 3000
MAX_QUERIES = 100
EXTRACT_SECONDS = 15


def limits(settings: Settings, seconds: float, cancelled: Event) -> client.Limits:
    return client.Limits(min(settings.web_timeout_seconds, seconds), settings.max_web_response_bytes, cancelled)


def search(
    ledger: Ledger, settings: Settings, call: Call, query: str, names: tuple[str, ...], most: int, research_id: str
) -> Result:
    answer = providers.search(query, names, settings, limits(settings, call.remaining(), call.cancelled), call.deadline)
    guard = Guard.of(settings)
    hits = sorted(answer.hits, key=lambda hit: not guard.lists(hit.url.host))[:most]
    first = hits[0].url.text if hits and len(hits[0].url.text) < MAX_OFFERED_CHARS else ""
    with ledger.changing(research_id, new_question=True) as research:
        research.title = research.title or query
        research.queries = list(dict.fromkeys([*research.queries, query]))[-MAX_QUERIES:]
        research.first_result = first or research.first_result
    passed = [clip(text, 200) for text in answer.passed]
    room = call.budget - untrusted.FRAME_CHARS - sum(map(len, passed))
    lines = []
    for number, hit in enumerate(hits, 1):
        barred = "" if guard.lists(hit.url.host) else " (not an allowed domain)"
        lines.append(f"{number}. {hit.title}\n{hit.url.text}{barred}\n{hit.snippet}".rstrip())
    shown = hits[: len(first_lines(lines, room))]
    results = [{"title": hit.title, "url": hit.url.text, "snippet": hit.snippet} for hit in shown]
    data = {"researchId": research.id, "provider": answer.provider, "count": len(shown)}
    if not shown:
        return Result(f"No results from {answer.provider} ({research.id}). Try fewer or other words.", data=data)
    summary = f"{count(len(shown), 'result')} from {answer.provider} ({research.id})."
    more = f"To cite one, fetch it: {hint('research', 'fetch', url=first or ...)}"
    detail = "\n".join([*passed, untrusted.framed("\n".join(lines[: len(shown)]))])
    facts = [summary, *(clip(hit.url.text, 200) for hit in shown[:3])]
    return Result(summary, detail, more, data, {"results": results, "untrusted": True, "passed": passed}, facts)


def guard_for(ledger: Ledger, settings: Settings, url: urls.Url) -> Guard:
    """A fetch may reach a port on which this workspace's own job listens, but no other site may redirect there."""
    if url.host not in LOOPBACK and not urls.is_local_name(url.host):
        return Guard.of(settings)
    return replace(Guard.of(settings), own_ports=partial(jobs.listening_ports, ledger.store))


def download(
    ledger: Ledger,
    settings: Settings,
    url: urls.Url,
    query: str,
    deadline: float,
    cancelled: Event,
    guard: Guard | None = None,
) -> Source:
    """Fetches a page into the ledger. Part of the time is kept for extracting its text."""
    cap, left = settings.max_web_text_chars, deadline - time.monotonic()
    bounds = limits(settings, max(left - 3, left * 0.7), cancelled)
    until = min(deadline, time.monotonic() + bounds.seconds + EXTRACT_SECONDS)
    page = pages.fetch(url, guard or Guard.of(settings), bounds, pages.MAX_CHARS if query else cap, until)
    text = passages.fit(page.text, query, cap)
    return ledger.keep(page.url.text, url.text, page.title, text, page.content_type, text != page.text)


def fetch(
    ledger: Ledger, settings: Settings, call: Call, url: urls.Url, query: str, offset: int, research_id: str
) -> Result:
    source = download(ledger, settings, url, query, call.deadline, call.cancelled, guard_for(ledger, settings, url))
    with ledger.changing(research_id) as research:
        research.cite(source.id)
    result = window(ledger, source, query, offset, call.budget, f"Fetched {source.id} ({research.id})")
    result.data["researchId"] = research.id
    result.more += f"\nKeep a finding: {hint('research', 'note', source_id=source.id, content=...)}"
    result.more = result.more.lstrip()
    return result


def window(ledger: Ledger, source: Source, query: str, offset: int, budget: int, lead: str = "") -> Result:
    """A part of the stored copy: from `offset` if there is one, else the best passages for `query`, else the start."""
    text, lead = ledger.text(source), f"{lead or source.id}: {clip(source.url, 200)}"
    if offset >= len(text):
        way = hint("research", "fetch", source_id=source.id)
        raise Refusal("INVALID_INPUT", f"{source.id} has only {len(text):,} characters. Read from its start: {way}")
    title = "" if offset or not source.title or source.title in text[:300] else f"Title: {clip(source.title, 100)}\n"
    room = max(100, min(WINDOW_CHARS, budget - untrusted.FRAME_CHARS - len(title) - 100))
    data = {"sourceId": source.id, "url": source.url, "sha256": source.sha256, "chars": len(text), "untrusted": True}
    cut = ""
    if source.cut:
        cut = " The page is longer than max_web_text_chars; fetch its url with a query to search it all."
    if query and not offset and len(text) > room and (chosen := passages.best(query, text, room)):
        body = "\n\n".join(f"[offset {passage.start}]\n{passage.text}" for passage in chosen)
        summary = f"{lead}, the {count(len(chosen), 'best passage')} of {len(text):,} characters."
        end = chosen[0].start + len(chosen[0].text)
        more = f"Read on: {hint('research', 'fetch', source_id=source.id, offset=end)}" if end < len(text) else ""
        return Result(summary, untrusted.framed(title + body), more, data)
    end = passages.window_end(text, offset, room)
    part = f"characters {offset:,} to {end:,} of {len(text):,}" if end - offset < len(text) else "whole"
    unmatched = " No passage matches the query." if query and not offset and end < len(text) else ""
    more = f"Next: {hint('research', 'fetch', source_id=source.id, offset=end)}" if end < len(text) else ""
    data |= {"offset": offset, "nextOffset": end if more else None}
    detail = untrusted.framed(title + text[offset:end].strip("\n"))
    return Result(f"{lead}, {part}.{unmatched}{cut if not offset or not more else ''}", detail, more, data)
