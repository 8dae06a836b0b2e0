import os

import pytest
from hypothesis import settings

from agentic_workspace.base.texts import secrets
from agentic_workspace.features.navigation import pool
from tests.scripted import ScriptedModel
from tests.support import Project

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test sees the real user's config, key or git identity."""
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n")
    for name in list(os.environ):
        if name.startswith(("AGENTIC_", "XDG_", "GIT_", "GH_")) or name in ("LM_API_TOKEN", "NO_COLOR", "FORCE_COLOR"):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(home))
    for name in ("WIN_PD_OVERRIDE_APPDATA", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):  # platformdirs ignores the two above.
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("AGENTIC_HOME", str(home / "agentic"))
    monkeypatch.setenv("AGENTIC_LANGUAGE_SERVERS", "off")  # Hundreds of tests edit a Python file.
    return home


@pytest.fixture(autouse=True)
def no_language_server_left(private_home):
    """They live as long as the process, so one test's would show in the next."""
    yield
    pool.end_all()


@pytest.fixture(autouse=True)
def no_secret_remembered():
    """They too are kept for as long as the process lives."""
    secrets.forget()


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path.resolve() / "my project")
    yield made
    made.close()


@pytest.fixture
def model():
    with ScriptedModel(context=16_384) as made:
        yield made
