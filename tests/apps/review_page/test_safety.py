"""In real Chromium: typing never decides, and the page shows only what is so."""

import pytest
from playwright.sync_api import expect

from agentic_workspace.base.settings import Source, config_file
from agentic_workspace.dispatch.approvals import decisions, rules
from tests.support import eventually, needs

pytestmark = needs("chromium")
POLLS_MS = 1600
"""Long enough for two polls, and for a key that waits to have acted."""


def open_view(page, served, name):
    page.goto(served.link)
    page.get_by_role("button", name=name).click()


def mode(project):
    return Source(project.root).settings().permission_mode


@pytest.mark.parametrize("meanwhile", ["replaced", "decided"])
def test_a_note_survives_whatever_becomes_of_its_item(page, served, project, meanwhile):
    id = served.propose("Harmless")
    page.goto(served.link)
    page.click("#note")
    page.keyboard.type("please ")
    other = project.session("manual")("command", "run", command="python -h").id("approval")
    served.propose("Drastic") if meanwhile == "replaced" else decisions.deny(served.approvals, id)
    expect(page.locator(".heading")).to_contain_text("superseded" if meanwhile == "replaced" else "denied")
    page.keyboard.type("just add a jar", delay=60)
    page.wait_for_timeout(POLLS_MS)
    expect(page.locator("#note")).to_be_focused()
    expect(page.locator("#note")).to_have_value("please just add a jar")
    assert served.status(other) == "pending" and not served.approvals.plan_in_force()


def test_words_typed_outside_a_field_decide_nothing(page, served):
    id = served.stage("a.txt")
    page.goto(served.link)
    expect(page.locator("[data-key=a]")).to_be_enabled()
    page.keyboard.type("add a pad", delay=120)
    page.wait_for_timeout(POLLS_MS)
    assert served.status(id) == "pending"


def test_a_redraw_keeps_scroll_and_selection(page, served):
    served.stage("a.txt", "line\n" * 400)
    page.goto(served.link)
    page.locator(".row.added .code").nth(200).dblclick()
    scroll = page.evaluate("document.querySelector('.body').scrollTop")
    served.stage("b.txt")
    expect(page.locator("#list li")).to_have_count(2)
    assert page.evaluate("[document.querySelector('.body').scrollTop, `${getSelection()}`.trim()]") == [scroll, "line"]
    assert scroll


def test_a_control_shows_only_what_the_server_confirmed(page, served, project):
    config_file.save("permission_mode", "auto", project.root)
    open_view(page, served, "Settings")
    expect(page.locator("#mode-auto")).to_be_checked()
    page.route("**/api/setting", lambda route: route.abort())
    page.click("#mode-manual")
    expect(page.locator("#message")).to_contain_text("has stopped")
    expect(page.locator("#mode-auto")).to_be_checked()


def test_arrows_choose_no_mode_and_unsaved_text_stays(page, served, project):
    open_view(page, served, "Settings")
    expect(page.locator("#mode-plan")).to_be_checked()
    page.fill("#programs", "half typed")
    page.press("#mode-plan", "ArrowDown")
    page.click("#allow")
    expect(page.locator("#allow")).to_be_checked()
    expect(page.locator("#programs")).to_have_value("half typed")
    assert mode(project) == "plan"


def test_auto_for_every_folder_can_be_taken_back(page, served, project):
    config_file.save("permission_mode", "plan", project.root)
    open_view(page, served, "Settings")
    page.check("#everywhere")
    for wanted in ("auto", "plan"):
        page.click(f"#mode-{wanted}")
        expect(page.locator(f"#mode-{wanted}")).to_be_checked()
        assert Source().settings().permission_mode == wanted


def test_rules_are_shown_taken_back_and_removed(page, served, project):
    config_file.save("approved_commands", ["npm test"], project.root)
    project.session("manual")("command", "run", command="python -h").ok()
    page.goto(served.link)
    page.get_by_label("Always allow this command").check()
    page.click("[data-key=a]")
    assert eventually(lambda: rules.kept(project.root) == ["npm test", "python -h"])
    page.locator("#list button", has_text="accepted").click()
    page.get_by_role("button", name="Take back").click()
    expect(page.locator("#message")).to_contain_text("no longer always allowed")
    page.get_by_role("button", name="Settings").click()
    expect(page.locator("#message")).to_be_empty()
    expect(page.locator(".rules code")).to_have_text(["npm test"])
    page.get_by_role("button", name="Remove").click()
    assert eventually(lambda: not rules.kept(project.root))


def test_a_jobs_output_is_in_order_of_time(page, served, project):
    code = "import sys, time; print('early', file=sys.stderr, flush=True); time.sleep(0.3); print('late')"
    project["a.py"] = code
    project.session()("command", "run", command="python3 a.py").ok()
    open_view(page, served, "Jobs")
    expect(page.locator("pre").last).to_contain_text("early\nlate")


def test_a_stale_edit_and_an_idle_path_limit_are_said(page, served, project):
    served.stage("a.txt")
    page.goto(served.link)
    project["a.txt"] = "mine"
    expect(page.locator(".warning")).to_contain_text("a.txt has changed")
    served.propose("Tidy")
    page.locator("#list button", has_text="Tidy").click()
    page.fill("#only", "./scr/**")
    page.click("[data-key=a]")
    expect(page.locator("#message")).to_contain_text("No file matches")
    expect(page.locator("#plan")).to_contain_text("in force")


def test_history_names_denials_renames_and_all_that_a_forced_undo_replaces(page, served, project):
    call, asked = project.session(allow_destructive=True), []
    project["old.txt"] = "text\n"
    call("edit", "move", path="old.txt", destination="new.txt").ok()
    decisions.deny(served.approvals, served.stage("denied.txt"))
    call("edit", "apply", operations=[{"action": "create", "path": name, "content": "x"} for name in "abc"]).ok()
    project["a"] = project["b"] = project["c"] = "mine"
    page.on("dialog", lambda dialog: asked.append(dialog.message) or (dialog.dismiss if asked[1:] else dialog.accept)())
    open_view(page, served, "History")
    with page.expect_event("dialog", lambda dialog: "Changed since" in dialog.message):
        page.click("[data-key=u]")
    assert "a\nb\nc" in asked[1]
    expect(page.locator("#list li").nth(1).locator(".tag.bad")).to_have_text("denied")
    page.locator("#list button").last.click()
    expect(page.locator(".row.file")).to_contain_text("old.txt → new.txt")


def test_a_phone_has_room_to_read_and_a_diff_is_few_tabs_away(page, served):
    for number in range(20):
        served.stage(f"{number}.txt")
    served.propose("Long", *[f"Step {number} of the work" for number in range(30)])
    page.set_viewport_size({"width": 380, "height": 640})
    page.goto(served.link)
    expect(page.locator(".diff")).to_be_visible()
    stops = [page.keyboard.press("Tab") or page.evaluate("document.activeElement.className") for _ in range(11)]
    assert "body" in stops
    page.locator("#list button", has_text="Long").click()
    expect(page.locator(".steps")).to_be_visible()
    assert page.locator(".body").bounding_box()["height"] > 250
    page.get_by_role("button", name="Journal").click()
    assert page.locator("tbody td").nth(3).bounding_box()["width"] > 250
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
