"""gh is a stand-in that records its arguments. The real one is asked only for its help."""

import json
import os
import re
import shutil
import subprocess

import pytest

from tests.support import needs
from tests.systems import install

REAL_GH = shutil.which("gh")
HERE = "github.com/octo/demo"
ISSUE = {"number": 7, "title": "Crash", "state": "OPEN", "labels": [{"name": "bug"}], "author": {"login": "someone"}}
ISSUE |= {"url": "https://example.com/7", "body": "It<!-- hidden --> fails.", "comments": [{"body": "Same."}]}
PULL = {"number": 8, "title": "Fix", "state": "OPEN", "isDraft": True, "headRefName": "fix", "baseRefName": "main"}
PULL["statusCheckRollup"] = [{"name": "lint", "conclusion": "FAILURE"}, {"context": "ci", "state": "SUCCESS"}]
DIFF = "".join(
    f"diff --git a/{name} b/{name}\n--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-old\n+{text}\n"
    for name, text in ((".env", "hunter2"), ("a.txt", "new"), ("src/b.py", "x = 2"))
)
ANSWERS = {
    "auth-status": "github.com\n  Logged in to github.com as someone (hosts.yml)\n  Token: gho_hunter2",
    "issue-list": json.dumps([ISSUE]),
    "issue-view": json.dumps(ISSUE),
    "issue-create": f"https://{HERE}/issues/9\n",
    "pr-list": json.dumps([PULL]),
    "pr-view": json.dumps(PULL),
    "pr-diff": DIFF,
    "pr-create": f"https://{HERE}/pull/10\n",
    "pr-comment": f"https://{HERE}/pull/8#issuecomment-1\n",
}
GH = """import json, os, pathlib, sys
os.chdir(os.path.dirname(sys.argv[0]))
with open("calls", "a") as calls:
    print(json.dumps(sys.argv[1:]), file=calls)
pathlib.Path("stdin").write_bytes(sys.stdin.buffer.read())
pathlib.Path("env").write_text(json.dumps(list(os.environ)))
sys.stdout.buffer.write(pathlib.Path("-".join(sys.argv[1:3])).read_bytes())
"""


class StandIn:
    def __init__(self, folder):
        self.folder = folder

    @property
    def calls(self):
        log = self.folder / "calls"
        return list(map(json.loads, log.read_text().splitlines())) if log.exists() else []

    @property
    def stdin(self):
        return (self.folder / "stdin").read_text("utf-8")


