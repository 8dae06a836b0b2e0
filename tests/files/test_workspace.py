import unicodedata

import pytest

from agentic_workspace.base.settings import Settings, home
from agentic_workspace.base.texts.display import sendable, visible
from agentic_workspace.errors import Refusal
from agentic_workspace.store.opening import workspace_at
from tests.systems import needs_links


@pytest.fixture
def workspace(project):
    project["src/a.py"] = project["my notes.txt"] = project[unicodedata.normalize("NFD", "café.md")] = ""
    return workspace_at(project.root, Settings())


def code_of(function, *args, **options):
    with pytest.raises(Refusal) as refused:
        function(*args, **options)
    return refused.value.code


def test_every_spelling_of_a_path_leads_to_the_same_place(workspace, project, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(project.root.parent))
    whole = project.root / "src/a.py"
    spellings = ["./src/a.py", "src\\a.py", "/src/a.py", " src/a.py\n", "src//x/../a.py", str(whole), whole.as_uri()]
    for spelling in [*spellings, "~/my project/src/a.py", "../my project/src/a.py", '"src/a.py"', "`src/a.py`"]:
        assert workspace.existing(spelling).name == "src/a.py", spelling
    assert workspace.resolve("/").name == workspace.resolve("").name == "."
    assert workspace.resolve("/src/new.py").name == "src/new.py"


@pytest.mark.parametrize(
    "path", ["..", "../x", "src/../../x", "/nowhere/x", "/src/../../x", "~/x", "Q:\\x", "../my project2/x"]
)
def test_nothing_outside_is_reached(workspace, path):
    assert code_of(workspace.resolve, path) == "OUTSIDE_WORKSPACE"


@needs_links
def test_links_are_resolved_before_they_are_judged(workspace, project):
    for name, target in {"out": "..", "dangling": "../new", "env": ".env", "git": ".git", "loop": "loop"}.items():
        (project.root / name).symlink_to(target)
    for path in ("out/x", "dangling", "/out/x", "out/my project/../x"):
        assert code_of(workspace.resolve, path) == "OUTSIDE_WORKSPACE"
    assert workspace.resolve("out", follow=False).name == "out"
    assert code_of(workspace.check_readable, workspace.resolve("env")) == "PROTECTED_PATH"
    assert code_of(workspace.check_writable, workspace.resolve("git/config")) == "PROTECTED_PATH"
    (alias := project.root.parent / "alias").symlink_to(project.root)
    assert workspace.resolve(str(alias / "src/a.py")).name == "src/a.py"


@needs_links
def test_a_link_loop_hides_no_link_behind_it(workspace, project):
    (project.root / "loop").symlink_to("loop")
    (project.root / "out").symlink_to("..")
    assert code_of(workspace.resolve, "loop/../out/x") in ("OUTSIDE_WORKSPACE", "INVALID_INPUT")


def test_a_name_that_differs_only_in_form_is_used_and_said(workspace):
    assert workspace.existing("my\u202fnotes.txt").name == "my notes.txt"
    assert workspace.notes == ["Used the existing path my notes.txt."]
    assert workspace.existing("café.md").path.exists()
    assert code_of(workspace.existing, "my  notes.txt", near=False) == "NOT_FOUND"
    with pytest.raises(Refusal, match=r"Did you mean src/a\.py"):
        workspace.existing("lib/a.py")


@pytest.mark.parametrize("path", ["nul", "src/CON.txt", "com1/x", "a\0b", "src\new.py", "\ud800"])
def test_impossible_names_are_refused(workspace, path):
    assert code_of(workspace.resolve, path) == "INVALID_INPUT"


@pytest.mark.parametrize(
    "name",
    [
        *(".git/config", "sub/.GIT/x", ".git./x", "GIT~1/x", ".g\u200cit/x", "a/.Agentic/x", ".env", "a/.ENV.local"),
        *("keys/a.PEM", ".env ", ".mcp.json", "a/.vscode/mcp.json", ".cursor/mcp.json", "opencode.json"),
        *(".codex/config.toml", ".gemini/settings.json", ".claude/settings.local.json", ".zed/settings.json"),
    ],
)
def test_protected_names(workspace, name):
    assert workspace.protection(name)


@pytest.mark.parametrize("name", [".gitignore", ".github/x.yml", "environment.py", "src/mcp.json", "key.py", ".envy"])
def test_ordinary_names(workspace, name):
    assert not workspace.protection(name) and not workspace.is_secret(name)


def test_an_example_env_file_can_be_read(workspace):
    assert not workspace.is_secret(".env.example") and workspace.is_secret("app/.env.production")


def test_the_hooks_folder_is_protected_wherever_git_looks(project):
    project[".git/config"] = '[core]\n\thooksPath = ".husky/_"\n[include]\n\tpath = ../team.gitconfig\n'
    project["team.gitconfig"] = "[core]\nhookspath = tools/hooks # ours\n"
    workspace = workspace_at(project.root, Settings())
    assert all(map(workspace.protection, (".husky/pre-commit", "team.gitconfig", "tools/hooks/pre-push")))
    assert not workspace.protection("tools/build.py")


def test_our_own_key_and_config_are_off_limits_inside_a_workspace():
    workspace = workspace_at(home.config_dir().parent.resolve(), Settings())
    assert workspace.protection("agentic/config.toml") and workspace.is_secret("agentic/state/key")


def test_text_cannot_disguise_itself_or_break_the_wire():
    assert visible("a\x1b[2K\rb\u202ec\r\n\td") == "a<U+001B>[2K<U+000D>b<U+202E>c\n\td"
    assert sendable("a\udc80").encode() == "a\ufffd".encode()


def test_the_workspaces_own_name_before_a_path_is_dropped_only_where_that_is_the_one_meaning(project):
    name, project["a.txt"] = project.root.name, "top"
    call = project.session()
    assert "top" in call("inspect", "read", path=f"{name}/a.txt").ok().text
    assert "a.txt" in call("inspect", "list", path=name.upper()).ok().text
    call("edit", "create", path=f"{name}/b.txt", content="inner").ok()
    assert project[f"{name}/b.txt"] == b"inner"
    call("inspect", "read", path=f"{name}/a.txt").refused("NOT_FOUND")
