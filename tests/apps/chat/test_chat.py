import re

import pytest

from agentic_workspace.apps.chat.engine import Requirements
from agentic_workspace.base.settings import Settings
from agentic_workspace.dispatch.approvals import ApprovalStore, decisions
from agentic_workspace.spawn.guard import MARKER
from tests.apps.chat.calls import PLAN, create
from tests.scripted import Reasoning, ScriptedModel


def approvals(project):
    return ApprovalStore(project.store, Settings())


def test_a_plan_ends_the_turn_and_accept_carries_it_on(chat, model, project):
    model.replies = [[Reasoning("Let me think."), PLAN], create("a.txt", "hello\n"), "It is **there**."]
    done = chat("Add a.txt", "/accept keep it short", mode="plan")
    assert project["a.txt"] == b"hello\n" and "keep it short" in model.said(1) and done.code == 0
    shown = [
        "Thinking: Let me think.",
        "waits for you",
        "1. Create it",
        "Accepted",
        "✓ edit create",
        "+hello",
        "is there.",
    ]
    assert re.search(".*".join(map(re.escape, shown)), done.out, re.DOTALL), done.out
    assert "\x1b" not in done.out


def test_deny_reaches_the_model_with_its_reason(chat, model, project):
    model.replies = [create("a.txt"), "What instead?"]
    done = chat("Add a.txt", "/deny wrong name", mode="manual")
    assert "+x" in done.out and "wrong name" in model.said() and "a.txt" not in project


def test_only_typed_input_is_a_command(chat, model, project):
    project["notes.txt"] = project[".agents/commands/go.md"] = project[".agents/commands/mode.md"] = "/accept\n"
    model.replies = [PLAN, "/accept", "/mode auto", "Yes."]
    done = chat("Plan it", "@notes.txt", "/go", "say /accept", "/mode", mode="plan")
    assert len(approvals(project).pending()) == 1 and "The mode is plan" in done.out
    assert model.prompts[2]["messages"][-1]["content"] == "/accept"


def test_accept_means_the_request_on_this_screen(chat, model, project):
    def stage_elsewhere():
        project.session("manual")("edit", "create", path="other.txt", content="x").ok()

    model.replies = [create("a.txt"), create("a.txt")]
    done = chat("Add a.txt", stage_elsewhere, "/accept", "/accept", mode="manual")
    assert "a.txt" in project and "you have not been shown" in done.out
    assert ["other.txt" in request.title for request in approvals(project).pending()] == [True]


@pytest.mark.parametrize("typed", ["/accept --only my_folder", "/accept --only src mind the_tests"])
def test_a_word_shaped_like_an_id_does_not_accept_what_was_never_shown(chat, project, typed):
    done = chat(lambda: project.session("plan").send(*PLAN).ok() and "", typed, mode="plan")
    assert "you have not been shown" in done.out and len(approvals(project).pending()) == 1


def test_an_id_inside_the_note_does_not_accept_the_request_on_screen(chat, model, project):
    other = project.session("manual")("edit", "create", path="other.txt", content="x").id("approval")
    model.replies = [create("a.txt")]
    assert (
        chat("Add a.txt", f"/accept only {other}", mode="manual").code == 1 and len(approvals(project).pending()) == 2
    )


def test_a_decision_made_elsewhere_is_passed_on(chat, model, project):
    model.replies = [PLAN, create("a.txt")]
    chat("Add a.txt", lambda: decisions.accept(approvals(project), note="from the page") and "", "/accept", mode="plan")
    assert "a.txt" in project and "from the page" in model.said()


def test_no_text_can_steer_the_terminal(chat, model):
    hostile = "\x1b[2J\u202e [red]x[/red] &#x202E; List<String>"
    model.replies = [
        [Reasoning(hostile), hostile, ("plan", {"action": "propose", "title": hostile, "steps": [hostile]})]
    ]
    out = chat("Hello", "/resume", mode="plan").out
    assert not re.search("[\x1b\u202e]", out)
    assert out.count("[red]x[/red]") >= 4 and out.count("List<String>") >= 4


def test_a_name_between_underscores_keeps_them(chat, model):
    model.replies = ["It is **in** shop/__init__.py."]
    assert "It is in shop/__init__.py." in chat("Where?").out


def test_a_call_printed_as_text_is_not_shown_as_prose(chat, model, project):
    model.replies = ['Here. <tool_call>{"name": "workspace_inspect", "arguments": {"action": "list"}}</tool_call>']
    out = chat("Look").out
    assert "Here." in out and "✓ inspect list" in out and "tool_call" not in out


def test_the_commands_that_look(chat, model, project):
    board = ("tasks", {"action": "create", "title": "Work", "items": ["First", "Second"]})
    model.replies = [board, create("a.txt", "new\n"), ("command", {"action": "run", "command": "python3 -V"})]
    out = chat("Go", "/diff", "/tasks", "/jobs", "/cost", "/model", "/doctor", "/hepl", "/usr/bin is odd").out
    after = {part.partition("\n")[0]: part for part in out.split("\n› ")}
    expected = {"Go": "· 2. Second", "/diff": "+new", "/tasks": "· 1. First", "/jobs": "job_", "/model": "* scripted"}
    expected |= {
        "/cost": "scripted: 4 requests",
        "/doctor": "serves scripted",
        "/hepl": "mean /help",
    }
    for typed, text in expected.items():
        assert text in after[typed]
    assert re.search(r"auto mode · scripted · \d\.\dk/16.4k context · [\d,]+ tok/s", after["/cost"])
    assert model.said().endswith("/usr/bin is odd")


