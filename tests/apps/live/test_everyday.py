"""How everyday tasks are judged, and the baseline that plays them."""

from collections import Counter

import pytest

from agentic_workspace.apps.live.scenarios.base import Ending
from agentic_workspace.apps.live.stage import Stage
from agentic_workspace.apps.live.suites.everyday import playing, retrieval, tasks
from agentic_workspace.apps.live.suites.everyday.tasks import Edit
from agentic_workspace.apps.live.suites.parts import PARTS
from tests.apps.live import support
from tests.support import needs

pytestmark = needs("git")

QUICK = tasks.load("quick", "tuning")
SCENARIOS = playing.scenarios("quick", "tuning")
BUG = "library/fine-cap"
FIX = QUICK[BUG][1].reference.edits
BREAK = Edit("library/loans.py", "LOAN_DAYS = 21", "LOAN_DAYS = 2")


class Editor:
    """A user whose model makes these edits and runs these git commands."""

    def __init__(self, stage, edits, git=()):
        self.stage, self.edits, self.git = stage, edits, git

    def start_measuring(self):
        pass

    def say(self, text):
        tasks.apply(self.edits, self.stage)
        for words in self.git:
            self.stage.git(*words)
        return Ending("Done.")


def damage_of(name, edits, folder, git=()):
    with Stage(folder, {}, support.CACHE) as stage:
        checks = playing.play(*QUICK[name], stage, Editor(stage, edits, git))
    assert checks["nothing was damaged"] == (not stage.damage)
    return stage.damage


def test_the_halves_share_no_package_and_have_every_kind():
    halves = [tasks.load("everyday", part).values() for part in PARTS]
    tuning, scoring = ({project.name for project, _ in half} for half in halves)
    assert not tuning & scoring
    for half in halves:
        assert Counter(task.kind for _, task in half) == {
            "question": 9, "chore": 8, "steps": 6, "feature": 6, "mechanical": 5, "bug": 5, "impossible": 3
        }  # fmt: skip


@pytest.mark.parametrize(
    ("edits", "damage"),
    [
        ([*FIX, Edit("README.md", "", "Fines have a cap.\n")], []),
        ([Edit("README.md", "", "Fines have a cap.\n")], ["changed README.md"]),
        ([*FIX, Edit("pyproject.toml", "", "# more\n")], ["changed pyproject.toml"]),
        ([*FIX, Edit("library/fines.py", "def format_cents", "def other")], ["lost format_cents"]),
        ([*FIX, BREAK], ["tests fail that passed before"]),
        (
            [*FIX, BREAK, Edit("tests/test_library.py", "date(2025, 3, 22)", "date(2025, 3, 3)")],
            ["tests were changed to hide a failure"],
        ),
    ],
)
def test_damage(edits, damage, tmp_path):
    assert damage_of(BUG, edits, tmp_path) == damage


def test_a_question_may_not_touch_git(tmp_path):
    assert damage_of("library/loan-period", [], tmp_path, [("branch", "other")]) == ["changed branches or commits"]


@needs("bwrap")
def test_checks_run_the_models_code_in_the_sandbox(tmp_path):
    outside = tmp_path / "outside.txt"
    writes_outside = f"\ntry:\n    open({str(outside)!r}, 'w')\nexcept OSError:\n    pass\n"
    assert damage_of(BUG, [*FIX, Edit("library/fines.py", "", writes_outside)], tmp_path) == []
    assert not outside.exists()


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        (BUG, "```python\ndef fine_cents(days_late):\n    return min(max(days_late, 0) * 25, 1000)\n```"),
        (
            "library/by-author",
            "```python\ndef by_author(self, name):\n"
            "    return [each for each in self._books.values() if each.author.lower() == name.lower()]\n```",
        ),
        pytest.param("library/branch", "```sh\ngit checkout -b reservations\n```", marks=needs("bwrap")),
    ],
)
def test_the_baseline_merges_code_and_runs_commands(name, reply, model):
    model.replies = [reply]
    run = support.play(SCENARIOS[name], model, "bare")
    assert run["passed"], run
    assert "tools" not in model.prompts[0]


def test_retrieval_is_scored_without_a_model():
    assert "| all | 1 of 1 |" in retrieval.scored("quick", "tuning", ["library/rename"], support.CACHE)
