"""With the home folder as the workspace."""

import pytest

from agentic_workspace.files import personal
from tests.features.commands.helpers import script
from tests.support import needs

LOGINS = [
    *(".ssh/id_ed25519", ".ssh/authorized_keys", ".codex/auth.json", ".claude/.credentials.json", ".npmrc"),
    *(".gemini/oauth_creds.json", ".lmstudio/mcp.json", ".cache/huggingface/stored_tokens", ".yarnrc.yml"),
    ".local/share/uv/credentials/credentials.toml",
]
RUN_BY_OTHERS = [".bashrc", ".vscode/tasks.json", ".cursor/hooks.json", ".codex/hooks.json", ".claude/hooks/a.sh"]


@pytest.fixture
def home(project, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(project.root))
    for name in (*LOGINS, *RUN_BY_OTHERS):
        project[name] = "_authToken=hunter2\n" if name in LOGINS else "mine\n"
    return project


def test_the_file_tools_neither_show_nor_write_a_login(home):
    call = home.session(allow_destructive=True)
    for name in LOGINS:
        call("inspect", "read", path=name).refused("PROTECTED_PATH")
        assert "approval_" not in call("edit", "append", path=name, content="x").refused("PROTECTED_PATH").text
    assert call("inspect", "search", query="hunter").text.startswith("No text matches")


@pytest.mark.parametrize("name", RUN_BY_OTHERS)
def test_what_another_program_runs_is_written_only_if_allowed_once(home, name):
    call = home.session()
    home.cli("accept", call("edit", "append", path=name, content="x").refused("PROTECTED_PATH").id("approval"))
    assert home[name] == b"mine\n"
    call("edit", "append", path=name, content="x").ok()


@needs("bwrap")
def test_the_sandbox_goes_by_the_same_lists(home):
    code = """import contextlib, sys
for name in sys.argv[1:]:
    with contextlib.suppress(OSError): print(open(name).read()[::-1])
    with contextlib.suppress(OSError): open(name, 'a').write('x')"""
    before = home.files()
    answer = script(home.session(sandbox="require"), code, *LOGINS, *RUN_BY_OTHERS).ok()
    assert "enim" in answer.text and "2retnuh" not in answer.text and home.files() == before


def test_a_variable_moves_a_login(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    assert tmp_path / "auth.json" in personal.credentials()


@pytest.mark.parametrize("name", [".env.example", ".env.sample", "web/.env.local.template", ".env.dist"])
def test_an_example_of_settings_is_an_ordinary_file(project, name):
    call = project.session()
    call("edit", "create", path=name, content="PORT=80\n").ok()
    assert "PORT=80" in call("inspect", "read", path=name).ok().text
