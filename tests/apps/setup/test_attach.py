import base64
import json
import os
import re
import tomllib
from urllib.parse import parse_qs, urlsplit

import pytest

from agentic_workspace.apps.setup import lmstudio
from agentic_workspace.base.settings import Source, config_file, home
from agentic_workspace.errors import Refusal
from tests.systems import install


@pytest.fixture
def lms(private_home):
    """Stands in for LM Studio's program, so that an installed one is never started."""
    return lambda code: install(private_home / ".lmstudio/bin/lms", code)


def test_attach_writes_the_entry_and_the_settings_then_starts_it(project, private_home, lms):
    lms("raise SystemExit('LM Studio is not running')")
    (private_home / ".lmstudio/apps/bionic").mkdir(parents=True)
    said = project.cli("attach", "lmstudio", str(project.root), "--mode", "manual", "--compressor").stdout
    (entry,) = json.loads((private_home / ".lmstudio/mcp.json").read_text())["mcpServers"].values()
    assert os.path.isabs(entry["command"]) and entry["args"][-2] == "serve"
    assert entry["env"] == {"AGENTIC_HOME": os.environ["AGENTIC_HOME"]}
    settings = Source().settings()
    assert (Source().root(), settings.permission_mode, settings.result_format) == (project.root, "manual", "envelope")
    assert re.search(r"Started it: \d+ tools listed", said)
    query = parse_qs(urlsplit(re.search(r"lmstudio://\S+", said)[0]).query)
    assert json.loads(base64.b64decode(query["config"][0])) == entry
    assert "not installed" in said and "LM Studio is not running" in said and "agentic-workspace review" in said
    assert "Bionic" in said
    assert "Detached" in project.cli("detach", "lmstudio").stdout
    assert "Nothing to do" in project.cli("detach", "lmstudio").stdout
    assert ".agentic" not in project


def test_a_coding_client_is_bound_to_its_folder_and_so_are_its_settings(project, private_home):
    project.cli("attach", "codex", "--allow-destructive")
    (entry,) = tomllib.loads((private_home / ".codex/config.toml").read_text())["mcp_servers"].values()
    assert entry["args"][-3:-1] == ["serve", str(project.root)]
    assert Source(project.root).settings().allow_destructive
    assert not Source().settings().allow_destructive and not Source().settings().workspace


def test_the_plugin_is_installed_from_a_private_copy_that_knows_the_program(project, lms):
    lms("import sys\nwith open('called', 'w') as file: print(*sys.argv[1:], file=file)")
    lmstudio.install_plugin(project.root)
    folder = lmstudio.plugin_folder()
    assert (folder / "called").read_text() == "dev --install --yes\n" and folder.is_relative_to(home.state_dir())
    argv = json.loads((folder / "src/launch.json").read_text())["argv"]
    assert os.path.isabs(argv[0]) and argv[-1] == "slash"
    assert json.loads((folder / "manifest.json").read_text())["runner"] == "node"


def test_a_missing_lms_is_named(project, monkeypatch):
    monkeypatch.setattr("agentic_workspace.spawn.programs.own_program", lambda name, root: None)
    with pytest.raises(Refusal, match="`lms` program was not found"):
        lmstudio.install_plugin(project.root)


def test_print_changes_nothing(project, private_home):
    before = set(private_home.rglob("*"))
    done = project.cli("attach", "lmstudio", str(project.root), "--print", "--compressor")
    assert "agentic-workspace" in json.loads(done.stdout)["mcpServers"]
    assert "lmstudio://add_mcp" in done.stderr and "config set result_format envelope" in done.stderr
    assert set(private_home.rglob("*")) == before


@pytest.mark.parametrize(
    "words, cause",
    [(["vscode"], "not valid JSON"), (["jan", "--mode", "yolo"], "one of manual"), (["jan", "gone"], "does not exist")],
)
def test_a_refusal_changes_nothing(project, private_home, words, cause):
    project[".vscode/mcp.json"] = "{oops"
    before = set(private_home.rglob("*"))
    assert cause in project.cli("attach", *words, "--compressor", ok=False).stderr
    assert set(private_home.rglob("*")) == before and project.files() == {".vscode/mcp.json": b"{oops"}


@pytest.mark.parametrize("words", [["attach", "jan", "--mode", "auto"], ["detach", "jan"]])
def test_a_command_cannot_attach_or_detach(project, monkeypatch, words):
    monkeypatch.setenv("AGENTIC_UNDER_COMMAND", "1")
    assert "NOT_ALLOWED" in project.cli(*words, ok=False).stderr
    assert Source().settings().permission_mode == "plan"


def codex_entry(home):
    (entry,) = tomllib.loads((home / ".codex/config.toml").read_text())["mcp_servers"].values()
    return entry


def test_the_server_may_hold_a_call_almost_as_long_as_the_client_waits(project, private_home):
    project.cli("attach", "codex")
    entry = codex_entry(private_home)
    assert (entry["tool_timeout_sec"], entry["args"][-1]) == (1200, "--set=reply_seconds=1185")
    config = private_home / ".codex/config.toml"
    config.write_text(config.read_text().replace("1200", "90"))
    project.cli("attach", "codex")
    entry = codex_entry(private_home)
    assert (entry["tool_timeout_sec"], entry["args"][-1]) == (90, "--set=reply_seconds=75")


def test_the_users_own_reply_seconds_stays_in_force(project):
    config_file.save("reply_seconds", 10)
    assert "reply_seconds" not in project.cli("attach", "gemini", "--print").stdout


@pytest.mark.parametrize(("name", "is_offered"), [("smol-3b", True), ("coder-30b", False)])
def test_the_simple_profile_is_offered_for_a_small_model(project, model, name, is_offered):
    model.pages["/v1/models"] = {"data": [{"id": name}]}
    assert ("tool_profile simple" in project.cli("attach", "jan").stdout) is is_offered
    assert Source().settings().tool_profile == "standard"
