"""The undo of a command never costs anything that was there."""

import errno
import os
import shutil
import time
from dataclasses import replace

import pytest

from agentic_workspace.dispatch.approvals import decisions
from agentic_workspace.features.commands import jobs
from agentic_workspace.features.commands.undo import attribution, preparing, snapshots
from agentic_workspace.store import Store, done_changes, transactions
from tests.features.commands.helpers import gated, release, script
from tests.support import eventually
from tests.systems import windows_lacks

PACK = "import gzip, os, sys; gzip.open('packed.gz', 'w').write(open(sys.argv[1], 'rb').read()); os.remove(sys.argv[1])"


def become_a_job(project, then, **settings):
    gated(project, then)
    job = project.session(reply_seconds=1, **settings)("command", "run", command="python a.py").id("job")
    assert eventually(lambda: "waiting" in jobs.tail(project.store, job, 100))
    return job


def finish(project, call):
    release(project)
    return eventually(lambda: (answer := call("command", "status")).data["status"] != "running" and answer)


@pytest.mark.parametrize("folder", ["build", "dist", "vendor", "target"])
def test_source_in_a_folder_with_a_usual_name_has_undo(project, call, folder):
    project[f"{folder}/release.py"] = "mine"
    script(call, f"open('{folder}/release.py', 'w')").id("tx")
    call("edit", "rollback").ok()
    assert project[f"{folder}/release.py"] == b"mine"


def test_the_last_copy_stays_and_every_surface_calls_the_undo_partial(project, monkeypatch):
    monkeypatch.setattr(snapshots.Snapshots, "budget", lambda self: 1000)
    project["big.bin"], call = "x" * 2000, project.session(sandbox="off")
    id = script(call, PACK, "big.bin").id("tx")
    before = call("edit", "show").text, call("edit", "list").text, project.cli("log").stdout, project.cli("show").stdout
    assert all("partial" in text for text in before)
    assert "big.bin" in project.cli("undo", id, ok=False).stdout
    assert "packed.gz" in project


def test_a_file_that_was_moved_out_of_an_ignored_folder_goes_back(project, call):
    project[".gitignore"], project["out/only.txt"] = "out/", "mine"
    before = project.files()
    script(call, "import os; os.rename('out/only.txt', 'only.txt')")
    call("edit", "rollback").ok()
    assert project.files() == before


def test_a_file_that_was_moved_in_from_outside_stays(project, tmp_path):
    (tmp_path / "only.txt").write_text("mine")
    os.utime(tmp_path / "only.txt", (1e9, 1e9))
    call = project.session(sandbox="off")
    script(call, "import os, sys; os.rename(sys.argv[1], 'only.txt')", str(tmp_path / "only.txt"))
    call("edit", "rollback")
    assert project["only.txt"] == b"mine"


def test_the_largest_files_give_way_to_a_new_small_one(project, call, monkeypatch):
    monkeypatch.setattr(snapshots.Snapshots, "budget", lambda self: 3000)
    for number in range(3):
        project[f"photo{number}"] = str(number) * 1000
    script(call, "pass")
    project["thesis.txt"] = "mine"
    script(call, "open('thesis.txt', 'w')")
    call("edit", "rollback").ok()
    assert project["thesis.txt"] == b"mine"


def test_a_run_that_nobody_saw_end_is_recorded_by_the_next_command(project, call):
    project["a.txt"] = "mine"
    started = jobs.find(project.store, script(call, "pass").id("job"))
    cut = replace(started, id="job_aaaaa", status="running", settled=False, pid=0)
    jobs.save(project.store, cut)
    preparing.begin(project.store, call.session.source.settings(), cut)
    project["a.txt"] = ""
    assert "ended unseen" in project.cli("log").stderr
    project.cli("undo")
    assert project["a.txt"] == b"mine"


def test_a_full_disk_only_delays_the_record(project, call, monkeypatch):
    def full(*args, **more):
        raise OSError(errno.ENOSPC, "No space left on device")

    project["a.txt"] = "mine"
    with monkeypatch.context() as patched:
        patched.setattr(done_changes, "record_done", full)
        assert "not recorded yet" in script(call, "open('a.txt', 'w')").text
    project.cli("undo")
    assert project["a.txt"] == b"mine"


