import json
import signal
import subprocess
import threading

import pytest

from agentic_workspace.apps.chat.engine import Requirements
from agentic_workspace.base.settings import Settings
from agentic_workspace.dispatch.approvals import ApprovalStore, decisions
from agentic_workspace.features import boards
from tests.apps.chat.calls import PLAN, create, mark
from tests.scripted import Silence, events
from tests.support import PROGRAM, eventually
from tests.systems import WINDOWS, windows_lacks

CHECK = "import os; raise SystemExit(0 if os.path.exists('a.txt') else 'no a.txt')"
DONE = '{"verdict": "done", "reason": "Met."}'
BOARD = ("tasks", {"action": "create", "title": "Work", "items": ["First", "Second"]})


def test_each_output_format(run, model):
    model.replies = [create("a.txt"), "Made\x1b it.", create("b.txt"), "Made it.", create("c.txt"), "Made it."]
    text, whole, stream = (run("Go", output=output) for output in ("text", "json", "jsonl"))
    assert text.out == "Made<U+001B> it.\n" and "✓ edit create a.txt" in text.err
    result = json.loads(whole.out)
    assert (result["status"], result["text"], result["usage"]["requests"]) == ("done", "Made it.", 2)
    assert len(result["transactions"]) == 1
    assert [json.loads(line)["type"] for line in stream.out.splitlines()] == ["call", "reply", "message", "result"]


def test_it_waits_with_3_and_resumes_after_the_decision(run, model, project):
    model.replies = [PLAN, create("a.txt")]
    first = run("Add a.txt", mode="plan")
    assert first.code == run("", resume="", mode="plan").code == 3 and len(model.prompts) == 1
    decisions.accept(ApprovalStore(project.store, Settings()), first.result["approval"]["id"])
    assert run("", resume=first.result["chatId"], mode="plan").code == 0 and "a.txt" in project


def test_a_task_is_never_a_command(run, model, project):
    model.replies = [PLAN]
    run("Plan", mode="plan")
    run("/accept", mode="plan")
    assert ApprovalStore(project.store, Settings()).pending() and model.said().endswith("/accept")


def test_no_server_is_a_failure_in_the_chosen_format(run, model):
    model.close()
    done = run("Go")
    assert done.code == 1 and model.url in done.result["reason"]


@pytest.mark.parametrize("words", [[], ["x", "--output", "xml"], ["x", "--for", "5"], ["x", "--mode", "yolo"]])
def test_wrong_usage_is_64(project, model, words):
    assert project.cli("run", *words, f"--set=model_url={model.url}", ok=False).returncode == 64


@pytest.mark.parametrize(
    ("way", "code"),
    [
        pytest.param("terminate", 2, marks=windows_lacks("SIGTERM")),
        pytest.param("hang up", 2, marks=windows_lacks("SIGHUP")),
        ("kill", 1 if WINDOWS else -9),
    ],
)
def test_a_stopped_run_keeps_its_work_and_resumes(project, model, way, code):
    model.replies = [create("a.txt"), silence := Silence()]
    flags = ["--mode=auto", f"--set=model_url={model.url}"]
    with subprocess.Popen([*PROGRAM, "-C", str(project.root), "run", "The first goal", *flags]) as process:
        assert silence.reached.wait(60)
        if way == "hang up":
            process.send_signal(signal.SIGHUP)
        else:
            getattr(process, way)()
    assert process.returncode == code and "a.txt" in project
    project.cli("run", "--resume", "And then?", *flags)
    assert "The first goal" in model.said() and "a.txt" in json.dumps(model.prompts[-1]["messages"][-2])


def test_repairs_are_bounded(run, model, project):
    project["check.py"] = CHECK
    done = run("Hello", requirements=Requirements(check="python3 check.py", repairs=1))
    assert done.code == 1 and "no a.txt" in done.result["reason"] and len(model.prompts) == 2


def test_the_users_check_needs_no_approval_but_the_model_still_does(run, model, project):
    project["check.py"] = CHECK
    model.replies = ["Fine.", ("command", {"action": "run", "command": "python3 check.py"})]
    assert run("Hello", mode="manual", requirements=Requirements(check="python3 check.py")).code == 3
    assert "no a.txt" in model.said()


def test_a_check_that_cannot_run_is_refused_before_any_work(run, model):
    done = run("Hello", requirements=Requirements(check="bazel test"))
    assert done.code == 1 and "allowed_executables" in done.result["reason"] and not model.prompts


def test_the_reviewer_has_its_own_context_and_sends_back_steps(run, model, project):
    more = '```json\n{"verdict": "continue", "reason": "Half.", "next_steps": ["Add b.txt"]}\n```'
    model.replies = [create("a.txt", "alpha\n"), "Finished.", more, create("b.txt"), "Both.", DONE]
    assert run("Two files", requirements=Requirements(supervise=True)).code == 0 and "b.txt" in project
    review = model.prompts[2]
    assert len(review["messages"]) == 2 and "tools" not in review
    assert "Two files" in model.said(2) and "+alpha" in model.said(2) and "Add b.txt" in model.said(3)


