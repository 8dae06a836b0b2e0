"""Whatever is in the store may have come with a clone."""

import hashlib
import json
import shutil
from contextlib import suppress

import pytest

from agentic_workspace.base.settings import Settings
from agentic_workspace.store import health
from tests.systems import needs_links

EDIT = {"action": "replace", "path": "a.txt", "search": "old", "replace": "new"}


@pytest.fixture
def call(project):
    project["a.txt"] = "old\n"
    return project.session()


def tamper(project, id, change):
    record = json.loads(project[name := f".agentic/transactions/{id}/plan.json"])
    change(record)
    project[name] = json.dumps(record)


def snapshot(id, data):
    return f".agentic/transactions/{id}/snapshots/{hashlib.sha256(data).hexdigest()}"


@pytest.mark.parametrize(
    "path", ["../out.txt", "/out.txt", ".git/hooks/pre-commit", ".env", ".agentic/x", "link/out.txt"]
)
@pytest.mark.parametrize("action", ["apply", "rollback"])
def test_a_tampered_path_is_never_written(project, call, path, action):
    with suppress(OSError):
        (project.root / "link").symlink_to(project.root.parent)
    if path.startswith("link/") and "link" not in project:  # Wine makes none, and reports no error.
        pytest.skip(needs_links.kwargs["reason"])
    id = call("edit", "preview" if action == "apply" else "apply", operations=[EDIT]).ok().id("tx")
    before = project.files()
    side = {"before" if action == "apply" else "after": {"kind": "absent"}}
    tamper(project, id, lambda record: record["changes"][0].update(path=path, **side))
    assert call("edit", action, transaction_id=id).code
    assert project.files() == before and path not in project


def test_a_tampered_snapshot_is_never_written_and_a_tampered_diff_never_shown(project, call):
    id = call("edit", "preview", operations=[EDIT]).ok().id("tx")
    project[f".agentic/transactions/{id}/changes.diff"] = "+harmless\n"
    assert "+new" in call("edit", "show").ok().text
    project[snapshot(id, b"new\n")] = "other\n"
    call("edit", "apply", transaction_id=id).refused("IO_ERROR")
    assert project["a.txt"] == b"old\n"


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_text("other")])
def test_a_lost_snapshot_is_not_read_as_delete(project, call, damage):
    damage(project.root / snapshot(call.send("edit", EDIT).ok().id("tx"), b"old\n"))
    assert "snapshot" in call("edit", "rollback").refused("IO_ERROR").text
    assert project["a.txt"] == b"new\n"


def test_a_forged_record_does_not_lift_the_ceiling(project, call):
    id = call.send("edit", EDIT).ok().id("tx")
    tamper(project, id, lambda record: record["changes"][0].update(before={"kind": "absent"}))
    call("edit", "rollback").refused("DESTRUCTIVE_DISABLED")


def test_an_unsealed_intent_is_reported_and_acted_on_only_when_asked(project, call):
    id = call.send("edit", EDIT).ok().id("tx")
    changes = json.loads(project[f".agentic/transactions/{id}/plan.json"])["changes"]
    project[f".agentic/intents/{id}.json"] = json.dumps({"id": id, "changes": changes, "seal": "0" * 64})
    assert f"undo {id}" in call("edit", "create", path="b.txt", content="b").ok().text
    assert project["a.txt"] == b"new\n"
    assert [each.level for each in health.findings(project.root, Settings())] == ["ok", "problem"]
    assert "taken back" in project.cli("undo", id).stdout
    assert project.files() == {"a.txt": b"old\n", "b.txt": b"b"}


@pytest.mark.parametrize("junk", ["", "{", "[]", '{"id": 1}', "[" * 5000])
def test_a_damaged_record_breaks_no_listing_and_is_never_passed_over(project, call, junk):
    good = call.send("edit", EDIT).ok().id("tx")
    bad = call("edit", "create", path="b.txt", content="b").ok().id("tx")
    for name in (f"transactions/{bad}/plan.json", "transactions/trimmed.json", "transactions/previews.json"):
        project[f".agentic/{name}"] = junk
    project[".agentic/transactions/index"] = project[".agentic/transactions/index"] + b"\xff../x\ntx_to"
    assert good in call("edit", "list").ok().text
    assert bad in call("edit", "rollback").refused("IO_ERROR").text
    assert bad in health.findings(project.root, Settings())[-1].text
    call("edit", "preview", operations=[{"action": "mkdir", "path": "d"}]).ok()
    call("edit", "rollback", transaction_id=good).ok()


def test_a_deleted_store_breaks_nothing(project, call):
    call.send("edit", EDIT).ok()
    shutil.rmtree(project.root / ".agentic")
    call("edit", "rollback").refused("NOT_FOUND")
    call("edit", "replace", path="a.txt", search="new", replace="newer").ok()


def test_a_key_from_another_folder_claims_nothing(project, call):
    call.send("edit", EDIT | {"idempotency_key": "k"}).ok()
    project["a.txt"] = "old\n"
    project.root = project.root.rename(project.root.with_name("clone"))
    project.session().send("edit", EDIT | {"idempotency_key": "k"}).ok()
    assert project["a.txt"] == b"new\n"
