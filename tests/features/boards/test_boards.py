import pytest

from agentic_workspace.features import boards
from agentic_workspace.features.boards import claims
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import evidence


@pytest.fixture
def tasks(project):
    call = project.session("plan")
    call("tasks", "create", title="Port", items=["Read the code", "Write the port", "Tidy up"]).ok()
    return lambda action, **fields: call("tasks", action, **fields)


def test_no_board_yet(project):
    call = project.session()
    assert call("tasks", "show").ok().calls and call("tasks", "list").ok().text == "No boards yet."
    assert ".agentic" not in project
    call("tasks", "update", item_id=1, status="done").refused("NOT_FOUND")
    assert call("tasks", "add", title="First").ok().id("todo")


def test_an_answer_is_one_line_that_names_the_next_item(tasks):
    assert tasks("update", item_id="1", status="done").ok().text == "Item 1: done. 1/3 done. Next: 2. Write the port"
    assert tasks("update", status="in_progress").ok().text == "Item 2: doing. 1/3 done. Now: 2. Write the port"


@pytest.mark.parametrize("which", ["1,2", "1-2", [1, 2], ["1", "2"], "[1, 2]", "#1 and #2", "item_1, item_2"])
def test_several_items_in_one_call(tasks, which):
    assert tasks("update", item_id=which, status="done").ok().data["nextItem"] == 3


def test_items_can_be_named_by_text_or_sent_as_objects(tasks):
    tasks("update", item_id="tidy", status="doing").ok()
    rows = [{"content": "Read the code", "status": "completed"}, {"id": 2, "status": "blocked", "note": "No spec"}]
    assert tasks("update", todos=rows).ok().text.startswith("Item 1: done. Item 2: blocked. 1/3 done. Now: 3.")


@pytest.mark.parametrize("which", ["0", "4", "1,4", "-1", "3-1", "the", "1-999999999"])
def test_an_unknown_item_changes_nothing(tasks, which):
    assert "2. Write the port" in tasks("update", item_id=which, status="done").refused("NOT_FOUND").text
    assert tasks("show").ok().data["open"] == 3


def test_dependencies_and_priorities_choose_the_next_item(tasks):
    assert tasks("update", item_id=1, depends_on=[2]).ok().data["nextItem"] == 2
    assert tasks("add", items=["Urgent"], priority="high", depends_on="3").ok().data["nextItem"] == 2
    assert tasks("update", item_id=3, status="done").ok().data["nextItem"] == 4
    assert "depends on 2, which is not done" in tasks("update", item_id=1, status="done").ok().text
    stuck = tasks("update", item_id="2,4", status="blocked", note="No spec").ok().text
    assert stuck.endswith("Nothing can start. Blocked: 2. Write the port (No spec)")


def test_cycles_and_unknown_dependencies_are_refused(tasks):
    tasks("update", item_id=1, depends_on=[2]).ok()
    tasks("update", item_id=2, depends_on=[3]).ok()
    before = tasks("show").text
    assert "3 waits for 1" in tasks("update", item_id=3, depends_on=[1], status="done").refused("INVALID_INPUT").text
    tasks("add", items=["Itself"], depends_on=[4]).refused("INVALID_INPUT")
    tasks("add", items=["Later"], depends_on=[9]).refused("NOT_FOUND")
    assert tasks("show").text == before
    assert tasks("update", item_id=1, depends_on=[0]).ok().data["nextItem"] == 1


def test_show_has_all_that_a_new_chat_needs(project, tasks):
    tasks("update", item_id=1, status="done", note="It is small", evidence="tx_abcde", decision="Keep the API").ok()
    tasks("checkpoint", note="Old").ok()
    tasks("checkpoint", note="Half way").ok()
    lines = project.session()("tasks", "show").ok().text.split("\n")
    assert lines[1].endswith("Half way") and lines[2] == "1. [done] Read the code | It is small | evidence: tx_abcde"
    assert lines[-1] == "Decision on 1: Keep the API"


def test_a_claim_about_tests_meets_what_really_ran(project, tasks):
    assert "Not verified" in tasks("update", item_id=1, status="done", note="All tests pass").ok().text
    evidence.ran(project.store, evidence.CheckRun("pytest", 1, "pytest", []), evidence.current(project.store).moment)
    assert "pytest" not in tasks("update", item_id=2, status="done").ok().text
    assert "`pytest` FAILED" in tasks("update", item_id=3, status="done").ok().text


def test_a_done_item_that_names_a_missing_file_says_so(tasks):
    assert "But src/port.py does not exist." in tasks("update", status="done", note="Wrote src/port.py.").ok().text


def test_only_file_names_count_as_files(project):
    project["src/deep/util.py"] = project["docs/my notes.md"] = ""
    text = (
        "In Node.js v1.2, e.g. os.path and/or https://example.com/a.html: see util.py:12, (deep/util.py), *.ts, "
        "`docs/my notes.md`, ../outside.py, gone.ts and src\\lost.tmpl."
    )
    assert claims.missing_files(Workspace(project.root), text) == ["gone.ts", "src/lost.tmpl"]


def test_a_list_in_one_string_becomes_items(project):
    call = project.session()
    assert call("tasks", "create", items="1. Read\n- [x] Plan\n* Write").ok().text.endswith("1/3 done. Next: 1. Read")


def test_a_full_board_is_refused_and_still_shown_briefly(tasks):
    tasks("add", items=["long text " * 30] * 60).ok()
    tasks("add", items=["x"] * 140).refused("TOO_LARGE")
    shown = tasks("show").ok()
    assert shown.data["total"] == 63 and "63. [todo]" in shown.text and len(shown.text) < 6000


def test_a_damaged_board_spoils_no_listing(project, tasks):
    damaged = tasks("create", title="Second").ok().id("todo")
    project[f".agentic/tasks/{damaged}.json"] = "{"
    assert [board.title for board in boards.recent(project.store, 5)] == ["Port"]
    tasks("show").refused("IO_ERROR")
    assert damaged in tasks("show", board_id="todo_1").refused("NOT_FOUND").text


def test_a_very_long_list_of_item_numbers_is_taken(tasks):
    assert tasks("update", item_id=[1, 2] * 800, status="done").ok().text.startswith("Items 1, 2: done.")
