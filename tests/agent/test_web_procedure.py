"""Guided research, on a loopback site. The model is scripted."""

import threading

import pytest

from tests.features.web.sites import TIDES, article

QUESTION = "What pulls the sea?"
CLAIM = "The moon pulls the sea twice a day"


@pytest.fixture
def researching(guided, model, site):
    def make(wants, *replies, **settings):
        model.answers |= {"question": QUESTION, "wants": wants}
        web = {"allow_private_network": "on", "web_search_provider": "searxng", "searxng_url": site.url}
        return guided(*replies, kind="operate", route="web", **web, **settings)

    return make


@pytest.fixture
def page(site):
    site.searxng(url := site.page("/a", article()))
    return url


def test_one_fact_is_looked_up_and_given_with_its_source(researching, page):
    outcome = researching("fact", "The moon does.").run("look up what pulls the sea")
    assert outcome.status == "done"
    assert "The moon does." in outcome.text
    assert page in outcome.text


def test_a_wider_topic_gets_only_the_sentences_that_its_sources_bear_out(researching, page):
    outcome = researching("overview", f"{CLAIM} [1]. Whales cause tides [1].").run("research the tides")
    assert outcome.status == "done"
    assert CLAIM in outcome.text
    assert page in outcome.text
    assert "Whales" not in outcome.text


def test_deep_research_without_a_sound_summary_says_so_and_keeps_the_passages(researching, page, project):
    outcome = researching("overview", "Whales cause tides [1].").run("research the tides")
    assert outcome.reason.startswith("Not verified")
    (report,) = project.root.glob(".agentic/research/*/report.md")
    assert TIDES in report.read_text(encoding="utf-8")


def test_deep_research_that_outlasts_a_call_is_waited_for(researching, site):
    url, release = site.held("/a", article())
    site.searxng(url)
    threading.Timer(2, release.set).start()
    outcome = researching("overview", f"{CLAIM} [1].", reply_seconds=1).run("research the tides")
    assert CLAIM in outcome.text


def test_deep_research_that_finds_nothing_fails(researching, site):
    site.searxng()
    assert researching("overview").run("research the tides").status == "failed"


def test_deep_research_waits_for_the_user_and_then_goes_on(researching, page, project, site):
    loop = researching("overview", f"{CLAIM} [1].", always_ask="web")
    waiting = loop.run("research the tides").waiting
    assert site.count("/search") == 0
    project.cli("accept", waiting)
    assert CLAIM in loop.run().text
