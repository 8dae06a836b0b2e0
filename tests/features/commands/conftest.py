import os
import sys
from pathlib import Path

import pytest

from agentic_workspace.features.commands import jobs
from tests.support import eventually


@pytest.fixture(autouse=True)
def plain_python(monkeypatch):
    """`python` is the interpreter under the test's virtualenv, not a version manager's slow shim."""
    monkeypatch.setenv("PATH", f"{Path(os.path.realpath(sys.executable)).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture(autouse=True)
def no_job_is_left(project, private_home, monkeypatch):
    yield
    for job in jobs.running(project.store):
        jobs.stop(project.store, job)
    assert eventually(lambda: not jobs.running(project.store))


@pytest.fixture
def call(project):
    return project.session()
