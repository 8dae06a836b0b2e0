"""What a confined command sees and keeps outside the workspace."""

import os
import socket
import sys
import uuid
from pathlib import Path

import pytest

from agentic_workspace.base.settings import Settings
from agentic_workspace.spawn import running, sandbox, seatbelt
from agentic_workspace.spawn.environment import environment
from agentic_workspace.spawn.layout import Layout
from tests.support import Project, needs

pytestmark = needs("bwrap")


@pytest.fixture
def project(private_home):
    """In the home folder, as a real one is."""
    (private_home / "code").mkdir()
    made = Project(private_home.resolve() / "code/shop")
    yield made
    made.close()


def shell(project, line, make=sandbox.confinement, **settings):
    settings = Settings(sandbox="require", **settings)
    env, confinement = environment(project.root, settings), make(project.root, settings)
    done = running.run(["/bin/sh", "-c", line], cwd=project.root, env=env, timeout=60, confinement=confinement)
    return done.stdout.decode().split()


def test_home_shows_toolchains_but_no_profile_and_no_other_project(project, private_home):
    for name in (".bashrc", ".secrets", "code/other/.env", "Documents/notes", ".rustup/settings.toml", ".cache/x/y"):
        project[str(private_home / name)] = f"{name}\n"
    line = "cat ~/.bashrc ~/.secrets ../other/.env ~/Documents/notes ~/.rustup/settings.toml ~/.cache/x/y"
    assert shell(project, line) == [".rustup/settings.toml", ".cache/x/y"]


def test_a_dependency_by_path_and_an_added_folder_are_shown_without_their_secrets(project):
    project["Cargo.toml"] = '[dependencies]\nlib = { path = "../lib" }\n# ../plain\n'
    for name in ("lib/Cargo.toml", "lib/.env", "added/a.txt", "added/deep/id_rsa", "plain/a.txt"):
        project[f"../{name}"] = f"{name}\n"
    line = "cat ../lib/Cargo.toml ../lib/.env ../added/a.txt ../added/deep/id_rsa ../plain/a.txt; touch ../added/new"
    assert shell(project, line, readable_folders=("~/code/added",)) == ["lib/Cargo.toml", "added/a.txt"]
    assert "../added/new" not in project


def test_linked_dotfiles_and_programs_keep_working(project, private_home):
    project[str(private_home / "dotfiles/gitconfig")] = "[include]\npath = ~/.gitconfig.work\n"
    project[str(private_home / ".gitconfig.work")] = "[user]\nname = Worker\n"
    (private_home / ".gitconfig").unlink()
    (private_home / ".gitconfig").symlink_to(private_home / "dotfiles/gitconfig")
    program = private_home / "apps/tool/bin/tool"
    project[str(program)] = "#!/bin/sh\ncat ~/apps/tool/data\n"
    project[str(private_home / "apps/tool/data")] = "ran\n"
    program.chmod(0o755)
    (private_home / ".local/bin").mkdir(parents=True)
    (private_home / ".local/bin/tool").symlink_to(program)
    assert shell(project, "git config user.name; tool") == ["Worker", "ran"]


def test_a_virtualenv_that_is_a_link_is_shown_but_no_other_target(project, private_home):
    for name in ("envs/shop/pyvenv.cfg", "envs/shop/bin/python", "mine/.bin/x"):
        project[str(private_home / name)] = f"{name}\n"
    (project.root / ".venv").symlink_to(private_home / "envs/shop")
    (project.root / "node_modules").symlink_to(private_home / "mine")
    assert shell(project, "cat .venv/pyvenv.cfg node_modules/.bin/x") == ["envs/shop/pyvenv.cfg"]


@pytest.mark.skipif(sys.platform != "linux", reason="Seatbelt cannot redirect a folder")
@pytest.mark.parametrize("folder", ["/tmp", "/var/tmp"])
def test_a_temporary_file_lasts_and_belongs_to_one_workspace(project, tmp_path, folder):
    path = f"{folder}/{uuid.uuid4().hex}"
    shell(project, f"echo kept > {path}")
    assert shell(project, f"cat {path}") == ["kept"]
    assert shell(Project(tmp_path / "other"), f"cat {path}") == []
    assert not os.path.exists(path)


def test_no_move_ends_in_a_folder_that_vanishes(project):
    project["data"] = "mine"
    shell(project, "mv data ~/data || mv data ../data || mv data /run/data")
    assert project["data"] == b"mine"


