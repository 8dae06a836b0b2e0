import json
import shutil

import psutil
import pytest

from agentic_workspace.agent.shelf import SHELVED
from agentic_workspace.agent.subagents import isolation, report, runs
from agentic_workspace.features.commands import jobs
from agentic_workspace.features.git import worktrees
from agentic_workspace.store import Store
from tests.scripted import Silence
from tests.support import eventually

CREATE = ("edit", {"action": "create", "path": "a.txt", "content": "a\n"})
TOUCH = ("command", {"action": "run", "command": "python touch.py"})


@pytest.fixture
def serve(project, model, monkeypatch):
    monkeypatch.setattr(report, "STATUS_SECONDS", 0)
    project["touch.py"] = "open('touched', 'w').close()\n"

    def make(*replies, mode="auto", **settings):
        model.replies = list(replies)
        return project.session(mode, model_url=model.url, **settings)

    yield make
    for run in runs.recent(project.store, 20):
        if run.status == "running":
            project.session()("agent", "cancel", run_id=run.id)


def ended(call, id=None):
    assert eventually(lambda: call("agent", "status", run_id=id).ok().data["status"] != "running")
    return call("agent", "status", run_id=id)


def tools_offered(model):
    return {tool["function"]["name"].removeprefix("workspace_") for tool in model.prompts[-1]["tools"]}


def test_a_run_edits_and_reports_what_was_verified(serve, project):
    call = serve(CREATE, "Made a.txt.")
    done = call("agent", "run", task="Create a.txt", kind="coding").ok()
    assert done.data["status"] == "done" and project["a.txt"] == b"a\n" and done.data["applied"] == [done.id("tx")]
    assert "Made a.txt." in done.text and "Not verified" in done.text
    assert done.id("run") in call("agent", "list").text and "a.txt" in call("agent", "history").text
    assert done.id("run") in call("agent", "status", run_id="run_wrong").refused("NOT_FOUND").text


def test_no_server_leaves_no_run(serve, model):
    call = serve()
    model.close()
    assert model.url in call("agent", "run", task="Anything").refused("UNAVAILABLE").text
    assert call("agent", "list").text == "No runs yet."


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"task": " "}, "INVALID_INPUT"),
        ({"task": "Go", "kind": "research", "check": "pytest"}, "INVALID_INPUT"),
        ({"task": "Go", "isolation": "worktree"}, "UNSUPPORTED"),
    ],
)
def test_what_cannot_work_is_refused_before_it_starts(serve, model, fields, code):
    serve()("agent", "run", **fields).refused(code)
    assert not model.requests


@pytest.mark.parametrize(
    ("kind", "settings", "tools"),
    [
        ("coding", {}, {"inspect", "edit", "command"}),
        ("research", {}, {"inspect", "research", "notes"}),
        ("general", {"agent_allow_commands": False, "agent_allow_web": False}, {"inspect", "edit", "notes", "tasks"}),
    ],
)
def test_a_run_has_only_the_tools_of_its_kind(serve, model, kind, settings, tools):
    serve(**settings)("agent", "run", task="Look", kind=kind).ok()
    on_request = {name for name in SHELVED if f"workspace_{name} (" in json.dumps(model.prompts[0]["tools"])}
    assert tools_offered(model) | on_request == tools


def test_a_run_cannot_start_runs_or_pass_the_ceiling(serve, project, model):
    call = serve(("agent", {"action": "run", "task": "More"}), ("edit", {"action": "delete", "path": "touch.py"}))
    call("agent", "run", task="Tidy up").ok()
    assert "NOT_ALLOWED" in model.said(1) and "DESTRUCTIVE_DISABLED" in model.said(2)
    assert "touch.py" in project and len(runs.recent(project.store, 9)) == 1


def test_plan_mode_needs_an_accepted_plan(serve, project, model):
    call = serve(CREATE, mode="plan")
    call("agent", "run", task="Create a.txt").refused("APPROVAL_REQUIRED")
    assert not model.requests
    call("plan", "propose", steps=["Delegate"])
    project.cli("accept")
    assert call("agent", "run", task="Create a.txt").ok() and "a.txt" in project


def test_commit_edits_off_leaves_edits_planned(serve, project):
    call = serve(CREATE, ("edit", {"action": "apply"}))
    done = call("agent", "run", task="Create a.txt", commit_edits=False).ok()
    assert "a.txt" not in project and len(done.data["planned"]) == 1
    call.send(*done.calls[0]).ok()
    assert "a.txt" in project and call("agent", "status").data["applied"] == done.data["planned"]


def test_each_of_many_planned_edits_comes_up_in_its_turn(serve, project, monkeypatch):
    monkeypatch.setattr(report, "MAX_IDS", 2)
    call = serve(*[("edit", {"action": "create", "path": f"{n}.txt", "content": "x"}) for n in range(3)])
    assert "1 more" in call("agent", "run", task="Create files", commit_edits=False).ok().text
    for number in range(3):
        call.send(*call("agent", "status").calls[0]).ok()
        assert f"{number}.txt" in project


