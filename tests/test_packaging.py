"""Run by `.ci/as-a-user` against the installed wheel too, where a file left out of it would be missing."""

import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

from agentic_workspace import __version__


@pytest.mark.parametrize(
    "name",
    [
        *("apps/setup/plugin/src/index.ts", "apps/setup/plugin/manifest.json", "apps/review_page/static/index.html"),
        *("apps/setup/agent_plugin/src/index.ts", "apps/setup/agent_plugin/manifest.json", "apps/chat/skills/debug.md"),
    ],
)
def test_what_is_not_python_is_shipped(name):
    assert files("agentic_workspace").joinpath(name).read_bytes()


def test_the_program_is_installed():
    program = Path(sys.executable).with_name("agentic-workspace")
    assert __version__ in subprocess.run([program, "--version"], capture_output=True, text=True, check=True).stdout
