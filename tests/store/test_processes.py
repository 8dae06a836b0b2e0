"""Real servers: killed in a commit, and writing at once."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.support import eventually

COMMIT_AND_HANG = """
import json, sys, time
from pathlib import Path
from agentic_workspace import tools
from agentic_workspace.dispatch import Session
from agentic_workspace.files.disk import Disk
from agentic_workspace.base.settings import Source

rename = Disk.rename
def stall(self, source, target):
    rename(self, source, target)
    if target.name == "10.txt":
        time.sleep(600)
Disk.rename = stall
operations = [{"action": "replace", "path": f"{n:02}.txt", "search": "old", "replace": "new"} for n in range(20)]
session = Session(tools.load(), Source(Path(sys.argv[1]), {"permission_mode": "auto"}))
session.call("edit", {"action": "apply", "operations": operations})
"""


def test_a_killed_commit_is_taken_back_by_whoever_waits_for_its_lock(project):
    for number in range(20):
        project[f"{number:02}.txt"] = "old\n"
    before = project.files()
    with (
        subprocess.Popen([sys.executable, "-c", COMMIT_AND_HANG, project.root]) as victim,
        ThreadPoolExecutor() as pool,
    ):
        try:
            assert eventually(lambda: project["10.txt"] == b"new\n", 60)
            waiting = pool.submit(project.session(), "inspect", "read", path="00.txt")
        finally:
            victim.kill()
        answer = waiting.result().ok()
    assert "1|old" in answer.text and "taken back" in answer.text
    assert project.files() == before
    assert b'"recovery"' in project[".agentic/journal.ndjson"]


def test_two_servers_lose_no_edit(project):
    project["a.txt"] = "".join(f"<{n}>\n" for n in range(60))
    servers = [project.serve(), project.serve()]

    def edit(n):
        return servers[n % 2]("edit", "replace", path="a.txt", search=f"<{n}>", replace=f"[{n}]").ok().id("tx")

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(edit, range(60)))) == 60
    assert project["a.txt"].decode() == "".join(f"[{n}]\n" for n in range(60))


def test_one_key_sent_many_times_at_once_runs_once(project):
    project["a.txt"] = "x\n"
    call = project.session()
    edit = {"path": "a.txt", "search": "x\n", "replace": "x\ny\n", "idempotency_key": "k"}
    with ThreadPoolExecutor(6) as pool:
        ids = set(pool.map(lambda _: call("edit", "replace", **edit).ok().id("tx"), range(6)))
    assert len(ids) == 1 and project["a.txt"] == b"x\ny\n"
