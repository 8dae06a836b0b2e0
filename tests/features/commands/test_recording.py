import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentic_workspace.base.settings import home
from agentic_workspace.features.commands import jobs
from agentic_workspace.features.commands.undo import baselines, changes, listing, manifest, recording, snapshots
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import transactions
from tests.features.commands.helpers import gated, release, script
from tests.support import eventually
from tests.systems import needs_links, windows_lacks


def paths(project, answer):
    return transactions.get(project.store, answer.id("tx")).paths


def cached(project):
    return b"".join(path.read_bytes() for path in baselines.folder_of(project.root).rglob("*") if path.is_file())


@needs_links
def test_every_kind_of_change_is_undone(project, call):
    for name in ("edited", "gone", "tool", "old/deep/a", "swap", "数据 é"):
        project[name] = f"{name}\r\n"
    (project.root / "link").symlink_to("edited")
    before = project.files()
    code = """import os
open('edited', 'w').write('x'); os.remove('gone'); os.chmod('tool', 0o700); os.rename('old', 'new')
os.remove('link'); os.symlink('tool', 'link'); os.remove('swap'); os.makedirs('swap/in'); open('swap/in/f', 'w')
os.remove('数据 é'); os.mkfifo('pipe'); raise SystemExit(1)"""
    answer = script(call, code)
    assert len([line for line in answer.text.split("\n") if "tx_" in line]) == 1
    undone = call("edit", "rollback").ok()
    assert project.files() == before and os.readlink(project.root / "link") == "edited" and "new" not in project
    assert not os.access(project.root / "tool", os.X_OK) and "edited" in undone.text


def test_logs_dependencies_and_files_that_were_only_touched_are_no_change(project, call):
    project[".gitignore"], project["a.txt"], project["large"] = "*.log\n", "a", "x" * 100_000
    code = "import os; open('x.log', 'w'); os.mkdir('node_modules'); open('a.txt', 'w').write('a'); os.utime('large')"
    assert "tx_" not in script(call, code).text


@windows_lacks("time of last change that a program cannot set")
def test_the_users_work_between_runs_is_what_undo_goes_back_to(project, call):
    project["a.txt"] = "one"
    script(call, "pass")
    project["a.txt"], project["sub/new.txt"] = "two", "mine"
    same_size_and_time = """import os
was = os.stat('a.txt')
with open('a.txt', 'w') as file: file.write('six')
os.utime('a.txt', ns=(was.st_atime_ns, was.st_mtime_ns))"""
    assert paths(project, script(call, same_size_and_time)) == ["a.txt"]
    call("edit", "rollback").ok()
    assert project.files() == {"a.txt": b"two", "sub/new.txt": b"mine"}


def test_a_file_that_may_have_changed_within_a_tick_is_read_again(project, tmp_path, monkeypatch):
    project["a.txt"], workspace = "one", Workspace(project.root)
    frozen, lstat = os.lstat(project.root / "a.txt"), os.lstat
    monkeypatch.setattr(
        os, "lstat", lambda path, **more: frozen if str(path).endswith("a.txt") else lstat(path, **more)
    )
    monkeypatch.setattr(manifest.time, "time_ns", lambda: max(frozen.st_mtime_ns, frozen.st_ctime_ns) + 1000)
    with snapshots.opened(tmp_path / "copies") as copies:
        first = manifest.refresh(None, workspace, copies)
        project["a.txt"] = "two"
        assert copies.get(manifest.refresh(first, workspace, copies).entries["a.txt"][1]) == b"two"


def test_a_settled_tree_is_neither_walked_nor_read_again(project, tmp_path):
    project["sub/a.txt"], workspace, known = "one", Workspace(project.root), [None]
    with snapshots.opened(tmp_path / "copies") as copies:

        def unchanged():
            known.append(manifest.refresh(known[-1], workspace, copies))
            return known[-1] is known[-2]

        assert eventually(unchanged)
        project["sub/b.txt"] = "two"
        assert not unchanged() and "sub/b.txt" in known[-1].entries


def test_changed_ignore_rules_neither_create_nor_delete_files(project, call):
    project[".gitignore"], project["data/big.csv"], project["a.txt"], project["b.txt"] = "data/\n", "mine", "a", "b"
    before = project.files()
    answer = script(call, "open('.gitignore', 'w').write('*.txt'); open('b.txt', 'w')")
    assert paths(project, answer) == [".gitignore", "b.txt"]
    call("edit", "rollback").ok()
    assert project.files() == before


def test_paths_that_another_transaction_changed_are_left_out_and_it_is_recorded_once(project, call):
    gated(project, "open('made.txt', 'w')\n")
    job = project.session(reply_seconds=1)("command", "run", command="python a.py").id("job")
    assert eventually(lambda: "waiting" in jobs.tail(project.store, job, 100))
    call("edit", "create", path="notes/edit.txt", content="x").ok()
    release(project)
    assert eventually(lambda: jobs.ending_of(project.store, job))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: recording.settle(project.store, job), range(4)))
    assert paths(project, call("command", "status")) == ["made.txt"]
    assert len(transactions.recent(project.store, 9)) == 2


def in_the_store(project):
    return b"".join(path.read_bytes() for path in project.root.glob(".agentic/**/*") if path.is_file())


