"""The longer workflows of typed git, and the guards that it shares with `workspace_vcs`."""

import pytest

from tests.features.commands.helpers import program
from tests.features.git.test_lines import passes
from tests.support import needs
from tests.systems import needs_bash

pytestmark = [needs_bash, needs("bwrap")]


@pytest.fixture
def call(repo):
    return repo.session(sandbox="require")


@pytest.fixture
def run(call):
    return lambda line: call("command", "run", command=line)


def commit(repo, name, text, message="Change"):
    repo[name] = text
    repo.git("add", "-f", name)
    repo.git("commit", "-qm", message)


def conflict(repo):
    repo.git("switch", "-qc", "other")
    commit(repo, "a.txt", "theirs\n")
    repo.git("switch", "-q", "main")
    commit(repo, "a.txt", "ours\n")


def test_bisect_and_a_checkout_in_a_loop(repo, run):
    for number in range(2, 7):
        commit(repo, "n.txt", f"{number}\n", f"Step {number}")
    found = passes(run("git bisect start HEAD HEAD~4 && git bisect run grep -q '[23]' n.txt; git bisect reset"))
    assert "Step 4" in found.text.partition("first bad commit")[2]
    looped = run("for c in $(git rev-list -2 HEAD); do git checkout -q $c && cat n.txt; done; git checkout -q main")
    assert "6\n5" in passes(looped).text


def test_a_scripted_rebase_and_a_pipe_into_apply(repo, run):
    commit(repo, "a.txt", "first\n", "First")
    commit(repo, "a.txt", "second\n", "Second")
    passes(run("git -c sequence.editor='sed -i 2s/pick/squash/' rebase -i HEAD~2"))
    assert repo.git("log", "--format=%s") == "First\nStart\n"
    passes(run("git show HEAD | git apply -R --index"))
    assert repo["a.txt"] == b"one\ntwo\nthree\n"


@pytest.mark.parametrize("folder", ["trees/fix", "/tmp/fix"])
def test_a_worktree_is_added_committed_in_and_removed(repo, run, folder):
    passes(run(f"git worktree add -b fix {folder} && cd {folder} && echo new >> a.txt && git commit -am Fix"))
    passes(run(f"git worktree remove {folder}"))
    assert repo.git("log", "-1", "--format=%s", "fix") == "Fix\n"
    assert len(repo.git("worktree", "list").splitlines()) == 1


def test_the_users_own_worktrees_are_not_pruned_because_the_sandbox_hides_them(repo, run, private_home):
    repo.git("worktree", "add", "-q", str(private_home / "mine"))
    run("git worktree prune").ok()
    assert ".git/worktrees/mine/index" in repo


def test_a_later_step_sees_the_exit_code_of_git(run):
    assert "code 1\n" in run("git merge nothing; echo code $?; echo end").text


def test_a_package_folder_commits_only_its_own_files(repo, below):
    below["in.txt"] = "changed\n"
    call = below.session(sandbox="require")
    assert "OUTSIDE_WORKSPACE" not in call("command", "run", command="git add -A").text
    assert call("command", "run", command="git commit -m All").data["exitCode"] == 128
    passes(call("command", "run", command="git commit -m Mine -- ."))
    assert repo.git("show", "--name-only", "--format=") == "app [x]/in.txt\n"
    assert repo.git("status", "--short") == "M  a.txt\n?? loose.txt\n"


def test_a_package_folder_is_read_without_a_plan_and_shows_only_itself(below):
    below["in.txt"] = "changed\n"
    call = below.session("plan", sandbox="require")
    text = passes(call("command", "run", command="git diff HEAD; git show; git log -p")).text
    assert "+changed" in text
    assert "OUTSIDE" not in text
    call("command", "run", command="git show HEAD:a.txt").refused("APPROVAL_REQUIRED")


def test_a_package_folder_switches_the_whole_repository(repo, below):
    repo.git("stash", "-q")
    repo.git("branch", "old")
    commit(repo, "a.txt", "newer\n")
    passes(below.session(sandbox="require")("command", "run", command="git switch old"))
    assert repo["a.txt"] == b"one\ntwo\nthree\n"