def test_a_line_that_only_reads_has_no_writes_no_secrets_and_no_network(project):
    project["a.txt"], project[".env"] = "plain\n", "KEY=made-up-1\n"
    shell(project, "echo earlier > /tmp/earlier")
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"bash -c ': </dev/tcp/127.0.0.1/{server.getsockname()[1]}' && echo connected"
        line = f"echo x > a.txt; echo x > /tmp/earlier; cat a.txt /tmp/earlier; cat .env || echo refused; {connect}"
        assert shell(project, line, sandbox.for_reading) == ["plain", "earlier", "refused"]


@pytest.mark.parametrize(
    ("sign", "shared", "inside"),
    [
        ("Cargo.toml", ".cargo/registry/cache/index/a-1.crate", "$CARGO_HOME/registry/cache/index/a-1.crate"),
        ("api/go.mod", "go/pkg/mod/cache/download/a/@v/v1.zip", "$GOMODCACHE/cache/download/a/@v/v1.zip"),
        ("pom.xml", ".m2/repository/a/1/a-1.jar", "${CARGO_HOME%cargo}maven/a/1/a-1.jar"),
        ("gradlew", ".gradle/wrapper/dists/g/hash/g-8/lib/a", "$GRADLE_USER_HOME/wrapper/dists/g/hash/g-8/lib/a"),
        ("build.gradle", ".gradle/caches/modules-2/a.jar", "$GRADLE_RO_DEP_CACHE/modules-2/a.jar"),
        ("a.csproj", ".nuget/packages/a/a.dll", "$NUGET_FALLBACK_PACKAGES/a/a.dll"),
    ],
)
def test_a_shared_cache_is_read_and_never_changed(project, private_home, monkeypatch, sign, shared, inside):
    for name in ("CARGO_HOME", "GOPATH", "GOMODCACHE", "GRADLE_USER_HOME", "NUGET_PACKAGES"):
        monkeypatch.delenv(name, raising=False)
    project[sign], project[str(private_home / shared)] = "", "original"
    assert shell(project, f'cat "{inside}"; echo changed > "{inside}"') == ["original"]
    assert (private_home / shared).read_text() == "original"


def test_a_link_planted_in_the_cache_leads_no_write_outside(project, private_home):
    shell(project, 'ln -s ~/code "${CARGO_HOME%cargo}maven"')
    project["pom.xml"] = project[str(private_home / ".m2/repository/a/a.jar")] = ""
    shell(project, ":")
    assert "../a" not in project


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ("cat ~/data/a.csv", "readable_folders"),
        ("cat ~/.ssh/id", "credentials"),
        ("touch /usr/new", "sandbox"),
        ("python3 -c \"import os; os.environ['SHOP_URL']\"", "inherited_variables SHOP_URL"),
    ],
)
def test_a_failure_names_the_sandbox_or_the_variable(project, private_home, monkeypatch, line, cure):
    monkeypatch.setenv("SHOP_URL", "http://localhost")
    project[str(private_home / "data/a.csv")] = project[str(private_home / ".ssh/id")] = ""
    assert cure in project.session()("command", "run", command=f"touch ran; {line}").text


def test_a_write_at_the_top_of_a_monorepo_names_that_folder(project):
    project["package.json"] = "{}"
    call = Project(project.root / "web").session()
    answer = call("command", "run", command=f"mkdir {project.root}/node_modules")
    assert f"{project.root} read-only" in answer.text


def test_an_ordinary_failure_blames_nothing_and_a_named_variable_is_passed(project, monkeypatch):
    monkeypatch.setenv("SHOP_URL", "http://localhost")
    call = project.session(inherited_variables="SHOP_URL")
    answer = call("command", "run", command="touch ran; printenv SHOP_URL; cat /usr/absent absent /tmp /var/tmp").text
    assert "http://localhost" in answer
    assert "config set" not in answer


def test_seatbelt_lets_a_command_list_the_hidden_folders_above_the_workspace():
    layout = Layout({Path("/home"): "hide", Path("/home/shop"): "write"}, False)
    words = seatbelt.wrap("sandbox-exec", layout, ["true"], "/")
    assert words[2].endswith('(allow file-read-data (literal (param "P2")))')
    assert "-DP2=/home" in words
