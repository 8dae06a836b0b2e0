import ast
import threading
from pathlib import Path

import pytest

import agentic_workspace
from agentic_workspace import tools
from agentic_workspace.agent.subagents import report
from agentic_workspace.dispatch import flat
from agentic_workspace.dispatch.approvals import decisions
from agentic_workspace.store import evidence
from tests.scripted import Silence

TEST = "from calc import double\n\nassert double(5) == 10\n"


@pytest.fixture(autouse=True)
def files(project):
    project["calc.py"], project["test_calc.py"] = "def double(x):\n    return x + 2\n", TEST


@pytest.mark.parametrize("profile", ["simple", "core", "standard"])
@pytest.mark.parametrize(
    ("name", "arguments", "operation"),
    [
        ("read_file", {"path": "calc.py"}, "inspect.read"),
        ("Read", {"file_path": "calc.py"}, "inspect.read"),
        ("mcp__files__readFile", {"path": "calc.py"}, "inspect.read"),
        ("list_directory", {"path": "."}, "inspect.list"),
        ("GREP", {"pattern": "double"}, "inspect.search"),
        ("write_file", {"path": "new.py", "content": "x = 1\n"}, "edit.rewrite"),
        ("edit_file", {"path": "calc.py", "old_string": "+", "new_string": "*"}, "edit.replace"),
        ("Edit", {"file_path": "calc.py", "old_string": "+", "new_string": "*"}, "edit.replace"),
        ("Bash", {"command": "python --version"}, "command.run"),
    ],
)
def test_familiar_names_work_in_every_profile(project, profile, name, arguments, operation):
    assert project.session(tool_profile=profile).send(name, arguments).ok().envelope["operation"] == operation


def test_a_familiar_name_is_gated_like_any_other(project):
    project.session("plan").send("write_file", {"path": "a", "content": "a"}).refused("APPROVAL_REQUIRED")
    project.session().send("delete_file", {"path": "calc.py"}).refused("DESTRUCTIVE_DISABLED")


def test_each_flat_tool_is_one_real_action():
    known = {tool.name: tool for tool in tools.load()}
    for each in flat.TOOLS:
        fields = known[each.tool].actions[each.action].args.model_fields
        assert {name for name in fields if fields[name].is_required()} <= set(each.fields.values()) <= set(fields)


def test_the_list_follows_the_mode_and_reads_are_marked(project):
    served = project.serve("plan", tool_profile="simple")
    listed = {tool.name: tool for tool in served.portal.call(served.client.list_tools).tools}
    assert set(listed) == set(flat.BY_NAME) and listed["read_file"].annotations.read_only_hint
    assert not listed["edit_file"].annotations.read_only_hint
    assert "propose_plan" not in [tool["name"] for tool in project.session(tool_profile="simple").session.listing()]


def test_an_offered_call_has_a_listed_name_and_a_files_text_is_left_alone(project):
    call = project.session("plan", tool_profile="simple")
    refusal = call.send("write_file", {"path": "a", "content": "a"}).text
    assert 'propose_plan {"title"' in refusal and "workspace_" not in refusal
    project["doc.md"] = line = 'workspace_inspect {"action":"read","path":"a"}'
    assert line in call.send("read_file", {"path": "doc.md"}).text


@pytest.mark.parametrize(
    "quoted", ['workspace_inspect {"action":"read","path":"a"}', 'See: workspace_vcs {"action":"log"}']
)
def test_what_only_quotes_a_call_is_left_alone(project, quoted):
    call = project.session(tool_profile="simple")
    project["doc.md"], project["show.py"] = f"{quoted}\n", "print(open('doc.md').read())\n"
    assert quoted in call.send("run_command", {"command": "python show.py"}).text
    missed = {"path": "doc.md", "old_string": quoted.replace("action", "other"), "new_string": "x"}
    assert quoted in call.send("edit_file", missed).refused("NO_MATCH").text
    added = {"path": "doc.md", "old_string": "}", "new_string": "}\n" + quoted}
    assert quoted in call.send("edit_file", added).ok().text


def test_a_call_that_a_worker_offers_has_a_listed_name(project):
    project["empty/a.txt"] = "a"
    outline = project.session(tool_profile="simple")("inspect", "outline", path="empty")
    assert outline.text.endswith('read_file {"path": "empty"}')


def test_no_offered_call_is_a_constant():
    """One that is made while its module loads is not noted by the calls that offer it."""
    constants = [
        f"{path.name}:{node.lineno}"
        for path in Path(agentic_workspace.__file__).parent.rglob("*.py")
        for node in ast.parse(path.read_text("utf-8")).body
        if isinstance(node, ast.Assign | ast.AnnAssign) and "hint(" in ast.unparse(node)
    ]
    assert not constants


def test_the_call_for_the_next_page_is_not_written_into_a_file(project):
    call = project.session(tool_profile="simple")
    project["long.txt"] = "a line\n" * 5000
    more = call.send("read_file", {"path": "long.txt"}).text.splitlines()[-1]
    assert more.startswith("More: read_file ")
    refusal = call.send("write_file", {"path": "copy.txt", "content": f"a line\n{more}\n"}).refused("INVALID_INPUT")
    assert "a note from a tool's result" in refusal.text


def test_no_unlisted_tool_is_offered(project):
    call = project.session(tool_profile="simple")
    assert call.send("grep", {"query": "zebra"}).text.strip() == "No text matches zebra."
    assert call.send("read_file", {"path": "zebra"}).text.endswith('See what exists: read_file {"path": "."}')


def test_an_accepted_edit_is_made_by_the_same_call(project):
    call = project.session("manual", tool_profile="simple")
    edit = {"path": "calc.py", "old_string": "+", "new_string": "*"}
    waiting = call.send("edit_file", edit)
    assert waiting.text.endswith("send the same call again")
    decisions.accept(call.session.approvals(), waiting.id("approval"))
    call.send("edit_file", edit).ok()
    assert "x * 2" in (project.root / "calc.py").read_text()


def test_a_script_that_is_not_there_is_no_failed_test(project):
    call = project.session(tool_profile="simple")
    assert call.send("run_command", {"command": "python tests.py"}).envelope["data"]["exitCode"]
    assert not evidence.current(project.store).failures


def test_waiting_for_the_hand_over_holds_the_call_until_the_work_has_ended(project, model, monkeypatch):
    monkeypatch.setattr(report, "STATUS_SECONDS", 0)
    model.replies = [slow := Silence("It doubles.")]
    hasty = project.session(tool_profile="simple", model_url=model.url, reply_seconds=2)
    assert hasty.send("fix_or_write_code", {"task": "What does calc do?"}).data["status"] == "running"
    patient = project.session(tool_profile="simple", reply_seconds=60)
    threading.Timer(0.3, slow.release.set).start()
    assert patient.send("wait_for_result", {}).data["status"] == "done"
