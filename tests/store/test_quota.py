import shutil

import pytest

from agentic_workspace.base.settings import Settings
from agentic_workspace.store import done_changes, quota, transactions, versions
from agentic_workspace.store.changes import ABSENT, UNKEPT, Change, file_state


def create(call, number, action="apply"):
    return call(
        "edit", action, operations=[{"action": "create", "path": f"{number}.txt", "content": f"{number}" * 2000}]
    )


def test_the_oldest_history_goes_first_and_says_so(project):
    call = project.session(max_history_bytes=100_000)
    answers = [create(call, number).ok() for number in range(8)]
    assert any("can no longer be undone" in answer.text for answer in answers)
    assert quota.history_bytes(project.store) <= 100_000
    assert "dropped" in call("edit", "rollback", transaction_id=answers[0].id("tx")).refused("NOT_FOUND").text
    assert f".agentic/transactions/{answers[0].id('tx')}" not in project
    call("edit", "rollback").ok()
    assert "7.txt" not in project and "6.txt" in project


def disk_taken(project):
    statuses = [path.lstat() for path in project.store.path("transactions").rglob("*")]
    return sum({status.st_ino: versions.on_disk(status.st_size or 1) for status in statuses}.values())


def test_a_version_takes_disk_once_and_the_quota_counts_real_disk(project):
    project["a.txt"] = "0\n" + "filler\n" * 30_000
    call, size = project.session(max_history_bytes=2_000_000), len(project["a.txt"])
    for number in range(20):
        call("edit", "replace", path="a.txt", search=f"{number}\n", replace=f"{number + 1}\n").ok()
        assert 0.9 < disk_taken(project) / quota.history_bytes(project.store) < 1.1
        assert disk_taken(project) < min((number + 2) * size * 1.2, 2_100_000)
    shutil.rmtree(project.store.path(versions.FOLDER))
    call("edit", "rollback").ok()
    assert project["a.txt"].startswith(b"19\n")


def test_a_damaged_version_is_not_handed_on(project):
    call = project.session()
    call("edit", "create", path="a.txt", content="one").ok()
    next(project.store.path(versions.FOLDER).iterdir()).write_bytes(b"rot")
    call("edit", "replace", path="a.txt", search="one", replace="two").ok()
    call("edit", "rollback").ok()
    assert project["a.txt"] == b"one"


@pytest.mark.parametrize("kept_lines", [0, 1])
def test_an_index_that_lost_lines_is_written_again(project, model, kept_lines):
    call = project.session()
    ids = [create(call, number).id("tx") for number in range(3)]
    lines = project[".agentic/transactions/index"].splitlines(keepends=True)
    project[".agentic/transactions/index"] = b"".join(lines[:kept_lines])
    project.cli("config", "set", "model_url", model.url)
    assert "index" in project.cli("doctor", ok=None).stdout
    listed = project.cli("log")
    assert [line.split()[0] for line in listed.stdout.splitlines()] == ids[::-1] and "written again" in listed.stderr
    call("edit", "rollback").ok()
    assert sorted(project.files()) == ["0.txt", "1.txt"]


def test_the_newest_stays_even_when_it_is_over_the_quota(project):
    call = project.session(max_history_bytes=10_000)
    call("edit", "create", path="big.txt", content="x" * 50_000).ok()
    call("edit", "rollback").ok()
    assert not project.files()


def test_previews_have_their_own_cap(project, monkeypatch):
    monkeypatch.setattr(quota, "MAX_PREVIEWS", 3)
    call = project.session(max_history_bytes=100_000)
    applied = call("edit", "apply", transaction_id=create(call, 0, "preview").ok().id("tx")).ok().id("tx")
    previews = [create(call, number, "preview").ok().id("tx") for number in range(1, 9)]
    assert [each.id for each in transactions.recent(project.store, 20)] == [*previews[:-4:-1], applied]
    assert "no longer kept" in call("edit", "apply", transaction_id=previews[0]).refused("NOT_FOUND").text
    call("edit", "rollback", transaction_id=applied).ok()


def test_gc(project):
    assert "Nothing is stored" in project.cli("gc").stdout and ".agentic" not in project
    call = project.session()
    create(call, 1).ok()
    preview = create(call, 2, "preview").ok().id("tx")
    project[".agentic/transactions/tx_orphan/snapshots/x"] = "left by a crash"
    assert "0 transactions and 1 preview or leftover" in project.cli("gc").stdout
    assert transactions.get(project.store, preview)
    assert "1 transaction, which can no longer" in project.cli("gc", "--max-bytes", "0", "--previews").stdout
    assert not transactions.recent(project.store, 5) and "1.txt" in project
    assert "dropped" in call("edit", "rollback").refused("NOT_FOUND").text


@pytest.mark.parametrize("name", ["big.bin", ".env"])
def test_what_a_command_did_is_undone_less_what_was_not_kept(project, name):
    project["a.txt"], project["made.txt"], project[name] = "new", "made", "TOKEN=2"
    marker, blobs = transactions.marker(project.store), {}
    sides = (
        (UNKEPT, UNKEPT)
        if name == "big.bin"
        else (file_state(b"TOKEN=1", None, blobs), file_state(b"TOKEN=2", None, blobs))
    )
    changes = [
        Change("a.txt", file_state(b"old", None, blobs), file_state(b"new", None, blobs)),
        Change("made.txt", ABSENT, file_state(b"made", None, blobs)),
        Change(name, *sides),
    ]
    done_changes.record_done(project.store, Settings(), "a command", changes, blobs)
    assert transactions.paths_changed_since(project.store, marker) == {"a.txt", "made.txt", name}
    assert f"no copy was kept: {name}" in project.session()("edit", "rollback").ok().text
    assert project.files() == {"a.txt": b"old", name: b"TOKEN=2"}
    assert not any(b"TOKEN" in path.read_bytes() for path in project.store.path().rglob("*") if path.is_file())
