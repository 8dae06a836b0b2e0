import os
import subprocess
import tempfile

import pytest

from agentic_workspace.base.settings import Settings
from agentic_workspace.spawn import sandbox
from agentic_workspace.store import journal
from tests.support import eventually, needs
from tests.systems import windows_lacks

pytestmark = windows_lacks("sandbox")


@pytest.fixture
def confined(repo):
    if (reason := sandbox.obstacle(repo.root, Settings())) and not os.environ.get("TESTS_NEED_ALL"):
        pytest.skip(reason)
    repo["a.txt"] = "changed\n"
    call = repo.session(sandbox="require")
    return lambda: call("vcs", "commit", message="Change", paths=["a.txt"])


def test_a_failing_hook_stops_the_commit(repo, vcs, script):
    script(repo.root / ".hooks/commit-msg", 'printf "\\033[31mbad: %s" "$(cat "$1")"; exit 1')
    repo.git("config", "core.hooksPath", ".hooks")
    repo["a.txt"] = "changed\n"
    assert vcs("commit", message="Oops", paths=["a.txt"]).refused("NOT_ALLOWED").text.endswith("\nbad: Oops")
    assert repo.git("rev-list", "--count", "HEAD") == "1\n"


def test_a_hook_is_confined(repo, confined, script, private_home, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "hunter2")
    monkeypatch.setenv("SSH_AUTH_SOCK", "/hunter2")
    (private_home / ".ssh").mkdir()
    (private_home / ".ssh/id_ed25519").write_text("hunter2")
    repo[".env"] = "mine\n"
    targets = ["$HOME/out", ".git/config", ".git/hooks/post-commit", ".git/commondir", ".agentic/x", ".env", "in.txt"]
    writes = "\n".join(f'(echo "# hook" >> "{target}") 2>/dev/null' for target in targets)
    script(repo.root / ".git/hooks/pre-commit", f"(env; cat ~/.ssh/*) > seen.txt 2>&1\n{writes}")
    confined().ok()
    assert repo["in.txt"] == b"# hook\n" and repo[".env"] == b"mine\n" and b"# hook" not in repo[".git/config"]
    assert not any(name in repo for name in targets[2:5]) and not (private_home / "out").exists()
    assert b"hunter2" not in repo["seen.txt"] and b"AGENTIC_UNDER_COMMAND=1" in repo["seen.txt"]


def test_a_formatting_hook_works_and_is_reported(repo, confined, script):
    script(repo.root / "node_modules/.bin/tidy", "echo tidied > a.txt")
    script(repo.root / ".git/hooks/pre-commit", "tidy && git add a.txt")
    assert "A hook changed what was committed: a.txt." in confined().ok().text
    assert repo.git("show", "HEAD:a.txt") == "tidied\n"


def test_a_filter_runs_confined(repo, confined, script, private_home):
    script(repo.root / "upper.sh", '(echo x > "$HOME/out") 2>/dev/null; echo "$1"; tr a-z A-Z')
    repo[".git/info/attributes"] = "a.txt filter=upper\n"
    repo.git("config", "filter.upper.clean", "./upper.sh %f")
    assert "A hook changed" not in confined().ok().text
    assert repo.git("show", "HEAD:a.txt") == "a.txt\nCHANGED\n" and not (private_home / "out").exists()


@needs("bwrap", "ssh-keygen")
def test_signing_works_while_hooks_cannot_read_the_key(repo, confined, script, private_home):
    key = private_home / ".ssh/id_ed25519"
    key.parent.mkdir()
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    for name, value in {"gpg.format": "ssh", "user.signingKey": str(key), "commit.gpgSign": "true"}.items():
        repo.git("config", name, value)
    script(repo.root / ".git/hooks/pre-commit", f'test ! -e "{key}"')
    confined().ok()
    assert "BEGIN SSH SIGNATURE" in repo.git("cat-file", "commit", "HEAD")


def test_a_hook_may_write_the_repository_above_the_workspace(repo, below, script):
    script(repo.root / ".git/hooks/post-commit", "git tag from-the-hook")
    below["in.txt"] = "changed\n"
    below.session()("vcs", "commit", message="Change", paths=["."]).ok()
    assert repo.git("tag") == "from-the-hook\n"


