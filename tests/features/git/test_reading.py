import os
import sys

import pytest

from agentic_workspace.base.settings import Settings
from agentic_workspace.features.git import describe, health
from tests.systems import WINDOWS, install, needs_bash


def follow(call, answer):
    tool, arguments = answer.calls[0]
    return call.send(tool, arguments).ok()


def test_outside_a_repository_the_answer_is_init(project):
    project.git("--version")
    call = project.session()
    assert call("vcs", "status").refused("NOT_FOUND").calls == [("vcs", {"action": "init"})]
    assert describe.branch(project.root) == ""
    call("vcs", "init").ok()
    assert "already" in call("vcs", "init").ok().text
    assert call("vcs", "log").ok().text == "No commits yet."
    assert call("vcs", "status").ok().text == "On main (no commits yet): nothing to commit."
    assert "none" in call("vcs", "diff").ok().text and "no commits" in call("vcs", "branch").ok().text
    assert "no commits yet" in call("vcs", "show").refused("NOT_FOUND").text


def test_status_groups_the_files(repo, vcs):
    repo.git("mv", "src/b.py", "src/c d.py")
    repo["a.txt"] = "changed\n"
    repo["数据 é.txt"] = repo["new/deep/x.txt"] = "new\n"
    assert vcs("status").ok().text == (
        "On main: 1 staged, 1 unstaged, 2 untracked.\n"
        "staged: src/c d.py (was src/b.py)\nunstaged: a.txt\nuntracked: new/, 数据 é.txt"
    )
    assert ".agentic" not in repo


def test_a_long_status_stays_small(repo, vcs):
    for number in range(900):
        repo[f"src/file-{number}.py"] = ""
    text = vcs("status").ok().text
    assert "900 untracked" in text and " more" in text and len(text) < 3200


def test_detached_head_and_linked_worktrees(repo, vcs, tmp_path):
    repo.git("worktree", "add", "-q", "-b", "side", str(tmp_path / "linked"))
    repo.git("checkout", "-q", "--detach")
    assert vcs("status").ok().text.startswith("HEAD is detached at ")
    assert describe.branch(repo.root / "src") == f"detached at {repo.git('rev-parse', 'HEAD')[:7]}"
    repo.root = tmp_path.resolve() / "linked"
    repo["a.txt"] = "in the worktree\n"
    assert describe.branch(repo.root) == "side"
    assert " on side " in repo.session()("vcs", "commit", message="Change", paths=["."]).ok().text


def test_diff_is_compact_and_points_at_the_rest(repo, vcs):
    repo["src/b.py"] = "x = 2\n"
    repo.git("add", "src/b.py")
    assert "Nothing is unstaged. Staged changes: 1 file" in vcs("diff").ok().text
    repo["a.txt"] = b"one\ncaf\xe9\nthree\n"
    repo["fresh.txt"] = "x"
    assert vcs("diff").ok().text == (
        "Unstaged changes: 1 file, +1 -1.\n=== a.txt (+1 -1)\n@@ -1,3 +1,3 @@\n one\n-two\n+café\n three\n"
        'Untracked, so in no diff: fresh.txt\nOther changes are staged: workspace_vcs {"action":"diff","staged":true}'
    )
    assert "2 files" in vcs("diff", ref="HEAD").ok().text
    assert "1 file" in vcs("diff", ref="HEAD", paths=["*.py"]).ok().text
    assert "a.txt" in vcs("diff", paths=["a.txtt"]).refused("NOT_FOUND").text


def test_diff_names_what_has_no_lines(repo, vcs):
    repo["a.txt"] = "one\r\ntwo\r\nthree\r\n"
    repo["a b.bin"] = b"\0\1"
    repo["empty é"] = ""
    repo.git("add", "-A")
    text = vcs("diff", staged=True).ok().text
    assert "a b.bin (new, binary)" in text and "empty é (new)" in text and "line ends only" in text


def test_a_big_diff_is_paged_by_file(repo):
    for number in range(30):
        repo[f"m{number}.txt"] = "".join(f"line {line} of {number}\n" for line in range(60))
    repo.git("add", "-A")
    call = repo.session()
    first = call("vcs", "diff", staged=True).ok()
    assert len(first.text) < 6000 and all(f"m{number}.txt" in first.text for number in range(30))
    assert "+line 59" in follow(call, first).text and ".agentic" not in repo


