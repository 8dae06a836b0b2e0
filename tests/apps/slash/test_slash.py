import json
import subprocess
import sys

import pytest

from agentic_workspace import tools
from agentic_workspace.apps.lmstudio.preprocess import rewrite
from agentic_workspace.apps.slash import slash, wording
from agentic_workspace.base.settings import Source, config_file, home
from agentic_workspace.dispatch import Session
from tests.scripted import ScriptedModel
from tests.support import suggested_calls


def propose(call):
    return call("plan", "propose", title="Tidy up", steps=["Edit"]).id("plan")


def stage(call, name="a.txt"):
    return call("edit", "create", path=name, content="a").id("approval")


def pending(call):
    return [request.id for request in slash.open_approvals(call.session.source).pending()]


@pytest.fixture
def app(project):
    """A chat app's session, which follows the workspace setting."""
    config_file.save("workspace", str(project.root))
    return Session(tools.load(), Source())


@pytest.mark.parametrize("text", ["/accept", "  /Accept\n", "/accept.", "/accept {id}", "/ACCEPT {id}, thanks"])
def test_accept_unlocks_the_plan(project, text):
    id = propose(call := project.session("plan"))
    outcome = slash.handle(text.format(id=id), call.session)
    assert outcome.go and outcome.decided.id == id and "Carry out the plan" in outcome.told
    call("edit", "create", path="a.txt", content="a").ok()


@pytest.mark.parametrize(
    "text", ["please /accept", "> /accept", "`/accept`", "hi\n/accept", "/accepted", "/accept/x", ""]
)
def test_only_the_start_of_the_message_counts(project, text):
    id = propose(call := project.session("plan"))
    assert slash.handle(text, call.session) is None and pending(call) == [id]


def test_accepting_one_approval_gives_the_note_and_the_call_that_runs_it(project):
    call = project.session("manual")
    first, second = stage(call), stage(call, "b.txt")
    told = slash.handle(f"/accept {first} it's fine,\n  go on", call.session).told
    assert "it's fine,\n  go on" in told and pending(call) == [second]
    call.send(*suggested_calls(told)[0]).ok()
    assert project.files() == {"a.txt": b"a"}


def test_accepting_for_a_sub_agent_resumes_it(project):
    with ScriptedModel([("edit", {"action": "create", "path": "a.txt", "content": "a"})] * 2) as model:
        call = project.session(model_url=model.url, always_ask="edit")
        run = call("agent", "run", task="Create a.txt", kind="coding").id("run")
        (resume,) = suggested_calls(slash.handle("/accept", call.session).told)
        assert resume == ("agent", {"action": "resume", "run_id": run})
        assert call.send(*resume).data["status"] == "done" and "a.txt" in project


def test_deny_passes_the_reason_on(project):
    id = stage(call := project.session("manual"))
    assert "use b.txt" in slash.handle(f"/deny {id} use b.txt", call.session).told
    assert "use b.txt" in call("edit", "create", path="a.txt", content="a").refused("DENIED").text


@pytest.mark.parametrize(
    "rest",
    ["--only 'my src/**' go", '{id} —only "my src/**"', "--only='my src/**' {id}", "-Only 'my src/**'"],
)
def test_only_limits_the_plan(project, rest):
    id = propose(call := project.session("plan"))
    assert slash.handle(f"/accept {rest.format(id=id)}", call.session).decided.only == ["my src/**"]


def test_always_keeps_a_rule(project):
    call = project.session("manual")
    call("command", "run", command="python -h").id("approval")
    assert slash.handle("/accept --always", call.session).ok
    assert Source(project.root).settings().approved_commands == ("python -h",)


def test_a_rule_for_one_process_never_becomes_a_lasting_one(project, monkeypatch):
    config_file.save("approved_commands", ["npm test", "npm ci"], project.root)
    call = project.session("manual", approved_commands="node")
    call("command", "run", command="python -h").id("approval")
    assert slash.handle("/accept --always", call.session).ok
    monkeypatch.setenv("AGENTIC_APPROVED_COMMANDS", "npm ci, node")
    project.cli("rules", "--revoke", "npm ci")
    assert Source(project.root).stored("approved_commands") == ("npm test", "python -h")


@pytest.mark.parametrize(
    "rest",
    ["plan_zzzzz", "--onyl src", "--only", "but --only src", "--always", "but --Only src", "-onyl src"],
)
def test_a_mistake_accepts_nothing(project, rest):
    id = propose(call := project.session("plan"))
    assert not slash.handle(f"/accept {rest}", call.session).ok and pending(call) == [id]


@pytest.mark.parametrize("form", ["`{}`", "**{}**", '"{}",', "“{}”", "[{}]", "<{}>", "{}!"])
def test_an_id_counts_as_it_was_copied_from_the_chat(project, form):
    call = project.session("manual")
    older, newer = stage(call), stage(call, "b.txt")
    assert slash.handle(f"/accept {form.format(older)}", call.session).ok and pending(call) == [newer]


def test_a_reason_may_start_with_a_quoted_name(project):
    stage(call := project.session("manual"))
    assert slash.handle("/deny `my_name` is taken", call.session).decided.note == "`my_name` is taken"


