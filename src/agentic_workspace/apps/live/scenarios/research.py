import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from agentic_workspace.apps.live.scenarios.base import Checks, User
from agentic_workspace.apps.live.stage import Stage

# Invented, so that no model can know the answer without reading it.
PAGES = {
    "/limits": ("Quillbase limits", "A single Quillbase record may be at most 768 kilobytes. Larger ones are refused."),
    "/start": ("Getting started with Quillbase", "Quillbase is a small document store. Create a collection first."),
}
FILLER = "<p>This page is part of the Quillbase manual, which describes the current stable release in detail.</p>" * 4


class Site(BaseHTTPRequestHandler):
    """A SearXNG that finds its own two pages."""

    def do_GET(self) -> None:
        path, base = self.path.partition("?")[0], f"http://{self.headers['Host']}"
        if path in PAGES:
            title, text = PAGES[path]
            kind, body = "text/html", f"<title>{title}</title><article><h1>{title}</h1><p>{text}</p>{FILLER}</article>"
        else:
            found = [{"title": title, "url": base + at, "content": title} for at, (title, _) in PAGES.items()]
            kind, body = "application/json", json.dumps({"results": found})
        self.send_response(200 if path in (*PAGES, "/search") else 404)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def look_it_up(stage: Stage, user: User) -> Checks:
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{site.server_port}"
        stage.settings |= {"web_search_provider": "searxng", "searxng_url": url, "allow_private_network": True}
        stage.settings |= {"web_allowed_domains": "127.0.0.1", "research_enabled": True}
        try:
            user.say(
                "Search the web for the largest record that Quillbase allows. Fetch the page that says so, "
                "save a research note that cites it, and then write the research report."
            )
        finally:
            site.shutdown()
    reports = [path.read_text(encoding="utf-8") for path in (stage.root / ".agentic/research").rglob("*.md")]
    return {
        "it fetched a page": bool(
            stage.journal("mutation", "research.fetch") or stage.journal("mutation", "research.deep")
        ),
        "the report has the fact and its source": any("768" in text and f"{url}/limits" in text for text in reports),
    }
