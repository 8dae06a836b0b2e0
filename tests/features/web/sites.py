"""Web sites on loopback, and the fixtures that keep a test from reaching any other."""

import json
import socket
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

from agentic_workspace.features.web import duckduckgo, guard, providers

TIDES = "The moon pulls the sea twice a day, and the sun helps a little."


def article(title="Tides", *paragraphs):
    body = "".join(f"<p>{text}</p>" for text in paragraphs or [TIDES])
    return f"<html><head><title>{title}</title></head><body><nav>Menu</nav><main><h1>{title}</h1>{body}</main></body>"


class Visit(NamedTuple):
    path: str
    headers: dict
    body: str


class Site:
    """A page is a function of the request's handler; `page` makes the usual one."""

    def __init__(self, host="127.0.0.1", tls=None):
        self.pages, self.visits, self.connections = {}, [], 0
        self.closing = threading.Event()
        self._http = _Server((host, 0), _Handler)
        self._http.site = self
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.port = self._http.server_port
        self.url = f"http://{host}:{self.port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def page(self, path, body="", kind="text/html; charset=utf-8", status=200, **headers):
        self.pages[path] = lambda handler: handler.answer(body, kind, status, **headers)
        return self.url + path

    def json(self, path, value, status=200):
        return self.page(path, json.dumps(value), "application/json", status)

    def redirect(self, path, to):
        return self.page(path, status=302, Location=to)

    def searxng(self, *addresses):
        results = [{"url": url, "title": f"Result {at}", "content": "A snippet"} for at, url in enumerate(addresses, 1)]
        self.json("/search", {"query": "", "results": results, "answers": [], "unresponsive_engines": []})

    def held(self, path, body):
        """Its address, and the event that lets it answer."""
        release = threading.Event()

        def answer(handler):
            while not (release.wait(0.02) or self.closing.is_set()):
                pass
            handler.answer(body)

        self.pages[path] = answer
        return self.url + path, release

    def count(self, path):
        return sum(visit.path.partition("?")[0] == path for visit in self.visits)

    def close(self):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()


class _Server(ThreadingHTTPServer):
    def verify_request(self, request, address):
        self.site.connections += 1
        return True


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, body = self.server.site, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        site.visits.append(Visit(self.path, {key.lower(): value for key, value in self.headers.items()}, body.decode()))
        with suppress(ConnectionError):
            site.pages.get(self.path.partition("?")[0], lambda handler: handler.answer("Gone", status=404))(self)

    do_POST = do_GET

    def answer(self, body, kind="text/html; charset=utf-8", status=200, **headers):
        data = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


@pytest.fixture
def sites():
    with ExitStack() as stack:

        def start(*args, **options):
            stack.callback((made := Site(*args, **options)).close)
            return made

        yield start


@pytest.fixture
def site(sites):
    return sites()


@pytest.fixture(autouse=True)
def names(monkeypatch, site):
    """The only DNS there is. The public providers and the model server are paths of `site`."""
    known = {}

    def resolve(host):
        if host not in known:
            raise socket.gaierror(host)
        return known[host]() if callable(known[host]) else known[host]

    monkeypatch.setattr(guard, "resolve", resolve)
    monkeypatch.setattr(providers, "WIKIPEDIA", f"{site.url}/w/api.php")
    monkeypatch.setattr(duckduckgo.Duckduckgo, "search_url", f"{site.url}/html/")
    monkeypatch.setenv("AGENTIC_MODEL_URL", f"{site.url}/v1")
    return known


@pytest.fixture
def private_site(monkeypatch, sites):
    """A site that the guard takes for private, while it takes 127.0.0.1 for the open web."""
    try:
        made = sites("127.0.0.2")
    except OSError:
        pytest.skip("this system has only one loopback address")
    monkeypatch.setattr(guard, "is_public", lambda address: str(address) == "127.0.0.1")
    return made


@pytest.fixture
def call(project, site):
    return project.session(allow_private_network="on", web_search_provider="searxng", searxng_url=site.url)
