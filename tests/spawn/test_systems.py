import os
import sys
from pathlib import Path

import pytest

from agentic_workspace.base.settings import Settings
from agentic_workspace.spawn import bubblewrap, health, programs, sandbox, self_check
from agentic_workspace.spawn.layout import Confinement
from tests.systems import windows_lacks

confined = pytest.mark.skipif(bool(sandbox.obstacle(Path.cwd(), Settings())), reason="there is no sandbox here")


@confined
def test_doctor_tries_the_sandbox_and_leaves_the_project_alone(project):
    finding = health.findings(project.root, Settings())[1]
    assert finding.level == "ok" and "a pty" in finding.text
    assert os.listdir(project.root) == [] and not sandbox.could_have_made_git(project.root)


@confined
def test_doctor_names_what_the_sandbox_breaks(project, monkeypatch):
    real = sandbox.confinement
    broken = {"TMPDIR": "/usr", "PATH": "/nowhere"}
    monkeypatch.setattr(sandbox, "confinement", lambda *given, **named: real(*given, **named)._replace(env=broken))
    finding = health.findings(project.root, Settings())[1]
    assert finding.level == "problem"
    assert "a temporary file fails" in finding.text and "a here-document fails" in finding.text
    assert "a pty" not in finding.text


@confined
def test_a_sandbox_that_stops_nothing_is_noticed(monkeypatch):
    useless = Confinement(lambda argv, cwd: list(argv), {})
    monkeypatch.setattr(sandbox, "confinement", lambda *given, **named: useless)
    (sandbox.home.state_dir()).mkdir(parents=True)
    assert self_check.faults(Settings()) == ["a write outside the workspace was not stopped"]


@pytest.mark.parametrize(("switch", "named"), [("1\n", True), ("0\n", False)])
def test_apparmor_is_named_where_it_stops_bubblewrap(tmp_path, monkeypatch, switch, named):
    (tmp_path / "switch").write_text(switch)
    monkeypatch.setattr(bubblewrap, "APPARMOR_SWITCH", tmp_path / "switch")
    assert ("apparmor_parser -r" in bubblewrap.cure()) == named


@windows_lacks("Dock")
@pytest.mark.parametrize(("path", "is_users"), [("/usr/bin:/bin:/usr/sbin:/sbin", True), ("/usr/bin:/opt/x", False)])
def test_with_the_docks_path_the_users_programs_come_first(private_home, tmp_path, monkeypatch, path, is_users):
    (own := private_home / ".local/bin/git").parent.mkdir(parents=True)
    own.touch(0o755)
    monkeypatch.setenv("PATH", path)
    assert (programs.own_program("git", tmp_path) == str(own)) == is_users


def test_only_a_person_on_windows_is_told_of_wsl_and_only_once():
    assert ("WSL" in sandbox.first_notice()) == (sys.platform == "win32")
    assert sandbox.first_notice() == ""
