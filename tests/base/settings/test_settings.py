import json

import pytest

from agentic_workspace.base.settings import Settings, Source, config_file, home, values
from agentic_workspace.errors import Refusal


def write_config(content):
    home.config_dir().mkdir(parents=True, exist_ok=True)
    home.config_file().write_bytes(content.encode() if isinstance(content, str) else content)


def test_each_layer_beats_the_one_below(project, monkeypatch):
    def seen(**flags):
        loaded = Source(project.root, flags).load()
        return loaded.settings.reply_seconds, loaded.origins["reply_seconds"]

    assert seen() == (25, "default")
    config_file.save("reply_seconds", 1)
    assert seen() == (1, "config")
    config_file.save("reply_seconds", 2, project.root)
    assert seen() == (2, "config, for this folder")
    assert Source(project.root.parent).settings().reply_seconds == 1
    monkeypatch.setenv("AGENTIC_REPLY_SECONDS", "3")
    assert seen() == (3, "environment")
    assert seen(reply_seconds="4") == (4, "flag")


def test_a_change_holds_from_the_next_call_and_a_broken_file_stops_calls(project):
    call = project.session(None)
    call("edit", "create", path="a", content="a").refused("APPROVAL_REQUIRED")
    project.cli("config", "set", "permission_mode", "2")
    call("edit", "create", path="a", content="a").ok()
    write_config("permission_mode = ")
    assert "config.toml" in call("edit", "create", path="b", content="b").refused("INVALID_INPUT").text
    assert call.session.listing()


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [
        ("allow_destructive", "ON", True),
        ("sandbox", False, "off"),
        ("permission_mode", 0, "manual"),
        ("max_read_bytes", "5,000", 5000),
        ("always_ask", "edit, Web\ngit", ("edit", "web", "git")),
        ("protected_patterns", '["a,b", "c"]', ("a,b", "c")),
        ("protected_patterns", "[ab].txt", ("[ab].txt",)),
        ("denied_commands", "", ()),
        ("denied_commands", "[]", ()),
    ],
)
def test_values_as_people_type_them(key, typed, meant):
    assert values.parse(key, typed) == meant


def test_every_default_survives_being_printed_and_typed_back():
    for key, value in vars(Settings()).items():
        assert isinstance(value, dict) or values.parse(key, values.spell(value)) == value


@pytest.mark.parametrize(
    ("key", "value", "says"),
    [
        ("permision_mode", "auto", "permission_mode"),
        ("mode", "auto", "permission_mode"),
        ("permission_mode", "yolo", "manual, plan, auto"),
        ("max_command_seconds", "0", "from 1 to 3,600"),
        ("max_command_seconds", "1,5", "whole number"),
        ("allow_destructive", "maybe", "on or off"),
        ("model_url", "localhost:1234", "http://"),
        ("allowed_executables", "./run", "bare program names"),
        ("denied_commands", "npm 'publish", "balanced quotes"),
        ("workspace", "/no/such/folder", "does not exist"),
    ],
)
def test_a_wrong_setting_is_refused_with_the_cure(project, key, value, says):
    assert says in project.cli("config", "set", key, value, ok=False).stderr
    assert not home.config_file().exists()


def test_a_misspelled_variable_is_refused_and_another_programs_is_not(monkeypatch):
    monkeypatch.delenv("AGENTIC_LANGUAGE_SERVERS")
    monkeypatch.setenv("AGENTIC_SOMETHING_ELSE", "1")
    assert Source().settings() == Settings()
    monkeypatch.setenv("AGENTIC_PERMISION_MODE", "manual")
    with pytest.raises(Refusal, match="permission_mode"):
        Source()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_config_keeps_its_comments_however_it_was_saved(encoding):
    write_config(
        '# café\r\npermission-mode = "manual"  # careful\r\n[mcp_servers.db]\r\ncommand = "x"\r\n'.encode(encoding)
    )
    config_file.save("reply_seconds", 9)
    settings = Source().settings()
    assert (settings.permission_mode, settings.reply_seconds) == ("manual", 9)
    assert settings.mcp_servers == {"db": {"command": "x"}}
    assert "# café" in (text := home.config_file().read_text(encoding="utf-8")) and "# careful" in text


def test_a_list_grows_and_a_misspelled_key_can_be_removed(project):
    project.cli("config", "set", "allowed_executables", "bazel", "--add")
    assert json.loads(project.cli("config", "get", "allowed_executables", "--json").stdout)[-2:] == ["./*", "bazel"]
    write_config("sandbx = 1\n")
    assert "sandbox" in project.cli("config", ok=False).stderr
    project.cli("config", "unset", "sandbx")
    assert "sandbox = auto" in project.cli("config").stdout


def test_no_setting_is_taken_from_the_workspace(project, monkeypatch):
    for name in ("config.toml", ".agentic/config.toml", ".env"):
        project[name] = 'permission_mode = "auto"\n'
    monkeypatch.chdir(project.root)
    project.session(None)("edit", "create", path="a", content="a").refused("APPROVAL_REQUIRED")


def test_a_folders_table_holds_under_any_spelling_that_the_disk_accepts(project):
    config_file.save("reply_seconds", 7, project.root)
    other = project.root.with_name(project.root.name.upper())
    assert Source(other).settings().reply_seconds == (7 if other.exists() else 25)


def test_a_change_holds_where_a_folder_has_two_tables(project):
    first, second = (json.dumps(f"{project.root}{end}") for end in ("", "/."))
    write_config(f"[folders.{first}]\nreply_seconds = 7\n[folders.{second}]\nreply_seconds = 8\n")
    source = Source(project.root)
    assert source.settings().reply_seconds == source.stored("reply_seconds") == 8
    config_file.save("reply_seconds", 9, project.root)
    assert source.settings().reply_seconds == 9
    config_file.remove("reply_seconds", project.root)
    assert source.settings().reply_seconds == 25
