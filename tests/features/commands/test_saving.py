"""What a command destroys can be restored, or else was protected from it."""

import os
import sqlite3
from contextlib import closing

import pytest

from agentic_workspace.base.settings import Settings
from agentic_workspace.dispatch.approvals import decisions
from agentic_workspace.features.commands.jobs import Job
from agentic_workspace.features.commands.undo import attribution, listing, snapshots
from agentic_workspace.features.edits import turns
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import evidence
from agentic_workspace.store.authors import Author
from agentic_workspace.store.changes import Change, file_state
from tests.features.commands.helpers import gated, release, script
from tests.support import eventually, needs
from tests.systems import needs_bash, windows_lacks


def undo(project, **options):
    return turns.undo(Workspace(project.root), project.store, Settings(), **options)


def test_ignored_data_of_any_size_comes_back_and_builds_are_not_saved(project, call):
    project[".gitignore"] = "data/\ndist/\n"
    project["data/vendor/large.bin"], project["data/small.csv"] = os.urandom(300_000), "1,2\n"
    before = project.files()
    project["dist/app.js"] = "built"
    script(call, "import shutil; shutil.rmtree('data'); shutil.rmtree('dist')").ok()
    undo(project)
    assert project.files() == before
    turns.redo(Workspace(project.root), project.store, Settings())
    assert "data" not in project


def test_no_undo_patterns_are_left_out(project):
    project["scratch/a.txt"] = "a"
    assert "tx_" not in script(project.session(no_undo_patterns="scratch/"), "open('scratch/a.txt', 'w')").ok().text


@needs("bwrap")
@pytest.mark.parametrize("limit", ["bytes", "names"])
def test_what_cannot_be_saved_is_read_only_until_the_user_allows_it(project, call, monkeypatch, limit):
    if limit == "bytes":
        monkeypatch.setattr(snapshots.Snapshots, "budget", lambda self: 1000)
    else:
        monkeypatch.setattr(listing, "MAX_IGNORED_NAMES", 1)
    project[".gitignore"], project["data/big.bin"] = "data/", "x" * 2000
    code = "open('small.txt', 'w'); open('data/big.bin', 'w')"
    assert "without_undo" in script(call, code).text
    assert "small.txt" in project
    assert script(call, code, without_undo=True).data["status"] == "pending_approval"
    assert project["data/big.bin"]
    decisions.accept(call.session.approvals())
    assert script(call, code, without_undo=True).data["exitCode"] == 0
    assert not project["data/big.bin"]


@needs_bash
def test_a_file_that_the_line_names_is_split_from_its_hard_links(project, call, tmp_path):
    (tmp_path / "shared.js").write_text("original")
    (project.root / "node_modules/p").mkdir(parents=True)
    os.link(tmp_path / "shared.js", project.root / "node_modules/p/index.js")
    call("command", "run", command="cd node_modules && echo more | tee -a p/*.js").ok()
    assert project["node_modules/p/index.js"] == b"originalmore\n"
    assert (tmp_path / "shared.js").read_text() == "original"


def rows(project):
    with closing(sqlite3.connect(project.root / "dev.db")) as db:
        assert db.execute("pragma integrity_check").fetchone() == ("ok",)
        return db.execute("select count(*) from users").fetchone()[0]


@windows_lacks("way to replace a file that is open")
@pytest.mark.parametrize("checkpointed_since", [False, True])
def test_a_database_whose_rows_are_only_in_its_log_is_restored_whole(project, call, checkpointed_since):
    project[".gitignore"] = "dev.db*"
    opening = "import os, sqlite3; db = sqlite3.connect('dev.db', isolation_level=None); db.executescript"
    fill = "pragma journal_mode=wal; create table users(name); insert into users values (1), (2)"
    script(call, f"{opening}('{fill}'); os._exit(0)").ok()
    script(call, f"{opening}('delete from users'); os._exit(0)").ok()
    if checkpointed_since:
        assert rows(project) == 0
        call("edit", "rollback").refused("STALE")
    undo(project, force=checkpointed_since)
    assert rows(project) == 2


def test_a_log_that_appeared_since_does_not_stay_beside_an_older_database(project, call):
    with closing(sqlite3.connect(project.root / "dev.db")) as db:
        db.executescript("pragma journal_mode=wal; create table users(name); insert into users values (1)")
    script(call, "import sqlite3; db = sqlite3.connect('dev.db'); db.executescript('delete from users'); db.close()")
    project["dev.db-wal"] = "later frames"
    call("edit", "rollback").refused("STALE")
    undo(project, force=True)
    assert "dev.db-wal" not in project


