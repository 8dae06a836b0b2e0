from functools import partial

import anyio
import mcp_types as types
import pytest

from agentic_workspace import tools
from agentic_workspace.apps.mcp import dialogs
from agentic_workspace.apps.slash.slash import open_approvals
from agentic_workspace.base.settings import Source, config_file
from agentic_workspace.dispatch import Session
from agentic_workspace.dispatch.approvals import decisions
from agentic_workspace.store import journal

CREATE = {"action": "create", "path": "a.txt", "content": "hello\n"}
YES = types.ElicitResult(action="accept", content={"accept": True})


class Person:
    def __init__(self, answer=YES, meanwhile=None):
        self.answer, self.meanwhile, self.seen = answer, meanwhile, []
        self.client = {"elicitation_callback": self.look}

    async def look(self, context, params):
        self.seen.append(params)
        if self.meanwhile:
            self.meanwhile()
        return self.answer or await anyio.sleep_forever()


def approvals(project):
    return open_approvals(Source(project.root))


def test_a_yes_runs_the_edit_that_was_shown_over_real_stdio(project, era):
    person = Person(types.ElicitResult(action="accept", content={"accept": True, "note": "keep it short"}))
    answer = project.serve("manual", era=era, client=person.client).send("edit", CREATE).ok()
    assert project["a.txt"] == b"hello\n" and "keep it short" in answer.text and not approvals(project).pending()
    (form,) = person.seen
    assert "+hello" in form.message and str(project.root) in form.message
    assert form.requested_schema["required"] == ["accept"]
    assert form.requested_schema["properties"]["accept"]["default"] is False
    assert any("via dialog" in entry.summary for entry in journal.newest_first(project.store))


@pytest.mark.parametrize(
    "answer",
    [
        types.ElicitResult(action="accept", content={"accept": False}),
        types.ElicitResult(action="accept", content={"accept": "true"}),
        types.ElicitResult(action="accept", content={"accept": 1}),
        types.ElicitResult(action="accept"),
        types.ElicitResult(action="decline", content={"accept": True}),
        types.ElicitResult(action="cancel"),
    ],
)
def test_anything_else_leaves_it_pending(project, connect, era, answer):
    id = connect("manual", era=era, client=Person(answer).client).send("edit", CREATE).ok().id("approval")
    assert "a.txt" not in project and [each.id for each in approvals(project).pending()] == [id]


def test_a_note_without_the_tick_reaches_the_model(project, connect, era):
    person = Person(types.ElicitResult(action="accept", content={"accept": False, "note": "use b.txt"}))
    answer = connect("manual", era=era, client=person.client).send("edit", CREATE)
    assert "use b.txt" in answer.text and answer.data["status"] == "pending_approval" and approvals(project).pending()


def test_an_accepted_plan_tells_the_model_to_go_on(project, connect, era):
    call = connect("plan", era=era, client=(person := Person()).client)
    answer = call("plan", "propose", title="Greet", steps=["Write a.txt"]).ok()
    assert "Carry out the plan" in answer.text and answer.data == {"planId": answer.id("plan"), "status": "accepted"}
    call.send("edit", CREATE).ok()
    assert "1. Write a.txt" in person.seen[0].message and len(person.seen) == 1 and "a.txt" in project


def test_the_dialog_shows_a_command_and_cannot_be_disguised(project, connect):
    call = connect("manual", client=(person := Person(types.ElicitResult(action="cancel"))).client)
    call("command", "run", command="python -h")
    call("edit", "create", path="a.txt", content="safe\u202e\x1b[2K\n" + "x\n" * 20_000)
    command, edit = (form.message for form in person.seen)
    assert "python" in command and " -h" in command
    assert "safe<U+202E><U+001B>" in edit and "NOT ALL IS SHOWN" in edit and len(edit) < 21_000


def test_the_setting_turns_dialogs_off(project, connect, era):
    connect("manual", era=era, client=(person := Person()).client, client_dialogs="off").send("edit", CREATE)
    assert not person.seen and "a.txt" not in project


def test_a_client_that_fails_or_never_answers_leaves_it_pending(project, connect, monkeypatch):
    monkeypatch.setattr(dialogs, "WAIT_SECONDS", 0.05)
    for answer in (types.ErrorData(code=-32603, message="No screen"), None):
        assert connect("manual", client=Person(answer).client).send("edit", CREATE).id("approval")
    assert "a.txt" not in project and len(approvals(project).pending()) == 1


def test_a_decision_elsewhere_ends_an_open_dialog(project, connect):
    person = Person(None, lambda: decisions.accept(approvals(project)))
    connect("manual", client=person.client).send("edit", CREATE).ok()
    assert "a.txt" in project


def test_a_denial_elsewhere_outranks_a_late_yes(project, connect, era):
    person = Person(meanwhile=lambda: decisions.deny(approvals(project), None, "no"))
    connect("manual", era=era, client=person.client).send("edit", CREATE).refused("DENIED")
    assert "a.txt" not in project


def test_a_file_changed_behind_the_dialog_is_kept(project, connect, era):
    person = Person(meanwhile=lambda: project.__setitem__("a.txt", "mine"))
    assert connect("manual", era=era, client=person.client).send("edit", CREATE).code
    assert project["a.txt"] == b"mine"


def test_a_yes_for_one_folder_runs_nothing_in_the_next(project, connect, era, tmp_path):
    (other := tmp_path / "other").mkdir()
    config_file.save("workspace", str(project.root))
    config_file.save("permission_mode", "manual", project.root)
    config_file.save("permission_mode", "auto", other)
    person = Person(meanwhile=lambda: config_file.save("workspace", str(other)))
    call = connect(era=era, client=person.client, session=Session(tools.load(), Source()))
    call("command", "run", command=["python", "-c", "open('ran', 'w')"]).refused("STALE")
    assert not list(other.iterdir()) and "ran" not in project


def test_an_answer_counts_once_and_only_for_the_call_that_asked(project, connect):
    call = connect("manual", era="auto", client=Person().client)

    def send(arguments, **answered):
        ask = partial(call.client.session.call_tool, "workspace_edit", arguments, allow_input_required=True, **answered)
        return call.portal.call(ask)

    yes = {"input_responses": {dialogs.KEY: YES}}
    send(CREATE, **yes)
    send(CREATE, **yes, request_state="invented")
    send(CREATE | {"path": "b.txt"}, **yes, request_state=send(CREATE).request_state)
    declined = send(CREATE).request_state
    send(CREATE, input_responses={dialogs.KEY: types.ElicitResult(action="decline")}, request_state=declined)
    send(CREATE, **yes, request_state=declined)
    assert not project.files()
    send(CREATE, **yes, request_state=send(CREATE).request_state)
    assert project.files() == {"a.txt": b"hello\n"}


def test_a_yes_lifts_the_ceiling_for_that_call(project, connect, era):
    project["a.txt"], person = "mine\n", Person()
    connect("auto", era=era, client=person.client)("edit", "delete", path="a.txt").ok()
    assert "a.txt" not in project and "Refused unless you allow it" in person.seen[0].message


def test_without_a_plan_the_dialog_asks_and_a_yes_can_last_for_the_task(project, connect, era):
    person = Person(types.ElicitResult(action="accept", content={"accept": True, "scope": "task"}))
    call = connect("plan", era=era, client=person.client)
    call.send("edit", CREATE).ok()
    call.send("edit", CREATE | {"path": "b.txt"}).ok()
    assert sorted(project.files()) == ["a.txt", "b.txt"]
    assert len(person.seen) == 1
