"""The commands with which the user acts for themselves, or looks at the set-up."""

import json
import os
import threading
from datetime import date

import pytest

from agentic_workspace.apps.chat import models
from agentic_workspace.apps.chat.engine import Requirements
from agentic_workspace.apps.chat.toolbox import ChatToolbox
from agentic_workspace.apps.setup import servers
from agentic_workspace.base.settings import Source
from agentic_workspace.errors import Refusal
from tests.apps.chat.calls import create
from tests.scripted import ScriptedModel
from tests.systems import install, needs_bash, windows_lacks

READ = ("inspect", {"action": "read", "path": "a.py"})


@needs_bash
def test_the_users_command_needs_no_approval_can_be_undone_and_lends_the_model_nothing(chat, project, model):
    project["a.txt"] = "mine\n"
    model.replies = [("command", {"action": "run", "command": "rm a.txt"})]
    out = chat("!cat a.txt && rm a.txt", "/undo", "Remove it too", mode="manual").out
    assert "  mine" in out and "The user ran `cat a.txt && rm a.txt`" in model.said(0) and "a.txt" in project
    assert "You can run" in out and "The user can" not in out


def test_a_job_is_started_and_stopped(chat, project):
    def stop():
        return f"/jobs stop {(project.root / '.agentic/jobs/index').read_text().strip()}"

    project["nap.py"] = "import time\ntime.sleep(60)\n"
    assert "cancelled: python nap.py" in chat("/jobs start python nap.py", stop, "/jobs", mode="plan").out


def test_the_model_hears_the_date_and_once_of_a_file_that_changed(chat, project, model):
    project["a.py"], model.replies = "x = 1\n", [READ]
    chat("Read it", lambda: project.__setitem__("a.py", "x = 2\n"), "Next", "Again")
    assert f"Today is {date.today()}" in model.said() and model.said().count("read them again: a.py") == 1


def test_init_writes_what_it_finds_and_overwrites_nothing(chat, project, model):
    project["README.md"], project["tests/test_a.py"], model.replies = "A shop.\n", "def test(): pass\n", ["It sells."]
    ran = chat("/init", "/init", mode="plan")
    written = project["AGENTS.md"].decode()
    assert "It sells." in written and "pytest" in written and "tests/" in written and "A shop." in model.said(0)
    assert "is there already" in ran.out and ran.code == 1


def test_commit_takes_only_what_is_staged_and_piped_input_is_no_yes(chat, project, model):
    project["a.py"] = project["b.py"] = "x = 1\n"
    project.commit_all()
    project["a.py"] = project["b.py"] = "x = 2\n"
    project.git("add", "a.py")
    model.replies = ["Change a file"]
    assert "Nothing was committed" in chat("/commit", "y").out
    chat("/commit Raise a", mode="plan")
    assert project.git("log", "-1", "--format=%s", "--name-only").split() == ["Raise", "a", "a.py"]


@pytest.mark.parametrize(
    "check, dirty, commits", [("exit()", "b.py", 2), ("exit(1)", "b.py", 1), ("exit()", "a.py", 1)]
)
def test_auto_commit_takes_a_verified_tasks_own_files(run, project, model, check, dirty, commits):
    project["a.py"] = project["b.py"] = "x = 1\n"
    project.commit_all()
    project[dirty] = "x = 1\nmine = 1\n"
    model.replies = [
        ("edit", {"action": "replace", "path": "a.py", "search": "x = 1", "replace": "x = 2"}),
        "Ok",
        "Raise x",
    ]
    run("Raise x", requirements=Requirements(f'python -c "{check}"', repairs=0), auto_commit="on")
    assert int(project.git("rev-list", "--count", "HEAD")) == commits and "mine" not in project.git("log", "-p")


def test_settings_effort_and_the_system_prompt_hold_for_this_chat(chat, model):
    lines = "/config temperature=0.2", "/effort high", "/system Be brief.", "Hi", "/status", "/tools", "/mcp", "/config"
    out = chat(*lines, "/config nonsense 1").out
    request = model.prompts[0]
    assert (request["temperature"], request["reasoning_effort"]) == (0.2, "high") and "Be brief." in model.said()
    assert "Mode     auto" in out and "workspace_edit: replace" in out and "temperature = 0.2  (flag)" in out
    assert "nonsense" in out and Source().settings().temperature == "default"


