import json
import struct

import pytest

from tests.support import eventually, needs

pytest.importorskip("playwright")
pytestmark = needs("chromium")

FORM = """<title>Shop</title><nav><ul><li><a href="about.html">About</a></li></ul></nav><h1>Café</h1>
<div><div><p>Order <b>now</b>, or <a href="about.html" target="_blank">Ask</a>.</p></div></div>
<form onsubmit="out.textContent = `${who.value} wants ${size.value}`; return false">
<label>Name <input id="who"></label><input type="password" aria-label="Pin" value="hunter2">
<select id="size" aria-label="Size"><option>Small<option>Large</select><button>Buy</button></form>
<button disabled>Refund</button><p id="out"></p><table><tr><th>Tea<td>3</table>
<iframe srcdoc="<button onclick='this.textContent=confirm(`Sure?`)'>Inner</button>"></iframe>"""


@pytest.fixture
def shop(project):
    project["index.html"], project["about.html"] = FORM, "<h1>About us</h1><button>Buy</button>"


def test_the_outline_is_compact_and_its_references_work(shop, browse, ref):
    call = browse()
    page = call("open", url="index.html").ok()
    assert page.text.startswith("Opened index.html.") and len(page.text) < 650
    for line in ("# Café", f'Order now, or [{ref(page, "Ask")} link "Ask"] .', "Tea | 3", "Small (selected), Large"):
        assert line in page.text
    assert "hunter2" not in page.text
    call("type", target=ref(page, "Name"), text="Zoë").ok()
    call("type", target="size", text="Large").ok()
    assert "Zoë wants Large" in call("click", target=ref(page, "Buy")).ok().text
    assert "Al wants Large" in call("type", target="#who", text="Al\n").ok().text
    inner = call("click", target=ref(page, "Inner")).ok().text
    assert "confirm dialog: Sure?" in inner and 'button "true"' in inner
    assert "Al wants" in call("read", text="wants").text and "Café" not in call("read", text="wants").text


def test_wrong_targets_are_refused_with_the_real_ones(shop, browse):
    call = browse()
    call("open", url=".").ok()
    assert 'button "Buy"' in call("click", target="e999").refused("NOT_FOUND").text
    call("click", target="Checkout").refused("NOT_FOUND")
    call("click", target="button").refused("AMBIGUOUS_MATCH")
    call("type", text="x").refused("AMBIGUOUS_MATCH")
    browse(reply_seconds=4)("click", target="Refund").refused("TIMEOUT")


def test_a_popup_becomes_the_current_tab(shop, browse):
    call = browse()
    call("open", url="index.html")
    call("type", target="Name", text="kept")
    call("click", target="Ask").ok()
    assert eventually(lambda: "About us" in call("read").text)
    assert '"kept"' in call("open", url="index.html").text


def test_errors_are_told_once(project, browse):
    project["dist/index.html"] = '<script src="/app.js" type="module"></script><img src="lost.png">'
    project["dist/app.js"] = "console.error('No price'); nothing()"
    call = browse()
    told = [call("open", url=(project.root / "dist/index.html").as_uri()).ok().text]
    assert eventually(
        lambda: told.append(call("read").text) or ("Uncaught" in "".join(told) and "404" in "".join(told))
    )
    for event in ("Console error: No price (app.js:1)", "ReferenceError: nothing is not", "HTTP 404: dist/lost.png"):
        assert "".join(told).count(event) == 1


def test_a_frame_that_never_loads_or_endless_nesting_holds_nothing_up(project, browse):
    project["a.html"] = '<h1>Top</h1><div style="height:9000px"></div><iframe loading="lazy" src="b.html"></iframe>'
    project["a.html"] += b"<strong>a<em>b" * 300
    assert "# Top" in browse()("open", url="a.html").ok().text


def test_a_long_page_is_paged(project, browse):
    project["a.html"] = "".join(f"<p>Line {number} of a long page.</p>" for number in range(400))
    call = browse()
    answer = call("open", url="a.html")
    seen = answer.text
    while answer.calls:
        answer = call("read", offset=answer.calls[0][1]["offset"])
        seen += answer.text
        assert len(answer.text) < 4000
    assert all(seen.count(f"Line {number} of") == 1 for number in range(400))


def test_a_screenshot_is_stored_and_can_be_returned(project, browse):
    project["a.html"] = '<body style="margin:0"><div style="height:20000px">Tall</div>'
    call = browse()
    call("open", url="a.html")
    stored = call("screenshot").ok()
    assert project[stored.data["path"]].startswith(b"\x89PNG") and not stored.images
    [picture] = call("screenshot", image=True, full_page=True).images
    assert struct.unpack(">II", picture[16:24]) == (1280, 8000)


def test_evaluate_needs_its_own_setting(shop, browse):
    browse()("open", url="index.html")
    assert "browser_allow_evaluate" in browse()("evaluate", script="1").refused("NOT_ALLOWED").text
    call = browse(browser_allow_evaluate="on")
    for script in ("document.title", "() => document.title", "const t = await document.title; return t"):
        assert '\n"Shop"\n' in call("evaluate", script=script).ok().text
    assert "nothing is not defined" in call("evaluate", script="nothing()").refused("INVALID_INPUT").text


def test_a_script_that_never_ends_costs_only_its_page(shop, browse):
    call = browse(browser_allow_evaluate="on")
    call("open", url="about.html#stuck")
    hasty = browse(browser_allow_evaluate="on", reply_seconds=2)
    hasty("evaluate", script="while (true) {}").refused("TIMEOUT")
    assert "Café" in call("open", url="index.html?again").ok().text


def test_an_approval_is_bound_to_its_page(project, shop, browse):
    auto, manual = browse(), browse("manual", browser_allow_evaluate="on")
    auto("open", url="index.html?1")

    def staged(action, **fields):
        id = manual(action, **fields).data["approval"]["id"]
        return id, json.loads(project[f".agentic/approvals/{id}.json"])["preview"]

    long = "word " * 300 + "END"
    assert long in staged("type", target="Name", text=long)[1] and long in staged("evaluate", script=f"'{long}'")[1]
    id, preview = staged("click", target="Buy")
    assert preview.startswith("On index.html?1\nClick [") and 'button "Buy"' in preview
    project.cli("accept", id)
    assert "wants Small" in manual("click", target="Buy").text
    project.cli("accept", staged("click", target="Buy")[0])
    auto("open", url="index.html?1")
    assert manual("click", target="Buy").data["status"] == "pending_approval"
    before = staged("open", url="about.html")[0]
    project["about.html"] = "Changed"
    assert staged("open", url="about.html")[0] != before
