"""The person can allow one effect that a limit refused."""

import json

import pytest

from tests.systems import install


@pytest.fixture
def delete(project):
    project["a.txt"], call = "mine\n", project.session()
    return lambda: call("edit", "delete", path="a.txt")


def test_it_is_allowed_by_its_id_and_only_once(project, delete):
    id = delete().refused("DESTRUCTIVE_DISABLED").id("approval")
    assert json.loads(project.cli("pending", "--json").stdout) == []
    project.cli("accept", ok=False)
    project.cli("accept", id)
    delete().ok()
    assert "a.txt" not in project
    project["a.txt"] = "mine\n"
    delete().refused("DESTRUCTIVE_DISABLED")


def test_it_does_not_cover_a_file_that_has_changed(project, delete):
    project.cli("accept", delete().id("approval"))
    project["a.txt"] = "newer\n"
    delete().refused("DESTRUCTIVE_DISABLED")


def test_a_denial_stands(project, delete):
    project.cli("deny", delete().id("approval"), "keep it")
    assert "keep it" in delete().refused("DENIED").text


def test_the_setting_removes_the_offer_and_what_was_allowed(project, delete):
    project.cli("accept", delete().id("approval"))
    answer = project.session(allow_once=False)("edit", "delete", path="a.txt").refused("DESTRUCTIVE_DISABLED")
    assert "/accept" not in answer.text and project["a.txt"]


def test_always_keeps_the_program_and_no_other(project, private_home):
    for name in ("kept", "other"):
        install(private_home / ".local/bin" / name, "")
    call = project.session()
    project.cli("accept", call("command", "run", command="kept -u").refused("NOT_ALLOWED").id("approval"), "--always")
    assert call("command", "run", command="kept -g").data["exitCode"] == 0
    call("command", "run", command="other -v").refused("NOT_ALLOWED")


def test_a_client_config_can_be_allowed_and_the_repository_cannot(project):
    call = project.session()
    project.cli("accept", call("edit", "create", path=".mcp.json", content="{}\n").id("approval"))
    call("edit", "create", path=".mcp.json", content="{}\n").ok()
    answer = call("edit", "create", path=".git/hooks/pre-commit", content="x\n")
    assert answer.code and "approval_" not in answer.text


def test_moving_the_users_file_does_not_make_it_the_models(project):
    project["a.txt"], call = "mine\n", project.session()
    call("edit", "create", path="own.txt", content="x\n").ok()
    call("edit", "move", path="own.txt", destination="still-own.txt").ok()
    call("edit", "delete", path="still-own.txt").ok()
    project.session(allow_destructive=True)("edit", "move", path="a.txt", destination="b.txt").ok()
    call("edit", "delete", path="b.txt").refused("DESTRUCTIVE_DISABLED")
