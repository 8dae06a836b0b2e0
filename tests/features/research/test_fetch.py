import hashlib
import json
import subprocess
import sys

import pytest

from agentic_workspace.features.web import untrusted
from tests.features.web.sites import TIDES, article

LONG = [f"Paragraph {number} is about sand, stones and other things on a beach." for number in range(300)]


def body(answer):
    return answer.text.partition(untrusted.OPEN + "\n")[2].partition("\n" + untrusted.CLOSE)[0]


def test_a_source_has_an_id_its_final_address_a_time_and_a_hash(project, site, call):
    final = site.page("/final", article())
    page = call("research", "fetch", url=site.redirect("/a", "/final")).ok()
    assert body(page) == f"# Tides\n\n{TIDES}"
    record = json.loads(project[f".agentic/research/sources/{page.id('source')}.json"])
    assert record["url"] == final and record["fetched"].endswith("+00:00")
    assert record["sha256"] == hashlib.sha256(body(page).encode()).hexdigest()
    assert call("research", "fetch", url=final).id("source") == page.id("source")
    site.page("/final", article("Tides", "It changed."))
    assert call("research", "fetch", url=final).id("source") != page.id("source")
    assert TIDES in call("research", "show", source_id=page.id("source")).text


@pytest.mark.parametrize("most", [1000, 14_000])
def test_paging_needs_neither_the_network_nor_approval(project, site, most):
    url = site.page("/a", article("Beach", *LONG))
    answer = project.session(allow_private_network="on", max_result_chars=most)("research", "fetch", url=url)
    call, seen = project.session("manual", max_result_chars=most), body(answer)
    while answer.data["nextOffset"]:
        answer = call.send(*answer.calls[0]).ok()
        assert len(answer.text) <= min(most, 3600)
        seen += "\n\n" + body(answer)
    assert seen == "\n\n".join(["# Beach", *LONG])
    assert "Paragraph 299" in call("research", "fetch", url=url, offset=len(seen) - 80).ok().text
    call("research", "fetch", url=url, offset=len(seen)).refused("INVALID_INPUT")
    assert len(site.visits) == 1


@pytest.mark.parametrize("cap", [80_000, 5000])
def test_a_query_finds_its_passage_even_past_the_text_cap(project, site, cap):
    url = site.page("/a", article("Beach", *LONG[:250], TIDES, *LONG[250:]))
    call = project.session(allow_private_network="on", max_web_text_chars=cap)
    answer = call("research", "fetch", url=url, query="what pulls the sea?").ok()
    assert TIDES in answer.text and len(answer.text) < 1500 and answer.data["chars"] <= cap
    assert "No passage matches" in call("research", "fetch", source_id=answer.id("source"), query="zebra").text
    assert ("max_web_text_chars" in call("research", "fetch", url=url).text) == (cap == 5000)


def test_a_window_does_not_end_inside_a_code_block(site, call):
    code = "\n\n".join(f"step({number})" for number in range(150))
    first = call("research", "fetch", url=site.page("/a", article("Code", *LONG[:30], f"<pre>{code}</pre>")))
    assert "```" not in first.text and code in call.send(*first.calls[0]).text


def test_a_pdf(site, call):
    stream = b"BT /F1 12 Tf 10 10 Td (Spring tides are high) Tj ET"
    font = b"/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"<</Type/Pages/Kids[3 0 R]/Count 1>>"]
    objects += [b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 50]/Contents 4 0 R%s>>" % font]
    objects += [b"<</Length %d>>stream\n%s\nendstream" % (len(stream), stream)]
    data, table = b"%PDF-1.4\n", b"xref\n0 5\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    data += table + b"trailer\n<</Root 1 0 R/Size 5>>\nstartxref\n%d\n%%%%EOF" % len(data)
    assert (
        "Spring tides are high" in call("research", "fetch", url=site.page("/a", data, "application/octet-stream")).text
    )


def test_what_cannot_be_read_makes_no_source(project, site, call):
    call("research", "fetch", url=site.url + "/missing").refused("NOT_FOUND")
    assert "HTTP 503" in call("research", "fetch", url=site.page("/a", "Busy", status=503)).refused("UNAVAILABLE").text
    call("research", "fetch", url=site.page("/b", "<script>app()</script>")).refused("UNSUPPORTED")
    call("research", "fetch", url=site.page("/cut", "<!-- never closed")).refused("UNSUPPORTED")
    call("research", "fetch", url="not an address").refused("INVALID_INPUT")
    call("research", "fetch").refused("INVALID_INPUT")
    assert ".agentic/research" not in project


def test_approval_shows_everything_and_nothing_is_asked_before_it(project, site, names):
    asked = []
    names["docs.test"] = lambda: asked.append(1) or ["127.0.0.1"]
    site.page("/a", article())
    url, query = f"http://docs.test:{site.port}/a?data={'x' * 900}END", "tides " * 70 + "END"
    call = project.session("manual", allow_private_network="on", searxng_url=site.url)
    for action, fields in (("search", {"query": query}), ("deep", {"query": query}), ("fetch", {"url": url})):
        id = call("research", action, **fields).data["approval"]["id"]
        preview = json.loads(project[f".agentic/approvals/{id}.json"])["preview"]
        assert fields.get("url", query) in preview and (action == "fetch" or "then if need be DuckDuckGo" in preview)
    assert not asked and not site.connections
    project.cli("accept", id)
    assert call("research", "fetch", url=url + "2").data["status"] == "pending_approval"
    assert TIDES in call("research", "fetch", url=url).text


def test_reading_makes_no_store_and_listing_loads_nothing_heavy(project, call):
    assert call("research", "list").ok().text == "No research yet."
    call("research", "show").refused("NOT_FOUND")
    assert ".agentic" not in project
    script = "import sys; from agentic_workspace import tools; tools.load(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"lxml", "trafilatura", "ddgs", "primp", "playwright", "pypdf", "httpx2"} & set(loaded)
