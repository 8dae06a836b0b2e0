"""`chat` on a real pseudo-terminal, and the pieces that draw it."""

import io
import json
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from agentic_workspace import llm
from agentic_workspace.apps.chat import briefing
from agentic_workspace.apps.terminal.activity import Activity
from agentic_workspace.apps.terminal.markdown import Blocks
from agentic_workspace.base.settings import Settings
from tests.apps.chat.calls import PLAN, create
from tests.apps.chat.terminal import Terminal
from tests.scripted import Raw, Silence, events
from tests.support import eventually

on_a_terminal = pytest.mark.skipif(
    sys.platform == "win32", reason="Wine's console shows escape codes as text, and Windows has no pty"
)
EDIT = ("edit", {"action": "replace", "path": "a.py", "search": "old", "replace": "new"})
RUN = ("command", {"action": "run", "command": "python -c pass"})


@on_a_terminal
def test_a_whole_session(project, model):
    project["src/unusual.py"] = "value = 41\n"
    model.replies = [PLAN, create("a.txt", "hello\n"), silence := Silence(), "Still here."]
    with Terminal(project, model) as terminal:
        terminal.expect("›", "plan mode · scripted")
        terminal.type("one\\\rtwo\x1b\r@unus")
        terminal.expect("src/unusual.py")
        terminal.type("\t\r\r")
        terminal.expect("waits for you", "[y] yes")
        terminal.type("\x1b")
        terminal.at_the_prompt()
        assert "one\ntwo\n@src/unusual.py" in model.said() and "value = 41" in model.said()

        terminal.type("/acc")
        terminal.expect("Accept what waits")
        terminal.type("\t\r")
        terminal.expect("+hello")
        assert silence.reached.wait(60) and re.search(rb"\x1b\[32m *\+hello", terminal.raw)
        terminal.type("\x03")
        terminal.expect("What was done is kept", "›", "tok/s")
        assert silence.hung_up.wait(60) and "a.txt" in project

        terminal.at_the_prompt()
        terminal.type("\x1b[A")
        terminal.expect("/accept")
        terminal.type("\x15Hello\r")
        terminal.expect("Still here.", "›")
        terminal.at_the_prompt()
        terminal.type("\x04")
        terminal.expect("--resume chat_")
        assert terminal.process.wait(60) == 0


@on_a_terminal
@pytest.mark.parametrize("variable, value", [("NO_COLOR", "1"), ("AGENTIC_THEME", "plain")])
def test_no_color(project, model, variable, value):
    model.replies = [["```python\nx = 1\n```", PLAN]]
    with Terminal(project, model, **{variable: value}) as terminal:
        terminal.expect("›")
        terminal.type("Hello\r")
        terminal.expect("waits for you", "›")
    codes = {code for found in re.findall(rb"\x1b\[([\d;]*)m", terminal.raw) for code in found.split(b";") if code}
    assert all(int(code) < 30 for code in codes)


@given(st.integers(1, 40))
def test_blocks_are_the_same_however_the_text_arrives(size):
    blocks = ["# Title", "1. a\n\n   more", "````md\n```\n\nx\n```\n````", "```inline``` words", "End"]
    text, stream = "\n\n".join(blocks), Blocks()
    finished = [block for start in range(0, len(text), size) for block in stream.feed(text[start : start + size])]
    assert [*finished, stream.rest()] == blocks


@on_a_terminal
def test_one_key_allows_a_refused_call_once(project, model):
    project["a.txt"], delete = "mine\n", ("edit", {"action": "delete", "path": "a.txt"})
    model.replies = [delete, "It is gone."]
    with Terminal(project, model, AGENTIC_PERMISSION_MODE="auto") as terminal:
        terminal.expect("›")
        terminal.type("Delete a.txt\r")
        terminal.expect("DESTRUCTIVE: ", "[y] yes  [n] no")
        terminal.type("y")
        terminal.expect("It is gone.")
    assert "a.txt" not in project
    assert "DESTRUCTIVE_DISABLED" not in model.said()


