"""Advances one run, in a thread, until it ends.

Each pass starts from the run's log and not from memory, so going on after a crash is the same code as going on.
"""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from agentic_workspace.actions import Scope, Toolbox
from agentic_workspace.agent import log, prompt
from agentic_workspace.agent.check import Check
from agentic_workspace.agent.checklist import Checklist
from agentic_workspace.agent.conversation import Conversation, Message, call_of
from agentic_workspace.agent.events import CALL_LIMIT, Event, Outcome, Replied
from agentic_workspace.agent.log import LogLine
from agentic_workspace.agent.loop import Loop
from agentic_workspace.agent.subagents import isolation
from agentic_workspace.agent.subagents.rights import Rights
from agentic_workspace.agent.subagents.runs import RUNNER, Run, Runs
from agentic_workspace.agent.turn import Turn
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.dispatch.approvals import ApprovalStore
from agentic_workspace.errors import Refusal, io_refusal
from agentic_workspace.llm import Connection
from agentic_workspace.store import Store, evidence
from agentic_workspace.store.background import Claim

Child = Callable[[Scope], Toolbox]


class Worker:
    def __init__(self, runs: Runs, run: Run, rights: Rights, model: Connection, child: Child) -> None:
        self.runs, self.run, self.rights, self.model, self.child = runs, run, rights, model, child
        self.settings, self._awaited = model.settings, run.waiting
        self._cancelled, self._checklist = threading.Event(), Checklist()

    def start(self) -> None:
        """Call with the store's lock held, for a run that is not alive."""
        self.run.status, self.run.model = "running", self.model.model.id
        self.run.answer = self.run.reason = self.run.waiting = ""
        self.runs.save(self.run)
        RUNNER.start(self.runs.store, self.run.id, self._main)

    def _main(self, claim: Claim) -> None:
        self._cancelled = claim.cancelled
        try:
            while True:
                outcome = self._guarded()
                with self.runs.store.lock():
                    # A message that came during the last reply was promised to be read.
                    if outcome.status != "done" or not self.runs.inbox(self.run.id):
                        self.run.status, self.run.waiting = outcome.status, outcome.waiting
                        self.run.answer, self.run.reason = outcome.text, outcome.reason
                        self.runs.save(self.run)
                        return claim.release()
        except (Refusal, OSError) as error:
            logging.getLogger(__name__).error("%s could not be saved: %s", self.run.id, error)

    def _guarded(self) -> Outcome:
        try:
            return self._work()
        except (Refusal, OSError) as error:
            return Outcome("failed", reason=str(io_refusal(error)))
        except Exception as error:
            logging.getLogger(__name__).exception("%s failed", self.run.id)
            return Outcome("failed", reason=f"INTERNAL: {type(error).__name__}: {clip(str(error), 300)}")

    def _work(self) -> Outcome:
        run, store = self.run, self.runs.store
        worktree, fresh = isolation.enter(store.root, run.id, self.settings) if self.rights.isolated else (None, False)
        loop = self._loop(self.child(self.rights.scope(worktree)))
        awaited, self._awaited = ApprovalStore(store, self.settings).find(self._awaited) if self._awaited else None, ""
        if awaited and awaited.status == "accepted" and awaited.resume:
            loop.accepted = call_of(awaited.resume)
        outcome = self._passes(loop, fresh)
        if outcome.status == "done" and run.check:
            outcome = replace(outcome, reason=f"The check `{run.check}` passed.")
        elif outcome.status == "done" and loop.turn.edited and not outcome.reason:
            outcome = replace(outcome, reason=evidence.current(Store(worktree or store.root)).sentence())
        elif outcome.status == "failed" and run.check and self.rights.hold_edits and run.planned:
            outcome = replace(outcome, reason=f"Planned edits do not count until they are applied. {outcome.reason}")
        return self._leave_worktree(worktree, outcome) if worktree and outcome.status != "waiting" else outcome

    def _leave_worktree(self, worktree: Path, outcome: Outcome) -> Outcome:
        """A run that stopped short keeps its worktree, to be resumed in."""
        if outcome.status not in ("done", "cancelled"):
            isolation.stop_jobs(worktree)
            return outcome
        try:
            note = isolation.hand_back(self.runs.store, self.settings, self.run)
        except Refusal as refusal:
            return Outcome("failed", outcome.text, str(refusal))
        return replace(outcome, reason=f"{outcome.reason} {note}".strip())

    def _loop(self, toolbox: Toolbox) -> Loop:
        system = prompt.for_run(self.run.kind, self.rights.tools, held=self.rights.hold_edits)
        loop = Loop(self.model, toolbox, Conversation(system), self._record, self._cancelled)
        if self.run.check:
            # No repair can help while edits are only planned.
            loop.check = Check(self.run.check, repairs=0) if self.rights.hold_edits else Check(self.run.check)
        loop.tests = prompt.test_command(self.runs.store.root, self.model.settings.test_command)
        loop.before_round = lambda: self._read_inbox(loop)
        return loop

    def _passes(self, loop: Loop, fresh_worktree: bool) -> Outcome:
        past = self._rebuild(loop)
        loop.turn = Turn.recalled(Replied(line.call, "", line.envelope) for line in past if line.call)
        if not loop.conversation.goal():
            loop.begin(self.run.task + (f"\n`{self.run.check}` must pass." if self.run.check else ""))
        elif fresh_worktree or not self.runs.inbox(self.run.id):
            loop.begin(prompt.FRESH_WORKTREE if fresh_worktree else prompt.CARRY_ON, "note")
        most, last_call = self.settings.agent_max_passes, loop.turn.calls + self.settings.agent_max_tool_calls
        for _ in range(most):
            self.run.passes += 1
            self._rebuild(loop)
            outcome = loop.run(max_rounds=self.settings.agent_rounds_per_pass, max_calls=last_call - loop.turn.calls)
            if outcome.status != "out_of_rounds":
                return outcome
            if outcome.reason == CALL_LIMIT:
                return replace(outcome, reason=f"It made its {self.settings.agent_max_tool_calls} tool calls.")
        return replace(outcome, reason=f"It was not done after {count(most, 'pass', 'passes')}.")

    def _rebuild(self, loop: Loop) -> list[LogLine]:
        past = self.runs.logged(self.run.id)
        loop.conversation.messages = log.messages(past)
        return past

    def _read_inbox(self, loop: Loop) -> None:
        with self.runs.store.lock():
            for text in self.runs.inbox(self.run.id):
                loop.add(Message("user", text))
                loop.turn = replace(loop.turn.resumed(), request=text, intent="", may_test=None, was_guided=False)
            self.runs.clear_inbox(self.run.id)

    def _record(self, event: Event) -> None:
        if isinstance(event, Replied):
            self._note_reply(event)
        if line := log.line_for(event):
            self.runs.log(self.run.id, line)
        elif self._checklist.see(event):
            self.runs.log(self.run.id, LogLine("steps", steps=tuple(self._checklist)))

    def _note_reply(self, event: Replied) -> None:
        run, data, operation = self.run, event.reply.data, event.reply.operation
        run.calls, run.last_step = run.calls + 1, clip(event.envelope.get("summary", ""), 200)
        if (
            (id := data.get("transactionId"))
            and not self.rights.isolated
            and operation != "edit.show"
            and data.get("status") != "pending_approval"
        ):
            run.planned, run.applied = ([each for each in ids if each != id] for ids in (run.planned, run.applied))
            (run.planned if data.get("status") == "planned" else run.applied).append(id)
        self.runs.save(run, durable=False)