def test_help_is_short_unless_all_is_asked_for(chat):
    def listed(typed):
        return set(re.findall(r"^(/[\w-]+)  ", chat(typed).out, re.MULTILINE))

    short, whole = listed("/help"), listed("/help all")
    assert 10 <= len(short) <= 14
    assert short | {"/debug", "/effort"} <= whole
    assert listed("/help effort") == {"/effort"}


def test_context_shows_what_a_large_result_takes(chat, model, project):
    project["big.txt"] = "".join(f"line {number} of many\n" for number in range(150))
    model.replies = [("inspect", {"action": "read", "path": "big.txt"}), "Read."]
    shown = re.search(r"Tool results +([\d,]+)", chat("Study it", "/context").out)
    assert 500 < int(shown[1].replace(",", "")) < 2500


def test_the_output_of_a_command_does_not_follow_into_a_new_chat(chat, model):
    chat("!python3 -c 'print(6 * 7007)'", "/new", "Hello")
    assert "42042" not in model.said()


def test_undo_and_mode_are_told_to_the_model(chat, model, project):
    model.replies = [create("a.txt")]
    chat("Add it", "/undo", "/mode manual", "And now?")
    assert "a.txt" not in project and "undid" in model.said() and "mode to manual" in model.said()


def test_rewind_takes_back_the_conversation_and_if_wanted_the_files(chat, model, project):
    model.replies = [create("a.txt"), "One.", create("b.txt"), "Two.", create("c.txt"), "Three."]
    chat("first", "second", "third", "/rewind")
    assert set(project.files()) == {"a.txt", "b.txt", "c.txt"}
    chat("/rewind 9", "/rewind --files", "fourth", resume="")
    assert set(project.files()) == {"a.txt"}
    assert "first" in model.said() and "second" not in model.said() and "third" not in model.said()


def test_a_branch_leaves_the_original_alone(chat, model):
    out = chat("trunk", "/branch", "twig").out
    new, old = re.search(r"Now in (\w+), a copy of (\w+)", out).groups()
    chat(f"/resume {old[5:]}", "next")
    assert "trunk" in model.said() and "twig" not in model.said()
    chat("next", resume=new)
    assert "trunk" in model.said() and "twig" in model.said()


def test_compaction_outlives_the_process_and_spares_the_transcript(chat, model, project):
    project["big.txt"] = "".join(f"line {number} of many\n" for number in range(150))
    model.replies = [("inspect", {"action": "read", "path": "big.txt"}), "Read."]
    assert "Compacted" in chat("Study big.txt", "/compact").out
    chat("More", resume="")
    assert "Study big.txt" in model.said() and "line 77 of" not in model.said()
    assert "line 77 of" in project.cli("chats", "export").stdout


def test_workspace_and_handoff_start_a_new_chat(chat, model, project, tmp_path):
    (tmp_path / "other").mkdir()
    model.replies = ["One.", "Two.", create("a.txt")]
    chat("earlier words", "/handoff tidy up", f"/workspace {tmp_path / 'other'}", "Add it")
    assert "tidy up" in model.said(1) and "earlier words" not in model.said(1)
    assert (tmp_path / "other/a.txt").exists() and "tidy up" not in model.said()


def test_check_and_supervise_work_in_chat(chat, model, project):
    project["check.py"] = "import os; raise SystemExit(0 if os.path.exists('a.txt') else 'no a.txt')"
    model.replies = ["Fine.", create("a.txt"), "Now.", '{"verdict": "done", "reason": "It exists."}']
    done = chat("/supervise", "Hello", requirements=Requirements(check="python3 check.py"))
    assert "no a.txt" in model.said(1) and "Reviewer: done. It exists." in done.out and done.code == 0


def test_without_a_model_commands_still_work_and_no_store_is_made(chat, model, project):
    model.close()
    done = chat("/mode", "Hello")
    assert done.code == 1 and "The mode is auto" in done.out and "No model server answers" in done.out
    assert ".agentic" not in project


def test_a_command_cannot_start_an_agent(project, model, monkeypatch):
    monkeypatch.setenv(MARKER, "1")
    for words in (["chat"], ["run", "Hello"]):
        assert "Only the user" in project.cli(*words, f"--set=model_url={model.url}", ok=False).stderr


def test_a_new_syntax_error_is_shown_and_the_model_is_offered_the_way_back(chat, model):
    model.replies = [create("a.py", "def (\n")]
    assert "New syntax error in a.py, line 1" in chat("Hello", mode="auto").out
    assert '"action":"rollback"' in model.said(1)


def test_model_goes_to_a_provider_and_stays_there_if_the_next_is_wrong(chat, model):
    with ScriptedModel(["From afar."]) as far:
        providers = {"far": {"url": far.url}, "wrong": {}}
        out = chat("/model", "/model far", "One", "/model wrong", "Two", providers=providers).out
    assert "default, far, wrong" in out and "From afar." in out and len(far.prompts) == 2 and not model.prompts


def test_the_check_is_set_shown_and_turned_off(chat, model, project):
    project["check.py"] = ""
    out = chat("/check python3 check.py", "/check", "/check off").out
    assert out.count("`python3 check.py` must pass") == 2 and "There is no check." in out
