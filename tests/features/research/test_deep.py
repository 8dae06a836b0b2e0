import json
import subprocess
import threading

import pytest

from agentic_workspace.agent.research import deep, synthesis
from agentic_workspace.features.research import runs
from agentic_workspace.features.research.runs import Excerpt
from tests.features.web.sites import TIDES, article
from tests.scripted import ScriptedModel, Silence
from tests.support import PROGRAM, eventually

QUESTION = "What pulls the sea, and how high are tides?"
FUNDY = "The highest tides, at Fundy, reach 16 metres."


@pytest.fixture
def settings(site):
    return {"allow_private_network": "on", "web_search_provider": "searxng", "searxng_url": site.url}


def finished(call):
    return eventually(lambda: (answer := call("research", "show")).data["status"] != "running" and answer, 60)


def test_a_run_needs_no_model(project, site, call):
    first, second = site.page("/a", article()), site.page("/b", article("Fundy", FUNDY, "<h2>Food</h2>Eat clams."))
    site.searxng(first, first + "?utm_source=x", site.page("/mirror", article()), site.url + "/gone", second)
    answer = call("research", "deep", query=QUESTION).ok()
    assert answer.data["status"] == "done" and len(answer.data["sourceIds"]) == 2 and FUNDY in answer.text
    text = project[answer.data["path"]].decode()
    assert text.count(TIDES) == 1 and f"> {FUNDY}\n> \n> — [" in text and "clams" not in text
    assert "It repeats source_" in text and "HTTP 404" in text and "No model wrote a summary" in text
    assert site.count("/search") == 4 and site.count("/a") == 1


def test_pages_are_read_side_by_side_and_no_more_than_asked(site, call):
    together = threading.Barrier(3, timeout=20)
    for number in range(9):
        page = article(f"Sea {number}", f"The sea {number} pulls {number} times.")
        site.pages[f"/{number}"] = lambda handler, page=page: (together.wait(), handler.answer(page))
    site.searxng(*(f"{site.url}/{number}" for number in range(9)))
    call("research", "deep", query=QUESTION, max_results=3).ok()
    assert len(finished(call).data["sourceIds"]) == 3 == sum(site.count(f"/{number}") for number in range(9))


def test_a_long_run_goes_on_in_the_background(project, site, settings):
    url, release = site.held("/a", article())
    site.searxng(url)
    call = project.session(reply_seconds=1, **settings)
    started = call("research", "deep", query=QUESTION).ok()
    assert started.data["status"] == "running"
    assert call("research", "deep", query=QUESTION).data["researchId"] == started.id("research")
    release.set()
    assert TIDES in finished(call).text and site.count("/a") == 1


def test_time_is_bounded(project, site, call, monkeypatch):
    monkeypatch.setattr(deep, "MAX_SECONDS", 2)
    site.searxng(*(site.held(f"/{number}", article())[0] for number in range(20)))
    assert "No page could be read" in call("research", "deep", query=QUESTION).refused("UNAVAILABLE").text
    assert len(site.visits) < 20


def test_a_killed_run_resumes_where_it_was(project, site, call, settings):
    slow, release = site.held("/b", article("Fundy", FUNDY))
    site.searxng(site.page("/a", article()), slow)
    project.cli("config", "set", "permission_mode", "auto")
    environment = {f"AGENTIC_{key.upper()}": value for key, value in settings.items()}
    with pytest.MonkeyPatch.context() as patch:
        for key, value in environment.items():
            patch.setenv(key, value)
        words = ["-C", project.root, "call", "research", json.dumps({"action": "deep", "query": QUESTION})]
        with subprocess.Popen([*PROGRAM, *words], stdout=subprocess.DEVNULL) as process:
            saved = eventually(lambda: any(b'"source_id":"source_' in path.read_bytes() for path in states(project)))
            process.kill()
    assert saved
    searches, shown = site.count("/search"), finished(call)
    assert shown.data["status"] == "interrupted"
    release.set()
    resumed = call.send(*shown.calls[0]).ok()
    assert resumed.id("research") == shown.id("research") and TIDES in resumed.text and FUNDY in resumed.text
    assert site.count("/search") == searches and site.count("/a") == 1


def states(project):
    return list(project.root.glob(".agentic/research/*/run.json"))


def test_a_failed_search_is_told_and_can_be_tried_again(site, call):
    site.page("/search", status=500)
    refusal = call("research", "deep", query=QUESTION).refused("UNAVAILABLE")
    assert "HTTP 500" in refusal.text
    site.searxng(site.page("/a", article()))
    assert call.send(*refusal.calls[0]).ok().id("research") == refusal.id("research")


