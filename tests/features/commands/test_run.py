import os
import secrets
import sys
import threading

import pytest

from agentic_workspace.features.commands import jobs
from agentic_workspace.spawn.programs import SCRIPTS
from agentic_workspace.store import evidence
from tests.features.commands.helpers import alive, gated, program, release, script
from tests.support import eventually, needs
from tests.systems import install

STUBBORN = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); print('ready'); time.sleep(99)"
DAEMON = f"""import subprocess, sys, time
subprocess.Popen([sys.executable, '-c', {STUBBORN!r}, sys.argv[1]], start_new_session=True)
time.sleep(float(sys.argv[2]))
"""


def test_a_quiet_command_has_a_short_result(call):
    answer = script(call, "pass").ok()
    assert answer.data["exitCode"] == 0 and answer.data["jobId"] == answer.id("job")
    assert len(answer.text) < 250 and "transactionId" not in answer.data


def test_a_failure_is_a_result_with_both_streams(call):
    answer = script(call, "import sys; print('out'); sys.exit('err')").ok()
    assert answer.text.startswith("Exit 1 ") and "\nout\nstderr:\nerr" in answer.text


def test_arguments_and_input_arrive_as_sent(call):
    answer = script(
        call, "import sys; print(sys.argv[1:], len(sys.stdin.read()))", "$HOME", "a && b", "", input="é" * 10**5
    )
    assert "['$HOME', 'a && b', ''] 1" in answer.text
    assert "'' False" in script(call, "import sys; print(repr(sys.stdin.read()), sys.stdout.isatty())").text


def test_the_environment_is_scrubbed_unless_inherited(project, call, monkeypatch):
    monkeypatch.setenv("CLOUD_TOKEN", "hunter2")
    monkeypatch.setenv("HTTPS_PROXY", "http://me:hunter2@127.0.0.1:1")
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    show = "import os; print('hunter2' in str(os.environ), 'VIRTUAL_ENV' in os.environ)"
    assert "False False" in script(call, show).text
    assert "True False" in script(project.session(inherit_environment=True), show).text


@pytest.mark.skipif(sys.prefix == sys.base_prefix, reason="needs a virtualenv")
def test_our_own_virtualenv_does_not_leak(call, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])
    text = script(call, "import os, sys; print(sys.prefix, os.environ['PATH'])").text
    assert text.startswith("Exit 0") and sys.prefix not in text


def test_the_projects_programs_come_first_and_are_reported(project, call):
    python = program(project, f".venv/{SCRIPTS}/python3", "print('the virtualenv')")
    program(project, "web/node_modules/.bin/tsc", "print('the package')")
    program(project, "web/node_modules/.bin/git", "print('an impostor')")
    answer = call("command", "run", command="python")
    assert "the virtualenv" in answer.text and answer.data["program"] == f".venv/{SCRIPTS}/{python.name}"
    assert "the package" in call("command", "run", command="tsc", cwd="web").text
    assert "impostor" not in call("command", "run", command="git --version", cwd="web").text


def test_a_bare_path_still_finds_the_usual_folders(project, private_home, monkeypatch):
    install(private_home / ".local/bin/tool", "print('found')")
    call = project.session(allowed_executables="tool,absent", sandbox="off")
    monkeypatch.setenv("PATH", "")
    assert "found" in call("command", "run", command="tool").text
    call("command", "run", command="absent").refused("NOT_FOUND")


def test_cwd_is_contained(project, call):
    project["sub/a.txt"] = ""
    assert "['a.txt']" in script(call, "import os; print(os.listdir())", cwd="sub").text
    script(call, "", cwd="..").refused("OUTSIDE_WORKSPACE")
    script(call, "", cwd="sub/a.txt").refused("INVALID_INPUT")
    script(call, "", cwd="nowhere").refused("NOT_FOUND")


def test_a_flood_keeps_its_failure_and_its_end_within_the_caps(project):
    project["a.py"] = (
        "print('first')\nprint('\\x1b[32mnoise\\n' * 60000)\nprint('ValueError: the cause')\n"
        "print('noise\\n' * 1000000)\nprint('10%\\r100%')\nraise SystemExit(3)\n"
    )
    answer = project.session(max_command_artifact_bytes=2_000_000)("command", "run", command="python a.py").ok()
    assert answer.data["exitCode"] == 3 and len(answer.text) < 3000 and "\x1b" not in answer.text
    assert all(f"\n{line}\n" in answer.text for line in ("first", "ValueError: the cause", "100%"))
    assert project[answer.calls[0][1]["path"]].startswith(b"first") and answer.envelope["artifacts"]
    assert sum(path.stat().st_size for path in project.root.glob(".agentic/jobs/*/stdout*")) <= 2_000_000


