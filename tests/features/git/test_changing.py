import pytest

from agentic_workspace.features.git import commits
from agentic_workspace.store import evidence


def committed(repo, ref="HEAD"):
    return repo.git("show", "--name-only", "--no-renames", "--format=", "-z", ref).split("\0")[:-1]


def staged(repo):
    return repo.git("diff", "--cached", "--name-only", "-z").split("\0")[:-1]


def test_add_leaves_out_secrets_the_store_and_other_repositories(repo, vcs):
    repo[".env"] = repo["k/id.pem"] = repo[".env.example"] = repo["-n [a].txt"] = repo["sub/.agentic/x"] = "x\n"
    repo.git("init", "-q", "vendor")
    repo["vendor/x"] = "x"
    (repo.root / "a.txt").unlink()
    text = vcs("add", paths=["."]).ok().text
    assert staged(repo) == ["-n [a].txt", ".env.example", "a.txt"]
    assert "secret files: .env, k/id.pem" in text and "other repositories: vendor/" in text
    for name in (".agentic", ".git/config", "sub/.agentic/x"):
        vcs("add", paths=[name]).refused("PROTECTED_PATH")
    assert "Warning" in vcs("add", paths=[".env"]).ok().text and ".env" in staged(repo)


def test_add_says_why_a_path_is_not_staged(repo, vcs):
    repo[".gitignore"] = "build/\n"
    repo["build/out.js"] = "x"
    assert "ignored" in vcs("add", paths=["build/out.js", ".gitignore"]).refused("NOT_ALLOWED").text
    vcs("add", paths=["missing.txt"]).refused("NOT_FOUND")
    assert vcs("add", paths=["a.txt"]).ok().text == "Nothing to stage." and staged(repo) == []


def test_a_file_can_become_a_folder(repo, vcs):
    (repo.root / "a.txt").unlink()
    repo["a.txt/inner"] = "x\n"
    vcs("commit", message="Reshape", paths=["."]).ok()
    assert repo.git("status", "--porcelain") == ""


def test_commit_takes_the_message_as_text(repo, vcs):
    repo["a.txt"] = "changed\n"
    message = "--amend $(x) `y` é\n\n# not a comment"
    way = vcs("commit", message=message).refused("INVALID_INPUT").calls[0][1]
    done = vcs(**way).ok()
    assert repo.git("log", "-1", "--format=%B").strip() == message
    assert done.data["commit"] == repo.git("rev-parse", "HEAD").strip() and "(1 file, +1 -3)" in done.text
    assert "Nothing was committed" in vcs("commit", message="Again").ok().text
    vcs("commit").refused("INVALID_INPUT")


def test_commit_with_paths_leaves_other_staged_work(repo, vcs):
    repo["a.txt"] = "the user's\n"
    repo.git("add", "a.txt")
    repo["new.txt"] = "new\n"
    (repo.root / "src/b.py").unlink()
    vcs("commit", message="Only these", paths=["new.txt", "src/b.py"]).ok()
    assert committed(repo) == ["new.txt", "src/b.py"] and staged(repo) == ["a.txt"]


def test_commit_without_paths_takes_the_index_as_it_is(repo, vcs):
    repo["a.txt"] = "staged\n"
    repo.git("add", "a.txt")
    repo["a.txt"] = "later\n"
    vcs("commit", message="Staged").ok()
    assert repo.git("show", "HEAD:a.txt") == "staged\n"


def test_nothing_outside_the_workspace_is_staged_or_committed(repo, below):
    below["new.txt"] = "new\n"
    call = below.session()
    call("vcs", "add").ok()
    below["new.txt"] = "newer\n"
    assert "1 other file" in call("vcs", "commit", message="Add").refused("NOT_ALLOWED").text
    call("vcs", "add", paths=["new.txt"]).ok()
    call("vcs", "commit", message="Add").ok()
    assert committed(repo) == ["app [x]/new.txt"] and staged(repo) == ["a.txt"]


def test_an_approval_shows_the_commit_and_is_bound_to_it(repo):
    repo["new.txt"] = "reviewed text\n"
    repo[".env"] = "hunter2\n"
    call = repo.session("manual")
    fields = {"message": "Add it", "paths": ["new.txt", ".env"]}
    first = call("vcs", "commit", **fields).ok().id("approval")
    record = repo[f".agentic/approvals/{first}.json"].decode()
    assert "+reviewed text" in record and "secret files: .env" in record and "hunter2" not in record
    assert staged(repo) == []
    repo.cli("accept", first)
    repo["new.txt"] = "swapped  text\n"
    assert call("vcs", "commit", **fields).ok().id("approval") != first
    repo["new.txt"] = "reviewed text\n"
    assert call("vcs", "commit", **fields).ok().text.startswith("Committed")