@pytest.mark.parametrize("password", ["hunter2", "a hunter2", "a@hunter2"])
def test_config_shows_an_address_without_its_password(chat, monkeypatch, password):
    monkeypatch.setenv("AGENTIC_SEARXNG_URL", f"https://me:{password}@search.example")
    out = chat("/config", "/config searxng_url").out
    assert out.count("searxng_url = https://search.example") == 2 and "hunter2" not in out


def test_names_and_recall_reach_across_chats(chat, project, model):
    project["a.py"], model.replies = "answer = 42\n", [READ, "Seen."]
    chat("Read it", "/name First try", "/branch second", "/new third")
    out = chat("/resume", "/recall ANSWER 42", "What was it?", "/resume first TRY").out
    assert all(f"[{name}]" in out for name in ("First try", "second", "third"))
    assert "1|answer = 42" in model.said() and "› Read it\n· inspect read a.py\n\nSeen." in out


@windows_lacks("program for the clipboard to stand in for")
def test_copy_gives_the_last_answer_to_the_clipboard(project, model, tmp_path, monkeypatch):
    for name in ("xclip", "pbcopy"):
        (tmp_path / name).write_text(f"#!/bin/sh\ncat > '{tmp_path}/copied'\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    project.cli("chat", f"--set=model_url={model.url}", stdin="Hi\n/copy\n")
    assert (tmp_path / "copied").read_text() == "Done."


def test_unload_frees_the_model(chat, model):
    entry = {"key": "m", "type": "llm", "loaded_instances": [{"id": "m:1", "config": {"context_length": 9000}}]}
    model.pages |= {"/v1/models": {"data": []}, "/api/v1/models": {"models": [entry]}, "/api/v1/models/unload": {}}
    assert "Unloaded m." in chat("/unload").out and model.requests[-1][2] == {"instance_id": "m:1"}


def test_a_projects_own_command_keeps_its_name_and_one_hand_off_is_listed(chat, project, model):
    project[".claude/commands/commit.md"] = "Commit our way."
    project[".claude/commands/refactor.md"] = "Refactor our way."
    out = chat("/commit", "/refactor", "/hand-off", "/help all").out
    assert all(text in model.said() for text in ("Commit our way.", "Refactor our way.", "has not seen this chat"))
    assert "/handoff" in out and "\n/hand-off" not in out and "/upgrade" in out


def test_hooks_fire_around_a_chat_and_each_turn(chat, model, script, tmp_path):
    hook = script(
        "hook.py", f"line = input(); open({str(tmp_path / 'log')!r}, 'a').write(line + '\\n'); print('noted')"
    )
    chat("Hi", **{f"{event}_hooks": [hook] for event in ("chat_start", "turn_start", "turn_end", "chat_end")})
    events = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert [each["event"] for each in events] == ["chat_start", "turn_start", "turn_end", "chat_end"]
    assert events[2]["status"] == "done" and model.said().count("noted") == 2


def test_the_reads_that_open_a_reply_run_together_and_a_later_one_sees_the_edit(chat, project, model, monkeypatch):
    project["a.py"] = project["b.py"] = "x = 1\n"
    together, call = threading.Barrier(2, timeout=20), ChatToolbox.call

    def meeting(self, tool, arguments, **more):
        if arguments.get("action") == "read" and arguments["path"] != "c.txt":
            together.wait()
        return call(self, tool, arguments, **more)

    monkeypatch.setattr(ChatToolbox, "call", meeting)
    reads = [("inspect", {"action": "read", "path": name}) for name in ("a.py", "b.py", "c.txt")]
    model.replies = [[*reads[:2], create("c.txt", "made\n"), reads[2]]]
    chat("Go")
    assert model.said().index("a.py, line") < model.said().index("b.py, line") < model.said().index("1|made")


@pytest.mark.parametrize("yes", [True, False])
def test_lm_studios_server_is_started_after_a_yes(project, private_home, yes):
    install(private_home / ".lmstudio/bin/lms", f"open({str(private_home / 'started')!r}, 'w')")
    with ScriptedModel() as gone:
        products = [servers.LM_STUDIO._replace(url=gone.url)]
    user = type("User", (), {"note": print, "warn": print, "confirm": lambda self, question: yes})()
    with pytest.raises(Refusal, match="its server is not running"):
        models.connect(Source(project.root), user, products)
    assert (private_home / "started").exists() == yes
