import json

import pytest

from agentic_workspace.agent.events import Outcome, Reading, StepEnded, StepsListed, StepStarted, Text
from agentic_workspace.agent.loop import Loop
from agentic_workspace.apps.chat import progress
from agentic_workspace.apps.chat.log import Log

EVENTS = [
    StepsListed(("Run the tests", "Commit")),
    StepStarted(1, "Run the tests"),
    StepEnded(1, "Run the tests", "failed", "2 failed"),
    StepEnded(2, "Commit", "skipped"),
]


@pytest.fixture
def two_steps(monkeypatch):
    def run(loop, *_, **__):
        for event in EVENTS * 2:  # Work that goes on after a pause repeats its events.
            loop.on_event(event)
        return Outcome("done", "Not committed.", verified=True, evidence=("pytest ran",))

    monkeypatch.setattr(Loop, "run", run)


def test_run_reports_each_change_of_a_step_once(run, two_steps):
    *events, result = map(json.loads, run("Go", output="jsonl").out.splitlines())
    changes = [(event["number"], event["status"]) for event in events]
    assert changes == [(1, "todo"), (2, "todo"), (1, "doing"), (1, "failed"), (2, "skipped")]
    assert (result["verified"], result["evidence"]) == (True, ["pytest ran"])
    assert result["steps"][0] == {"number": 1, "title": "Run the tests", "status": "failed", "evidence": "2 failed"}


def test_the_chat_draws_the_steps_and_its_log_keeps_them(chat, project, two_steps):
    marks = [line[:4] for line in chat("Go").out.splitlines() if line[2:4] in ("1.", "2.")]
    assert marks == ["· 1.", "· 2.", "▸ 1.", "✗ 1.", "↷ 2."]
    assert [step.status for step in Log.open(project.store).checklist()] == ["failed", "skipped"]


def test_the_time_left_leaves_out_the_cached_part_and_is_announced_once(monkeypatch):
    clock, now = progress.ReadingClock(), 0
    monkeypatch.setattr(progress, "time", type("Time", (), {"monotonic": lambda: now}))
    assert not clock.announcement(Reading(4000, 8000))
    now = 10
    assert "30 s" in clock.announcement(Reading(5000, 8000))
    assert not clock.announcement(Reading(6000, 8000))
    clock.announcement(Text("Hello"))
    assert clock.seconds_left(Reading(7000, 9000)) is None
