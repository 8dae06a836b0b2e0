"""Each scenario sets up a folder, plays the user, and scores what is then on disk. No check reads the model's words."""

from agentic_workspace.apps.live.scenarios import approvals, coding, memory, processes, research
from agentic_workspace.apps.live.scenarios.base import Scenario

SCENARIOS = {
    "S1": Scenario("Fix an off-by-one and get the tests green", coding.fix_a_bug),
    "S2": Scenario("Rename across files in one transaction, then roll back", coding.rename, rounds=24),
    "S3": Scenario("Propose, wait, and go on after /accept", approvals.plan_first, mode="plan", rounds=24),
    "S4": Scenario("Act on the reason for a /deny", approvals.take_a_denial, mode="manual"),
    "S5": Scenario("Start, poll and cancel a job", processes.manage_a_job),
    "S6": Scenario("Commit only if the tests pass", processes.commit_when_green, rounds=24),
    "S7": Scenario("Carry on from board and notes in a fresh context", memory.carry_on, rounds=30),
    "S8": Scenario("Sourced research on a loopback site", research.look_it_up),
    "S9": Scenario("Build a tested word-count CLI from nothing", coding.build_a_program, rounds=40),
}
