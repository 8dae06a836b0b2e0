import os
import subprocess
import sys
import threading
from functools import partial

import psutil
import pytest

from agentic_workspace.errors import Refusal
from agentic_workspace.spawn import workers
from tests.support import eventually


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_worker_is_kept_until_it_overruns_is_cancelled_or_dies():
    run = partial(workers.run, overdue="Too slow.", pool="test")

    def pid():
        return run("os:getpid", seconds=60)

    first, cancelled = pid(), threading.Event()
    with pytest.raises(FileNotFoundError):
        run("os:stat", "nowhere", seconds=60)
    assert pid() == first != os.getpid()
    with pytest.raises(Refusal, match="TIMEOUT: Too slow"):
        run("time:sleep", 600, seconds=0.05)
    assert eventually(lambda: is_gone(first))
    cancelled.set()
    with pytest.raises(Refusal, match="TIMEOUT: Too slow"):
        run("time:sleep", 600, seconds=600, cancelled=cancelled)
    with pytest.raises(Refusal, match="UNAVAILABLE"):
        run("os:_exit", 1, seconds=60)
    assert pid() != first


def test_a_busy_worker_ends_when_its_server_is_killed(tmp_path):
    busy = f"open({str(tmp_path / 'busy')!r}, 'w').close(); "
    busy += "import regex; regex.search('^(a|aa)+$', 'a' * 99 + '!', concurrent=True)"
    code = f"from agentic_workspace.spawn.workers import run; run('builtins:exec', {busy!r}, seconds=600, overdue='')"
    with subprocess.Popen([sys.executable, "-c", code]) as server:
        try:
            assert eventually((tmp_path / "busy").exists)
            children = psutil.Process(server.pid).children(recursive=True)
        finally:
            server.kill()
    assert children and eventually(lambda: all(is_gone(child.pid) for child in children))


def test_nothing_is_imported_from_the_workspace(project, monkeypatch):
    project["regex.py"] = project["pickle.py"] = "raise SystemExit('the workspace ran')\n"
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("PYTHONPATH", ".")
    workers.end_idle()
    assert project.session()("inspect", "search", query="ran").ok().data["files"] == 2


def test_the_actions_work_over_stdio(project):
    project["src/main.py"] = "def main():\n    return 1\n"
    call = project.serve()
    for action in ("search", "semantic_search", "outline", "find"):
        assert "src/main.py" in call("inspect", action, query="main").ok().text
    assert ".agentic" not in project