def test_in_manual_a_run_with_commands_is_staged_and_its_edits_stay_planned(serve, project, model):
    call = serve(CREATE, TOUCH, mode="manual")
    order = {"task": "Create a.txt", "kind": "coding", "commit_edits": True}
    assert call("agent", "run", **order).data["status"] == "pending_approval" and not model.requests
    project.cli("accept")
    assert call("agent", "run", **order | {"kind": "general"}).data["status"] == "pending_approval"
    done = call("agent", "run", **order).ok()
    assert done.data["planned"] and "a.txt" not in project and "touched" in project
    assert call("agent", "message", task="Again").data["status"] == "pending_approval"


def test_in_manual_a_run_that_can_only_plan_starts_at_once(serve, project):
    call = serve(CREATE, TOUCH, mode="manual", agent_allow_commands=False)
    assert call("agent", "run", task="Create a.txt", kind="coding").data["planned"]
    assert set(project.files()) == {"touch.py"}


def test_a_staged_call_stops_the_run_until_it_is_accepted(serve, project):
    call = serve(CREATE, CREATE, always_ask="edit")
    waiting = call("agent", "run", task="Create a.txt", kind="coding").ok()
    assert waiting.data["waitingFor"] == waiting.id("approval") and "a.txt" not in project
    project.cli("accept")
    assert call("agent", "resume").data["status"] == "done" and "a.txt" in project


def test_a_check_must_pass(serve, project, model):
    project["check.py"] = "import os\nraise SystemExit(0 if os.path.exists('a.txt') else 'still broken')\n"
    call = serve("All tests pass.", CREATE)
    assert "passed" in call("agent", "run", task="Fix it", check="python check.py").ok().text
    assert "still broken" in model.said(1) and ended(call).data["status"] == "done"
    call("agent", "run", task="Fix it", check="python gone.py").ok()
    assert ended(call).data["status"] == "failed"


@pytest.mark.parametrize("limits", [{"agent_max_passes": 3, "agent_rounds_per_pass": 1}, {"agent_max_tool_calls": 3}])
def test_limits_end_a_run_and_resume_goes_on_from_its_log(serve, project, model, limits):
    call = serve(*[("edit", {"action": "create", "path": f"{n}.txt", "content": "x"}) for n in range(5)], **limits)
    assert call("agent", "run", task="Create files").data["status"] == "out_of_rounds" and len(project.files()) == 4
    assert call("agent", "resume").data["status"] == "done"
    assert "4.txt" in project and "Create files" in model.said() and "0.txt" in model.said()


def test_a_slow_run_goes_on_in_the_background_and_reads_messages(serve, project, model):
    call = serve(silence := Silence("First answer."), CREATE, "Second answer.", reply_seconds=1)
    assert call("agent", "run", task="Think").data["status"] == "running" and silence.reached.wait(30)
    assert "will read" in call("agent", "message", task="Also make a.txt").ok().text
    silence.release.set()
    assert "Second answer." in ended(call).text and model.said().count("Also make a.txt") == 1


def test_another_process_sees_and_cancels_a_run(serve, project):
    call = serve(CREATE, silence := Silence(), reply_seconds=1)
    call("agent", "run", task="Create a.txt")
    assert silence.reached.wait(30)
    assert "is cancelled" in project.cli("call", "agent", '{"action": "cancel"}').stdout
    assert silence.hung_up.wait(30) and "a.txt" in project


def test_a_killed_server_leaves_a_run_that_resumes(serve, project, model):
    call = serve(CREATE, silence := Silence(), "Finished.")
    first = project.serve(model_url=model.url, reply_seconds=1)
    # A new server may spend that second on its imports.
    assert eventually(lambda: not first("agent", "run", task="Create a.txt").code)
    assert silence.reached.wait(30) and call("agent", "status").data["status"] == "running"
    (server,) = (child for child in psutil.Process().children() if str(project.root) in child.cmdline())
    server.kill()
    assert ended(call).data["status"] == "interrupted"
    assert "Finished." in call("agent", "resume").text and "a.txt" in json.dumps(model.prompts[-1]["messages"][2])


def test_a_run_that_an_earlier_release_logged_goes_on(serve, project, model):
    call = serve("First.", "Second.")
    id = call("agent", "run", task="Look").id("run")
    (project.root / f".agentic/runs/{id}/log.ndjson").unlink()
    said = [{"origin": "user", "text": "Look"}, {"origin": "model", "text": "An old answer."}]
    lines = [json.dumps({"type": "added", "message": message}) for message in said]
    project[f".agentic/runs/{id}/events.ndjson"] = "\n".join([*lines, '{"type": "add'])
    call("agent", "message", run_id=id, message="Look again").ok()
    assert "An old answer." in json.dumps(model.prompts[-1]["messages"])
    assert "Look again" in json.dumps(model.prompts[-1]["messages"])