def test_a_run_that_found_nothing_searches_again(site, call):
    site.searxng()
    assert "found nothing" in call("research", "deep", query=QUESTION).refused("UNAVAILABLE").text
    site.searxng(site.page("/a", article()))
    assert TIDES in call("research", "deep", query=QUESTION).ok().text


def test_a_report_without_sources_offers_a_page_that_the_run_found_and_has_not_tried(site, call):
    gone = [f"{site.url}/gone{number}" for number in range(deep.ATTEMPTS_PER_PAGE)]
    site.searxng(*gone, untried := site.page("/a", article()))
    call("research", "deep", query=QUESTION, max_results=1).refused("UNAVAILABLE")
    refusal = call("research", "report").refused("NOT_FOUND")
    assert untried in refusal.text
    call.send(*refusal.calls[0]).ok()
    call("research", "report").ok()


def test_a_report_without_sources_offers_the_first_result_of_a_search(site, call):
    site.searxng(first := site.page("/a", article()), site.page("/b", article()))
    call("research", "search", query=QUESTION).ok()
    refusal = call("research", "report").refused("NOT_FOUND")
    assert first in refusal.text
    call.send(*refusal.calls[0]).ok()
    call("research", "report").ok()


def test_a_run_that_we_did_not_seal_is_never_resumed(project, site, call):
    id = call("research", "deep", query=QUESTION).refused("UNAVAILABLE").id("research")
    state = json.loads(states(project)[0].read_bytes())
    state["searches"][0] |= {"done": True, "urls": [site.page("/planted", article())]}
    states(project)[0].write_text(json.dumps(state))
    call("research", "deep", research_id=id).refused("NOT_FOUND")
    assert site.count("/planted") == 0


def test_a_reachable_model_writes_a_summary_whose_citations_are_checked(project, site, settings):
    site.searxng(site.page("/a", article()))
    reply = "The moon pulls the sea twice a day [1]. Tides reach 90 metres [1]. Whales cause tides [7]."
    with ScriptedModel([reply]) as model:
        answer = project.session(model_url=model.url, **settings)("research", "deep", query=QUESTION).ok()
    text = project[answer.data["path"]].decode()
    assert "## Summary\n\nThe moon pulls the sea twice a day. [1]\n" in text and "removed 2 sentences" in text
    assert "90" not in text.partition("## Sources")[0] and "Whales" not in text + answer.text
    assert "<untrusted>" in model.said() and "tools" not in model.prompts[0]


def test_cancelling_stops_the_model_and_keeps_the_passages(project, site, settings):
    site.searxng(site.page("/a", article()))
    with ScriptedModel([silence := Silence()]) as model:
        call = project.session(model_url=model.url, reply_seconds=60, **settings)
        id = call.session.call("research", {"action": "deep", "query": QUESTION}, cancelled=silence.reached).data
        assert silence.hung_up.wait(30)
    assert finished(call).data["status"] == runs.find(project.store, id["researchId"]).status == "stopped"
    assert TIDES.encode() in project[f".agentic/research/{id['researchId']}/report.md"]


@pytest.mark.parametrize(
    ("answer", "kept"),
    [
        ("- Tides at Fundy reach 16 metres. [2]", ["Tides at Fundy reach 16 metres. [source_bbbbb]"]),
        ("The moon pulls the sea [1, 2]. It is so.", ["The moon pulls the sea. [source_aaaaa]"]),
        ("Tides at Fundy reach 16 metres [1].", []),
        ("Tides at Fundy reach 16.5 metres [2].", []),
        ('The moon "pushes the sea" twice a day [1].', []),
        ("The moon pulls the sea twice a day, sun helps, http://a.b [1].", []),
        ("The moon is a cheese that mice adore [1].", []),
        ("The moon pulls the sea [0].", []),
    ],
)
def test_a_sentence_must_be_borne_out_by_what_it_cites(answer, kept):
    excerpts = [Excerpt("source_aaaaa", TIDES), Excerpt("source_bbbbb", FUNDY)]
    assert synthesis.check(answer, QUESTION, excerpts)[0] == kept


def test_there_are_always_several_queries_and_never_too_many():
    assert deep.plan_queries("tides", []) == ["tides", "tides overview"]
    assert deep.plan_queries("Flask vs Django", []) == ["Flask vs Django", "Flask", "Django"]
    assert len(deep.plan_queries("; ".join(f"topic {number}" for number in range(20)), [])) == deep.MAX_QUERIES
