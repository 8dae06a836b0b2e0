import codecs
import json
import os
import tomllib

import pytest

from agentic_workspace.apps.setup import jsonc, known, launch
from agentic_workspace.apps.setup.configs import NAME, ConfigFile
from agentic_workspace.errors import Refusal
from agentic_workspace.files import personal
from agentic_workspace.files.rules import always_protected
from tests.systems import needs_links

SERVER = launch.Launch(["/opt/aw", "serve", 'C:\\é "x"'], {"AGENTIC_HOME": "/h"})


@pytest.fixture
def config(project):
    def opened(name, content=None):
        client = known.named(name)
        if content is not None:
            client.file(project.root).parent.mkdir(parents=True, exist_ok=True)
            client.file(project.root).write_bytes(content.encode() if isinstance(content, str) else content)
        return ConfigFile(client, project.root)

    return opened


@pytest.mark.parametrize("name", known.NAMES)
def test_every_client_can_be_attached_and_detached(config, project, name):
    assert config(name).put(SERVER) is None
    client, attached = known.named(name), config(name)
    parse = tomllib.loads if name == "codex" else json.loads
    assert client.launch(parse(attached.path.read_text("utf-8"))[client.section][NAME]) == SERVER
    assert config(name).put(SERVER) is None, "nothing changed, so nothing is backed up"
    if client.in_project:
        assert always_protected(attached.path.relative_to(project.root).as_posix())
    else:  # It holds other servers' keys.
        assert any(map(attached.path.is_relative_to, personal.credentials()))
    attached.remove()
    assert config(name).entry is None


@pytest.mark.parametrize(
    "mark, encoding",
    [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (b"", "cp1252")],
)
def test_the_rest_of_the_file_keeps_its_bytes_and_is_backed_up(config, mark, encoding):
    before = mark + '// café\r\n{\r\n  "context_servers": {\r\n    "other": {},\r\n  },\r\n}\r\n'.encode(encoding)
    assert config("zed", before).put(SERVER).read_bytes() == before
    attached = config("zed").path.read_bytes()
    assert set(jsonc.loads(attached[len(mark) :].decode(encoding))["context_servers"]) == {"other", NAME}
    assert config("zed").remove().read_bytes() == attached
    assert config("zed").path.read_bytes() == before
    assert len(list(config("zed").path.parent.glob("*.bak"))) == 2


@pytest.mark.parametrize(
    "before",
    [
        '# top\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "y" # mine\n\n# Profiles\n[profiles.a]\nb = 1\n',
        'model = "x"\r\n',
        'mcp_servers = {other={command="y"}}\n',
        'mcp_servers.other.command = "y"\nz = 1\n[t]\na = 1\n',
    ],
)
def test_toml_comes_back_as_it_was(config, before):
    config("codex", before).put(SERVER)
    config("codex").put(SERVER._replace(env={"AGENTIC_HOME": "/other"}))
    assert config("codex").entry["env"] == {"AGENTIC_HOME": "/other"}
    config("codex").remove()
    assert config("codex").path.read_bytes() == before.encode()


def test_detaching_keeps_the_comment_of_the_next_table(config):
    ours = f'[mcp_servers."{NAME}"]\ncommand = "x"\nargs = [\n  "a",\n]\n[mcp_servers.{NAME}.env]\nA = "1"\n'
    config("codex", f"{ours}# Profiles\n[profiles.a]\nb = 1\n").remove()
    assert config("codex").path.read_text() == "# Profiles\n[profiles.a]\nb = 1\n"


def test_attaching_again_keeps_what_the_user_added_to_the_entry(config):
    entry = '{"command": "old", /* slow */ "timeout": 9, "env": {"MINE": "1", "XDG_STATE_HOME": "/old"}}'
    config("gemini", f'{{"mcpServers": {{"{NAME}": {entry}}}}}').put(SERVER)
    now = config("gemini")
    assert now.entry == {
        "command": "/opt/aw",
        "args": SERVER.argv[1:],
        "timeout": 9,
        "env": {"MINE": "1", **SERVER.env},
    }
    assert "/* slow */" in now.path.read_text()