def test_log_show_and_blame(repo):
    for number in range(3):
        repo["a.txt"] = f"one\nversion {number}\nthree\n"
        repo.git("commit", "-qam", f"Change {number}\n\nBecause.")
    call = repo.session()
    newest = call("vcs", "log", limit=2).ok()
    assert "Test: Change 2" in newest.text and "Change 0" not in newest.text
    assert follow(call, newest).text.count("Test:") == 2
    assert call("vcs", "log", paths=["src"]).ok().data["commits"] == 1
    assert call("vcs", "log", ref="HEAD~2..HEAD").ok().data["commits"] == 2
    shown = call("vcs", "show", ref="HEAD~1").ok().text
    assert "Change 1\n\nBecause." in shown and "-version 0\n+version 1" in shown
    assert "+x = 1" in call("vcs", "show", ref="HEAD~3").ok().text
    assert call("vcs", "show", ref="HEAD~3:a.txt").ok().text.endswith("1|one\n2|two\n3|three")
    assert "1|x = 1" in follow(call, call("vcs", "show", paths=["src/b.py"]).ok()).text
    repo["a.txt"] = "one\nversion 2\nmine\n"
    blamed = call("vcs", "blame", paths=["a.txt:2-3"]).ok().text.split("\n")
    assert blamed[1].endswith("Test: Change 2") and blamed[2:] == ["2|version 2", "Not committed yet", "3|mine"]
    assert "has only 3 lines" in call("vcs", "blame", paths=["a.txt:9"]).refused("INVALID_INPUT").text


@pytest.mark.parametrize(
    "fields", [{"action": "blame", "paths": ["long.txt"]}, {"action": "show", "ref": "HEAD:long.txt"}]
)
def test_paging_a_long_file_loses_no_line(repo, fields):
    repo["long.txt"] = "".join(f"this is the line with number {number}\n" for number in range(1, 401))
    repo.commit_all()
    call = repo.session()
    pages = [call.send("vcs", fields).ok()]
    while pages[-1].calls:
        pages.append(follow(call, pages[-1]))
    numbers = [line.partition("|")[0] for page in pages for line in page.text.split("\n") if "|this" in line]
    assert len(pages) > 1 and numbers == [str(number) for number in range(1, 401)]


@pytest.mark.parametrize("action", ["diff", "log", "show", "checkout", "push", "branch"])
def test_a_ref_is_never_an_option(repo, vcs, action):
    before = repo.files()
    for ref in ("--output=written", "HEAD..--output=written"):
        assert not vcs(action, ref=ref).envelope["ok"]
    assert repo.files() == before


def test_a_wrong_ref_names_the_real_ones(vcs):
    assert "Branches: main" in vcs("log", ref="nowhere").refused("NOT_FOUND").text
    assert "Send it in paths" in vcs("diff", ref="a.txt").refused("NOT_FOUND").text


def test_no_read_shows_a_secret(repo, vcs):
    secrets = [".env", "keys/my key.pem", "keys/q b/é.key" if WINDOWS else 'keys/q"\tb/é.key', "KEYS2/LOUD.PEM"]
    for name in secrets:
        repo[name] = f"hunter2 {name}\n" + "filler\n" * 20
    repo.commit_all()
    blob = repo.git("rev-parse", "HEAD:.env").strip()
    repo.git("mv", "keys/my key.pem", "plain.txt")
    repo["plain.txt"] = repo["plain.txt"] + b"hunter2 more\n"
    repo.git("add", "-A")
    repo[".env"] = "hunter2 changed\ndiff --git a/x b/x\nhunter2\n"
    shown = [vcs("diff").ok(), vcs("diff", staged=True).ok(), vcs("diff", ref="HEAD").ok(), vcs("show").ok()]
    assert all("SECRET file, not shown" in answer.text for answer in shown)
    for name in (".env", "./src/../.env", ".env:1-2"):
        shown.append(vcs("show", ref=f"HEAD:{name}").refused("PROTECTED_PATH"))
        shown.append(vcs("blame", paths=[name]).refused("PROTECTED_PATH"))
    shown += [
        vcs("show", ref=blob),
        vcs("show", ref=":.env"),
        vcs("diff", ref=f"{blob}..HEAD"),
        vcs("diff", ref="HEAD:.env"),
    ]
    assert not any("hunter2" in answer.text + str(answer.envelope) for answer in shown)


