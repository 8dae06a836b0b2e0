"""The page with real key presses, on a desktop and on a phone."""

import pytest
from playwright.sync_api import expect

from agentic_workspace.agent.checklist import Step
from agentic_workspace.apps.chat.log import Log, LogLine
from agentic_workspace.base.settings import Settings, Source, config_file
from agentic_workspace.dispatch.approvals import decisions
from agentic_workspace.store.authors import Author
from tests.apps.review_page.test_page import press
from tests.support import eventually, needs

pytestmark = needs("chromium")
SCRIPT = "\n".join(f"print('line {number} of a script that is rather long')" for number in range(30))


@pytest.fixture(params=[(1280, 720), (380, 640)], ids=["desktop", "phone"], autouse=True)
def size(request, page):
    width, height = request.param
    page.set_viewport_size({"width": width, "height": height})


def open_view(page, served, key):
    page.goto(served.link)
    expect(page.locator("#mode")).to_be_visible()
    page.keyboard.press(key)


def tab_to(page, id):
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.id") == id:
            return
    pytest.fail(f"Tab never reaches #{id}")


def test_settings_are_in_sight_work_by_keyboard_and_outlast_a_reload(page, served, project):
    config_file.save("allowed_executables", ["make"], project.root)
    served.propose("Work")
    decisions.accept(served.approvals)
    open_view(page, served, "6")
    expect(page.locator("#mode-plan")).to_be_checked()
    for id in ("mode-manual", "allow"):
        tab_to(page, id)
        page.keyboard.press("Space")
        expect(page.locator(f"#{id}")).to_be_checked()
    tab_to(page, "reset")
    page.keyboard.press("Enter")
    assert eventually(lambda: Source(project.root).settings().allowed_executables == Settings().allowed_executables)
    page.reload()
    expect(page.locator("#mode-manual")).to_be_checked()
    expect(page.get_by_role("button", name="Settings")).to_be_in_viewport(ratio=1)
    assert page.evaluate("(name => name.scrollWidth <= name.clientWidth)(document.querySelector('h1'))")


def test_an_unsaved_list_does_not_follow_to_another_folder(page, served, tmp_path):
    (other := tmp_path.resolve() / "other").mkdir()
    open_view(page, served, "6")
    expect(page.locator("#mode-plan")).to_be_checked()
    page.fill("#programs", "half typed")
    page.fill("#folder", str(other))
    page.keyboard.press("Enter")
    expect(page.locator("#programs")).to_have_value(", ".join(Settings().allowed_executables))


def test_a_long_command_leaves_the_buttons_in_view_and_a_word_decides_nothing(page, served, project):
    id = project.session("manual")("command", "run", command=f'python -c "{SCRIPT}"').id("approval")
    page.goto(served.link)
    expect(page.locator("[data-key=a]")).to_be_enabled()
    expect(page.locator("pre")).to_contain_text(f'python -c "{SCRIPT}"')
    for selector in ("[data-key=a]", "[data-key=d]", "[type=checkbox]"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=1)
    assert page.locator("[type=checkbox]").bounding_box()["width"] >= 16
    page.keyboard.type("ja", delay=100)
    expect(page.locator("#message.failed")).to_contain_text("“a”")
    page.wait_for_timeout(600)
    assert served.status(id) == "pending"
    press(page, "d")
    assert eventually(lambda: served.status(id) == "denied")
    expect(page.locator("#list .tag.bad")).to_have_text("denied")
    page.keyboard.press("j")
    press(page, "l")
    assert eventually(lambda: served.status(id) == "lifted")


def test_a_board_counts_its_items_as_they_finish(page, served, project):
    call = project.session()
    call("tasks", "create", title="Empty").ok()
    call("tasks", "create", title="Release", items=["Write notes", "Tag"]).ok()
    open_view(page, served, "4")
    expect(page.locator(".heading")).to_contain_text("0 of 2")
    call("tasks", "update", item_id=1, status="done").ok()
    expect(page.locator(".heading")).to_contain_text("1 of 2")
    expect(page.locator("#list li").last).not_to_contain_text("done")


