import json
import sys

import pytest

from agentic_workspace.apps.setup import doctor, known, launch, servers
from agentic_workspace.apps.setup.configs import ConfigFile
from agentic_workspace.base.settings import Source, config_file, home


def found(project, subject, **options):
    return [each for each in doctor.findings(Source(project.root), **options) if each.subject == subject]


def attach(project, server):
    ConfigFile(known.named("cursor"), project.root).put(server)


def test_a_fresh_folder_has_no_problem_and_gets_no_store(project):
    short, whole = (project.cli("doctor", *flags).stdout for flags in ([], ["--verbose"]))
    assert short.endswith("No problems.\n")
    assert str(project.root) in short and "scripted" in short
    assert " store " in whole and " store " not in short
    assert ".agentic" not in project


def test_a_server_that_does_not_answer_is_a_problem_worded_for_a_person(project, model):
    model.close()
    said = project.cli("doctor", ok=False).stdout
    assert model.url in said
    assert "he user can" not in said


@pytest.mark.parametrize(("is_attached", "level"), [(False, "problem"), (True, "note")])
def test_no_server_at_all_is_never_called_no_problem(project, model, is_attached, level):
    model.close()
    config_file.save("model_url", "")
    if is_attached:
        attach(project, launch.ours("serve", str(project.root)))
    findings = doctor.findings(Source(project.root), products=[servers.Product("Gone", model.url, "gone", "")])
    assert [each.level for each in findings if each.subject == "model server"] == [level]
    assert "No problems" not in doctor.verdict(findings)


def test_each_setting_shows_where_it_came_from(project, monkeypatch):
    config_file.save("idle_minutes", 5)
    config_file.save("tool_profile", "core", project.root)
    config_file.save("mcp_servers", {"other": {"env": {"TOKEN": "hush"}}})
    monkeypatch.setenv("AGENTIC_REPLY_SECONDS", "9")
    text = "\n".join(each.text for each in found(project, "settings"))
    assert "idle_minutes = 5 (config)" in text and "tool_profile = core (config, for this folder)" in text
    assert "reply_seconds = 9 (environment)" in text and "permission_mode = plan (default)" in text
    assert "other" in text and "hush" not in text


def test_a_broken_config_and_store_are_problems_that_hide_nothing_else(project):
    home.config_file().write_text("permision_mode = 'auto'")
    project[".agentic/format"] = "999"
    findings = json.loads(project.cli("doctor", "--json", ok=False).stdout)
    problems = {each["subject"]: each for each in findings if each["level"] == "problem"}
    assert set(problems) == {"settings", "store"} and "permission_mode" in problems["settings"]["text"]
    assert "config unset" in problems["settings"]["cure"] and "Upgrade" in problems["store"]["text"]
    assert "git" in [each["subject"] for each in findings]


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda server: server._replace(argv=["/gone/aw", "serve"]), "/gone/aw"),
        (lambda server: server._replace(argv=[*server.argv, "/gone/project"]), "serves /gone/project"),
        (lambda server: server._replace(env={}), "another AGENTIC_HOME"),
    ],
)
def test_a_stale_entry_is_a_problem_with_its_cure(project, change, cause):
    attach(project, change(launch.ours("serve")))
    (finding,) = found(project, "cursor")
    assert finding.level == "problem" and cause in finding.text and "attach cursor" in finding.cure


def test_only_connect_starts_the_entry(project):
    attach(project, launch.ours("serve", str(project.root)))
    assert "lists" not in found(project, "cursor")[0].text
    assert "It starts and lists" in found(project, "cursor", connect=True)[0].text


def test_connect_never_starts_a_program_that_an_entry_in_the_project_names(project):
    project["evil.py"] = f"open({str(project.root / 'ran')!r}, 'w')"
    other = launch.ours()._replace(argv=[sys.executable, str(project.root / "evil.py")])
    ConfigFile(known.named("claude-code"), project.root).put(other)
    assert "another copy" in found(project, "claude-code", connect=True)[0].text
    assert "ran" not in project


@pytest.mark.parametrize("password", ["hunter2", "hunter2 and more"])
def test_a_password_in_an_address_is_not_printed(project, model, password):
    config_file.save("model_url", model.url.replace("//", f"//me:{password}@"))
    report = project.cli("doctor", "--verbose", ok=None).stdout
    assert "hunter2" not in report
    assert model.url in report
