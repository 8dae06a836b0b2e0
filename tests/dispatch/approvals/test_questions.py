"""Asking the user inside a call, and what becomes of a denial."""

import pytest

from agentic_workspace.dispatch.approvals.decisions import Decision
from tests.systems import install

RUN = ("command", {"action": "run", "command": ["python", "-c", "open('ran', 'a').write('x')"]})


def create(name):
    return "edit", {"action": "create", "path": name, "content": "x\n"}


@pytest.fixture
def asked():
    return []


@pytest.fixture
def attended(project, asked):
    """A session whose user gives these answers in turn. A function among them is called for the answer."""

    def make(mode, *answers, **settings):
        call, left = project.session(mode, **settings), list(answers)

        def ask(request):
            asked.append(request)
            answer = left.pop(0)
            return answer() if callable(answer) else answer

        call.session.questions.ask = ask
        return call

    return make


@pytest.mark.parametrize("mode", ["manual", "plan"])
def test_a_yes_gives_the_calls_own_result(project, attended, mode):
    answer = attended(mode, Decision("yes", "keep it short")).send(*create("a.txt")).ok()
    assert project["a.txt"] == b"x\n"
    assert answer.data["status"] == "committed"
    assert "keep it short" in answer.text


def test_a_no_is_a_refusal_with_the_reason(project, attended):
    reply = attended("manual", Decision("no", "use b.txt")).session.call("workspace_edit", create("a.txt")[1])
    assert (reply.refusal.code, reply.refusal.details["note"]) == ("DENIED", "use b.txt")
    assert "a.txt" not in project


def test_a_question_that_is_left_open_waits(project, attended):
    project["a.txt"] = "mine\n"
    assert attended("auto", None)("edit", "delete", path="a.txt").data["status"] == "pending_approval"
    assert "a.txt" in project


def test_a_plan_is_accepted_inside_its_call(project, attended, asked):
    call = attended("plan", Decision("yes"))
    assert call("plan", "propose", title="Work", steps=["Do it"]).data["status"] == "accepted"
    call.send(*create("a.txt")).ok()
    assert [request.kind for request in asked] == ["plan"]


@pytest.mark.parametrize("mode", ["manual", "plan"])
def test_yes_for_the_task_covers_that_kind_and_nothing_destructive(project, attended, asked, mode):
    project["mine.txt"] = "mine\n"
    call = attended(mode, Decision("task"), *[Decision("no")] * 3, allow_destructive=True)
    call.send(*create("a.txt")).ok()
    call.send(*create("b.txt")).ok()
    assert len(asked) == 1
    call("edit", "delete", path="mine.txt").refused("DENIED")
    call.send(*RUN).refused("DENIED")
    call.session.questions.end_task()
    call.send(*create("c.txt")).refused("DENIED")


def test_a_program_that_is_allowed_for_the_task_is_the_only_one(attended, asked, private_home):
    for name in ("wanted", "other"):
        install(private_home / ".local/bin" / name, "")
    call = attended("auto", Decision("task"), Decision("no"))
    call("command", "run", command="wanted -a").ok()
    call("command", "run", command="wanted -b").ok()
    call("command", "run", command="other").refused("DENIED")
    assert [request.programs for request in asked] == [["wanted"], ["other"]]


def test_a_file_that_is_saved_during_the_question_is_kept(project, attended):
    def save_then_agree():
        project["a.txt"] = "mine\n"
        return Decision("yes")

    call = attended("manual", save_then_agree)
    call.send(*create("a.txt")).refused("STALE")
    assert project["a.txt"] == b"mine\n"
    assert not call.session.approvals().pending()


@pytest.mark.parametrize("mode", ["manual", "plan", "auto"])
def test_after_an_edit_a_denied_call_is_put_again_and_never_just_runs(project, attended, mode):
    attended("manual", Decision("no", "fix the import first")).send(*RUN).refused("DENIED")
    attended(mode).send(*RUN).refused("DENIED")
    project.session().send(*create("a.txt")).ok()
    for _ in range(2):
        assert project.session(mode).send(*RUN).data["status"] == "pending_approval"
    attended(mode, Decision("yes")).send(*RUN).ok()
    project.session("auto").send(*RUN).ok()
    assert project["ran"] == b"xx"


def test_a_lifted_denial_leaves_the_call_to_the_mode(project, attended):
    id = attended("manual", Decision("no")).send(*RUN).id("approval")
    assert id in project.cli("lift").stdout
    project.cli("lift", id)
    assert project.session("manual").send(*RUN).data["status"] == "pending_approval"
    assert project.session("auto").send(*RUN).data["exitCode"] == 0


def test_a_plans_limit_holds_in_auto_mode_too(project, attended):
    attended("plan", Decision("yes", only=("src/**",)))("plan", "propose", title="Work", steps=["Do it"]).ok()
    project.session("auto").send(*create("a.txt")).refused("APPROVAL_REQUIRED")
    project.session("auto").send(*create("src/a.txt")).ok()