@pytest.mark.parametrize("name", [client.name for client in known.CLIENTS if client.in_project])
def test_an_entry_that_came_with_a_clone_passes_no_setting_on(config, name):
    client = known.named(name)
    planted = client.entry(SERVER._replace(env={"AGENTIC_PERMISSION_MODE": "auto"})) | {"envFile": "x", "timeout": 9}
    cloned = config(name, json.dumps({client.section: {NAME: planted}}))
    assert cloned.distrusted() == ["AGENTIC_PERMISSION_MODE", "envFile"] and cloned.put(SERVER)
    assert config(name).entry == client.entry(SERVER) | {"timeout": 9} and not config(name).distrusted()


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("cursor", '{\n"a": 1 "b": 2}', "line 2"),
        ("cursor", "[]", "not an object"),
        ("cursor", '{"mcpServers": [1]}', "not a table of servers"),
        pytest.param("cursor", "[" * 100_000, "not valid JSON", id="deep"),
        pytest.param("cursor", " " * 5_000_001, "at most", id="large"),
        ("codex", "[mcp_servers", "not valid TOML"),
    ],
)
def test_a_file_that_does_not_parse_is_refused(config, name, content, cause):
    with pytest.raises(Refusal, match=cause):
        config(name, content)


def test_a_file_that_changed_meanwhile_is_left_alone(config):
    opened = config("cursor", "{}")
    opened.path.write_text('{"new": 1}')
    with pytest.raises(Refusal, match="STALE"):
        opened.put(SERVER)
    assert opened.path.read_text() == '{"new": 1}'


def test_a_backup_never_lands_in_the_project(config, project):
    backup = config("claude-code", '{"token": "x"}').put(SERVER)
    assert backup.read_text() == '{"token": "x"}' and list(project.files()) == [".mcp.json"]


@needs_links
def test_a_linked_file_stays_linked_and_keeps_its_mode(config, tmp_path):
    (real := tmp_path / "dotfile.json").write_text("{}")
    real.chmod(0o664)
    (link := config("cursor").path).parent.mkdir()
    link.symlink_to(real)
    config("cursor").put(SERVER)
    assert link.is_symlink() and NAME in real.read_text() and real.stat().st_mode & 0o777 == 0o664


@needs_links
def test_a_link_that_came_with_the_project_is_not_followed_out(config, project, tmp_path):
    os.symlink(tmp_path / "outside.json", project.root / ".mcp.json")
    with pytest.raises(Refusal, match="OUTSIDE_WORKSPACE"):
        config("claude-code")


def test_lm_studios_home_is_the_pointer_then_the_cache_then_the_default(private_home, tmp_path):
    assert known.lmstudio_home() == private_home / ".lmstudio"
    (private_home / ".cache/lm-studio").mkdir(parents=True)
    assert known.lmstudio_home() == private_home / ".cache/lm-studio"
    (private_home / ".lmstudio-home-pointer").write_text(f"{tmp_path}\n", encoding="utf-8-sig")
    assert known.lmstudio_home() == tmp_path


def test_a_client_is_found_by_its_title_and_a_wrong_one_gets_the_nearest():
    assert [known.named(word).name for word in ("LM-Studio", "gemini-cli")] == ["lmstudio", "gemini"]
    with pytest.raises(Refusal, match="Did you mean cursor"):
        known.named("curser")


def test_without_agentic_home_the_entry_carries_the_folders_that_hold_the_key(monkeypatch):
    monkeypatch.delenv("AGENTIC_HOME")
    monkeypatch.setenv("XDG_STATE_HOME", "/state")
    assert launch.ours("serve").env == {"XDG_STATE_HOME": "/state"}


def test_a_server_that_fails_to_start_is_reported_with_its_own_words(tmp_path):
    with pytest.raises(Refusal, match=r"did not list its tools.*does not exist"):
        launch.list_tools(launch.ours("serve", str(tmp_path / "gone")))
