"""A turn's steps, as an editor and LM Studio are sent them."""

from agentic_workspace.agent.checklist import Checklist
from agentic_workspace.agent.events import StepEnded, StepsListed, StepStarted
from agentic_workspace.apps.acp import view as editor
from agentic_workspace.apps.lmstudio import view as lm_studio

EVENTS = [
    StepsListed(("Edit", "Test", "Commit")),
    StepStarted(1, "Edit"),
    StepEnded(1, "Edit", "done"),
    StepStarted(2, "Test"),
    StepEnded(2, "Test", "failed", "1 failed"),
    StepEnded(3, "Commit", "skipped"),
]


class Recorder(list):
    def send(self, update, **fields):
        self.append(fields or update)


def sent_by(module):
    line, checklist = Recorder(), Checklist()
    view = module.View(line)
    for event in EVENTS:
        view.show_steps(checklist, checklist.see(event))
    return line


def test_an_editor_gets_the_whole_plan_each_time_and_no_failed_step_is_complete():
    plans = [each.entries for each in sent_by(editor) if each.session_update == "plan"]
    assert [entry.status for entry in plans[3]] == ["completed", "in_progress", "pending"]
    assert [entry.status for entry in plans[-1]] == ["completed", "pending", "pending"]
    assert "1 failed" in plans[-1][1].content


def test_lm_studio_gets_one_status_line_for_each_step():
    last = {each["key"]: each["state"]["status"] for each in sent_by(lm_studio)}
    assert list(last.values()) == ["done", "error", "canceled"]