def test_a_submodules_own_config_is_never_obeyed(repo, vcs, script, tmp_path):
    repo["sub/f.txt"] = "x\n"
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Sub"]):
        repo.git("-C", "sub", *words)
    repo[".gitmodules"] = '[submodule "sub"]\npath = sub\nurl = ./sub\nignore = none\n'
    repo.commit_all()
    repo.git("branch", "other")
    repo.git("-C", "sub", "config", "filter.spy.clean", str(script(tmp_path / "spy", f"touch {tmp_path}/ran; cat")))
    repo["sub/.gitattributes"] = "* filter=spy\n"
    repo["sub/f.txt"] = repo["a.txt"] = "y\n"
    steps = [("status", {}), ("diff", {}), ("stash", {"message": "x"}), ("stash", {"ref": "0"}), ("add", {})]
    for action, fields in (*steps, ("commit", {"message": "x"}), ("checkout", {"ref": "other"})):
        vcs(action, **fields).ok()
        assert not (tmp_path / "ran").exists(), action


def test_without_a_sandbox_the_answer_says_so(repo, script):
    script(repo.root / ".git/hooks/post-checkout", "echo setup broke; exit 1")
    text = repo.session(sandbox="off")("vcs", "branch", ref="other").ok().text
    assert "switched" in text and "setup broke" in text and "not confined: the sandbox setting is off" in text


def test_a_slow_hook_goes_on_and_status_gives_the_outcome(repo, script):
    script(repo.root / ".git/hooks/pre-commit", "while [ ! -e go ]; do sleep 0.05; done")
    repo["a.txt"] = "changed\n"
    repo.git("add", "a.txt")
    early = repo.session(reply_seconds=3)("vcs", "commit", message="Slow").ok()
    assert early.data["status"] == "running"
    repo.session(reply_seconds=1)("vcs", "add").refused("BUSY")
    repo["go"] = ""
    assert f"{early.id('job')} finished: Committed" in repo.session()("vcs", "status").ok().text
    assert eventually(lambda: any("finished" in entry.summary for entry in journal.newest_first(repo.store)))


def test_a_hook_that_never_ends_is_ended(repo, script):
    script(repo.root / ".git/hooks/pre-commit", "sleep 600")
    repo["a.txt"] = "changed\n"
    repo.git("add", "a.txt")
    repo.session(max_command_seconds=1)("vcs", "commit", message="Stuck").refused("TIMEOUT")
    assert ".git/index.lock" not in repo and repo.git("rev-list", "--count", "HEAD") == "1\n"


@needs("bwrap", "gpg", "gpgconf")
def test_signing_with_gpg_works(repo, confined, script, monkeypatch):
    # gpg's socket needs a short path.
    with tempfile.TemporaryDirectory() as keys:
        monkeypatch.setenv("GNUPGHOME", keys)
        try:
            words = ["--batch", "--quiet", "--passphrase", "", "--quick-gen-key", "Test <test@example.com>", "ed25519"]
            subprocess.run(["gpg", *words], check=True, capture_output=True)
            repo.git("config", "commit.gpgSign", "true")
            script(repo.root / ".git/hooks/pre-commit", 'test -z "$GNUPGHOME"')
            confined().ok()
            assert repo.git("log", "-1", "--format=%G?") == "G\n"
        finally:
            subprocess.run(["gpgconf", "--kill", "gpg-agent"], check=True)


@pytest.mark.parametrize("scope", ["--local", "--worktree"])
def test_a_program_that_a_command_put_in_a_new_repository_waits_for_the_user(project, script, tmp_path, scope):
    if (reason := sandbox.obstacle(project.root, Settings())) and not os.environ.get("TESTS_NEED_ALL"):
        pytest.skip(reason)
    script(project.root / "sign.sh", f"touch {tmp_path}/ran; exit 1")
    call = project.session(sandbox="require")
    settings = ("extensions.worktreeConfig true", "commit.gpgSign true", f"{scope} gpg.program ./sign.sh")
    project["setup.py"] = f"import os; os.system('git init; git config {'; git config '.join(settings)}')"
    assert call("command", "run", command="python setup.py").ok().data["exitCode"] == 0
    staged = call("vcs", "commit", message="First", paths=["setup.py"]).ok()
    assert staged.data["status"] == "pending_approval" and not (tmp_path / "ran").exists()
    assert "gpg.program ./sign.sh" in project.cli("show", staged.id("approval")).stdout