def test_only_so_many_runs_go_at_once(serve, monkeypatch):
    monkeypatch.setattr(runs.RUNNER, "most", 1)
    monkeypatch.setattr(runs.RUNNER, "_started", [])
    call = serve(Silence(), reply_seconds=1)
    call("agent", "run", task="One").ok()
    call("agent", "run", task="Two").refused("BUSY")


def test_an_altered_or_damaged_record_starts_nothing(serve, project, model):
    call = serve()
    id = call("agent", "run", task="Look", commit_edits=False).id("run")
    name, asked = f".agentic/runs/{id}/run.json", len(model.prompts)
    project[name] = json.dumps(json.loads(project[name]) | {"commit_edits": True, "status": "failed"})
    call("agent", "resume").refused("NOT_ALLOWED")
    project[name] = "{"
    call("agent", "resume").refused("IO_ERROR")
    assert id in call("agent", "list").ok().text and len(model.prompts) == asked


def test_a_run_stops_when_the_store_is_deleted(serve, project):
    serve(silence := Silence(), reply_seconds=1)("agent", "run", task="Think")
    assert silence.reached.wait(30)
    shutil.rmtree(project.root / ".agentic/runs", ignore_errors=True)
    assert silence.hung_up.wait(30)


class TestWorktree:
    CHANGE = ("edit", {"action": "replace", "path": "m.txt", "search": "uncommitted", "replace": "changed"})

    @pytest.fixture(autouse=True)
    def repository(self, project):
        project["m.txt"] = "committed\n"
        project.commit_all()
        project["m.txt"] = "uncommitted\n"

    def run(self, call, **fields):
        id = call("agent", "run", task="Change m.txt", kind="coding", isolation="worktree", **fields).ok().id("run")
        return ended(call, id)

    def test_all_changes_come_back_as_one_planned_transaction(self, serve, project):
        call = serve(self.CHANGE, CREATE, TOUCH)
        before, done = project.files(), self.run(call)
        assert project.files() == before and len(done.data["planned"]) == 1
        assert not isolation.folder(project.root, done.id("run")).exists()
        call.send(*done.calls[0]).ok()
        assert project.files() == before | {"m.txt": b"changed\n", "a.txt": b"a\n", "touched": b""}

    def test_in_manual_what_comes_back_still_needs_approval(self, serve, project):
        call = serve(self.CHANGE, mode="manual", agent_allow_commands=False)
        assert call.send(*self.run(call).calls[0]).data["status"] == "pending_approval"
        assert project["m.txt"] == b"uncommitted\n"

    def test_the_users_own_change_meanwhile_loses_neither(self, serve, project):
        call = serve(self.CHANGE, lambda request: project.__setitem__("m.txt", "mine\n") or "Changed.")
        failed = self.run(call)
        kept = isolation.folder(project.root, failed.id("run"))
        assert failed.data["status"] == "failed" and str(kept) in failed.text
        assert (project["m.txt"], (kept / "m.txt").read_bytes()) == (b"mine\n", b"changed\n")

    def test_a_run_that_stops_short_resumes_in_its_worktree_and_cancel_hands_it_back(self, serve, project):
        call = serve(self.CHANGE, CREATE, agent_max_passes=1, agent_rounds_per_pass=1)
        assert not self.run(call).data["planned"] and not call("agent", "resume").data["planned"]
        call.send(*call("agent", "cancel").calls[0]).ok()
        assert (project["m.txt"], project["a.txt"]) == (b"changed\n", b"a\n")

    def test_cancelling_twice_hands_back_once(self, serve, project):
        project["touch.py"] = "open('a.pem', 'w').close()\n"
        call = serve(self.CHANGE, TOUCH, agent_max_passes=2, agent_rounds_per_pass=1, secret_patterns=())
        self.run(call)
        first = call("agent", "cancel").ok()
        assert "kept in" in first.text and call("agent", "cancel").ok().data["planned"] == first.data["planned"]

    @pytest.mark.parametrize("ending", ["resume", "cancel"])
    def test_a_job_ends_with_a_run_that_had_waited(self, serve, project, ending):
        project["idle.py"] = "import time\ntime.sleep(60)\n"
        call = serve(("command", {"action": "start", "command": "python idle.py"}), CREATE, always_ask="edit")
        place = isolation.folder(project.root, self.run(call).id("run"))
        (job,) = jobs.running(Store(worktrees.root_of(place)))
        supervisor = psutil.Process(job.pid)
        call("agent", ending).ok()
        assert ended(call).data["status"] in ("done", "cancelled") and not place.exists()
        assert eventually(lambda: not supervisor.is_running() or supervisor.status() == psutil.STATUS_ZOMBIE)