def test_nothing_outside_the_workspace_is_shown(below):
    below["in.txt"] = "changed\n"
    call = below.session()
    assert call("vcs", "status").ok().text == "On main: 1 unstaged.\nunstaged: in.txt"
    assert call("vcs", "log").ok().data["commits"] == 1
    assert "1|inside" in call("vcs", "show", ref="HEAD:in.txt").ok().text
    assert "1|changed" in call("vcs", "blame", paths=["in.txt"]).ok().text
    assert "=== in.txt" in call("vcs", "diff", paths=["*.txt"]).ok().text
    reads = [call("vcs", "diff", ref="HEAD"), call("vcs", "diff", staged=True), call("vcs", "show", ref="HEAD~1")]
    assert not any("a.txt" in answer.ok().text for answer in reads)
    call("vcs", "show", ref="HEAD:../a.txt").refused("OUTSIDE_WORKSPACE")
    call("vcs", "diff", paths=[".."]).refused("OUTSIDE_WORKSPACE")
    call("vcs", "diff", paths=[":(top)a.txt"]).refused("INVALID_INPUT" if sys.platform == "win32" else "NOT_FOUND")


def test_a_workspace_that_is_wholly_untracked(repo):
    repo["new/inner/x.txt"] = "x"
    repo.root /= "new/inner"
    assert repo.session()("vcs", "status").ok().text.endswith("untracked: x.txt")


def test_files_that_look_like_a_repository_are_not_taken_for_one(below):
    below["HEAD"] = "ref: refs/heads/fake\n"
    below["objects/x"] = below["refs/x"] = below["config"] = ""
    assert below.session()("vcs", "status").ok().data["branch"] == "main"


@needs_bash
def test_reads_run_no_configured_program_and_leave_the_index(repo, vcs, script, tmp_path):
    spy = script(tmp_path / "spy", f'echo "$@" >> {tmp_path}/ran; cat')
    repo[".gitattributes"] = "* filter=spy diff=spy\n"
    repo.commit_all()
    signed = repo.git("cat-file", "commit", "HEAD").replace("\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n\n", 1)
    (tmp_path / "commit").write_text(signed)
    repo.git("update-ref", "HEAD", repo.git("hash-object", "-w", "-t", "commit", str(tmp_path / "commit")).strip())
    keys = ["core.fsmonitor", "core.pager", "pager.log", "diff.external", "diff.spy.textconv", "diff.spy.command"]
    for key in (*keys, "filter.spy.clean", "filter.spy.smudge", "filter.spy.process", "gpg.program"):
        repo.git("config", key, str(spy))
    for key in ("log.showSignature", "filter.spy.required"):
        repo.git("config", key, "true")
    script(repo.root / ".git/hooks/post-index-change", str(spy))
    repo["a.txt"] = "ONE\ntwo\nthree\n"
    os.utime(repo.root / "src/b.py", (1, 1))
    before = repo[".git/index"], sorted((repo.root / ".git").rglob("*"))
    for action in ("status", "diff", "log", "show", "branch", "stash"):
        assert "b.py" not in vcs(action).ok().text
    vcs("blame", paths=["a.txt"]).ok()
    vcs("show", ref="HEAD:a.txt").ok()
    assert "+ONE" in vcs("commit", message="Change", paths=["."], dry_run=True).ok().text
    assert not (tmp_path / "ran").exists()
    assert (repo[".git/index"], sorted((repo.root / ".git").rglob("*"))) == before


def test_a_git_in_the_workspace_is_never_run(repo, vcs, monkeypatch):
    install(repo.root / "bin/git", f"open({str(repo.root / 'ran')!r}, 'w')")
    monkeypatch.setenv("PATH", f"{repo.root}/bin{os.pathsep}{os.environ['PATH']}")
    assert repo.serve()("vcs", "status").ok().text.startswith("On main") and "ran" not in repo


def test_a_damaged_repository_is_named(project):
    project.git("--version")
    project[".git"] = "gitdir: nowhere\n"
    assert "damaged" in project.session()("vcs", "status").refused("IO_ERROR").text
    assert health.findings(project.root, Settings())[0].level == "problem"


def test_doctor_and_the_switches(repo):
    git, gh = health.findings(repo.root, Settings())
    assert git.level == "ok" and git.text.endswith("on main.") and gh.subject == "gh"
    for switch in ("vcs_enabled", "commands_enabled"):
        assert switch in repo.session(**{switch: False})("vcs", "status").refused("NOT_ALLOWED").text


def test_paging_the_log_misses_neither_side_of_a_merge(repo, vcs):
    repo.git("branch", "side")
    for branch in ("main", "side"):
        repo.git("switch", "-q", branch)
        for number in range(7):
            repo.git("commit", "-q", "--allow-empty", "-m", f"{branch}-{number}")
    repo.git("merge", "-q", "--no-edit", "main")
    first = vcs("log").ok()
    both = first.text + vcs(**first.calls[0][1]).ok().text
    assert all(both.count(f"{branch}-{number}") == 1 for branch in ("main", "side") for number in range(7))
