import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentic_workspace.files.walk import Sieve, walk
from agentic_workspace.files.workspace import Workspace
from tests.support import Project, needs
from tests.systems import needs_links

NAMES = ["a", "a.py", "b.log", "x/a", "x/a.py", "x/y/a.py", "x/y/b.log", "y/b", "y/x/a", "y/x/ab", "y/[a]", "y/a b"]
PART = st.sampled_from(
    ["a", "x", "y", "*", "**", "*.py", "*.log", "?", "a*", "[ab]", "[!a]*", r"\[a]", "*a*b*", "[[:alpha:]]"]
)
LINE = st.tuples(
    st.sampled_from(["", "", "!", "/", "!/"]),
    st.lists(PART, min_size=1, max_size=3).map("/".join),
    st.sampled_from(["", "", "/", " "]),
).map("".join)
RULES = st.lists(LINE, max_size=4).map("\n".join)


def walked(root, start="."):
    return sorted(name for name, _ in walk(Workspace(root), start))


@needs("git")
@settings(max_examples=100)
@given(RULES, RULES)
def test_ignore_files_mean_what_they_mean_to_git(top, nested):
    with tempfile.TemporaryDirectory() as base:
        project = Project(Path(base).resolve() / "p")
        for name in NAMES:
            project[name] = ""
        project[".gitignore"], project["x/.gitignore"] = top, nested
        for name in ("objects/keep", "refs/keep"):
            project[f".git/{name}"] = ""
        project[".git/HEAD"] = "ref: refs/heads/main\n"
        listed = subprocess.check_output(["git", "ls-files", "-oz", "--exclude-standard"], cwd=project.root, text=True)
        assert walked(project.root) == sorted(listed.split("\0")[:-1])
        assert [name for name in NAMES if Sieve(Workspace(project.root)).shows(name)] == [
            name for name in NAMES if name in listed.split("\0")
        ]


def test_only_folders_that_tools_own_are_left_out(project):
    shown = ["build/release.py", "dist/a", "vendor/a", "web/target/a"]
    for name in (*shown, "node_modules/a", "app/build/CMakeCache.txt", "target/CACHEDIR.TAG", ".agentic/a"):
        project[name] = ""
    assert walked(project.root) == shown
    assert walked(project.root, "node_modules") == ["node_modules/a"]


def test_what_git_tracks_is_shown_whatever_its_folder_is_called(project):
    project["venv/__init__.py"] = "x = 1"
    project.commit_all()
    project["node_modules/a.js"] = "x = 1"
    assert walked(project.root) == ["venv/__init__.py"]


@pytest.mark.parametrize("action", ["search", "find"])
def test_a_miss_says_what_was_skipped(project, action):
    project[".gitignore"], project["out/needle.txt"] = "out/", "needle"
    assert "out/" in project.session()("inspect", action, query="needle").ok().text


def test_agenticignore_hides_and_from_the_top_brings_back(project):
    project[".gitignore"] = "\ufeffmade/\r\n*.gen\r\n"
    project[".agenticignore"] = "!made/\n!dist/\nprivate\n.*ignore\n"
    project["src/.gitignore"] = "!private\n"
    project["src/.agenticignore"] = "old.py\n!a.gen\n"
    for name in ("made/a", "dist/a", "src/private", "src/old.py", "src/a.gen", "old.py"):
        project[name] = ""
    assert walked(project.root) == ["dist/a", "made/a", "old.py"]


@pytest.mark.parametrize(("rules", "shown"), [("*.log\n/app/made\n", ["a"]), ("*\n", ["a", "b.log", "made"])])
def test_the_repository_above_counts_unless_it_ignores_the_workspace(project, rules, shown):
    project[".git/info/exclude"], project[".gitignore"] = "", rules
    project["app/a"] = project["app/b.log"] = project["app/made"] = ""
    assert walked(project.root / "app") == shown


def test_odd_lines_neither_break_nor_stall_a_walk(project):
    project[".gitignore"] = b"[\n[z-a]\n\\\n\xff\n!\n/\n" + b"*a" * 40 + b"*b\n" + b"**/a/" * 30 + b"b\n"
    project["a" * 100] = project["a/" * 40 + "c"] = ""
    assert len(walked(project.root)) == 3


@needs_links
def test_links_are_listed_and_never_followed(project, tmp_path):
    (tmp_path / "rules").write_text("*")
    (project.root / "out").symlink_to(tmp_path)
    (project.root / ".gitignore").symlink_to(tmp_path / "rules")
    os.mkfifo(project.root / ".agenticignore")
    assert walked(project.root) == [".agenticignore", ".gitignore", "out"]
