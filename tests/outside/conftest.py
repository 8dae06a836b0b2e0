"""Checks by other people's programs. They need Node 22, and `npm install` in this folder."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

MODULES = Path(__file__).parent / "node_modules"
QUIET = {"NO_UPDATE_NOTIFIER": "1", "DO_NOT_TRACK": "1", "NO_COLOR": "1", "MCP_INSPECTOR_SECRET_STORE": "memory"}


class Node:
    modules = MODULES

    def run(self, *words, cwd, stdin=""):
        done = subprocess.run(
            ["node", *map(str, words)],
            cwd=cwd,
            env=os.environ | QUIET,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def program(self, package, name):
        programs = json.loads((MODULES / package / "package.json").read_text("utf-8"))["bin"]
        return MODULES / package / programs[name]


@pytest.fixture(scope="session")
def node():
    version = shutil.which("node") and subprocess.run(["node", "-v"], capture_output=True, text=True).stdout
    if not (MODULES / "esbuild").is_dir() or not version or int(version[1:].split(".")[0]) < 22:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
            "needs Node 22 and `npm install` in tests/outside"
        )
    return Node()
