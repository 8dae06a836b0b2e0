"""An attempt and its test runs are dropped as one, also after the process that made them has died."""

import subprocess
import sys

import pytest

from agentic_workspace.base.settings import Settings
from agentic_workspace.features.commands import jobs
from agentic_workspace.features.commands.undo.attempts import Attempt, Lease, drop
from agentic_workspace.store import transactions
from tests.features.commands.helpers import gated, release
from tests.store.disks import kill_an_edit
from tests.support import eventually

CODE = "".join(f"line{number} = {number}\n" for number in range(9))
DESTROYS = "import glob\n[os.remove(name) for name in glob.glob('data/*')]\nopen('report.txt', 'w').write('x')\n"
DIES = """
import os, sys
from pathlib import Path
from agentic_workspace.base.settings import Settings
from agentic_workspace.features.commands.undo.attempts import Attempt, Lease
from agentic_workspace.store import Store
lease = Lease.take(Store(Path(sys.argv[1])), Settings(), Attempt(sys.argv[2], 0, 0))
print("held", flush=True)
sys.stdin.read()
"""


@pytest.fixture
def attempt(project):
    project["calc.py"], project["data/orders.csv"] = CODE, "mine\n"
    gated(project, DESTROYS, name="test_calc.py")
    return Attempt.new(project.store)


def try_an_edit(project, attempt):
    """Returns while its tests wait to be released."""
    call = project.session(reply_seconds=1)
    call.session.set_attempt(attempt.id)
    call("edit", "replace", path="calc.py", search="= 1", replace="= -1").ok()
    job = call("command", "check", command="python -u test_calc.py").id("job")
    assert eventually(lambda: "waiting" in jobs.tail(project.store, job, 100))


def finish_the_tests(project):
    release(project)
    assert eventually(lambda: "report.txt" in project)
    (project.root / "go.log").unlink()


def left_over(project, attempt):
    return drop(project.store, Settings(), attempt).data.get("leftOver")


def test_a_dropped_attempt_leaves_nothing_behind(project, attempt):
    before = project.files()
    try_an_edit(project, attempt)
    finish_the_tests(project)
    assert not left_over(project, attempt)
    assert project.files() == before


def test_an_attempt_that_follows_a_killed_edit_leaves_nothing_of_either(project, attempt):
    before = project.files()
    kill_an_edit(project.root)
    following = Attempt.new(project.store)
    try_an_edit(project, following)
    finish_the_tests(project)
    assert not left_over(project, following)
    assert project.files() == before


def test_the_model_cannot_repeat_what_dropped_tests_deleted_without_asking(project, call, attempt):
    try_an_edit(project, attempt)
    finish_the_tests(project)
    assert not left_over(project, attempt)
    the_drop = transactions.get(project.store)
    answer = call("edit", "rollback", transaction_id=the_drop.id).ok()
    assert "data/orders.csv" in project
    assert answer.data["status"] == "pending_approval"


def test_a_save_during_the_tests_stays_and_the_drop_is_not_called_clean(project, attempt):
    try_an_edit(project, attempt)
    project["calc.py"] += b"mine = True\n"
    finish_the_tests(project)
    assert "calc.py" in left_over(project, attempt)
    assert project["calc.py"].decode() == CODE + "mine = True\n"
    assert "data/orders.csv" in project


def test_a_save_on_the_attempts_own_line_stays_and_the_rest_is_taken_back(project, attempt):
    try_an_edit(project, attempt)
    project["calc.py"] = mine = CODE.replace("= 1", "= 'mine'")
    finish_the_tests(project)
    assert left_over(project, attempt)
    assert project["calc.py"].decode() == mine
    assert "data/orders.csv" in project


def test_the_next_call_drops_an_attempt_only_once_its_process_is_dead(project, call, attempt):
    before = project.files()
    words = [sys.executable, "-c", DIES, str(project.root), attempt.id]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        assert owner.stdout.readline()
        try_an_edit(project, attempt)
        call("inspect", "list").ok()
        assert project.files() != before
        owner.kill()
    assert eventually(lambda: attempt.transactions(project.store)[0].id in call("inspect", "list").ok().text)
    assert project.files() == before
    assert not jobs.running(project.store)


def test_an_attempt_that_waits_for_the_user_stays_and_can_be_dropped_later(project, call, attempt):
    lease = Lease.take(project.store, Settings(), attempt)
    call.session.set_attempt(attempt.id)
    call("edit", "replace", path="calc.py", search="= 1", replace="= -1").ok()
    lease.release()
    project.session()("inspect", "list").ok()
    assert b"= -1" in project["calc.py"]
    assert not left_over(project, attempt)
    assert project["calc.py"].decode() == CODE


def test_an_attempt_that_was_kept_inside_another_goes_with_it(project, call, attempt):
    before = project.files()
    inner = Attempt.new(project.store, within=attempt.id)
    for each, name in ((attempt, "outer.py"), (inner, "inner.py")):
        call.session.set_attempt(each.id)
        call("edit", "create", path=name, content="x = 1").ok()
    assert not left_over(project, attempt)
    assert project.files() == before
