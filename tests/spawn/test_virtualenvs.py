"""The names of the folders were checked against the environments that the real tools made."""

import base64
import hashlib
import sys

import pytest

from agentic_workspace.spawn import programs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these are the usual places on Linux")


def mark(algorithm, path):
    return base64.urlsafe_b64encode(hashlib.new(algorithm, str(path).encode()).digest())[:8].decode()


def made(path):
    (path / "bin").mkdir(parents=True)
    (path / "pyvenv.cfg").write_text("")
    return path


@pytest.mark.parametrize(
    "place",
    [
        ".cache/pypoetry/virtualenvs/shop-{sha256}-py3.12",
        ".local/share/hatch/env/virtual/shop/{sha256}/shop",
        ".local/share/pdm/venvs/api-{md5}-3.12",
    ],
)
def test_an_environment_is_found_from_inside_its_own_project_only(project, private_home, place):
    project["api/pyproject.toml"] = project["web/pyproject.toml"] = project["api/shop/a.py"] = ""
    marks = {name: mark(name, project.root / "api") for name in ("sha256", "md5")}
    environment = made(private_home / place.format(**marks))
    assert programs.virtualenv(project.root, project.root / "api/shop") == environment
    assert programs.virtualenv(project.root, project.root / "web") is None


def test_pipenv_notes_whose_environment_it_is(project, private_home):
    project["Pipfile"] = ""
    environment = made(private_home / ".local/share/virtualenvs/shop-abc")
    (environment / ".project").write_text(str(project.root))
    assert programs.virtualenv(project.root, project.root) == environment


def test_poetrys_own_settings_say_where_and_which(project, private_home):
    project["pyproject.toml"] = ""
    name = f"shop-{mark('sha256', project.root)}"
    active = made(private_home / f"envs/{name}-py3.11")
    made(private_home / f"envs/{name}-py3.13")
    (private_home / "envs/envs.toml").write_text(f'[{name}]\nminor = "3.11"\n')
    (private_home / ".config/pypoetry").mkdir(parents=True)
    (private_home / ".config/pypoetry/config.toml").write_text('[virtualenvs]\npath = "~/envs"\n')
    assert programs.virtualenv(project.root, project.root) == active


def test_a_file_of_the_project_cannot_name_another_environment(project, private_home):
    other = made(private_home / "other")
    project["pyproject.toml"], project[".pdm-python"] = "", str(other / "bin/python")
    assert programs.virtualenv(project.root, project.root) is None
