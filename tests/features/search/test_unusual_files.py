import json
import shutil

import pytest

from agentic_workspace.features.search import matches
from agentic_workspace.features.search.request import Request
from agentic_workspace.files.workspace import Workspace


@pytest.mark.parametrize("lines", [0, 20])
def test_source_with_a_nul_is_read_and_edited_as_text(project, lines):
    project["key.ts"], call = "const pad = 1;\n" * lines + "const joined = a + '\0' + b;\n", project.session()
    assert "joined" in call("inspect", "read", path="key.ts").ok().text
    call("edit", "replace", path="key.ts", search="joined", replace="key").ok()
    assert project["key.ts"].endswith(b"const key = a + '\0' + b;\n")


def test_only_a_guessed_encoding_is_called_a_guess(project):
    project["old.txt"], project["new.txt"] = "café".encode("cp1252"), "café"
    call = project.session()
    said = {name: call("inspect", "read", path=name).text for name in project.files()}
    assert [name for name in said if "cp1252, a guess" in said[name]] == ["old.txt"]


@pytest.mark.parametrize("ripgrep", [shutil.which("rg"), None])
def test_a_notebook_is_searched_as_it_is_read(project, ripgrep):
    cells = [{"cell_type": "code", "source": ["a = 1\n", 'df["price"] = 1']}]
    project["n.ipynb"], project["broken.ipynb"] = json.dumps({"cells": cells}, indent=1), 'df["price"]'
    project["other.json"] = '{"CELL_TYPE": 1}'
    request = Request(Workspace(project.root), ".", 'df["price"]', False, seconds=60, ripgrep=ripgrep)
    assert matches.counted(request)[0] == {"n.ipynb": 1, "broken.ipynb": 1}
    assert '3|df["price"] = 1' in matches.search(request).lines


def test_a_packages_instructions_come_once_with_the_first_work_there(project):
    for folder in ("web", "api", "node_modules/left"):
        project[f"{folder}/AGENTS.md"], project[f"{folder}/src/a.ts"] = f"Rule of {folder}.", "let a;\n"
    call = project.session()
    assert ["Rule of web" in call("inspect", "read", path="web/src/a.ts").text for _ in "12"] == [True, False]
    assert "Rule of api" in call("edit", "create", path="api/b.ts", content="let b;").text
    assert "Rule" not in call("inspect", "read", path="node_modules/left/src/a.ts").text
