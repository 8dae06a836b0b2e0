"""Reading outside the workspace, and making a missing `.env` file."""

import json
import sys

import pytest

from agentic_workspace.apps.slash import slash
from tests.support import needs


def test_the_standard_library_and_installed_packages_are_readable(project):
    call = project.session("plan")
    assert "def dumps" in call("inspect", "search", query="def dumps", path=json.__path__[0]).ok().text
    assert "JSONDecoder" in call("inspect", "outline", path=json.decoder.__file__).ok().text
    assert "decoder.py" in call("inspect", "list", path=json.__path__[0]).ok().text
    answer = call("inspect", "read", path=pytest.__file__, end_line=3).ok()
    assert answer.text.startswith(pytest.__file__)


def test_add_dir_opens_a_folder_for_reading_only_and_without_its_secrets(project):
    project["../other/a.py"], project["../other/.env"], project["../third.txt"] = "theirs = 1\n", "A=1\n", "third"
    call = project.session()
    assert "/add-dir" in call("inspect", "read", path="../other/a.py").refused("OUTSIDE_WORKSPACE").text
    assert slash.handle("/add-dir ../other", call.session).ok
    assert "theirs = 1" in call("inspect", "read", path="../other/a.py").ok().text
    assert "a.py" in call("inspect", "find", glob="*.py", path="../other").ok().text
    call("inspect", "read", path="../other/.env").refused("PROTECTED_PATH")
    call("inspect", "read", path="../other/../third.txt").refused("OUTSIDE_WORKSPACE")
    call("edit", "append", path="../other/a.py", content="x").refused("OUTSIDE_WORKSPACE")


def test_a_read_elsewhere_is_no_read_of_the_workspaces_file(project):
    project["../other/a.py"] = project["a.py"] = "same = 1\n"
    call = project.session(readable_folders=[str(project.root.parent / "other")])
    call("inspect", "read", path="../other/a.py").ok()
    call("edit", "rewrite", path="a.py", content="new = 1\n").refused("READ_REQUIRED")


def test_adding_the_home_folder_shows_no_login_and_no_profile(project, private_home):
    project[str(private_home / ".ssh/config")] = project[str(private_home / ".zshrc")] = "made up"
    call = project.session(readable_folders="~")
    for path in ("~/.ssh/config", "~/.zshrc"):
        assert "made up" not in call("inspect", "read", path=path).text
    assert call("inspect", "search", query="made up", path="~").data["matches"] == 0


@needs("bwrap")
@pytest.mark.skipif(sys.platform != "linux", reason="only bubblewrap gives a workspace its own /tmp")
def test_what_a_command_left_in_tmp_can_be_read_but_not_where_its_links_lead(project):
    project["../mine.txt"] = "private"
    call = project.session()
    call("command", "run", command=f"echo result > /tmp/out.txt; ln -s '{project.root.parent}/mine.txt' /tmp/link")
    assert "result" in call("inspect", "read", path="/tmp/out.txt").ok().text
    call("inspect", "read", path="/tmp/link").refused("OUTSIDE_WORKSPACE")


def test_a_missing_env_file_is_made_if_allowed_once_and_is_then_secret(project):
    call, fields = project.session(), {"path": ".env.local", "content": "PORT=80\n"}
    project.cli("accept", call("edit", "create", **fields).refused("PROTECTED_PATH").id("approval"))
    call("edit", "create", **fields).ok()
    assert project[".env.local"] == b"PORT=80\n"
    assert "approval_" not in call("edit", "append", **fields).refused("PROTECTED_PATH").text


@pytest.mark.parametrize("added", ["", "API_KEY=made-up-77\n"])
def test_undo_takes_a_new_env_file_back_unless_the_user_filled_it_in(project, added):
    call, fields = project.session(), {"path": ".env", "content": "PORT=80\n"}
    project.cli("accept", call("edit", "create", **fields).id("approval"))
    call("edit", "create", **fields).ok()
    project[".env"] += added.encode()
    slash.handle("/undo --force", call.session)
    assert (".env" in project) is bool(added)
    assert not any(b"made-up" in path.read_bytes() for path in project.root.glob(".agentic/**/*") if path.is_file())
