from typing import Annotated, Literal

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Call, Effect, Result, Tool, digest_of
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.display import sendable
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.research import Ledger, Source, recent
from agentic_workspace.store import Store

tool = Tool(
    "research",
    "Search the web, fetch a url, note what a source says, then report. deep does it all from one query.",
    {"query": "", "url": "", "content": "", "source_id": "", "offset": ""},
    switches=("research_enabled",),
    open_world=True,
)
Query = Annotated[
    str,
    Aliases("q", "question", "search", "search_query", "search_term", "keywords", "topic", "prompt", "task"),
    Field(max_length=500),
]
Address = Annotated[str, Aliases("link", "uri", "href", "address", "page", "source_url")]
SourceId = Annotated[str, Aliases("source", "id")]
Content = Annotated[str, Aliases("text", "note", "finding", "claim", "body", "summary", "conclusion")]
Provider = Annotated[
    Literal["auto", "duckduckgo", "wikipedia", "searxng"],
    Aliases("engine", "backend", ddg="duckduckgo", ddgs="duckduckgo", wiki="wikipedia", searx="searxng"),
]
Most = Annotated[int, Aliases("limit", "count", "num_results", "top_k", "n", "max_pages")]


class Within(Args):
    research_id: str = Field("", description="The newest research when omitted.")


class Search(Within):
    query: Query = Field(min_length=1, description="Words to search for.")
    provider: Provider = Field("auto", description="Who is asked, where the user left that open.")
    max_results: Most = Field(5, ge=1, le=20, description="Results of search, or pages of deep.")


class Show(Within):
    source_id: SourceId = Field("", description="A fetched page, read from its stored copy.")
    query: Query = Field("", description="Gives the passages that best match it.")
    offset: Annotated[int, Aliases("start", "start_index", "start_char")] = Field(
        0, ge=0, description="The character to read on from."
    )


class Fetch(Show):
    url: Address = Field("", description="An http or https address.")


class Deep(Within):
    query: Query = Field("", description="The question. That of an unfinished run, or none, resumes that run.")
    queries: list[Annotated[str, Field(max_length=500)]] = Field([], max_length=5, description="Further searches.")
    provider: Provider = Field("auto", description="Who is asked, where the user left that open.")
    max_results: Most = Field(8, ge=1, le=20, description="Results of search, or pages of deep.")


class Note(Within):
    content: Content = Field(min_length=1, max_length=4000, description="A finding. What it quotes is checked.")
    source_id: SourceId = Field("", description="The page that says so; the newest when omitted.")
    url: Address = Field("", description="Names a fetched page in place of source_id.")
    quote: Annotated[str, Aliases("quotation", "excerpt", "evidence")] = Field(
        "", max_length=4000, description="The source's own words, which are checked."
    )


class Report(Within):
    content: Content = Field("", max_length=20_000, description="Your conclusion. Source ids in it become citations.")
    title: Annotated[str, Aliases("name")] = Field("", max_length=500, description="The report's heading.")


@tool.action(
    "search",
    "Search the web. Results are not sources until they are fetched.",
    {"query": "python asyncio timeout"},
    aliases=("web_search", "search_web", "websearch", "query", "find", "google", "lookup"),
    gated=True,
)
def search(args: Search, store: Store, settings: Settings, call: Call) -> Effect:
    from agentic_workspace.features.research import reading
    from agentic_workspace.features.web import providers

    ledger, query = Ledger(store), _words(args.query)
    id, names = _research(ledger, args), providers.chain(settings, args.provider)
    preview = f"Search for: {query}\nSent to {providers.recipients(names, settings)}."
    return Effect(
        "web",
        f"Search the web for {query}",
        preview,
        digest_of("search", preview),
        lambda: reading.search(ledger, settings, call, query, names, args.max_results, id),
    )


@tool.action(
    "fetch",
    "Read a page, text, JSON, PDF or feed, and keep it as a source. With source_id or offset, read the stored copy.",
    {"url": "https://example.com/page", "query": "what to look for"},
    aliases=("get", "open", "read", "browse", "visit", "web_fetch", "fetch_url", "read_url", "scrape", "download"),
    gated=True,
)
def fetch(args: Fetch, store: Store, settings: Settings, call: Call) -> Result | Effect:
    from agentic_workspace.features.research import reading
    from agentic_workspace.features.web import urls

    ledger, address, query = Ledger(store), args.url, args.query
    if not address and query.startswith(("http://", "https://")):
        address, query = query, ""
    if not (address or args.source_id or args.offset or ledger.sources.recent(1)):
        raise Refusal("INVALID_INPUT", f"url is missing: {hint('research', 'fetch', url=...)}")
    if not address or ledger.sources.has(address):
        return reading.window(ledger, ledger.source(address or args.source_id), query, args.offset, call.budget)
    url = urls.parse(address)
    named = [source for source in ledger.sources_of([args.source_id]) if url.text in (source.url, source.requested_url)]
    if copy := named[0] if named else args.offset and ledger.latest(url.text):
        return reading.window(ledger, copy, query, args.offset, call.budget)
    reading.guard_for(ledger, settings, url).check(url.host, url.port)
    id = _research(ledger, args)
    return Effect(
        "web",
        f"Fetch {url.text}",
        f"GET {url.text}",
        digest_of("fetch", url.text),
        lambda: reading.fetch(ledger, settings, call, url, query, args.offset, id),
    )


