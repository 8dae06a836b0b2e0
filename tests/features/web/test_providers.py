from urllib.parse import parse_qs, urlsplit

import pytest

QUERY = "tides & moon=é #1"
DUCK = """<div class="result"><div class="links_main result__body"><h2><a href="{0}">All about tides</a></h2>
<a class="result__snippet" href="{0}">The <b>moon</b> pulls.</a></div></div>"""
WIKI = {"query": {"search": [{"title": "Tide table", "snippet": 'A <span class="searchmatch">tide</span> &amp; more'}]}}


@pytest.fixture
def search(project):
    def run(**settings):
        return project.session(**{"allow_private_network": "on"} | settings)("research", "search", query=QUERY)

    return run


@pytest.mark.parametrize(
    "link", ["https://docs.test/tides", "//duckduckgo.com/l/?uddg=https%3A%2F%2Fdocs.test%2Ftides"]
)
def test_duckduckgo_through_ddgs(site, search, link):
    site.page("/html/", DUCK.format(link))
    answer = search().ok()
    assert "1 result from duckduckgo" in answer.text
    assert "1. All about tides\nhttps://docs.test/tides\nThe moon pulls." in answer.text
    assert [parse_qs(visit.body)["q"] for visit in site.visits] == [[QUERY]]


def test_auto_falls_through_and_says_who_answered(site, search):
    site.page("/search", status=403)
    site.page("/html/", "Prove that you are human", status=202)
    site.json("/w/api.php", WIKI)
    text = search(searxng_url=site.url).ok().text
    assert "from wikipedia" in text and f"{site.url}/wiki/Tide_table\nA tide & more" in text
    assert "searxng failed" in text and "search.formats" in text and "duckduckgo failed: It answered HTTP 202" in text
    assert parse_qs(urlsplit(site.visits[-1].path).query)["srsearch"] == [QUERY]


@pytest.mark.parametrize(
    ("provider", "path", "body", "status"),
    [
        ("duckduckgo", "/html/", "", 429),
        ("duckduckgo", "/html/", "", 200),
        ("duckduckgo", "/html/", '<div class="anomaly-modal">Are you human?</div>', 200),
        ("wikipedia", "/w/api.php", '{"error": {"code": "ratelimited"}}', 200),
        ("wikipedia", "/w/api.php", "{}", 200),
        ("searxng", "/search", "<html>", 200),
        ("searxng", "/search", '{"results": [], "unresponsive_engines": [["brave", "timeout"]]}', 200),
        ("searxng", "/search", "", 500),
    ],
)
def test_a_failure_is_never_no_results(site, search, provider, path, body, status):
    site.page(path, body, status=status)
    answer = search(web_search_provider=provider, searxng_url=site.url).refused("UNAVAILABLE")
    assert f"{provider} failed" in answer.text and len(site.visits) == 1


def test_no_results_needs_every_provider_to_say_so(site, search):
    site.json("/w/api.php", {"query": {"search": []}})
    assert "wikipedia found nothing" in search().refused("UNAVAILABLE").text
    site.page("/html/", '<div class="no-results">No results.</div>')
    assert search().ok().text.startswith("No results from duckduckgo, wikipedia")


def test_a_provider_that_hangs_leaves_time_for_the_next(site, search):
    site.held("/html/", "")
    site.json("/w/api.php", WIKI)
    assert "did not finish" in search(web_timeout_seconds=2).ok().text


def test_duckduckgo_is_behind_the_guard_and_the_size_cap(site, search, names, monkeypatch):
    site.page("/html/", DUCK.format("https://docs.test") * 200)
    search(web_search_provider="duckduckgo", max_web_response_bytes=10_000).refused("TOO_LARGE")
    names["duck.test"], before = ["127.0.0.1"], site.connections
    monkeypatch.setattr("ddgs.engines.duckduckgo.Duckduckgo.search_url", f"http://duck.test:{site.port}/html/")
    search(web_search_provider="duckduckgo", allow_private_network="off").refused("NOT_ALLOWED")
    assert site.connections == before


def test_the_users_searxng_is_exempt_for_searches_only(project, site, sites):
    site.searxng("https://other.test/a", "https://docs.test/b", "https://www.docs.test/b/?utm_source=x", "javascript:1")
    own = site.url.replace("//", "//me:p%40ss@") + "/search/"
    call = project.session(web_search_provider="searxng", searxng_url=own, web_allowed_domains="docs.test")
    answer = call("research", "search", query="tides").ok()
    assert answer.data["count"] == 2 and "2. Result 1\nhttps://other.test/a (not an allowed domain)" in answer.text
    assert site.visits[0].headers["authorization"] == "Basic bWU6cEBzcw=="
    call("research", "fetch", url=site.url).refused("NOT_ALLOWED")
    site.redirect("/search", (other := sites()).url)
    call("research", "search", query="tides").refused("NOT_ALLOWED")
    assert not other.connections


def test_a_call_cannot_send_the_query_to_someone_else(call, site):
    call("research", "search", query="tides", provider="ddg").refused("NOT_ALLOWED")
    assert not site.visits