def test_a_job_that_is_still_running_can_be_undone_and_outdates_a_check(project, call):
    project["notes.txt"], project["test_a.py"] = "mine", ""
    gated(project, "open('notes.txt', 'w').write('gone'); print('done', flush=True); time.sleep(60)")
    call("command", "start", command="python -u a.py", until="waiting").ok()
    call("command", "check", command="python test_a.py").ok()
    assert evidence.current(project.store).passed
    release(project)
    assert eventually(lambda: project["notes.txt"] == b"gone")
    call("inspect", "list").ok()
    assert not evidence.current(project.store).passed
    call("edit", "rollback").ok()
    assert project["notes.txt"] == b"mine"


def test_a_change_to_an_ignored_file_outdates_no_check(project, call):
    project[".gitignore"], project["test_a.py"] = "*.db", ""
    call("command", "check", command="python test_a.py").ok()
    script(call, "open('dev.db', 'w').write('x')").id("tx")
    assert evidence.current(project.store).passed


@pytest.mark.parametrize("says_yes", [False, True])
def test_undo_takes_the_edit_with_its_tests_output_and_asks_about_the_users_save(project, says_yes):
    project["calc.py"], project["chapter.md"] = "x = 1\n", "draft\n"
    gated(project, "open('report.txt', 'w').write('ok')", name="test_calc.py")
    call = project.session(reply_seconds=1)
    call("edit", "replace", path="calc.py", search="1", replace="2").ok()
    call("command", "check", command="python -u test_calc.py")
    assert eventually(lambda: "waiting" in call("command", "status").text)
    project["chapter.md"] = "draft\nmy paragraph\n"
    release(project)
    assert eventually(lambda: call("command", "status").data["status"] != "running")
    undo(project, confirm=lambda question: says_yes and "chapter.md" in question)
    assert project["calc.py"] == b"x = 1\n"
    assert "report.txt" not in project
    assert (b"my paragraph" in project["chapter.md"]) != says_yes
    assert not turns.listing(project.store)


def test_what_a_long_command_may_not_have_written_is_not_passed_over(project, call, monkeypatch):
    monkeypatch.setattr(attribution, "INSTANT_SECONDS", 0)
    call("edit", "create", path="a.py", content="x = 1\n").ok()
    script(call, "open('b' + '.py', 'w').write('y = 2')").ok()
    assert "b.py" in project.cli("undo", ok=False).stderr
    assert sorted(project.files()) == ["a.py", "b.py"]
    project.cli("undo", "--yes")
    assert sorted(project.files()) == ["a.py"]


@pytest.fixture
def branches(project):
    project["a.txt"] = "a\n"
    project.commit_all()
    project.git("switch", "-qc", "other")
    project["new.txt"] = "new\n"
    project.commit_all()
    project.git("switch", "-q", "main")


@needs_bash
@pytest.mark.parametrize("line", ["git merge other", "git switch other"])
def test_undo_of_a_move_of_head_names_the_git_command_that_it_needs(project, call, branches, line):
    start = project.git("rev-parse", "HEAD")
    call("command", "run", command=line).ok()
    refusal = call("edit", "rollback").refused("UNSUPPORTED").text
    assert "new.txt" in project
    project.git(*refusal.split("`")[1].split()[1:])
    call("edit", "rollback").ok()
    assert project.git("rev-parse", "HEAD") == start
    assert not project.git("status", "--short")


@needs_bash
def test_undo_and_redo_restore_the_index(project, branches):
    call = project.session(allow_destructive=True)
    call("command", "run", command="git mv a.txt b.txt").ok()
    moved = project.git("status", "--short")
    undo(project)
    assert not project.git("status", "--short")
    turns.redo(Workspace(project.root), project.store, Settings())
    assert project.git("status", "--short") == moved


@pytest.mark.parametrize(
    ("line", "seconds", "name", "is_its_own"),
    [
        ("sed -i s/a/b/ one.py two.py", 3, "two.py", True),
        ("sed -i s/a/b/ one.py two.py", 3, "three.py", False),
        ("ruff format .", 0.5, "three.py", True),
        ("python two.py", 3, "two.py", False),
        ("pytest two.py", 0.5, "two.py", False),
        ("python gen.py > two.py", 60, "two.py", True),
        ("python clean.py data/*.csv", 60, "data/a.csv", True),
        ("npm install left-pad", 60, "package-lock.json", True),
        ("make", 60, "notes.txt", False),
    ],
)
def test_whose_change_it_is(project, line, seconds, name, is_its_own):
    change = Change(name, file_state(b"old", None, {}), file_state(b"new", None, {}))
    judge = attribution.Attribution(project.store, Job("job_a", "run", [line]), Author(), seconds, [], set(), set())
    assert judge.doubtful({name: change}) == (set() if is_its_own else {name})


def test_a_restore_through_the_git_tool_belongs_to_its_turn(project, branches):
    project["a.txt"], call = "mine\n", project.session(allow_destructive=True)
    call.session.author = Author(turn="the only one")
    call("edit", "create", path="b.txt", content="b").ok()
    call("vcs", "checkout", paths=["a.txt"]).ok()
    undo(project)
    assert project.files() == {"a.txt": b"mine\n"}
