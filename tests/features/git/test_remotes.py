import pytest

from agentic_workspace.base.texts.display import without_passwords


def commit(repo, name, text="mine\n"):
    repo[name] = text
    repo.commit_all()
    return repo.git("rev-parse", "HEAD").strip()


def test_pull_only_fast_forwards(repo, vcs, origin):
    assert "already has all" in vcs("pull").ok().text
    repo.git("config", "branch.main.mergeOptions", "--no-ff")
    origin.gains("theirs.txt")
    assert "Pulled 1 commit from origin/main into main; changed 1 file: theirs.txt" in vcs("pull").ok().text
    assert repo.git("rev-parse", "HEAD").strip() == origin.git("rev-parse", "main")
    origin.gains("more.txt")
    mine = commit(repo, "mine.txt")
    assert "only fast-forwards" in vcs("pull", ref="origin/main").refused("STALE").text
    assert repo.git("rev-parse", "HEAD").strip() == mine
    assert "1 commit ahead of and 1 commit behind origin/main" in vcs("status").ok().text


def test_pull_keeps_an_ignored_file(repo, vcs, origin):
    repo[".git/info/exclude"] = ".env\n"
    repo[".env"] = "mine\n"
    origin.gains(".env")
    vcs("pull").refused("STALE")
    assert repo[".env"] == b"mine\n"


def test_push_sends_one_branch_and_nothing_else(repo, vcs, origin):
    repo.git("config", "push.followTags", "true")
    repo.git("config", "remote.origin.mirror", "true")
    vcs("branch", ref="feature").ok()
    mine = commit(repo, "mine.txt")
    repo.git("tag", "-am", "Private", "v1")
    assert "1 new commit" in vcs("push").ok().text
    assert origin.git("for-each-ref", "--format=%(refname)").split() == ["refs/heads/feature", "refs/heads/main"]
    assert origin.git("rev-parse", "feature") == mine and "level with origin/feature" in vcs("status").ok().text
    assert "already has" in vcs("push", ref="origin").ok().text
    vcs("push", ref="v1").ok()
    assert origin.git("tag") == "v1"
    repo.git("switch", "-q", "main")
    repo.git("branch", "-qD", "feature")
    assert vcs("checkout", ref="feature").ok().data.items() >= {"branch": "feature", "commit": mine}.items()


def test_a_push_is_staged_under_a_plan_and_bound_to_commit_and_address(repo, origin, tmp_path):
    commit(repo, ".env", "hunter2\n")
    repo.git("rm", "-q", ".env")
    approved = commit(repo, "mine.txt")
    call = repo.session("plan")
    call("plan", "propose", title="Ship", steps=["Push"]).ok()
    repo.cli("accept")
    first = call("vcs", "push").ok().id("approval")
    record = repo[f".agentic/approvals/{first}.json"].decode()
    assert all(text in record for text in ("origin.git", "2 new commits", "+mine", "secret files: .env."))
    assert "hunter2" not in record and "NOT shown" not in record
    repo.cli("accept", first)
    commit(repo, "later.txt")
    assert call("vcs", "push").ok().id("approval") != first
    repo.git("reset", "-q", "--hard", approved)
    repo.git("config", "remote.origin.pushurl", str(tmp_path / "elsewhere.git"))
    assert call("vcs", "push").ok().id("approval") != first
    repo.git("config", "--unset", "remote.origin.pushurl")
    assert origin.git("rev-parse", "main") != approved
    assert call("vcs", "push").ok().text.startswith("Pushed") and origin.git("rev-parse", "main") == approved


def test_a_forced_push_replaces_only_what_was_shown(repo, vcs, origin):
    origin.gains("theirs.txt")
    mine = commit(repo, "mine.txt")
    assert vcs("push").refused("STALE").calls == [("vcs", {"action": "pull"})]
    repo.session()("vcs", "push", force=True).refused("DESTRUCTIVE_DISABLED")
    vcs("push", force=True).refused("STALE")
    repo.git("fetch", "-q")
    assert "REMOVED from the remote:" in vcs("push", force=True, dry_run=True).ok().text
    vcs("push", force=True).ok()
    assert origin.git("rev-parse", "main") == mine


@pytest.mark.parametrize("ref", ["+main", ":main", "main:other", "--mirror", "refs/heads/*"])
def test_a_refspec_is_refused(vcs, origin, ref):
    vcs("push", ref=ref).refused("INVALID_INPUT")
    vcs("pull", ref=ref).refused("INVALID_INPUT")


def test_only_a_configured_remote_outside_the_workspace_is_used(repo, vcs, tmp_path):
    assert "no remote" in vcs("push").refused("NOT_FOUND").text
    repo.git("remote", "add", "inner", "./inner.git")
    assert "one of: inner" in vcs("push", remote=str(tmp_path)).refused("NOT_FOUND").text
    vcs("push").refused("NOT_ALLOWED")
    repo.git("remote", "set-url", "inner", str(tmp_path / "gone.git"))
    vcs("pull").refused("UNAVAILABLE")


def test_a_pre_push_hook_gets_its_input_and_can_refuse(repo, vcs, origin, script):
    script(repo.root / ".git/hooks/pre-push", 'read a b c d; echo "no $c on $1"; exit 1')
    mine = commit(repo, "mine.txt")
    assert "no refs/heads/main on origin" in vcs("push").refused("NOT_ALLOWED").text
    assert origin.git("rev-parse", "main") != mine


def test_passwords_in_addresses_are_not_shown(repo, vcs):
    repo.git("remote", "add", "origin", "https://me:hunter2@git.invalid/a/b.git")
    assert "origin (https://git.invalid/a/b.git)" in vcs("push", dry_run=True).ok().text
    assert without_passwords("https://token@h/x ssh://git@h/y ssh://a:b@h") == "https://h/x ssh://git@h/y ssh://h"


@pytest.mark.parametrize("action", ["commit", "pull", "push"])
def test_an_approval_names_the_programs_that_run_unconfined(repo, origin, action):
    repo["a.txt"] = "changed\n"
    call = repo.session("manual")
    first = call("vcs", action, message="Change", paths=["."]).ok().id("approval")
    repo.git("config", "core.sshCommand", "./my-ssh")
    second = call("vcs", action, message="Change", paths=["."]).ok().id("approval")
    assert second != first and b"core.sshcommand ./my-ssh" in repo[f".agentic/approvals/{second}.json"]