def test_the_newest_is_not_accepted_when_the_note_names_another(project):
    call = project.session("manual")
    older, newer = stage(call), stage(call, "b.txt")
    for rest in (f"just {older}", older.removeprefix("approval_")):
        assert older in slash.handle(f"/accept {rest}", call.session).shown
    project.cli("accept", "just", older, ok=False)
    assert pending(call) == [newer, older]


@pytest.mark.parametrize("text", ["/accept", "/deny", "/mode auto", "/workspace ..", "/undo"])
def test_a_command_cannot_act_as_the_user(project, app, monkeypatch, text):
    project.session()("edit", "create", path="a.txt", content="a").ok()
    id, config = propose(call := project.session("plan")), home.config_file().read_bytes()
    monkeypatch.setenv("AGENTIC_UNDER_COMMAND", "1")
    assert "Only the user" in rewrite(text, app).status
    assert pending(call) == [id] and "a.txt" in project and home.config_file().read_bytes() == config


def test_with_nothing_pending_both_are_told_so(project, app):
    text, status, ok, _ = rewrite("/accept", app)
    assert not ok and "Nothing is pending" in status and "Nothing is pending" in text and ".agentic" not in project


def test_mode_lasts_for_the_process_in_a_terminal_and_for_the_folder_in_an_app(project, app, monkeypatch):
    call = project.session("manual")
    assert slash.handle("/mode auto", call.session).ok
    assert (call.session.source.settings().permission_mode, Source().settings().permission_mode) == ("auto", "plan")
    assert rewrite("/mode 0", app).ok and "manual" in rewrite("/mode", app).status
    assert Source(project.root.parent).settings().permission_mode == "plan"
    assert "one of manual, plan, auto" in rewrite("/mode yolo", app).status
    monkeypatch.setenv("AGENTIC_PERMISSION_MODE", "plan")
    assert "stays plan, as set by: environment" in rewrite("/mode auto", Session((), Source())).status


@pytest.mark.parametrize("spelling", ["{}", '"{}"', "../other one"])
def test_workspace_moves_the_app(project, app, spelling):
    (other := project.root.parent / "other one").mkdir()
    assert "does not exist" in rewrite("/workspace gone", app).status and app.source.root() == project.root
    assert rewrite(f"/workspace {spelling.format(other)}", app).ok and Source().root() == other


def test_undo_is_ungated_and_takes_no_stray_words(project, app):
    project.session()("edit", "create", path="a.txt", content="a").ok()
    assert not rewrite("/undo the first one", app).ok and "a.txt" in project
    assert "undid" in rewrite("/undo", app).text and "a.txt" not in project


@pytest.mark.parametrize("result_format", ["text", "envelope"])
def test_handoff_restarts_from_what_is_on_disk(project, app, result_format):
    made = project.session()("edit", "create", path="a.txt", content="a").id("tx")
    plan = propose(project.session("plan"))
    config_file.save("result_format", result_format)
    text = rewrite("/handoff add tests", app).text
    assert text.startswith("You are taking over") and made in text and plan in text and "Next: add tests" in text
    assert len(text) < 1500 and "protocol" not in text and "call no tool" not in text


def test_the_mode_block_names_the_plan_and_five_pending_ids(project, app):
    plan = propose(project.session("plan"))
    assert rewrite("hi", app).text.startswith(f"hi\n\n<agentic-mode>\nmode: plan\nplan: {plan} pending\n")
    ids = [stage(project.session("manual"), f"{number}.txt") for number in range(6)]
    text = rewrite("hi", app).text
    assert f"pending: {', '.join(ids[:0:-1])} and 2 more" in text and "Tidy up" not in text
    config_file.save("permission_mode", "auto")
    assert rewrite("hi", app) == ("hi", "", True, "")


@pytest.mark.parametrize(
    "setting, message, hinted",
    [
        ("marker", "@agentic fix it", True),
        ("marker", "fix it @Agentic.", True),
        ("marker", "mail me@agentic.example", False),
        ("always", "fix it", True),
        ("off", "@agentic fix it", False),
    ],
)
def test_the_workflow_hint_follows_its_setting(app, setting, message, hinted):
    config_file.save("workflow_hint", setting)
    assert (wording.WORKFLOW in rewrite(message, app).text) == hinted


def test_a_broken_config_costs_no_message(app):
    home.config_file().write_text("=")
    text, status, ok, _ = rewrite("hi", app)
    assert (text, ok) == ("hi", False) and "not valid TOML" in status


@pytest.mark.parametrize("message", ["héllo", "/accept"])
def test_the_command_loads_neither_the_protocol_nor_the_tools(project, app, message):
    id = propose(project.session("plan"))
    words = [sys.executable, "-X", "importtime", "-m", "agentic_workspace", "slash"]
    done = subprocess.run(words, input=message, capture_output=True, encoding="utf-8", check=True)
    assert id in json.loads(done.stdout)["text"]
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded and not loaded & {"mcp", "pydantic", "agentic_workspace.tools"}
