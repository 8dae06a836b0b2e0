import hashlib
import subprocess

import pytest

from agentic_workspace.errors import Refusal
from agentic_workspace.features.git import worktrees
from tests.systems import needs_links


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_worktree_matches_the_working_tree_and_leaves_no_trace(repo, tmp_path, script):
    repo[".gitignore"] = "build/\n"
    repo["a.txt"] = "uncommitted\r\n"
    repo["new é.txt"] = repo[".env"] = repo["build/out"] = "x\n"
    (repo.root / "src/b.py").unlink()
    for hook in ("post-checkout", "reference-transaction", "post-index-change"):
        script(repo.root / ".git/hooks" / hook, f'touch "{repo.root}/ran"')
    before = everything(repo.root)
    copy = worktrees.add(repo.root, tmp_path / "runs/tree")
    status = subprocess.run(["git", "status", "-sbz"], cwd=copy, capture_output=True, encoding="utf-8").stdout
    assert status == "## HEAD (no branch)\0 M a.txt\0 D src/b.py\0?? .gitignore\0?? new é.txt\0"
    assert (copy / "a.txt").read_bytes() == b"uncommitted\r\n" and not (copy / "build").exists()
    assert worktrees.changes(tmp_path / "runs/tree") == ({}, {}, [])
    worktrees.remove(tmp_path / "runs/tree")
    assert not copy.exists() and everything(repo.root) == before


def test_changes_come_back_by_workspace_name(below, tmp_path):
    below["gone.txt"] = "gone\n"
    copy = worktrees.add(below.root, tmp_path / "tree")
    assert worktrees.root_of(tmp_path / "tree") == copy and not (tmp_path / "tree/a.txt").exists()
    for name in ("in.txt", "new.txt", ".env"):
        (copy / name).write_bytes(b"agent\n")
    (copy / "gone.txt").unlink()
    contents, expected, skipped = worktrees.changes(tmp_path / "tree")
    assert contents == {"gone.txt": None, "in.txt": b"agent\n", "new.txt": b"agent\n"} and skipped == [".env"]
    assert expected["in.txt"] == hashlib.sha256(b"inside\n").hexdigest() and expected["new.txt"] is None


@needs_links
def test_a_link_out_is_never_read(repo, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/b.py").write_text("private")
    copy = worktrees.add(repo.root, tmp_path / "tree")
    (copy / "src").rename(tmp_path / "moved")
    (copy / "src").symlink_to(tmp_path / "outside")
    found = worktrees.changes(copy)
    assert found.contents == {"src/b.py": None} and found.skipped == ["src"]
    worktrees.remove(copy)
    assert (tmp_path / "outside/b.py").exists()


def test_before_the_first_commit_and_without_a_repository(project, tmp_path):
    project["a.txt"] = "x"
    project.git("--version")
    with pytest.raises(Refusal, match="not in a git repository"):
        worktrees.add(project.root, tmp_path / "tree")
    project.git("init", "-q")
    assert (worktrees.add(project.root, tmp_path / "tree") / "a.txt").read_text() == "x"
    worktrees.remove(project.root)
    assert "a.txt" in project


def test_ignored_output_comes_back_but_installed_packages_do_not(repo, tmp_path):
    repo[".gitignore"] = "out/\nnode_modules/\n"
    copy = worktrees.add(repo.root, tmp_path / "tree")
    for name in ("out/report.txt", "node_modules/a.js"):
        (copy / name).parent.mkdir()
        (copy / name).write_bytes(b"made")
    assert worktrees.changes(tmp_path / "tree").contents == {"out/report.txt": b"made"}