def test_a_change_between_the_gate_and_the_run_stops_it(repo, vcs, monkeypatch):
    repo["a.txt"] = "shown\n"
    real = commits.commit

    def then_edit(*arguments):
        change = real(*arguments)
        repo["a.txt"] = "other\n"
        return change

    monkeypatch.setattr(commits, "commit", then_edit)
    vcs("commit", message="Change", paths=["."]).refused("STALE")
    assert repo.git("rev-list", "--count", "HEAD") == "1\n" and staged(repo) == []


def test_changes_are_gated_and_listings_are_not(repo):
    repo["a.txt"] = "changed\n"
    call = repo.session("plan")
    for action, fields in {"add": {}, "branch": {"ref": "x"}, "stash": {"message": "x"}}.items():
        call("vcs", action, **fields).refused("APPROVAL_REQUIRED")
    assert "* main" in call("vcs", "branch").ok().text and "No stashes" in call("vcs", "stash").ok().text
    repo.session(denied_commands="git add")("vcs", "add").refused("NOT_ALLOWED")


def test_an_unknown_author_is_explained(repo, vcs, private_home):
    (private_home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    repo["a.txt"] = "changed\n"
    assert "user.name" in vcs("commit", message="x", paths=["."]).refused("UNAVAILABLE").text


def test_a_held_index_is_busy(repo, vcs):
    repo["a.txt"] = repo[".git/index.lock"] = "x"
    vcs("status").ok()
    vcs("add").refused("BUSY")


def test_the_ceiling(repo):
    repo.git("branch", "other", repo.git("commit-tree", "-m", "Only here", "HEAD^{tree}").strip())
    repo["a.txt"] = "stashed\n"
    repo.git("stash", "-q")
    repo["a.txt"] = "changed\n"
    call = repo.session()
    call("vcs", "checkout", paths=["a.txt"]).refused("DESTRUCTIVE_DISABLED")
    call("vcs", "branch", ref="other", delete=True).refused("DESTRUCTIVE_DISABLED")
    call("vcs", "stash", ref="drop").refused("DESTRUCTIVE_DISABLED")
    call("vcs", "checkout", ref="other").ok()  # git carries the change along.
    assert call("vcs", "branch", ref="fix/é").ok().data["branch"] == "fix/é"
    assert "new branch" in call("vcs", "checkout", ref="second-try").ok().text
    assert repo.git("branch", "--show-current") == "second-try\n" and repo["a.txt"] == b"changed\n"


@pytest.mark.parametrize("slip", ["mian", "master", "abc1234", "v1.2", "a.txt", "HEAD~9", "two words"])
def test_a_slip_does_not_become_a_branch(repo, vcs, slip):
    vcs("checkout", ref=slip).refused("NOT_FOUND")


def test_checkout_never_overwrites_uncommitted_or_ignored_work(repo, vcs):
    vcs("branch", ref="other").ok()
    repo["local.cfg"] = repo["a.txt"] = "theirs\n"
    vcs("commit", message="Other", paths=["."]).ok()
    assert "changed 2 files: a.txt, local.cfg" in vcs("checkout", ref="main").ok().text
    repo[".git/info/exclude"] = "local.cfg\n"
    for name in ("local.cfg", "a.txt"):
        repo[name] = "mine\n"
        vcs("checkout", ref="other").refused("STALE")
        assert repo[name] == b"mine\n"
        (repo.root / name).unlink()
    repo.git("restore", ".")
    assert vcs("checkout", ref="-").ok().data["branch"] == "other"
    assert "detached" in vcs("checkout", ref="HEAD~1").ok().text


def test_restoring_files_can_be_undone(repo, vcs):
    repo["a.txt"] = repo["untracked.txt"] = "hours of work\n"
    (repo.root / "src/b.py").unlink()
    before = repo.files()
    evidence.ran(repo.store, evidence.CheckRun("pytest", 0, "pytest", []), "")
    transaction = vcs("checkout", paths=["."]).ok().id("tx")
    assert not evidence.current(repo.store).passed
    assert repo.git("status", "--porcelain") == "?? untracked.txt\n"
    repo.session()("edit", "rollback", transaction_id=transaction).ok()
    assert repo.files() == before


def test_a_protected_file_is_not_restored(repo, vcs):
    repo[".env"] = "old\n"
    repo.commit_all()
    repo[".env"] = "new\n"
    vcs("checkout", ref="HEAD", paths=["."]).refused("PROTECTED_PATH")
    assert repo[".env"] == b"new\n"


def test_deleting_a_branch_guards_its_commits(repo, vcs):
    vcs("branch", ref="other").ok()
    repo.git("commit", "-q", "--allow-empty", "-m", "Only here")
    vcs("branch", ref="other", delete=True).refused("INVALID_INPUT")
    vcs("branch", ref="main").refused("ALREADY_EXISTS")
    assert "still on other" in vcs("branch", ref="old", base="HEAD~1").ok().text
    vcs("branch", ref="old", delete=True).ok()
    commit = repo.git("rev-parse", "HEAD")[:10]
    vcs("checkout", ref="main").ok()
    assert not vcs("branch", ref="other", delete=True).refused("NOT_ALLOWED").calls
    assert commit in vcs("branch", ref="other", delete=True, force=True).ok().text and repo.git("branch") == "* main\n"


def test_a_stash_comes_back_whole(repo, vcs):
    repo[".env"] = "old\n"
    repo.commit_all()
    repo["a.txt"] = repo["new.txt"] = repo[".env"] = "changed\n"
    repo.git("rm", "-q", "src/b.py")
    before = repo.files()
    assert "Left in place: .env" in vcs("stash", message="-p half", paths=["."]).ok().text
    assert repo.git("status", "--porcelain") == " M .env\n"
    assert "stash@{0} On main: -p half" in vcs("stash").ok().text
    vcs("stash", ref="7").refused("NOT_FOUND")
    vcs("stash", ref="-p half").ok()
    assert repo.files() == before and repo.git("stash", "list") == ""


def test_a_stash_below_the_top_leaves_the_rest(repo, below):
    below["in.txt"] = "changed\n"
    before, call = repo.files(), below.session()
    call("vcs", "stash", message="Half").ok()
    assert below["in.txt"] == b"inside\n" and repo["a.txt"] == b"OUTSIDE staged\n"
    assert "a.txt" not in call("vcs", "stash", ref="pop").ok().text
    assert {name: data for name, data in repo.files().items() if ".agentic" not in name} == before


def test_a_conflict_keeps_the_stash_and_stops_commits(repo, vcs):
    repo["a.txt"] = "stashed\n"
    vcs("stash", ref="push").ok()
    repo["a.txt"] = "committed\n"
    vcs("commit", message="Change", paths=["a.txt"]).ok()
    assert "conflicts in 1 file" in vcs("stash", ref="pop").ok().text and repo.git("stash", "list")
    assert "conflicted: a.txt" in vcs("status").ok().text and "<<<<<<<" in vcs("diff").ok().text
    way = vcs("commit", message="Merge").refused("INVALID_INPUT").calls[0][1]
    assert "conflict markers in: a.txt" in vcs(**way).ok().text
    repo["a.txt"] = "both\n"
    vcs(**way).ok()
    vcs("commit", message="Merge").ok()


def test_unstaging_changes_no_file_and_is_not_destructive(repo):
    repo["a.txt"] = repo["é [new].txt"] = "staged\n"
    repo.git("rm", "-q", "src/b.py")
    repo.git("add", "-A")
    repo["a.txt"] = "later\n"
    before, call = repo.files(), repo.session()
    repo.session("plan")("vcs", "checkout", staged=True).refused("APPROVAL_REQUIRED")
    call("vcs", "checkout", staged=True, paths=["a.txt"], ref="main").refused("INVALID_INPUT")
    call("vcs", "checkout", staged=True, paths=["missing.txt"]).refused("NOT_FOUND")
    assert call("vcs", "checkout", staged=True, paths=["a.txt"]).ok().text.startswith("Unstaged 1 file: a.txt")
    assert staged(repo) == ["src/b.py", "é [new].txt"]
    call("vcs", "checkout", staged=True).ok()
    assert staged(repo) == [] and repo.files() == before
    assert "Nothing is staged" in call("vcs", "checkout", staged=True).ok().text


def test_unstaging_before_the_first_commit(project):
    project["a.txt"] = "x"
    project.git("init", "-q")
    project.git("add", "a.txt")
    project.session()("vcs", "checkout", staged=True).ok()
    assert project.git("status", "--porcelain") == "?? a.txt\n"


def test_unstaging_below_the_top_leaves_the_rest(repo, below):
    below["in.txt"] = "changed\n"
    repo.git("add", "-u")
    below.session()("vcs", "checkout", staged=True).ok()
    assert staged(repo) == ["a.txt"]


def test_a_stash_that_the_message_names_is_the_one_taken(repo, vcs):
    for name in ("first", "second", "third"):
        repo["a.txt"] = name
        vcs("stash", ref=f"save {name}").ok()
    vcs("stash", message="fourth", delete=True).refused("NOT_FOUND")
    vcs("stash", message="first", delete=True).ok()
    vcs("stash", ref="pop", message="second").ok()
    assert repo["a.txt"] == b"second" and repo.git("stash", "list") == "stash@{0}: On main: third\n"


def test_a_staged_rename_is_stashed_by_its_names(repo, vcs):
    repo.git("mv", "a.txt", "c.txt")
    before = repo.files()
    vcs("stash", message="Rename", paths=["a.txt", "c.txt"]).ok()
    assert repo.git("status", "--porcelain") == ""
    vcs("stash", message="pop").ok()
    assert repo.files() == before
