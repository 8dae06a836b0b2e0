"""The sub-agents that a chat has started, and whose end its model has not seen."""

import threading

from agentic_workspace.actions import Reply, Toolbox
from agentic_workspace.agent.subagents.runs import Runs
from agentic_workspace.dispatch import Session
from agentic_workspace.errors import Refusal
from agentic_workspace.llm import Cancelled
from agentic_workspace.store import Store

TOOL = "workspace_agent"
UNFINISHED = ("running", "waiting")


class SubAgents:
    def __init__(self) -> None:
        self.unreported: list[str] = []

    def see(self, reply: Reply) -> None:
        if not reply.operation.startswith("agent.") or not (id := reply.data.get("runId")):
            return
        self.unreported = [each for each in self.unreported if each != id]
        if reply.data.get("status") in UNFINISHED:
            self.unreported.append(id)

    def unfinished(self, session: Session) -> list[str]:
        runs = Runs(Store(session.source.root()))
        try:
            return [id for id in self.unreported if runs.get(id).status in UNFINISHED]
        except (Refusal, OSError):
            return []

    def wait_for_next(self, toolbox: Toolbox, cancelled: threading.Event) -> Reply:
        """The status of the oldest one, once it has stopped. Each call of `status` waits for a few seconds."""
        which = {"run_id": self.unreported.pop(0)}
        while True:
            reply = toolbox.call(TOOL, {"action": "status", **which}, cancelled=cancelled)
            if cancelled.is_set():
                toolbox.call(TOOL, {"action": "cancel", **which})
                raise Cancelled
            if reply.data.get("status") != "running":
                self.see(reply)
                return reply
