import json
import secrets
import shutil
import subprocess
import sys
import urllib.request

import psutil
import pytest

from agentic_workspace.features.commands import calls, jobs, launching
from agentic_workspace.store import Store, transactions
from tests.features.commands.helpers import alive, gated, release, script
from tests.support import PROGRAM, eventually
from tests.systems import needs_links

SERVER = """import http.server as h
server = h.HTTPServer(('127.0.0.1', 0), h.SimpleHTTPRequestHandler)
print('\\x1b[1mListening\\x1b[0m on', server.server_port)
server.serve_forever()
"""


def test_status_gives_what_is_new_and_can_wait(project, call):
    gated(project, "print('second 42')\ntime.sleep(99)\n")
    job = call("command", "start", command="python a.py", until="WAITING").ok().id("job")
    script(call, "print('another')")
    assert "\nwaiting" in call("command", "status").text
    assert "No new output" in project.session()("command", "status", job_id=job).text
    assert "has not printed" in call("command", "status", until="second", timeout_seconds=0.1).text
    assert "earlier" in call("command", "status", until="waiting", timeout_seconds=0.1).text
    release(project)
    text = call("command", "status", until=r"second \d+").text
    assert "It printed: second 42" in text and "waiting" not in text


def test_status_keeps_to_tail_chars(call):
    script(call, "for n in range(100000): print(n)", action="start", until="99999")
    answer = call("command", "status", tail_chars=100)
    assert "99999" in answer.text and len(answer.text) < 500 and answer.calls[0][0] == "inspect"


def test_a_server_is_reachable_and_is_cancelled_by_its_command(project, call):
    project["server.py"] = SERVER
    fields = {"command": "python server.py", "cwd": ".", "timeout_seconds": 3600}
    call("command", "start", **fields, job_id="node_server_1").ok()
    port = int(call("command", "status", job_id="node_server_1", until="listening on").text.split("on ")[1].split()[0])
    other = script(call, "import time; print('up'); time.sleep(99)", action="start", until="up").id("job")
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/") as page:
        assert b"server.py" in page.read()
    assert jobs.listening_ports(project.store) == {port}
    assert "(node_server_1) running" in call("command", "list").text
    assert call("command", "cancel", **fields).ok().data["status"] == "cancelled"
    assert [job.id for job in jobs.running(project.store)] == [other] and not jobs.listening_ports(project.store)
    assert other in call("command", "cancel", command="node other.js").refused("NOT_FOUND").text
    assert other in call("command", "status", job_id="job_12345").refused("NOT_FOUND").text
    assert call("command", "cancel").data["jobId"] == other
    assert "Nothing to cancel" in call("command", "cancel").text


def test_a_name_means_the_job_that_still_runs(call):
    first = script(call, "import time; print('up'); time.sleep(99)", action="start", until="up", job_id="web").id("job")
    script(call, "exit('port in use')", action="start", until="up", job_id="web")
    assert call("command", "cancel", job_id="web").text.startswith(f"Cancelled {first}")


def test_a_start_that_fails_says_so(call):
    answer = script(call, "raise SystemExit('port in use')", action="start", until="ready")
    assert answer.data["exitCode"] == 1 and "port in use" in answer.text


def test_reading_makes_no_store(project, call):
    assert "No jobs" in call("command", "list").text
    call("command", "status").refused("NOT_FOUND")
    assert not jobs.listening_ports(project.store) and ".agentic" not in project


def test_a_slow_run_becomes_a_job_and_is_recorded_without_being_asked(project, call):
    gated(project, "open('made.txt', 'w')\nprint('done')\n")
    early = project.session(reply_seconds=1)("command", "run", command="python a.py").ok()
    assert early.data["status"] == "running" and "exitCode" not in early.data
    release(project)
    (transaction,) = eventually(lambda: transactions.recent(project.store, 5))
    answer = call.send(*early.calls[-1])
    assert "done" in answer.text and answer.data["transactionId"] == transaction.id == answer.id("tx")
    assert len(transactions.recent(project.store, 5)) == 1


