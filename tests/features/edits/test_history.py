import errno
import json

import pytest

from agentic_workspace.base.settings import Settings
from agentic_workspace.features.edits import planning
from agentic_workspace.store import quota
from agentic_workspace.store.landing import Landing
from agentic_workspace.store.opening import workspace_at


@pytest.fixture
def ids(project, call):
    """a.txt goes from 0 to 3, in three transactions."""
    project["a.txt"] = "0\n"
    return [call("edit", "replace", path="a.txt", search=f"{n}", replace=f"{n + 1}").ok().id("tx") for n in range(3)]


def test_rollback_walks_back_and_an_undos_id_redoes(project, call, ids):
    undos = [call("edit", "rollback").ok().id("tx") for _ in ids]
    assert project["a.txt"] == b"0\n"
    call("edit", "rollback").refused("NOT_FOUND")
    call("edit", "rollback", transaction_id=ids[0]).refused("STALE")
    for undo in reversed(undos):
        assert "Redid" in call("edit", "rollback", transaction_id=undo).ok().text
    assert project["a.txt"] == b"3\n"
    for number in (2, 1, 0):
        call("edit", "rollback").ok()
        assert project["a.txt"] == b"%d\n" % number
    call("edit", "rollback").refused("NOT_FOUND")


def test_force_is_destructive_and_loses_nothing(project, call, ids):
    project["a.txt"] = "mine\n"
    call("edit", "rollback").refused("STALE")
    project.session()("edit", "rollback", force=True).refused("DESTRUCTIVE_DISABLED")
    forced = call("edit", "rollback", force=True).ok().data["transactionId"]
    assert project["a.txt"] == b"2\n"
    waiting = call("edit", "rollback", transaction_id=forced)
    assert "Your own saves" in project.cli("pending").stdout and project["a.txt"] == b"2\n"
    project.cli("accept", waiting.id("approval"))
    call("edit", "rollback", transaction_id=forced).ok()
    assert project["a.txt"] == b"mine\n"


def test_undo_leaves_the_users_other_files(project):
    call = project.session()
    call("edit", "create", path="d/ours.txt", content="x").ok()
    project["d/mine.txt"] = "mine"
    assert "Kept the folder d" in call("edit", "rollback").ok().text
    assert project.files() == {"d/mine.txt": b"mine"}


def test_rollback_of_a_named_file_never_undoes_another(project, call, ids):
    call("edit", "create", path="b.txt", content="b").ok()
    (right,) = call("edit", "rollback", path="a.txt").refused("INVALID_INPUT").calls
    call.send(*right).ok()
    assert project.files() == {"a.txt": b"2\n", "b.txt": b"b"}


def test_a_stretch_is_shown_and_undone_as_one(project, call, ids):
    call("edit", "rollback").ok()
    call("edit", "create", path="d/b.txt", content="b\n").ok()
    diff = json.loads(project.cli("show", "--since", ids[1], "--json").stdout)["diff"]
    assert "-1\n+2\n" in diff and "+b\n" in diff and "3" not in diff
    assert "Undid" in project.cli("undo", "--since", ids[1]).stdout
    assert project.files() == {"a.txt": b"1\n"} and "d" not in project
    log = json.loads(project.cli("log", "--json").stdout)
    assert [each["status"] for each in log if each["origin"] == "edit"] == ["undone", "undone", "undone", "committed"]
    call("edit", "rollback", transaction_id=log[0]["id"]).ok()
    assert project.files() == {"a.txt": b"2\n", "d/b.txt": b"b\n"}


def test_one_path_can_be_undone_and_later_the_rest(project, call):
    call("edit", "apply", operations=[{"action": "create", "path": name, "content": name} for name in "ab"]).ok()
    assert "part of" in project.cli("undo", "--path", "a").stdout
    assert project.files() == {"b": b"b"}
    call("edit", "rollback").ok()
    assert not project.files()


def test_show_is_coloured_and_takes_a_plan(project, ids, monkeypatch):
    plan = project.session("plan")("plan", "propose", title="Tidy", steps=["Sweep"]).ok().id("plan")
    assert "1. Sweep" in project.cli("show", plan).stdout
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b[32m+3" in project.cli("show").stdout


def test_a_changed_line_that_looks_like_a_header_keeps_its_colour(project, monkeypatch):
    project["a.sql"], project["b.sql"] = "select 1;\n-- note", "old\n"
    call = project.session()
    operations = [
        {"action": "replace", "path": "a.sql", "search": "-- note", "replace": "++ note"},
        {"action": "replace", "path": "b.sql", "search": "old", "replace": "new"},
    ]
    call("edit", "apply", operations=operations).ok()
    monkeypatch.setenv("FORCE_COLOR", "1")
    shown = project.cli("show").stdout
    assert "\x1b[31m--- note" in shown and "\x1b[32m+++ note" in shown and "\x1b[1m--- a/b.sql" in shown


def test_a_file_that_became_secret_is_no_longer_shown(project, ids):
    assert "+3" not in project.session(secret_patterns="a.txt")("edit", "show").ok().text


def test_undo_with_no_history_makes_no_store(project):
    assert "nothing to undo" in project.cli("undo", ok=False).stderr and ".agentic" not in project


def test_undoing_a_stretch_passes_over_no_damaged_record(project, call):
    first, second = (call("edit", "create", path=name, content="x").ok().id("tx") for name in "ab")
    project[f".agentic/transactions/{second}/plan.json"] = "{"
    assert f"{second} cannot be used" in project.cli("undo", "--since", first, ok=False).stderr
    assert project.files() == {"a": b"x", "b": b"x"}


def test_the_only_copy_of_a_runs_work_outlives_previews(project, monkeypatch):
    monkeypatch.setattr(quota, "MAX_PREVIEWS", 1)
    needs = workspace_at(project.root, Settings()), project.store, Settings(), "From a run"
    kept, call = planning.plan_contents(*needs, {"a.txt": b"x"}), project.session()
    for name in "bc":
        call("edit", "preview", operations=[{"action": "create", "path": name, "content": "p"}]).ok()
    with project.store.lock():
        assert quota.sweep(project.store, previews_before="9999") == 1
    call("edit", "apply", transaction_id=kept.id).ok()


def test_a_key_whose_edit_failed_does_not_answer_for_it(project, monkeypatch):
    def full(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    call = project.session()
    edit = {"path": "a.txt", "content": "one", "idempotency_key": "once"}
    with monkeypatch.context() as patched:
        patched.setattr(Landing, "stage", full)
        call("edit", "create", **edit).refused("IO_ERROR")
    assert "replayed" not in call("edit", "create", **edit).ok().data
    assert project["a.txt"] == b"one"
