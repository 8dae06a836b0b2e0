import pytest
from markdown_it import MarkdownIt

from agentic_workspace.features import research
from agentic_workspace.features.research import quotes, report
from tests.features.web.sites import TIDES, article

SOURCE = "It’s **15 metres** at [Fundy](https://docs.test/f), or -3.5 below. Call `tide_height()` first."
SOURCE += "\n潮は一日に二回満ちる"


@pytest.fixture
def source(site, call):
    return call("research", "fetch", url=site.page("/a", article())).id("source")


@pytest.mark.parametrize(
    ("note", "holds"),
    [
        ('It says "it\'s 15 metres at Fundy."', True),
        ("It says “15 metres … below”", True),
        ('"Call tide_height() first"', True),
        ("「一日に二回」", True),
        ('Use open("a.txt") or `x = "y"`; it\'s 5" wide and the dogs\' bowl isn\'t', True),
        ('It says "5 metres"', False),
        ('It says "or 3.5 below"', False),
        ("It says “below … 15 metres”", False),
        ("It says 'the sea is never still' there", False),
        ("> It's 16 metres", False),
        ("「一日に三回」", False),
    ],
)
def test_quotations(note, holds):
    assert (not quotes.missing(quotes.found_in(note), SOURCE)) == holds


def test_a_note_needs_a_real_source(call, site):
    assert "fetch" in call("research", "note", content="Tides.").refused("NOT_FOUND").text
    id = call("research", "fetch", url=site.page("/a", article())).id("source")
    assert id in call("research", "note", content="Tides.", source_id="source_zzzzz").refused("NOT_FOUND").text
    call("research", "note", content="Tides.", url=site.url + "/other").refused("NOT_FOUND")
    for fields in ({}, {"url": site.url + "/a"}, {"source_id": site.url + "/a"}):
        assert call("research", "note", content="Tides.", **fields).data | {"researchId": ""} == {
            "researchId": "",
            "sourceId": id,
            "note": 1,
            "quotesChecked": 0,
        }


def test_a_false_quotation_is_refused_with_the_real_words(project, site, call, source):
    refusal = call("research", "note", content='It says "the moon pulls the sea once a day".').refused("NO_MATCH")
    assert TIDES in refusal.text
    call("research", "note", content="Tides.", quote="The sun does it all").refused("NO_MATCH")
    call("research", "report", content='So "the sun does it all".').refused("NO_MATCH")
    call("research", "fetch", url=site.page("/b", article("Wind", "Wind makes waves.")))
    assert f"{source} does" in call("research", "note", content='"The sun helps"').refused("NO_MATCH").text
    assert research.recent(project.store, 1)[0].notes == []


def test_a_changed_copy_supports_nothing(project, call, site, source):
    project[f".agentic/research/sources/{source}.txt"] = "The sun does it all."
    refusal = call("research", "note", content='"The sun does it all"').refused("STALE")
    assert TIDES in call.send(*refusal.calls[0]).ok().text


def test_a_report_numbers_its_sources_and_outlives_the_server(project, site, call, source):
    other = call("research", "fetch", url=site.page("/b", article("Wind", "Wind makes waves."))).id("source")
    call("research", "note", content="Waves come from wind.", source_id=other).ok()
    call("research", "note", content="Twice daily.", quote="twice a day", source_id=source).ok()
    call("research", "report", content="See source_zzzzz.").refused("NOT_FOUND")
    written = project.serve("manual")("research", "report", content=f"The moon matters most [{source}].").ok()
    text = project[written.data["path"]].decode()
    assert "The moon matters most [1]." in text
    assert '- Waves come from wind. [2]\n- Twice daily. "twice a day" [1]' in text
    assert f"1. Tides: <{site.url}/a> ({source}, fetched 20" in text and f"2. Wind: <{site.url}/b>" in text
    assert "Waves come from wind." in call("research", "show").text


@pytest.mark.parametrize(
    "text",
    [
        "<img src=x> ![a](https://docs.test/a.png)",
        "\\<img src=x>",
        "`a\n` <img src=x> `",
        "``a` <img src=x> `",
        "```\nnever closed",
        "\\`<img src=x>`",
        "~~~\n```\n~~~\n<img src=x>",
        "- ```\n```\n<img src=x>",
    ],
)
def test_text_stays_text_when_a_report_is_rendered(text):
    rendered = MarkdownIt().render(f"{report.inert(text)}\n\n## Sources")
    assert "<img" not in rendered and "<h2>Sources" in rendered


def test_a_search_after_a_report_starts_a_new_research(project, site, call):
    site.searxng(site.page("/a", article()))
    first = call("research", "search", query="tides").id("research")
    call("research", "report").refused("NOT_FOUND")
    call("research", "fetch", url=site.url + "/a")
    assert "no findings" in call("research", "report").ok().text
    assert call("research", "note", content="One more.").id("research") == first
    second = call("research", "search", query="wind").id("research")
    assert call("research", "list").text.splitlines()[1:] == [
        f"{second} (0 sources, 0 notes): wind",
        f"{first} (1 source, 1 note, reported): tides",
    ]
    project[f".agentic/research/{second}/research.json"] = "{"
    assert [each.id for each in research.recent(project.store, 5)] == [first]
    call("research", "search", query="rain").ok()