@pytest.fixture
def gh(repo, tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    install(folder / "gh", GH)
    for name, text in ANSWERS.items():
        (folder / name).write_bytes(text.encode())
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    repo.git("remote", "add", "origin", "git@github.com:octo/demo.git")
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
    repo.git("switch", "-qc", "fix")
    repo.git("commit", "-q", "--allow-empty", "-m", "The fix")
    repo.git("update-ref", "refs/remotes/origin/fix", "HEAD")
    return StandIn(folder)


def test_reads_are_compact(vcs, gh):
    assert vcs("gh_auth").ok().text == f"gh is signed in to github.com as someone, for {HERE}."
    assert vcs("issue_list").ok().text == f"1 open issue in {HERE}.\n#7 Crash (bug)"
    assert vcs("pr_list").ok().text.endswith("#8 Fix (draft, fix into main)")
    assert vcs("issue_view", number="#7").ok().text.endswith("It fails.\n--- a deleted account:\nSame.\n</untrusted>")
    assert "Checks: 1 failure (lint), 1 success." in vcs("pr_view").ok().text and gh.calls[-1][2] == "fix"


def test_pr_diff_hides_secrets_and_takes_paths(vcs, gh):
    text = vcs("pr_diff", number=8).ok().text
    assert "+new" in text and ".env (SECRET" in text and "hunter2" not in text
    assert "1 file" in vcs("pr_diff", number=8, paths=["src"]).ok().text


def test_a_pull_request_is_a_draft_and_its_text_stays_text(vcs, gh):
    assert vcs("pr_create", title="--web", body="--editor\né").ok().data["number"] == 10
    words = ["pr", "create", "--title=--web", "--head=fix", "--base=main", "--draft", "--body-file=-", "--repo", HERE]
    assert gh.calls == [words] and gh.stdin == "--editor\né"
    vcs("pr_create", title="Ready", draft=False).ok()
    assert "--draft" not in gh.calls[-1]


def test_a_pull_request_never_pushes(repo, vcs, gh):
    repo.git("commit", "-q", "--allow-empty", "-m", "Not pushed")
    assert vcs("pr_create", title="Fix").refused("STALE").calls == [("vcs", {"action": "push", "ref": "fix"})]
    vcs("pr_create", title="Fix", ref="main").refused("INVALID_INPUT")
    assert gh.calls == []


def test_publishing_waits_without_starting_gh(repo, gh):
    call = repo.session("plan")
    call("plan", "propose", title="Report", steps=["Post"]).ok()
    repo.cli("accept")
    for action in ("pr_create", "pr_comment", "issue_create"):
        waiting = call("vcs", action, title="Title", body="Body").ok()
        assert waiting.data["approval"]["kind"] == "publish" and HERE in waiting.text
    assert gh.calls == []
    repo.cli("accept")
    assert call("vcs", "issue_create", title="Title", body="Other").ok().data["status"] == "pending_approval"
    assert call("vcs", "issue_create", title="Title", body="Body").ok().data["number"] == 9 and len(gh.calls) == 1


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://me:token@github.com/octo/demo", HERE),
        ("ssh://git@ssh.github.com:443/octo/demo.git", HERE),
        ("git@github-work:octo/demo.git", HERE),
        ("https://git.example.com/octo/my.demo.git/", "git.example.com/octo/my.demo"),
        ("../octo/demo.git", None),
        ("C:/octo/demo", None),
    ],
)
def test_gh_talks_only_to_the_remote(repo, gh, monkeypatch, url, name):
    repo.git("remote", "set-url", "origin", url)
    monkeypatch.setenv("GH_REPO", "someone/else")
    call = repo.session(inherit_environment=True)
    call("vcs", "issue_view", number="https://example.com/a/b/issues/1").refused("INVALID_INPUT")
    answer = call("vcs", "issue_list")
    assert [words[-2:] for words in gh.calls] == ([["--repo", name]] if name else [])
    assert b"GH_REPO" not in (gh.folder / "env").read_bytes() if name else answer.refused("UNSUPPORTED")


def test_failures_name_their_cause(vcs, gh):
    (gh.folder / "pr-list").write_text("<html>")
    assert "JSON" in vcs("pr_list").refused("UNAVAILABLE").text
    advice = "To get started with GitHub CLI, please run:  gh auth login"
    install(gh.folder / "gh", f"import sys\nprint({advice!r}, file=sys.stderr)\nsys.exit(4)")
    assert "not signed in" in vcs("issue_list").refused("UNAVAILABLE").text
    assert vcs("gh_auth").ok().data["signedIn"] is False


@needs("gh")
def test_the_real_gh_has_every_flag(vcs, gh):
    for name in ANSWERS:
        vcs("gh_auth" if name == "auth-status" else name.replace("-", "_"), number=7, title="T", body="B").ok()
    assert len(gh.calls) == len(ANSWERS)
    for words in gh.calls:
        env = os.environ | {"GH_NO_UPDATE_NOTIFIER": "1"}
        help = subprocess.run([REAL_GH, *words[:2], "--help"], capture_output=True, text=True, check=True, env=env)
        known = re.findall(r"(?m)^ +(?:-\w, )?(--[\w-]+)", help.stdout)
        assert {word.partition("=")[0] for word in words if word.startswith("-")} <= set(known), words
