"""git, as it is typed into `workspace_command`."""

import pytest

from tests.support import needs
from tests.systems import needs_bash

pytestmark = [needs_bash, needs("bwrap")]


@pytest.fixture
def run(repo):
    call = repo.session(sandbox="require")
    return lambda line: call("command", "run", command=line)


def passes(answer):
    assert answer.ok().data["exitCode"] == 0, answer.text
    return answer


def test_a_branch_is_made_committed_on_and_merged(repo, run):
    passes(run("git checkout -b topic && echo new > n.txt && git add -A && git commit -m 'Add n' | tail -1"))
    passes(run("git checkout main && git merge --no-ff topic -m Merge && git tag v1"))
    assert repo.git("log", "--format=%s", "-2", "--topo-order", "v1") == "Merge\nAdd n\n" and "n.txt" in repo
    passes(run("git branch -D topic"))


def test_no_other_program_in_the_line_can_write_the_repository(repo, run):
    assert run("git tag v1; touch .git/planted; git tag v2").ok().data["exitCode"] == 0
    assert ".git/planted" not in repo and repo.git("tag") == "v1\nv2\n"


def test_a_program_that_shares_a_loop_with_git_cannot_write_the_config_or_a_hook(repo, run, tmp_path):
    repo.git("worktree", "add", "-q", "inner")
    names = ["config", "hooks/pre-commit", "commondir", "worktrees/inner/commondir", "worktrees/inner/config.worktree"]
    before = {name: f".git/{name}" in repo and repo[f".git/{name}"] for name in names}
    run(f"for name in {' '.join(names)}; do git tag v$RANDOM; echo '#' >> .git/$name; done").ok()
    assert repo.git("tag")
    assert {name: f".git/{name}" in repo and repo[f".git/{name}"] for name in names} == before


@pytest.mark.parametrize(
    "line",
    [
        "git config core.hooksPath hooks",
        "git config --global user.name X",
        "git config alias.st '!touch x'",
        "git remote add evil 'ext::sh -c x'",
        "git push --receive-pack=x origin",
    ],
)
def test_nothing_names_a_program_in_the_config(repo, run, line):
    before = repo[".git/config"]
    run(line).refused("NOT_ALLOWED")
    assert repo[".git/config"] == before


def test_a_plain_key_can_be_set(repo, run):
    passes(run("git config user.name Tester"))
    assert repo.git("config", "--local", "user.name") == "Tester\n"


def test_a_read_needs_no_plan_and_shows_no_secret(repo):
    repo[".env"] = "word\n"
    repo.commit_all()
    repo[".env"], repo["a.txt"] = "hush\n", "changed\n"
    call = repo.session("plan")
    text = passes(call("command", "run", command="git diff | head -50")).text
    assert "+changed" in text and "hush" not in text
    for line in ("git commit -m x", "git diff > out", "git show HEAD:.env"):
        call("command", "run", command=line).refused("APPROVAL_REQUIRED")


def test_a_push_waits_for_its_own_approval_which_is_bound_to_the_commits(repo, origin):
    call = repo.session("manual")
    repo.git("commit", "--allow-empty", "-qm", "Seen")
    repo.cli("accept", call("command", "run", command="git push origin main").id("approval"))
    repo.git("commit", "--allow-empty", "-qm", "Unseen")
    repo.cli("accept", call("command", "run", command="git push origin main").id("approval"))
    assert origin.git("log", "-1", "--format=%s") == "Start"
    passes(call("command", "run", command="git push origin main"))
    assert origin.git("log", "-1", "--format=%s") == "Unseen"


@pytest.mark.parametrize("as_line", [True, False])
def test_committing_everything_leaves_installed_packages_and_secrets_out(repo, run, vcs, as_line):
    for name in ("py311/pyvenv.cfg", "py311/lib/x.py", "web/node_modules/x/index.js", ".env", "new.py"):
        repo[name] = "x\n"
    run("git add -A && git commit -m All") if as_line else vcs("commit", message="All", paths=["."])
    assert repo.git("show", "--name-only", "--format=") == "new.py\n"


def test_a_clone_lands_in_a_new_project(project, tmp_path, private_home):
    source = type(project)(private_home / "source")
    source["a.txt"] = "cloned\n"
    source.commit_all()
    call = project.session(sandbox="off")
    passes(call("command", "run", command=["git", "clone", str(source.root), "."]))
    assert project.files() == {"a.txt": b"cloned\n"} and not project.git("status", "--porcelain")


def test_input_that_one_part_of_a_line_has_had_is_not_given_to_a_later_one(repo):
    repo["ask.py"] = "import sys\nprint('ask', sys.argv[1], flush=True)\nprint(sys.argv[1], 'got', input())"
    call = repo.session(sandbox="require")
    call("command", "start", command="python ask.py A && git tag v1 && python ask.py B", until="ask A").ok()
    assert "A got yes" in call("command", "send", input="yes", until="ask B").ok().text
    assert "B got no" in call("command", "send", input="no", until="B got").ok().text


def test_git_may_remove_and_move_only_what_the_model_made(repo):
    call = repo.session()
    for name in ("one.txt", "two.txt"):
        call("edit", "create", path=name, content=name).ok()
    repo.commit_all()
    call("command", "run", command="git rm one.txt").ok()
    call("command", "run", command="git mv two.txt three.txt").ok()
    for line in ("git rm a.txt", "git rm '*.txt'", "git mv a.txt b.txt"):
        call("command", "run", command=line).refused("DESTRUCTIVE_DISABLED")
    assert "a.txt" in repo and "three.txt" in repo and "one.txt" not in repo