def test_a_running_job_is_followed_under_a_short_heading(page, served, project):
    script = "import os, time\nfor n in range(4000): print('line', n, flush=True)\n"
    script += "while not os.path.exists('go'): time.sleep(0.05)\nprint('more\\n' * 50, 'last')\n" + "# note\n" * 30
    project.session()("command", "start", command=["python3", "-c", script]).ok()
    open_view(page, served, "3")
    output = page.locator("pre").last
    expect(output).to_contain_text("line 3999")
    project["go"] = ""
    expect(output).to_contain_text("last")
    assert output.inner_text().startswith("…")
    assert page.locator(".heading").bounding_box()["height"] < 120
    box = output.bounding_box()
    assert 150 < box["y"] + box["height"] < page.viewport_size["height"]


def test_a_plan_stays_on_screen_through_the_moment_between_it_and_its_successor(page, served):
    first = served.propose("Harmless")
    page.goto(served.link)
    expect(page.locator("[data-key=a]")).to_be_enabled()
    with served.approvals.store.lock():
        served.approvals.update(served.approvals.get(first), status="superseded")
    expect(page.locator("#list")).to_be_hidden()
    second = served.propose("Drastic")
    expect(page.locator("#list")).to_contain_text("Drastic")
    page.keyboard.press("a")
    expect(page.locator("#message.failed")).to_be_visible()
    expect(page.locator(".heading")).to_contain_text("Harmless")
    assert served.status(second) == "pending"


def test_a_limit_takes_braces_and_exceptions_and_holds_in_auto_mode(page, served, project):
    id = served.propose("Work", *["A step of the work"] * 20)
    page.goto(served.link)
    page.click("#only")
    page.keyboard.type("!tests, !*.{md,txt}")
    press(page, "a")
    assert eventually(lambda: served.status(id) == "accepted")
    call = project.session("auto")
    call("edit", "create", path="src/a.py", content="x = 1\n").ok()
    for name in ("tests/a.py", "a.md", "a.txt"):
        call("edit", "create", path=name, content="x\n").refused("APPROVAL_REQUIRED")


def test_an_accepted_edit_that_can_no_longer_run_says_so(page, served, project):
    decisions.accept(served.approvals, served.stage("a.txt"))
    project["a.txt"] = "mine\n"
    page.goto(served.link)
    expect(page.locator("#list")).to_contain_text("stale")
    page.keyboard.press("j")
    expect(page.locator(".warning")).to_contain_text("a.txt")


def test_the_warning_names_a_deletion_beside_a_move(page, served, project):
    project["old.txt"], project["gone.txt"] = "moved\n", "deleted\n"
    moving = {"action": "move", "path": "old.txt", "destination": "new.txt"}
    project.session()("edit", "apply", operations=[moving, {"action": "delete", "path": "gone.txt"}])
    page.goto(served.link)
    expect(page.locator("#list")).to_contain_text("offered")
    page.keyboard.press("j")
    expect(page.locator(".warning")).to_contain_text("gone.txt")
    expect(page.locator(".warning")).to_contain_text("old.txt")


def test_a_turn_shows_its_steps_and_is_undone_and_redone_as_one(page, served, project):
    log, call = Log(project.store), project.session()
    log.add(turn := LogLine("turn", text="Add two files, then commit"))
    call.session.author = Author(turn=turn.time)
    for name in ("a.py", "b.py"):
        call("edit", "create", path=name, content="x = 1\n").ok()
    log.add(LogLine("steps", steps=(Step(1, "Add two files", "done", "3 tests pass"), Step(2, "Commit", "skipped"))))
    log.add(LogLine("ended", text="done", verified=True, evidence=("pytest failed before, and passes now",)))
    project.session()("edit", "create", path="later.py", content="y = 2\n").ok()
    page.on("dialog", lambda dialog: dialog.accept())
    open_view(page, served, "7")
    expect(page.locator(".steps li").first).to_contain_text("3 tests pass")
    expect(page.locator(".row.file")).to_have_count(2)
    press(page, "u")
    expect(page.locator(".heading")).to_contain_text("undone")
    assert list(project.files()) == ["later.py"]
    press(page, "r")
    assert eventually(lambda: len(project.files()) == 3)
