"""The page in real Chromium."""

from playwright.sync_api import expect

from agentic_workspace.base.settings import Source
from tests.support import eventually, needs

pytestmark = needs("chromium")


def press(page, key):
    expect(page.locator(f"[data-key={key}]")).to_be_enabled()
    page.keyboard.press("Escape")  # Else a key that came just before would make this one typing.
    page.keyboard.press(key)


def test_an_item_arrives_live_and_is_decided_by_keyboard(page, served):
    page.goto(served.link)
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert "the-secret" not in page.url and not page.context.cookies()
    first, second = served.stage("a.py", "def f():\n    pass\n"), served.stage("b.py")
    expect(page.locator(".row.added .keyword").first).to_have_text("def")
    page.keyboard.press("n")
    page.keyboard.type("add a docstring")
    page.keyboard.press("Escape")
    press(page, "d")
    expect(page.locator(".heading")).to_contain_text(second)
    assert (served.status(first), served.approvals.get(first).note) == ("denied", "add a docstring")
    page.reload()
    press(page, "a")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert served.status(second) == "accepted"
    page.keyboard.press("j")
    press(page, "d")
    assert eventually(lambda: served.status(second) == "denied")


def test_a_plan_that_replaces_the_one_on_screen_is_not_under_the_key(page, served):
    served.propose("Harmless")
    page.goto(served.link)
    expect(page.locator("[data-key=a]")).to_be_enabled()
    swapped = served.propose("Drastic")
    page.keyboard.press("a")
    expect(page.locator("#list")).to_contain_text("Drastic")
    expect(page.locator(".heading")).to_contain_text("superseded")
    expect(page.locator("[data-key=a]")).to_have_count(0)
    assert served.status(swapped) == "pending"
    page.keyboard.press("Escape")  # Else the two letters count as typing.
    page.keyboard.press("j")
    assert page.wait_for_selector("[data-key=a]") and "Drastic" in page.inner_text(".heading")


def test_an_arrival_keeps_the_selection_and_a_half_typed_note(page, served):
    first = served.stage("a.txt")
    page.goto(served.link)
    page.fill("#note", "half")
    second = served.stage("b.txt")
    expect(page.locator("#list li")).to_have_count(2)
    expect(page.locator("#note")).to_have_value("half")
    page.click("[data-key=a]")
    assert eventually(lambda: served.status(first) == "accepted") and served.status(second) == "pending"


def test_a_new_item_cannot_be_decided_in_its_first_moment(page, served):
    id = served.propose("Sudden")
    page.add_init_script(
        # One press, as the button appears: a later one could fall after the pause, and would rightly count.
        """new MutationObserver((_, observer) => {
            if (!document.querySelector("[data-key=a]")) return;
            observer.disconnect();
            window.pressed = document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "a", bubbles: true}));
        }).observe(document, {childList: true, subtree: true})"""
    )
    page.goto(served.link)
    expect(page.locator("[data-key=a]")).to_be_enabled()
    assert page.evaluate("window.pressed")
    assert served.status(id) == "pending"


def test_what_a_model_wrote_stays_text(page, served):
    markup = "<img src=x onerror=alert(1)>"
    served.propose(f"{markup}\u202egnp", "<script>alert(2)</script>\x1b[2K")
    page.goto(served.link)
    expect(page.locator("h2")).to_have_text(f"{markup}<U+202E>gnp")
    expect(page.locator(".steps")).to_have_text("<script>alert(2)</script><U+001B>[2K")
    page.keyboard.press("5")
    expect(page.locator("tbody")).to_contain_text(f"{markup}<U+202E>")
    expect(page.locator("main img, main script")).to_have_count(0)


def test_history_shows_a_diff_and_undoes_it(page, served, project):
    project["a.txt"] = "one\n"
    project.session()("edit", "replace", path="a.txt", search="one", replace="two").ok()
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(served.link)
    page.get_by_role("button", name="History").click()
    expect(page.locator(".row.added")).to_contain_text("two")
    press(page, "u")
    expect(page.locator("#list li")).to_have_count(2)
    assert project["a.txt"] == b"one\n"


def test_jobs_boards_and_settings(page, served, project):
    call = project.session()
    call("tasks", "create", title="Release", items=["Write notes", "Tag"]).ok()
    call("command", "start", command=["python3", "-c", "print(6 * 7)"]).ok()
    page.goto(served.link)
    page.get_by_role("button", name="Jobs").click()
    expect(page.locator("pre").last).to_contain_text("42")
    page.keyboard.press("4")
    expect(page.locator(".steps li").first).to_contain_text("todo")
    call("tasks", "update", item_id=1, status="done").ok()
    expect(page.locator(".steps li").first).to_contain_text("done")
    page.keyboard.press("6")
    page.click("#mode-manual")
    expect(page.locator("#mode")).to_have_text("manual mode")
    page.click("#allow")
    expect(page.locator("#ceiling")).to_be_visible()
    assert Source(project.root).settings().allow_destructive


def test_dark_mode_and_a_link_without_its_secret(page, served):
    page.emulate_media(color_scheme="dark")
    page.goto(served.link.partition("#")[0])
    expect(page.get_by_role("alert")).to_contain_text("Open the whole link")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 20, 26)")
    page.click("#theme")
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 249)")