@on_a_terminal
@pytest.mark.parametrize("columns", [80, 40])
def test_what_is_typed_meanwhile_shows_and_reaches_the_next_step(project, model, columns):
    model.replies = [silence := Silence(("inspect", {"action": "list"})), "好的。"]
    with Terminal(project, model, columns=columns) as terminal:
        terminal.send("Look around")
        assert silence.reached.wait(60)
        terminal.type("请用中文x\x7f\x1b[200~ one\rtwo\x1b[201~")
        assert eventually(lambda: "› 请用中文 one↵two" in terminal.shown())
        terminal.resize(columns + 20)
        terminal.type("\r/cost\rhalf")
        terminal.expect("queued: /cost")
        silence.release.set()
        terminal.expect("好的。", "2 requests")
        terminal.at_the_prompt()
        shown = terminal.shown()
    assert "请用中文 one\ntwo" in model.said(1) and len(model.prompts) == 2
    assert "› half" in shown and "queued:" not in shown and "Esc stops" not in shown


@on_a_terminal
def test_esc_stops_keeps_the_work_and_gives_back_what_was_queued(project, model):
    model.replies = [create("a.txt"), silence := Silence()]
    with Terminal(project, model, "chat", "--mode=auto") as terminal:
        terminal.send("Make it")
        assert silence.reached.wait(60)
        terminal.type("and more\r")
        terminal.expect("queued: and more")
        terminal.type("\x1b")
        terminal.expect("What was done is kept")
        terminal.at_the_prompt()
        assert "› and more" in terminal.shown() and "a.txt" in project and len(model.prompts) == 2


@on_a_terminal
@pytest.mark.parametrize("early", ["y", "y\r", "/accept\r", "/acc"])
def test_keys_typed_before_a_request_decide_nothing(project, model, early):
    model.replies = [silence := Silence(create("a.txt"))]
    with Terminal(project, model, "chat", "--mode=manual") as terminal:
        terminal.send("Make it")
        assert silence.reached.wait(60)
        terminal.type(early)
        terminal.expect("queued: " if early.endswith("\r") else f"› {early}")
        silence.release.set()
        terminal.expect("waits for you", "still waits" if early == "y" else "[y] yes")
        terminal.type("\x1b")
        terminal.at_the_prompt()
    assert "a.txt" not in project and "pending" in project.cli("pending", "--json").stdout


@on_a_terminal
@pytest.mark.parametrize("columns", [80, 40])
def test_one_key_says_no_with_a_reason_yes_or_always(project, model, columns):
    project["a.py"] = "x = old + 1\n"
    model.replies = [create("b.txt"), EDIT, create("c.txt"), RUN, RUN, "Finished."]
    with Terminal(project, model, "chat", "--mode=manual", columns=columns) as terminal:
        terminal.send("Work")
        terminal.expect("+++ b/b.txt", "[y] yes")
        terminal.type("n")
        terminal.expect("Why not?")
        terminal.type("Edit a.py\r")
        terminal.expect("+x = new + 1", "[a]")
        assert "Edit a.py" in model.said() and re.search(rb"\x1b\[7;32mnew\x1b", terminal.raw)
        terminal.type("a")
        terminal.expect("waits for you", "[a]")
        terminal.type("a")
        terminal.expect("Finished.", "accept edits mode")
    assert project.files() == {"a.py": b"x = new + 1\n", "c.txt": project["c.txt"]}
    assert "python -c pass" in project.cli("rules").stdout


@on_a_terminal
def test_shift_tab_steps_through_the_modes_and_the_bar_shows_a_plan(project, model):
    model.replies = [PLAN, silence := Silence()]
    with Terminal(project, model) as terminal:
        terminal.send("Plan it")
        terminal.expect("[y] yes")
        terminal.type("y")
        assert silence.reached.wait(60)
        terminal.type("\x1b")
        terminal.expect("What was done is kept")
        for mode in ("plan mode · plan_", "manual mode", "accept edits mode", "auto mode"):
            assert eventually(lambda mode=mode: terminal.shown().rpartition("\n")[2].startswith(mode))
            terminal.type("\x1b[Z")
        terminal.send("Hello")
        terminal.expect("Done.")
    assert model.said().count("set the mode") == 1 and "set the mode to plan" in model.said()