def test_a_model_needs_a_yes_to_roll_back_what_may_hold_the_users_saves(project, call):
    project["chapter.txt"] = "draft"
    become_a_job(project, "open('made.txt', 'w').write('output')\n")
    project["chapter.txt"] = "an hour of work"
    time.sleep(attribution.INSTANT_SECONDS)
    finish(project, call)
    call("edit", "rollback").ok()
    assert "made.txt" not in project
    (doubtful,) = [each.id for each in transactions.recent(project.store, 5) if each.needs_consent]
    assert call("edit", "rollback", transaction_id=doubtful).ok().data["status"] == "pending_approval"
    assert project["chapter.txt"] == b"an hour of work"
    assert "chapter.txt" in decisions.accept(call.session.approvals()).title
    redo = call("edit", "rollback", transaction_id=doubtful).ok().data["transactionId"]
    assert project["chapter.txt"] == b"draft"
    project.cli("undo", redo)
    assert project["chapter.txt"] == b"an hour of work"


def test_a_change_to_a_file_that_was_edited_meanwhile_is_recorded(project, call):
    project["b.txt"] = "one"
    become_a_job(project, "open('b.txt', 'w')\nopen('.agentic-tx_aaaaa-0.tmp', 'w')\n")
    call("edit", "replace", path="b.txt", search="one", replace="two").ok()
    assert transactions.get(project.store, finish(project, call).id("tx")).paths == ["b.txt"]
    project.cli("undo")
    assert project["b.txt"] == b"two"


def test_a_change_that_an_edit_then_built_on_is_named(project, call):
    project["b.txt"] = "one"
    gated(project, name="wait.py")
    project["a.py"] = "open('b.txt', 'w').write('six')\nimport wait\n"
    project.session(reply_seconds=1)("command", "run", command="python a.py")
    assert eventually(lambda: project["b.txt"] == b"six")
    edit = call("edit", "replace", path="b.txt", search="six", replace="ten").id("tx")
    assert f"Edited since by {edit}" in finish(project, call).text


@windows_lacks("way to delete or move a folder that is in use")
@pytest.mark.parametrize("mishap", ["cleaned", "renamed"])
def test_a_job_is_still_seen_and_cancelled_after_its_folder_was_disturbed(project, call, mishap):
    gated(project)
    job = call("command", "start", command="python a.py", until="waiting").id("job")
    if mishap == "cleaned":
        shutil.rmtree(project.root / ".agentic")
    else:
        project.root = project.root.rename(project.root.with_name("renamed"))
    call = project.session()
    assert call("command", "status", job_id=job).data["status"] == "running"
    assert call("command", "cancel", job_id=job).text.startswith("Cancelled")
    assert not jobs.running(Store(project.root))


@pytest.mark.parametrize("action", ["run", "start"])
def test_a_repository_or_client_config_that_a_command_made_is_named_and_undone(project, call, action):
    project[".gitignore"] = ".cursor/\n"
    code = "import os; os.makedirs('lib/.git'); os.mkdir('.cursor'); open('lib/.git/config', 'w')\n"
    script(call, code + "open('.cursor/mcp.json', 'w')", action=action)
    ended = eventually(lambda: "tx_" in (answer := call("command", "status")).text and answer)
    assert "lib/.git" in ended.text and ".cursor/mcp.json" in ended.text
    project.cli("undo")
    assert "lib/.git" not in project and ".cursor/mcp.json" not in project


def test_a_repository_that_has_been_worked_in_since_stays(project, call):
    script(call, "import os; os.makedirs('lib/.git'); open('lib/.git/config', 'w')")
    project["lib/.git/objects/mine"] = "a commit"
    assert "git has written to it" in project.cli("undo", ok=False).stdout
    assert "lib/.git/config" in project


def test_a_forced_undo_names_every_file_that_it_replaces(project, call):
    script(call, "[open(name, 'w') for name in ('a.txt', 'b.txt', 'c.txt')]")
    project["a.txt"] = project["b.txt"] = project["c.txt"] = "mine"
    assert "a.txt, b.txt, c.txt" in project.cli("undo", ok=False).stderr
    assert "a.txt, b.txt, c.txt" in project.cli("undo", "--force").stdout
