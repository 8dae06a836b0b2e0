import json
import os
import shutil

import pytest

from agentic_workspace import tools
from agentic_workspace.actions import Args, Result, Tool
from agentic_workspace.base.settings import Source
from agentic_workspace.dispatch import Session
from agentic_workspace.store import journal
from tests.support import Caller
from tests.systems import needs_links

CREATE = {"path": "a.txt", "content": "a\n"}


def with_tool(project, function, **settings):
    tool = Tool("probe", "", {})
    tool.action("go", "")(function)
    return Session([*tools.load(), tool], Source(project.root, settings))


def test_a_long_result_is_cut_and_the_named_call_goes_on_from_there(project):
    def flood(args: Args):
        return Result("Many lines.", "\n".join(f"line {number}" for number in range(1, 5001)))

    call = Caller(with_tool(project, flood))
    answer = call("probe", "go").ok()
    last = int(answer.text.split("\n")[-2].split()[1])
    assert len(answer.text) < 6000 and answer.envelope["artifacts"][0]["bytes"] > 40_000
    assert f"|line {last + 1}\n" in (rest := call.send(*answer.calls[0]).ok().text) and f"|line {last}\n" not in rest
    assert len(Caller(with_tool(project, flood, max_result_chars=1000))("probe", "go").text) <= 1000


def test_a_fault_of_ours_is_a_refusal_and_bad_text_is_cleaned(project):
    def broken(args: Args):
        raise KeyError("\udc80")

    def garbled(args: Args):
        return Result("a\udc80", data={"name": "\udc80"})

    assert with_tool(project, broken).call("probe", {"action": "go"}).text.startswith("INTERNAL: KeyError")
    reply = with_tool(project, garbled).call("probe", {"action": "go"})
    assert (reply.text, reply.data) == ("a\ufffd", {"name": "\ufffd"})


def test_the_envelope_format_carries_the_payload(project):
    project["a.txt"] = "needle\n"
    assert "needle" not in json.dumps(project.session()("inspect", "read", path="a.txt").envelope)
    call = project.session(result_format="envelope")
    whole = json.loads(call("inspect", "read", path="a.txt").text)
    assert whole["operation"] == "inspect.read" and "needle" in json.dumps(whole["data"])
    assert json.loads(call("inspect", "read", path="b").text)["error"]["code"] == "NOT_FOUND"


def test_the_third_same_call_gets_a_new_answer_until_something_changes(project):
    project["a.txt"] = "a\n"
    call = project.session()
    miss = {"path": "a.txt", "search": "zebra", "replace": "b"}
    first, second, third, fourth = (call("edit", "replace", **miss).text for _ in range(4))
    assert first == second and "same call 3 times" in third and "same call 4 times" in fourth
    call("edit", "create", path="b.txt", content="b").ok()
    assert call("edit", "replace", **miss).text == first


def test_polling_is_no_loop(project):
    call = project.session("plan")
    assert len({call("plan", "current").text for _ in range(5)}) == 1


def test_reads_and_their_refusals_make_no_store(project):
    project["a.txt"] = "a\n"
    call = project.session("plan")
    for tool in ("inspect", "edit", "plan", "notes", "tasks", "command", "research", "agent"):
        call(tool, "list")
    for action in ("overview", "changes", "READ", "nonsense"):
        call("inspect", action, path="missing")
    project.cli("pending"), project.cli("log"), project.cli("accept", ok=False)
    assert ".agentic" not in project


def test_a_session_follows_use_and_says_so(project):
    call = Caller(Session(tools.load(), Source()))
    assert "agentic-workspace use" in call("inspect", "list").refused("INVALID_INPUT").text
    project["here.txt"] = project["other/there.txt"] = ""
    project.cli("use", str(project.root))
    assert "here.txt" in call("inspect", "list").ok().text
    project.cli("use", str(project.root / "other"))
    assert "changed the workspace" in call("inspect", "list").ok().text
    assert "changed the workspace" not in call("inspect", "list").text
    shutil.rmtree(project.root / "other")
    assert "does not exist" in call("inspect", "list").refused("NOT_FOUND").text


def test_a_torn_journal_line_spoils_no_other(project):
    call = project.session()
    call("edit", "create", **CREATE).ok()
    project[".agentic/journal.ndjson"] += b'{"time": "2026'
    call("edit", "create", **CREATE).refused("ALREADY_EXISTS")
    assert [entry.event for entry in journal.newest_first(project.store)] == ["refusal", "mutation"]


def test_a_deleted_store_is_made_again(project):
    call = project.session("manual")
    call("edit", "create", **CREATE)
    project.cli("accept")
    shutil.rmtree(project.root / ".agentic")
    assert call("edit", "create", **CREATE).ok().data["status"] == "pending_approval"
    assert project[".agentic/.gitignore"] == b"*\n" and "a.txt" not in project


@pytest.mark.parametrize(("content", "code"), [("99\n", "UNSUPPORTED"), ("junk", "IO_ERROR")])
def test_a_store_of_another_format_is_left_alone(project, content, code):
    project[".agentic/format"] = content
    project.session()("edit", "create", **CREATE).refused(code)
    assert os.listdir(project.root / ".agentic") == ["format"] and "a.txt" not in project


@needs_links
@pytest.mark.parametrize("name", ["", "/journal.ndjson", "/transactions", "/approvals", "/lock", "/.gitignore"])
def test_a_link_in_the_store_is_never_followed(project, name):
    (outside := project.root.with_name("outside")).mkdir()
    (link := project.root / f".agentic{name}").parent.mkdir(exist_ok=True)
    link.symlink_to(outside / "file" if "." in name or name == "/lock" else outside)
    texts = [project.session(mode)("edit", "create", **CREATE).text for mode in ("manual", "auto")]
    assert "symbolic link" in "".join(texts) and not os.listdir(outside)
