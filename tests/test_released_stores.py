"""What a release stored opens whole in every later one."""

import json
import tarfile
from pathlib import Path

import pytest

from agentic_workspace.base.settings import Source
from agentic_workspace.store.folder import FORMAT
from tests.fixtures.stores.make import ORIGINAL

STORES = Path(__file__).parent / "fixtures/stores"


@pytest.mark.parametrize("name", sorted(path.name for path in STORES.glob("*.tar.gz")))
def test_a_released_store_opens_lists_undoes_and_redoes(project, monkeypatch, name):
    with tarfile.open(STORES / name) as archive:
        archive.extractall(project.root, filter="data")
    monkeypatch.setenv("AGENTIC_HOME", str(project.root / "home"))
    project.root /= "project"
    assert Source().settings().always_ask == ("web",)

    call = project.session()
    state = call("inspect", "changes").ok().text
    assert all(word in state for word in ("tx_", "job_", "todo_", "research_", "run_", "Node 22"))
    assert "Write the port" in call("tasks", "show").ok().text
    assert "moon pulls the sea" in "".join(
        path.read_text("utf-8") for path in project.root.glob(".agentic/research/*/*.md")
    )
    assert "/tides" in call("research", "show").ok().text
    assert "two numbers" in call("agent", "history").ok().text
    assert "What is in this folder?" in project.cli("chats").stdout

    committed = [
        each["id"] for each in json.loads(project.cli("log", "--json").stdout) if each["status"] == "committed"
    ]
    assert len(committed) == 3 and "+    return a + b" in project.cli("show", committed[-1]).stdout
    released = project.files()
    project.cli("undo", str(len(committed)), "--yes")
    assert project.files() == ORIGINAL
    assert int(project[".agentic/format"]) == FORMAT
    project.cli("redo")
    assert project.files() == released