def test_tail_chars_asks_for_more_up_to_the_preview_cap(project):
    call = project.session(max_command_preview_chars=8000)
    assert 7000 < len(script(call, "for n in range(9999): print(n)", tail_chars=20_000).text) < 8500


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has subreapers, to adopt a daemon")
@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_a_time_out_ends_even_a_daemon_that_ignores_it(project, sandbox):
    project["a.py"], marker = DAEMON, secrets.token_hex(8)
    call = project.session(sandbox=sandbox, max_command_seconds=1)
    answer = call("command", "run", command=f"python a.py {marker} 99", timeout_seconds=500).refused("TIMEOUT")
    assert "lowered to 1" in answer.text and not alive(marker)
    assert not evidence.current(project.store).passed


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has subreapers, to adopt a daemon")
@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_a_child_that_holds_the_output_open_does_not_hold_the_call(project, sandbox):
    project["a.py"], marker = DAEMON, secrets.token_hex(8)
    assert project.session(sandbox=sandbox)("command", "run", command=f"python a.py {marker} 0").data["exitCode"] == 0
    assert not alive(marker)


def test_progress_is_reported_and_a_cancelled_call_stops_the_command(project, call):
    gated(project)
    cancelled = threading.Event()
    progress = lambda message: "waiting" in message and cancelled.set()  # noqa: E731
    arguments = {"action": "run", "command": "python a.py"}
    reply = call.session.call("command", arguments, cancelled=cancelled, progress=progress)
    assert reply.data["status"] == "cancelled" and not jobs.running(project.store)


def test_an_idempotency_key_runs_once(project, call):
    tick = "open('ticks', 'a').write('x'); print('ticked')"
    first = script(call, tick, idempotency_key="k")
    assert script(project.session(), tick, idempotency_key="k").text == first.text and project["ticks"] == b"x"
    script(call, "pass", idempotency_key="k").refused("INVALID_INPUT")


def test_an_approval_covers_the_arguments_the_folder_and_the_input(project):
    project["sub/a"], call = "", project.session("manual")
    variants = [{}, {"cwd": "sub"}, {"input": "x"}, {"args": ["x"]}, {"timeout_seconds": 5, "cwd": "."}]
    ids = [script(call, "pass", **fields).id("approval") for fields in variants]
    assert len(set(ids)) == 4 and ids[0] == ids[-1] and ".agentic/jobs" not in project


def test_a_run_is_evidence_unless_an_edit_overtook_it(project, call):
    project["check.py"] = "open('made', 'w')"
    answer = call("command", "run", command="python check.py")
    assert evidence.current(project.store).passed and evidence.current(project.store).last_edit == answer.id("tx")
    gated(project)
    project["check.py"] = project["a.py"]
    job = project.session(reply_seconds=1)("command", "run", command="python check.py").id("job")
    assert eventually(lambda: "waiting" in jobs.tail(project.store, job, 100))
    call("edit", "create", path="b.txt", content="b").ok()
    release(project)
    assert call("command", "status").data["exitCode"] == 0 and not evidence.current(project.store).exits


def test_what_an_overtaken_run_changes_voids_a_later_check(project, call):
    gated(project, "open('made', 'w')")
    project["check.py"] = ""
    job = project.session(reply_seconds=1)("command", "run", command="python a.py").id("job")
    assert eventually(lambda: "waiting" in jobs.tail(project.store, job, 100))
    call("edit", "create", path="b.txt", content="b").ok()
    call("command", "run", command="python check.py").ok()
    assert evidence.current(project.store).passed
    release(project)
    assert "made" in call("command", "status", job_id=job).ok().text
    assert not evidence.current(project.store).passed


def test_progress_and_cancellation_cross_the_wire(project):
    gated(project)
    wire, heard = project.serve(), []

    async def progress(done, total, message):
        heard.append(message)

    arguments = {"action": "run", "command": "python a.py"}
    pending = wire.portal.start_task_soon(
        lambda: wire.client.call_tool("workspace_command", arguments, progress_callback=progress)
    )
    assert eventually(lambda: any("waiting" in message for message in heard))
    pending.cancel()
    assert eventually(lambda: jobs.recent(project.store, 1)[0].status == "cancelled")


@pytest.mark.parametrize("word", ["create", pytest.param("anything", marks=needs("bwrap"))])
def test_a_scaffolder_finds_a_new_project_empty_and_can_be_undone(project, call, word):
    script(call, "pass").ok()
    code = "import os; assert not os.listdir(); open('name', 'w').write(os.path.basename(os.getcwd()))"
    assert script(call, code, word).data["exitCode"] == 0
    assert project.files() == {"name": os.fsencode(project.root.name)}
    project.cli("undo")
    assert not project.files()
