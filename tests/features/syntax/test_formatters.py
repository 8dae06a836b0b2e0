import os
import subprocess
import sysconfig

import pytest

from agentic_workspace.features.syntax.formatters import formatter_command


@pytest.fixture(autouse=True)
def ruff_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)


def test_only_the_given_lines_are_formatted(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.ruff]\n")
    (tmp_path / "a.py").write_text("a=1\nb=2\nc=3\nd=4\n")
    subprocess.run(formatter_command(tmp_path, "a.py", 2, 3), cwd=tmp_path, check=True)
    assert (tmp_path / "a.py").read_text() == "a=1\nb = 2\nc = 3\nd=4\n"


def test_a_formatter_that_the_project_has_not_configured_is_not_used(tmp_path):
    (tmp_path / "a.py").write_text("a=1\n")
    assert formatter_command(tmp_path, "a.py", 1, 1) is None