@on_a_terminal
def test_a_commands_output_shows_as_it_comes_and_is_then_folded(project, model):
    project["talk.py"] = (
        "import os, time\nfor n in range(9): print('line', n)\nwhile not os.path.exists('go'): time.sleep(.05)\n"
    )
    model.replies = [("command", {"action": "run", "command": "python talk.py"})]
    with Terminal(project, model, "chat", "--mode=auto") as terminal:
        terminal.send("Run it")
        terminal.expect("line 8")
        project["go"] = ""
        terminal.expect("Done.")
        terminal.at_the_prompt()
        shown = terminal.shown()
    assert shown.count("line 8") == 1 and "line 4" not in shown and "/jobs job_" in shown


@on_a_terminal
def test_the_model_asks_a_question_and_keeps_a_fact_only_with_a_yes(project, model, private_home):
    question = ("ask_user", {"question": "Which?", "options": ["Tabs", "Spaces"]})
    model.replies = [question, question]
    for fact in ("Likes jam", "Likes tea"):
        call = {"function": {"name": "remember", "arguments": json.dumps({"fact": fact})}}
        model.replies.append(events({"tool_calls": [call]}))
    with Terminal(project, model) as terminal:
        terminal.send("Format it")
        for offer, keys in (
            ("[0] your", "2"),
            ("[0] your", "0"),
            ("Your answer:", "Both\r"),
            ("[y]", "n"),
            ("[y]", "y"),
        ):
            terminal.expect(offer)
            terminal.type(keys)
        terminal.expect("Done.")
    assert "answered: Spaces" in model.said() and "answered: Both" in model.said()
    assert briefing.user_memory().read_text() == "- Likes tea\n"


@on_a_terminal
def test_commit_drafts_a_message_and_waits_for_a_yes(project, model):
    project["a.py"] = "x = 1\n"
    project.commit_all()
    project["a.py"], model.replies = "x = 2\n", ['Here it is:\n"Raise x"']
    with Terminal(project, model) as terminal:
        terminal.send("/commit")
        terminal.expect("+x = 2", 'as "Raise x"?', "[y]")
        assert "Raise" not in project.git("log")
        terminal.type("y")
        terminal.expect("✓ vcs commit")
    assert "Raise x" in project.git("log") and "+x = 2" in model.said()


def test_the_foot_shows_progress_through_the_prompt_and_a_call_as_it_streams(project, model):
    arguments = '{"action": "create", "path": "a.py", "content": "first\\nsecond'
    reply = events({"tool_calls": [{"id": "1", "function": {"name": "workspace_edit", "arguments": arguments}}]})
    model.replies = [Raw('data: {"prompt_progress": {"total": 4000, "processed": 1000}}\n\n' + reply.body)]
    activity, frames = Activity(project.store), []

    def draw(step):
        activity.see(step)
        (console := Console(file=io.StringIO())).print(*activity.lines(False))
        frames.append(console.file.getvalue())

    llm.connect(Settings(model_url=model.url)).complete([{"role": "user", "content": "Hi"}], on_progress=draw)
    assert model.prompts[0]["return_progress"] and "25% of 4,000 tokens" in frames[0]
    assert "Writing a call of edit" in frames[1] and "\n  second" in frames[1]


@on_a_terminal
def test_yes_for_the_task_ends_with_it_and_a_decision_elsewhere_closes_the_question(project, model):
    model.replies = [create("a.txt"), create("b.txt"), "Both made.", create("c.txt"), "Third made."]
    with Terminal(project, model, "make two files") as terminal:
        terminal.expect("+++ b/a.txt", "[t]")
        terminal.type("t")
        terminal.expect("Both made.")
        terminal.send("And a third")
        terminal.expect("+++ b/c.txt", "[t]")
        project.cli("accept")
        terminal.expect("Third made.")
        terminal.at_the_prompt()
        terminal.process.terminate()
        assert terminal.process.wait(60) == 130
        assert "Traceback" not in terminal.text()
    assert sorted(project.files()) == ["a.txt", "b.txt", "c.txt"]