def test_a_secret_file_is_saved_only_in_the_users_own_folder(project):
    project[".env"] = "TOKEN=hunter2"
    script(project.session(sandbox="off"), "open('.env', 'w').write('!')").ok()
    assert b"hunter2" not in in_the_store(project) + cached(project)
    assert [path.read_text() for path in home.state_dir().rglob(".env")] == ["TOKEN=hunter2"]


def test_a_secret_in_another_file_stays_out_of_the_history(project, call):
    token = "ghp_" + "a1B2c3" * 6
    project[".gitignore"], project["local.json"] = "local.json", f'{{"token": "{token}"}}'
    script(call, "import os; os.rename('local.json', 'copy.json')").ok()
    assert token.encode() not in in_the_store(project)
    assert [token in path.read_text() for path in home.state_dir().rglob("local.json")] == [True]


def test_what_is_too_big_is_named_and_left_alone_by_undo(project, monkeypatch):
    monkeypatch.setattr(snapshots.Snapshots, "budget", lambda self: 100)
    call = project.session(sandbox="off")
    project["big.bin"], project["small.txt"] = b"x" * 101, "a"
    answer = script(call, "open('big.bin', 'w').write('y' * 200); open('small.txt', 'w')")
    assert "Too big to keep, so without undo: big.bin" in answer.text
    assert "big.bin" in call("edit", "rollback").ok().text
    assert project.files() == {"big.bin": b"y" * 200, "small.txt": b"a"}


def test_copies_that_nothing_needs_are_dropped(project, call):
    project["a.txt"] = "the first text"
    script(call, "pass")
    assert b"the first text" in cached(project)
    project["a.txt"] = "the second"
    script(call, "pass")
    assert b"the first text" not in cached(project)


def test_a_damaged_or_deleted_cache_heals(project, call):
    project["a.txt"] = "mine"
    script(call, "pass")
    (baselines.folder_of(project.root) / "copies.sqlite").write_bytes(b"rubbish" * 999)
    answer = script(call, "open('b.txt', 'w')")
    assert answer.data["exitCode"] == 0 and "not recorded" in answer.text
    for _ in range(2):
        script(call, "import os; os.remove('a.txt')")
        call("edit", "rollback").ok()
        assert project["a.txt"] == b"mine"
        shutil.rmtree(baselines.folder_of(project.root))


def test_without_a_sandbox_a_huge_workspace_runs_unrecorded_and_says_so(project, monkeypatch):
    monkeypatch.setattr(listing, "MAX_NAMES", 1)
    project["a"] = project["b"] = ""
    assert "too many files" in script(project.session(sandbox="off"), "pass").ok().text


def test_the_users_repository_is_not_touched(project, call):
    project["a.txt"] = "a"
    project.commit_all()

    def stamps():
        return {path: path.stat().st_mtime_ns for path in (project.root / ".git").rglob("*")}

    before = stamps()
    assert paths(project, script(call, "open('a.txt', 'w')")) == ["a.txt"] and stamps() == before


def test_a_repository_that_a_command_made_is_reported(call):
    assert "A .git appeared" in script(call, "import os; os.mkdir('.git')").text
    assert "A .git appeared" not in script(call, "open('a', 'w')").text


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has names of any bytes")
def test_odd_names_are_recorded_and_undone(project, call):
    project[os.fsdecode(b"caf\xe9")] = project["a\nb"] = project["back\\slash"] = "mine"
    before = project.files()
    script(call, "import os\nfor name in os.listdir():\n    os.path.isfile(name) and os.remove(name)").id("tx")
    call("edit", "rollback").ok()
    assert project.files() == before


@windows_lacks("way to delete or move a folder that is in use")
def test_an_unconfined_command_that_deletes_the_store_is_still_recorded(project):
    project["a.txt"], call = "mine", project.session(sandbox="off")
    answer = script(call, "import os, shutil; shutil.rmtree('.agentic'); os.remove('a.txt')").ok()
    assert answer.data["exitCode"] == 0
    call("edit", "rollback", transaction_id=answer.id("tx")).ok()
    assert project["a.txt"] == b"mine"


def test_one_runs_caps_keep_what_was_lost_first(project, call, monkeypatch):
    monkeypatch.setattr(changes, "MAX_NEW_PATHS", 1)
    project["z.txt"] = "mine"
    answer = script(call, "import os; os.remove('z.txt'); [open(name, 'w') for name in 'abc']")
    assert paths(project, answer) == ["a", "z.txt"] and "2 further paths" in answer.text


def test_a_run_claims_nothing_of_another_servers_edits(project, call):
    project["a.txt"], editor = "END\n", project.session()
    with ThreadPoolExecutor(1) as pool:
        edits = pool.map(
            lambda n: editor("edit", "replace", path="a.txt", search="END", replace=f"{n}\nEND"), range(150)
        )
        said = [call("command", "run", command="git --version").text for _ in range(15)]
        assert all(edit.ok() for edit in edits)
    assert not [text for text in said if "Changed" in text]


def test_a_run_that_is_settled_twice_still_says_what_it_changed(project, call, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(baselines, "forget", lambda root, id: None)
        first = script(call, "open('made.txt', 'w')")
    recording.settle(project.store, first.id("job"))
    assert call("command", "status").id("tx") == first.id("tx")
