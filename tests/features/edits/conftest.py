import os

import pytest

from agentic_workspace.files.disk import Disk


@pytest.fixture(autouse=True)
def no_syncs(monkeypatch):
    """Durability is the subject of tests/store. Here it would only cost time."""
    monkeypatch.setattr(Disk, "sync", lambda self, path: os.lstat(path))


@pytest.fixture
def call(project):
    return project.session(allow_destructive=True)
