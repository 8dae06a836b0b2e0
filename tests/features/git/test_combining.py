"""merge, rebase, cherry-pick, revert, tag, amend and fetch; submodules and files behind a filter."""

import hashlib

import pytest


@pytest.fixture
def topic(repo):
    """A branch that changes a.txt, while main is checked out."""
    repo.git("checkout", "-qb", "topic")
    repo["a.txt"] = "topic\n"
    repo.git("commit", "-qam", "Topic")
    repo.git("checkout", "-q", "main")


@pytest.mark.parametrize("action", ["merge", "rebase", "cherry_pick"])
def test_a_conflict_is_resolved_and_gone_on_with(repo, vcs, topic, action):
    repo["a.txt"] = "main\n"
    repo.git("commit", "-qam", "Main")
    assert "a.txt" in vcs(action, ref="topic").text
    vcs(action, ref="continue").refused("INVALID_INPUT")
    repo["a.txt"] = "both\n"
    vcs("add", paths=["a.txt"]).ok()
    vcs(action, ref="continue").ok()
    assert repo.git("show", "main:a.txt") == "both\n" and "in progress" not in vcs("status").text


def test_giving_up_keeps_the_resolved_work_as_a_transaction(repo, vcs, topic):
    repo["a.txt"] = "main\n"
    repo.git("commit", "-qam", "Main")
    vcs("merge", ref="topic")
    repo["a.txt"] = "an hour's work\n"
    id = vcs("merge", ref="abort").ok().id("tx")
    assert repo["a.txt"] == b"main\n"
    repo.cli("undo", id)
    assert repo["a.txt"] == b"an hour's work\n"


def test_revert_amend_and_tag(repo, vcs, topic):
    vcs("merge", ref="topic").ok()
    vcs("revert", ref="HEAD").ok()
    repo["more.txt"] = "more\n"
    vcs("amend", message="Back", paths=["more.txt"]).ok()
    vcs("tag", ref="v1", message="First").ok()
    assert repo.git("log", "--format=%s", "v1") == "Back\nTopic\nStart\n" and repo["a.txt"].startswith(b"one")
    assert "v1" in vcs("tag").text and repo.git("show", "v1:more.txt") == "more\n"


def test_fetch_moves_no_branch_and_a_pushed_commit_is_not_amended(repo, vcs, origin):
    origin.gains("theirs.txt")
    vcs("fetch").ok()
    assert "theirs.txt" not in repo and repo.git("show", "origin/main:theirs.txt") == "theirs\n"
    assert vcs("amend", message="Other").code and repo.git("log", "--format=%s") == "Start\n"


def test_an_edit_in_a_submodule_shows_and_commits(repo, vcs, origin):
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(origin.path), "lib")
    repo.git("commit", "-qm", "Add lib")
    repo["lib/a.txt"] = "inner\n"
    assert "lib/a.txt" in vcs("status").text and "+inner" in vcs("diff").text
    vcs("commit", message="Inner", paths=["lib/a.txt"]).ok()
    assert repo.git("-C", "lib", "log", "-1", "--format=%s") == "Inner\n" and not repo.git("status", "--porcelain")


def test_a_file_in_lfs_is_changed_only_if_its_hash_is(repo, vcs):
    digest = hashlib.sha256(b"pixels").hexdigest()
    repo["a.png"] = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 6\n"
    repo[".gitattributes"] = "*.png filter=lfs\n"
    repo.commit_all()
    repo.git("config", "filter.lfs.clean", "git-lfs clean -- %f")
    repo["a.png"] = "pixels"
    assert "nothing to commit" in vcs("status").text
    repo["a.png"] = "pixelz"
    assert "a.png" in vcs("status").text


def test_a_tag_is_deleted_only_above_the_ceiling(repo, vcs):
    repo.git("tag", "v1")
    repo.session()("vcs", "tag", ref="v1", delete=True).refused("DESTRUCTIVE_DISABLED")
    assert repo.git("rev-parse", "HEAD")[:10] in vcs("tag", ref="v1", delete=True).ok().text
    assert not repo.git("tag")
    vcs("tag", ref="v1", delete=True).refused("NOT_FOUND")