@pytest.mark.parametrize(
    ("line", "sandbox"),
    [("git merge other", "off"), ("git checkout other", "require"), ("git cherry-pick other | cat", "require")],
)
def test_an_ignored_file_is_not_overwritten(repo, line, sandbox):
    commit(repo, ".gitignore", "local.cfg\n")
    repo.git("switch", "-qc", "other")
    commit(repo, "local.cfg", "theirs\n")
    repo.git("switch", "-q", "main")
    repo["local.cfg"] = "mine\n"
    assert "local.cfg" in repo.session(sandbox=sandbox)("command", "run", command=line).text
    assert repo["local.cfg"] == b"mine\n"


def test_committed_conflict_markers_are_named(repo, run):
    conflict(repo)
    assert "conflict markers in: a.txt" in run("git merge other; git commit -am Merged").text


def test_secrets_are_neither_stashed_nor_committed_unasked(repo, run):
    repo["a.txt"], repo[".env"] = "changed\n", "hush\n"
    passes(run("git stash -u"))
    assert "hush" not in repo.git("log", "--all", "-p")
    repo.git("add", ".env")
    run("git commit -m All").refused("PROTECTED_PATH")


def test_our_own_records_are_never_staged(repo, run):
    repo["new.txt"] = "new\n"
    passes(run("git add --force . && git commit -m All"))
    passes(run("git add -f '*.json' $(echo new.txt)"))
    for line in ("git add -f .agentic", "for n in 1; do git add -fA; done"):
        assert run(line).data["exitCode"] == 128
    assert repo.git("ls-files").split() == ["a.txt", "new.txt", "src/b.py"]


def test_a_message_in_a_here_document_arrives_as_it_is(repo, run):
    passes(run("git commit --allow-empty -m \"$(cat <<'EOF'\nIt's $HOME\n\n`x`\nEOF\n)\""))
    assert repo.git("log", "-1", "--format=%B").strip() == "It's $HOME\n\n`x`"


@pytest.mark.parametrize("line", ["git restore a.txt", "git checkout HEAD -- .", "git reset --hard"])
def test_the_models_edits_may_be_discarded_but_not_with_the_users_under_them(repo, call, run, line):
    call("edit", "replace", path="a.txt", search="one", replace="1").ok()
    passes(run(line))
    repo["a.txt"] = "one\nmine\n"
    call("edit", "replace", path="a.txt", search="one", replace="1").ok()
    run(line).refused("DESTRUCTIVE_DISABLED")


def test_a_dependency_that_the_model_added_may_be_taken_back(repo, run):
    commit(repo, "package.json", "{}\n")
    program(repo, "node_modules/.bin/npm", "import time; time.sleep(1.2); open('package.json', 'a').write(' ')")
    passes(run("npm install --no-audit left-pad@latest"))
    passes(run("git checkout package.json"))


def test_the_users_work_stays_theirs_through_a_stash(repo, run):
    repo["a.txt"], repo["notes.txt"] = "mine\n", "mine\n"
    passes(run("git stash -u"))
    for line in ("git stash pop && git checkout .", "git stash drop"):
        run(line).refused("DESTRUCTIVE_DISABLED")
    passes(run("git stash pop"))
    for line in ("git checkout a.txt", "git checkout -f main", "rm notes.txt", "git clean -fd", "git checkout $x"):
        run(line).refused("DESTRUCTIVE_DISABLED")


def test_what_git_has_a_copy_of_may_be_replaced(repo, call, run):
    conflict(repo)
    repo["src/b.py"] = "mine\n"
    passes(run("git checkout other -- a.txt"))
    passes(run("git checkout HEAD -- a.txt"))
    run("git merge other").ok()
    passes(run("git checkout --theirs a.txt"))
    passes(run("git checkout --ours a.txt"))
    repo["a.txt"] = "resolved by hand\n"
    run("git checkout --theirs a.txt").refused("DESTRUCTIVE_DISABLED")


def test_commits_that_nothing_else_has_are_not_dropped(repo, run):
    conflict(repo)
    for line in ("git branch -D other", "git reset --hard HEAD~1", "git checkout -B other"):
        run(line).refused("DESTRUCTIVE_DISABLED")
    repo.git("checkout", "-q", "--detach")
    commit(repo, "a.txt", "detached\n")
    run("git switch main").refused("DESTRUCTIVE_DISABLED")