@pytest.mark.parametrize(
    "verdict",
    [
        "Looks done to me.",
        '{"verdict": "not done"}',
        '{"verdict": true}',
        '{"verdict": "continue"}',
        f'{DONE} or {{"verdict": "blocked"}}',
        events({"content": DONE}, finish="length"),
    ],
)
def test_an_unusable_verdict_is_a_failure(run, model, verdict):
    model.replies = ["Finished.", verdict]
    done = run("Hello", requirements=Requirements(supervise=True))
    assert done.code == 1 and "unusable" in done.result["reason"]


def test_open_items_and_a_failing_check_forbid_done(run, model, project):
    project["check.py"] = CHECK
    model.replies = [DONE] * 2
    assert run("Hello", requirements=Requirements("python3 check.py", supervise=True, repairs=0)).code == 1
    model.replies = [BOARD, mark(1), *[DONE] * 5]
    done = run("Hello", requirements=Requirements(supervise=True, repairs=1))
    assert done.code == 1 and "2. Second" in done.result["reason"]


def test_for_works_until_the_board_is_finished(run, model, project):
    project["check.py"] = CHECK
    model.replies = [BOARD, "Ready.", mark(1), "One.", create("a.txt"), mark(2), "Two."]
    assert run("Hello", seconds=600, requirements=Requirements("python3 check.py")).code == 0
    assert not boards.recent(project.store, 1)[0].open_items() and "no a.txt" not in model.said()


@pytest.mark.parametrize(
    ("replies", "seconds", "reason"),
    [
        ([BOARD, mark(1), mark(2, "blocked")], 600, "Blocked"),
        ([BOARD], 600, "no progress"),
        ([Silence()], 0.3, "Out of time"),
    ],
)
def test_for_stops_when_blocked_stuck_or_out_of_time(run, model, replies, seconds, reason):
    model.replies = list(replies)
    done = run("Hello", seconds=seconds)
    assert done.code == 1 and reason in done.result["reason"]


def test_separate_models_plan_work_and_review(chat, model):
    model.pages["/v1/models"] = {"data": [{"id": name} for name in ("worker", "planner", "judge")]}
    model.replies = [PLAN, create("a.txt"), "Made.", DONE]
    names = {"model": "worker", "planning_model": "planner", "review_model": "judge"}
    chat("Go", "/accept", mode="plan", requirements=Requirements(supervise=True), reasoning_effort="low", **names)
    assert [prompt["model"] for prompt in model.prompts] == ["planner", "worker", "worker", "judge"]
    assert {prompt["reasoning_effort"] for prompt in model.prompts} == {"low"}


def test_a_run_outlasts_its_sub_agent_and_answers_again(run, model, project):
    start = ("agent", {"action": "run", "task": "Create a.txt", "kind": "coding"})
    model.replies = [start, slow := Silence(create("a.txt")), early := Silence("It is made."), "Made.", "Now it is."]
    early.release.set()

    def let_it_work_late():
        early.reached.wait(60)
        eventually(lambda: "It is made." in project.cli("chats", "export").stdout)
        slow.release.set()

    threading.Thread(target=let_it_work_late, daemon=True).start()
    done = run("Hello", reply_seconds=3)
    assert "a.txt" in project
    assert done.result["text"].endswith("Now it is.")


def test_for_hands_a_small_models_board_to_guided_work(run, model, project):
    project.session()("tasks", "create", title="Work", items=["Create a.txt", "Create b.txt"]).ok()
    model.answers = {"asks_to": "write", "edit": "new_file", "forbids": "running"}
    model.replies = ["```\nalpha\n```", "```\nbeta\n```"]
    done = run("Finish the task board.", seconds=600, guided="on")
    assert done.code == 0, done.result
    assert project.files() == {"a.txt": b"alpha\n", "b.txt": b"beta\n"}
    assert not boards.recent(project.store, 1)[0].open_items()


def test_a_reviewers_next_step_goes_to_guided_work(run, model, project):
    more = '{"verdict": "continue", "reason": "Half.", "next_steps": ["Create b.txt"]}'
    model.answers = {"asks_to": "write", "edit": "new_file", "forbids": "running"}
    model.replies = ["```\nalpha\n```", more, "```\nbeta\n```", DONE]
    done = run("Create a.txt", requirements=Requirements(supervise=True), guided="on")
    assert done.code == 0, done.result
    assert project["b.txt"] == b"beta\n"
    assert not any("tools" in prompt for prompt in model.prompts)
