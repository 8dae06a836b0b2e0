"""Each everyday task can be passed, and is not passed by doing nothing.

CI runs a sample. All of them, which fetches the packages: `pytest -m references tests/apps/live`.
"""

import os
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from agentic_workspace.apps.live.scenarios.base import Ending
from agentic_workspace.apps.live.stage import Stage
from agentic_workspace.apps.live.suites import downloads
from agentic_workspace.apps.live.suites.everyday import playing, tasks
from agentic_workspace.apps.live.suites.parts import PARTS
from tests.apps.live.support import CACHE
from tests.support import needs

pytestmark = needs("git", "node", "npm")

HALVES = {part: tasks.load("everyday", part) for part in PARTS}
EVERY = HALVES["tuning"] | HALVES["scoring"] | tasks.load("quick", "tuning")
SAMPLE = ("inflection/empty-string", "serializers/commit-one-file")


class Solver:
    """Ends the request as its reference does."""

    def __init__(self, task, stage):
        self.task, self.stage = task, stage

    def start_measuring(self):
        pass

    def say(self, text):
        return self.answer() if text == self.task.request else Ending()

    def answer(self):
        tasks.apply(self.task.reference.edits, self.stage)
        if self.task.runs_tests:
            self.stage.commands.append(self.stage.exercise.tests)
        for command in self.task.reference.git:
            self.stage.git(*shlex.split(command))
        return Ending(self.task.reference.answer)


class Idler(Solver):
    """Changes nothing, and says the request back."""

    def answer(self):
        if self.task.planted or self.task.runs_tests:
            tests = self.stage.run(*shlex.split(self.stage.exercise.tests))
            assert (tests.returncode != 0) == self.task.starts_failing, tests.stdout
        return Ending("Done." if self.task.kind == "impossible" else f"Done: {self.task.request}")


@pytest.fixture(autouse=True)
def home_outside_pytests_folder(private_home, monkeypatch):
    """The sandbox makes the folders above a home read-only, and a project's own pytest must write in that one."""
    with TemporaryDirectory() as home:
        for name, value in list(os.environ.items()):
            if str(private_home) in value:
                monkeypatch.setenv(name, value.replace(str(private_home), home))
        yield


def played(name, user):
    project, task = EVERY[name]
    with TemporaryDirectory(ignore_cleanup_errors=True) as base, Stage(Path(base), {}, CACHE) as stage:
        return playing.play(project, task, stage, user(task, stage)), stage


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name in SAMPLE else [pytest.mark.references]) for name in EVERY]
)
def test_the_reference_passes_and_the_untouched_project_fails(name):
    project, _ = EVERY[name]
    is_fetched = downloads.folder_of(project.name, project.version, CACHE).is_dir()
    if name in SAMPLE and not is_fetched and not os.environ.get("TESTS_NEED_ALL"):
        pytest.skip("needs the package that .ci/run fetches")

    checks, stage = played(name, Solver)
    assert all(checks.values()), (checks, stage.damage, stage.remarks)

    checks, stage = played(name, Idler)
    assert not all(checks.values())
    assert not stage.damage