@tool.action(
    "deep",
    "Run several searches, read the best pages and write a sourced report. Long runs go on in the background.",
    {"query": "How do asyncio timeouts work?"},
    aliases=("deep_research", "research", "investigate", "resume"),
    gated=True,
)
def deep(args: Deep, store: Store, settings: Settings, call: Call) -> Result | Effect:
    from agentic_workspace.agent.research import control
    from agentic_workspace.agent.research.deep import plan_queries
    from agentic_workspace.features.web import providers

    ledger, question = Ledger(store), _words(args.query)
    run = control.unfinished(ledger, question, args.research_id)
    if run and (run.status == "done" or control.RUNNER.is_alive(store, run.id)):
        return control.describe(ledger, control.wait(ledger, call, run.id), call.budget)
    if not run and not question:
        raise Refusal("INVALID_INPUT", f"query is missing: {hint('research', 'deep', query=...)}")
    names, pages = providers.chain(settings, args.provider), run.max_pages if run else args.max_results
    queries = [each.query for each in run.searches] if run else plan_queries(question, list(map(_words, args.queries)))
    lines = [f"Search for: {query}" for query in queries]
    lines.append(f"Sent to {providers.recipients(names, settings)}. Then read up to {count(pages, 'page')} of theirs.")

    def go() -> Result:
        if run:
            return control.resume(ledger, settings, call, run.id, names)
        return control.start(ledger, settings, call, queries, names, pages)

    title = f"Resume {run.id}: {run.question}" if run else f"Research {question}"
    return Effect("web", title, "\n".join(lines), digest_of("deep", title, lines), go)


@tool.action(
    "note",
    "Keep a finding with the source that supports it. Words in quotation marks must be in that source.",
    {"content": "What the page says."},
    aliases=("add_note", "add", "cite", "record", "save"),
    writes=True,
)
def note(args: Note, store: Store) -> Result:
    from agentic_workspace.features.research import notes

    ledger = Ledger(store)
    return notes.add(ledger, _cited(ledger, args), args.content.strip(), args.quote, _research(ledger, args))


@tool.action(
    "report",
    "Write the notes as Markdown with numbered sources. The next search starts a new research.",
    aliases=("write_report", "finish", "summarize", "export"),
    writes=True,
)
def report(args: Report, store: Store) -> Result:
    from agentic_workspace.features.research.report import stored, write

    ledger = Ledger(store)
    research = write(ledger, args.research_id, args.content.strip(), args.title)
    files = stored(ledger, research.id)
    held = f"{count(len(research.notes), 'note')} and {count(len(research.sources), 'source')}"
    bare = not (research.notes or research.conclusion or store.exists(f"research/{research.id}/run.json"))
    more = f"It has no findings yet. Add some, then report again: {hint('research', 'note', content=...)}"
    data = {"researchId": research.id, "path": files[0].path}
    return Result(f"Wrote {files[0].path} with {held}.", "", more * bare, data, importance="high", artifacts=files)


@tool.action(
    "show",
    "Show a research's notes and sources, wait for a deep run, or read a stored source.",
    aliases=("status", "view", "sources", "poll", "wait"),
    polls=True,
)
def show(args: Show, store: Store, call: Call) -> Result:
    from agentic_workspace.agent.research import control
    from agentic_workspace.features.research import reading, runs
    from agentic_workspace.features.web import untrusted

    ledger = Ledger(store)
    id = args.source_id or args.research_id  # The standard profile has only the one id field.
    if id and not id.lower().startswith("research_"):
        return reading.window(ledger, ledger.source(id), args.query, args.offset, call.budget)
    research = ledger.get(id)
    noted = "\n".join(
        f"Note {at}: {clip(each.content, 300)} [{each.source_id}]" for at, each in enumerate(research.notes, 1)
    )
    if runs.find(store, research.id):
        result = control.describe(ledger, control.wait(ledger, call, research.id), call.budget)
        result.detail = f"{result.detail}\n{noted}".strip()
        return result
    listed = "\n".join(source.line() for source in ledger.sources_of(research.sources))
    data = {"researchId": research.id, "sourceIds": research.sources}
    return Result(research.line(), f"{listed and untrusted.framed(listed)}\n{noted}".strip(), data=data)


@tool.action("list", "List the 20 newest researches.", aliases=("history", "ls"))
def list_research(args: Args, store: Store) -> Result:
    lines = [research.line() for research in recent(store, 20)]
    summary = f"{count(len(lines), 'research', 'researches')}, newest first." if lines else "No research yet."
    return Result(summary, "\n".join(lines))


def _words(text: str) -> str:
    return " ".join(sendable(text).split())


def _research(ledger: Ledger, args: Within) -> str:
    """A wrong id is refused before anything is requested."""
    return args.research_id and ledger.get(args.research_id).id


def _cited(ledger: Ledger, args: Note) -> Source:
    from agentic_workspace.features.web import urls

    if not (address := args.source_id if "://" in args.source_id else "" if args.source_id else args.url):
        return ledger.source(args.source_id)
    if source := ledger.latest(url := urls.parse(address).text):
        return source
    raise Refusal(
        "NOT_FOUND", f"That page is no source yet. Fetch it first: {hint('research', 'fetch', url=url[:400])}"
    )
