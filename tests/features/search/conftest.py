import pytest

from agentic_workspace.spawn import programs
from tests.support import needs


@pytest.fixture(params=[pytest.param("ripgrep", marks=needs("rg")), "built-in"])
def call(request, project, monkeypatch):
    """A caller for each search engine."""
    if request.param == "built-in":
        monkeypatch.setattr(programs, "own_program", lambda name, root: None)
    return project.session()
