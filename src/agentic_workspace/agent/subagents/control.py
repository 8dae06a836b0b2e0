"""Starting, steering and stopping runs. Whatever sets a run going is an Effect, so the gate sees it first."""

from dataclasses import dataclass

from agentic_workspace import llm
from agentic_workspace.actions import Call, Effect, Result, digest_of
from agentic_workspace.agent.subagents import isolation, report, rights
from agentic_workspace.agent.subagents.runs import RUNNER, Run, Runs
from agentic_workspace.agent.subagents.worker import Child, Worker
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, hint


@dataclass
class Control:
    runs: Runs
    settings: Settings
    call: Call
    child: Child

    def start(self, run: Run) -> Effect:
        if run.isolation == "worktree":
            isolation.check_possible(self.runs.store.root)
        return self._effect(run, f"Start a {run.kind} agent: {clip(run.task, 120)}", "")

    def go_on(self, id: str, message: str) -> Effect | Result:
        """Gives a live run the message, and sets one that has stopped going again."""
        run = self.runs.own(id)
        if not message and run.status in ("running", "done"):
            return report.status(self.wait(run.id, report.STATUS_SECONDS), self.runs.store)
        title = f"Tell {run.id}: {clip(message, 120)}" if message else f"Resume {run.id}: {clip(run.task, 120)}"
        return self._effect(run, title, message)

    def cancel(self, id: str) -> Result:
        run = self.runs.get(id)
        if run.status == "running":
            RUNNER.ask_to_stop(self.runs.store, run.id)
            run = self.wait(run.id)
            if run.status == "running":
                return Result(f"{run.id} was told to stop.", more=hint("agent", "status", run_id=run.id))
        elif run.status not in ("done", "cancelled"):
            run = self._close(run)
        return report.status(run, self.runs.store)

    def wait(self, id: str, seconds: float = float("inf")) -> Run:
        """The run once it has ended, or when the answer is due."""
        RUNNER.wait(self.runs.store, id, self.call, lambda: self.runs.get(id).last_step, seconds)
        return self.runs.get(id)

    def _effect(self, run: Run, title: str, message: str) -> Effect:
        allowed = rights.of(run, self.settings)
        lines = [f"Task: {run.task}", message and f"Message: {message}", run.check and f"Check: {run.check}"]
        preview = "\n".join(filter(None, [*lines, allowed.describe()]))
        digest = digest_of("agent", run.order(), message, allowed)
        return Effect("agent", title, preview, digest, lambda: self._go(run, allowed, message), also=allowed.uses)

    def _go(self, run: Run, allowed: rights.Rights, message: str) -> Result:
        model = llm.connect(self.settings, self.settings.agent_model, seconds=self.call.remaining())
        with self.runs.store.lock():
            if run.id and RUNNER.is_alive(self.runs.store, run.id):
                return self._tell(run, message)
            RUNNER.check_room(lambda id: f"Wait or cancel one: {hint('agent', 'list')}")
            if not run.id:
                self.runs.add(run)
            if message:
                self.runs.send(run.id, message)
            Worker(self.runs, self.runs.own(run.id), allowed, model, self.child).start()
        run = self.wait(run.id)
        if self.call.cancelled.is_set() and run.status == "running":
            RUNNER.ask_to_stop(self.runs.store, run.id)
        return report.status(run, self.runs.store)

    def _tell(self, run: Run, message: str) -> Result:
        if message:
            self.runs.send(run.id, message)
        summary = f"{run.id} will read the message before its next step." if message else f"{run.id} is running."
        return Result(summary, more=hint("agent", "status", run_id=run.id), data={"runId": run.id, "status": "running"})

    def _close(self, run: Run) -> Run:
        """Gives up on a run that has stopped short. What it did in a worktree is handed back."""
        claim = RUNNER.claim(self.runs.store, run.id)
        if not claim:
            raise Refusal("BUSY", f"{run.id} has just been resumed. Send the call again.")
        try:
            note = isolation.hand_back(self.runs.store, self.settings, run) if run.isolation == "worktree" else ""
            run.status, run.reason, run.waiting = "cancelled", note, ""
            self.runs.save(run)
        finally:
            claim.release()
        return run