def test_a_run_outlives_its_server_with_its_exit_code_and_its_undo(project, call):
    gated(project, "os.remove('mine.txt')\nraise SystemExit(7)\n")
    project["mine.txt"] = "mine"
    words = [*PROGRAM, "-C", str(project.root), "call", "command", '{"action":"run","command":"python a.py"}']
    project.cli("config", "set", "permission_mode", "auto")
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as server:
        assert eventually(lambda: jobs.recent(project.store, 1) and "waiting" in jobs.tail(project.store, "", 99))
        server.kill()
    release(project)
    assert eventually(lambda: transactions.recent(project.store, 1)), "the supervisor has it recorded"
    answer = call("command", "status")
    assert answer.data["exitCode"] == 7 and len(transactions.recent(project.store, 5)) == 1
    call("edit", "rollback", transaction_id=answer.id("tx")).ok()
    assert project["mine.txt"] == b"mine"


def test_a_time_limit_outlives_the_server(project, call):
    marker = secrets.token_hex(8)
    project.cli("config", "set", "permission_mode", "auto")
    fields = {"action": "start", "command": f"python -c 'import time; time.sleep(99)' {marker}", "timeout_seconds": 2}
    project.cli("call", "command", json.dumps(fields), ok=None)
    assert eventually(lambda: call("command", "status").data["status"] == "timed_out") and not alive(marker)


def test_a_cloned_record_makes_us_kill_nothing(project, call, tmp_path):
    gated(project)
    job = call("command", "start", command="python a.py", until="waiting").id("job")
    clone = Store(shutil.copytree(project.root, tmp_path / "clone"))
    assert "lost" in calls.cancel(clone, calls.Call(), jobs.find(clone, job)).summary
    assert jobs.find(project.store, job).status == "running"


def test_cancel_never_ends_a_stranger_that_has_the_pid(project, call):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        script(call, "pass")
        jobs.save(project.store, jobs.Job("job_aaaaa", "start", ["node x"], pid=stranger.pid))
        assert call("command", "cancel", job_id="job_aaaaa").data["status"] == "lost"
        stranger.communicate(b"\n")
    assert stranger.returncode == 0


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_a_killed_supervisor_leaves_a_lost_job_that_cancel_cleans_up(project, sandbox):
    gated(project)
    call, marker = project.session(sandbox=sandbox), secrets.token_hex(8)
    job = call("command", "start", command=f"python a.py {marker}", until="waiting").id("job")
    psutil.Process(jobs.find(project.store, job).pid).kill()
    assert eventually(lambda: call("command", "status").data["status"] == "lost")
    call("command", "cancel").ok()
    assert eventually(lambda: not alive(marker))


@needs_links
def test_damaged_records_and_planted_links_spoil_no_listing(project, call, tmp_path):
    first, second = (script(call, "print('x')").id("job") for _ in range(2))
    project[f".agentic/jobs/{first}/job.json"] = "{"
    (tmp_path / "private").write_text("hunter2")
    (log := project.root / f".agentic/jobs/{second}/stdout.log").unlink()
    log.symlink_to(tmp_path / "private")
    assert second in call("command", "list").text and "hunter2" not in call("command", "status").text
    call("command", "status", job_id=first).refused("IO_ERROR")


def test_old_jobs_are_trimmed_and_running_ones_are_limited(project, call, monkeypatch):
    monkeypatch.setattr(jobs, "KEPT_JOBS", 1)
    monkeypatch.setattr(jobs, "TRIM_AT", 3)
    gated(project)
    server = call("command", "start", command="python a.py", until="waiting").id("job")
    ids = [script(call, "pass").id("job") for _ in range(3)]
    assert [job.id for job in jobs.recent(project.store, 9)] == [ids[2], ids[1], server]
    monkeypatch.setattr(launching, "MAX_RUNNING", 1)
    assert server in script(call, "pass").refused("BUSY").text


def test_a_running_job_takes_input_until_it_is_closed(project, call):
    project["ask.py"] = "import sys\nfor line in sys.stdin:\n    print(line.upper(), flush=True)\nprint('over')"
    call("command", "start", command="python ask.py").ok()
    assert "HELLO" in call("command", "send", input="hello", until="HELLO").ok().text
    assert "over" in call("command", "send", input="bye", close=True, until="over").ok().text
    call("command", "send", input="more").refused("INVALID_INPUT")
