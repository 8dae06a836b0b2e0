import pytest

from agentic_workspace.apps.chat.engine import Requirements
from agentic_workspace.base.settings import Settings
from agentic_workspace.dispatch.approvals import ApprovalStore, decisions
from tests.apps.chat.calls import PLAN, create
from tests.systems import needs_bash

WRITE = ("command", {"action": "run", "command": "echo x > a.txt"})


@pytest.mark.parametrize("call", [create("a.txt"), pytest.param(WRITE, marks=needs_bash)])
def test_an_accepted_call_runs_though_the_model_never_sends_it_again(chat, model, project, call):
    model.replies = [call, "Done."]
    chat("Add a.txt", "/accept", mode="manual")
    assert project["a.txt"] == b"x\n"


def test_resuming_a_run_makes_the_accepted_call(run, model, project):
    model.replies = [create("a.txt"), "Done."]
    decisions.accept(ApprovalStore(project.store, Settings()), run("Add a.txt", mode="manual").result["approval"]["id"])
    assert run("", resume="", mode="manual").code == 0 and "a.txt" in project


def test_a_paused_task_keeps_its_plan_in_its_own_chat_alone(chat, run, model, project):
    model.replies = [PLAN, create("a.txt")]
    first = run("Add a.txt", mode="plan").result
    chat("/accept", resume=first["chatId"], mode="plan", requirements=Requirements(max_rounds=1))
    model.replies = [create("b.txt"), "I cannot."]
    chat("Add b.txt", mode="plan")
    project.session("plan").send(*create("b.txt")).refused("APPROVAL_REQUIRED")
    assert list(project.files()) == ["a.txt"]
    model.replies = [create("c.txt"), "Done."]
    assert "In force: plan_" in chat("Go on", resume=first["chatId"], mode="plan").out
    assert "c.txt" in project


def test_a_plan_ends_with_its_task(chat, model, project):
    model.replies = [PLAN, create("a.txt"), "Done.", create("b.txt"), "I cannot."]
    chat("Add a.txt", "/accept", "What is a.txt for?", mode="plan")
    assert list(project.files()) == ["a.txt"]


def test_after_the_next_message_a_denied_call_is_asked_about_again(chat, model, project):
    model.replies = [create("a.txt"), "Very well.", create("a.txt"), "Done."]
    chat("Add a.txt", "/deny not yet", "/mode auto", "Now add it", mode="manual")
    assert "a.txt" not in project
    chat("/accept", resume="")
    assert "a.txt" in project
