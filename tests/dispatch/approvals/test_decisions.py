"""What the person decides is what the model hears, and what happens."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from agentic_workspace.dispatch.approvals import decisions, rules
from agentic_workspace.errors import Refusal

NOTE = "Use the helper instead. " * 80 + "That is all."


def propose(call):
    return call("plan", "propose", title="Tidy up", steps=["Edit"]).id("plan")


@pytest.mark.parametrize("decide", [decisions.accept, decisions.deny])
@pytest.mark.parametrize("path", [".", "missing"])
def test_the_whole_note_reaches_the_next_result_once(project, decide, path):
    call = project.session("manual")
    id = call("edit", "create", path="a.txt", content="a").id("approval")
    decide(call.session.approvals(), id, NOTE)
    first, second = (call("inspect", "list", path=path).text for _ in range(2))
    assert NOTE in first and id in first and id not in second


@pytest.mark.parametrize(("mode", "step"), [("manual", "note"), ("plan", "note"), ("plan", "start_clock")])
def test_an_acceptance_that_is_half_written_is_not_taken_for_a_lapse(project, monkeypatch, mode, step):
    call = project.session(mode)
    id = propose(call) if mode == "plan" else call("edit", "create", path="a.txt", content="a").id("approval")
    deciding, watching = call.session.approvals(), call.session.approvals()
    real_step, looks = getattr(deciding.ledger, step), []

    def look():
        looks.append(pool.submit(watching.get, id))
        wait(looks, timeout=0.1)

    def watched_step(*args):
        look()
        real_step(*args)
        look()

    monkeypatch.setattr(deciding.ledger, step, watched_step)
    with ThreadPoolExecutor() as pool:
        decisions.accept(deciding, id)
    assert {each.result().status for each in looks} <= {"pending", "accepted"}


def test_the_whole_reason_reaches_a_repeated_call(project):
    call = project.session("manual")
    call("edit", "create", path="a.txt", content="a").ok()
    decisions.deny(call.session.approvals(), reason=NOTE)
    assert call("edit", "create", path="a.txt", content="a").refused("DENIED").text.count(NOTE) == 1
    assert "denied" in project.cli("log").stdout


def test_an_edit_whose_file_has_changed_is_not_accepted(project):
    project["a.txt"], call = "one", project.session("manual")
    call("edit", "replace", path="a.txt", search="one", replace="two").ok()
    project["a.txt"] = "one more"
    assert "a.txt has changed" in project.cli("accept", ok=False).stderr and call.session.approvals().pending()


def test_taking_back_removes_only_the_rule_that_the_acceptance_made(project):
    call = project.session("manual")
    first, second = (call("command", "run", command=f"python a.py {name}").id("approval") for name in "ab")
    for id in (first, second):
        project.cli("accept", id, "--always", "--prefix", "python a.py")
    project.cli("deny", second)
    assert rules.kept(project.root) == ["python a.py"]
    assert "no longer always allowed" in project.cli("deny", first).stdout and not rules.kept(project.root)


@pytest.mark.parametrize("typed", ["./src/**", "{root}/src/**", "{root}/src", "src/"])
def test_a_path_limit_may_be_written_as_in_a_shell(project, typed):
    project["src/a.txt"], call = "a", project.session("plan")
    said = project.cli("accept", propose(call), "--only", typed.format(root=project.root)).stdout
    assert "every command" in said and "No file matches" not in said
    call("edit", "create", path="src/b.txt", content="b").ok()
    assert call("edit", "create", path="b.txt", content="b").code


def test_a_path_limit_that_can_match_nothing_is_refused_and_an_idle_one_is_named(project, tmp_path):
    id = propose(call := project.session("plan"))
    for outside in ("../other", str(tmp_path / "other")):
        with pytest.raises(Refusal, match="not a path inside"):
            decisions.accept(call.session.approvals(), id, only=[outside])
    assert "No file matches scr/** yet" in project.cli("accept", id, "--only", "scr/**").stdout
    assert f"In force: {id}" in project.cli("pending").stdout


def test_the_model_is_shown_its_plan_with_the_users_note_and_limits(project):
    call = project.session("plan")
    plan = call("plan", "propose", title="Tidy", steps=["Sweep"]).ok().id("plan")
    assert call("plan", "current").ok().data["status"] == "pending"
    project.cli("accept", "--only", "src/**", plan, "gently")
    shown = call("plan", "show", plan_id=plan).ok().text
    assert all(part in shown for part in ("1. Sweep", "note: gently", "limited to: src/**", "Carry it out"))
