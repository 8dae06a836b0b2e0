"""The one agent loop: ask the model, run its calls, repeat. Sub-agents, the terminal and the harness all use it.

Every change to the conversation is an event before it is a fact, and every call that the model makes gets a result,
however the turn ends.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from agentic_workspace.actions import Reply, Toolbox
from agentic_workspace.agent import check, nudges, priming, prompt, shelf, verdicts
from agentic_workspace.agent.asking import Asker
from agentic_workspace.agent.bench import Workbench
from agentic_workspace.agent.budget import Budget
from agentic_workspace.agent.check import Check
from agentic_workspace.agent.conversation import Conversation, Message, Origin, result_of, with_images
from agentic_workspace.agent.events import (
    CALL_LIMIT,
    Added,
    Called,
    Compacted,
    Event,
    Listener,
    Nudged,
    Outcome,
    Replied,
    Rescued,
    Status,
)
from agentic_workspace.agent.guide import Guide, leads_from_the_start
from agentic_workspace.agent.guided import intents
from agentic_workspace.agent.guided.journal import paused
from agentic_workspace.agent.requesting import BROKEN, Requester
from agentic_workspace.agent.turn import MAX_CALLS_A_REPLY, MAX_IDLE_ROUNDS, Turn
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.checks import runners
from agentic_workspace.features.commands.checks.toolchains import is_test
from agentic_workspace.llm import Cancelled, Completion, Connection, ToolCall, tool_specs
from agentic_workspace.store import Store, evidence, transactions
from agentic_workspace.store.evidence import Evidence

MAX_READERS = 4


@dataclass
class Loop:
    """Any field may be replaced between runs."""

    model: Connection
    toolbox: Toolbox
    conversation: Conversation = field(default_factory=lambda: Conversation(prompt.SYSTEM))
    on_event: Listener = lambda event: None
    cancelled: threading.Event = field(default_factory=threading.Event)
    check: Check | None = None
    """Must pass before a turn is done."""
    tests: str = ""
    """The project's own test command, to run if the model has changed code and not tested it."""
    rules: str = ""
    """The user's standing instructions, for the questions that are asked apart from the conversation."""
    root: Path | None = None
    """The workspace. With it, small files that a request names are read beforehand."""
    before_round: Callable[[], None] = lambda: None
    """The moment at which to `add` messages that came meanwhile."""
    steering: Callable[[], list[str]] = list
    """What the user has said since it was last called."""
    accepted: ToolCall | None = None
    """A call that the user has accepted. The next run makes it first, since a small model may not send it again."""
    turn: Turn = field(default_factory=Turn)
    rounds_left: int = 0
    last_call: int = 0
    """With `rounds_left`, the limits of the run in progress."""
    _budget: tuple[Connection, Budget] | None = None

    def run(
        self, text: str = "", *, origin: Origin = "user", max_rounds: int = 100, max_calls: int = 10_000
    ) -> Outcome:
        """Text from the `user` starts a turn. A `note`, or no text, carries the turn on."""
        outcome = self._make_accepted_call()
        if text:
            self.begin(text, origin)
        self.turn.request = self.turn.request or self.conversation.goal()
        self.rounds_left, self.last_call = max_rounds, self.turn.calls + max_calls
        try:
            while not outcome and self.rounds_left > 0:
                outcome = self._round()
        except Cancelled:
            return Outcome("cancelled", reason="It was cancelled.")
        except Refusal as refusal:
            return Outcome("failed", reason=str(refusal))
        return outcome or self._outcome("out_of_rounds", f"It was not done after {count(max_rounds, 'round')}.")

    def begin(self, text: str, origin: Origin = "user") -> None:
        if not self.conversation.messages and (opening := prompt.overview(self.toolbox, self.model.context)):
            self.add(opening)
        self.add(Message(origin, text))
        self.turn = Turn(text, marker=self._marker()) if origin == "user" else self.turn.resumed()

    def add(self, message: Message) -> None:
        self.on_event(Added(message))
        self.conversation.messages.append(message)

    def compact(self) -> None:
        """Folds the history now. Raises `Refusal` or `Cancelled`, and then nothing has changed."""
        self.context_used()
        self._requester().compact(self.conversation, fully=True)

    def read_ahead(self) -> None:
        """Has the server read the start of the next prompt now, while the user is still typing."""
        if leads_from_the_start(self.asker):
            return intents.read_ahead(self.asker)
        options = {"tools": tool_specs(self._listing()), "cancelled": self.cancelled}
        warming = threading.Thread(
            target=self.model.warm, args=(self.conversation.wire(),), kwargs=options, daemon=True
        )
        return warming.start()

    def context_used(self) -> int:
        """The tokens that the next prompt would take."""
        self.budget.set_prefix(self.conversation.system, tool_specs(self._listing()))
        return self.budget.size(self.conversation.messages)

    @property
    def budget(self) -> Budget:
        if not self._budget or self._budget[0] is not self.model:
            self._budget = self.model, Budget(self.model.context, self.model.settings.max_output_tokens)
        return self._budget[1]

    @property
    def asker(self) -> Asker:
        return Asker(self.model, self.on_event, self.cancelled)

    def intent(self) -> str:
        """What the request asks for. Doubt counts as a question, which changes nothing."""
        self.turn.intent = self.turn.intent or intents.of(self.asker, self.turn.request).kind or "answer"
        return self.turn.intent

    def listen(self) -> str:
        """Adds what the user has said meanwhile to the request, and gives that addition."""
        if not (said := "\n".join(self.steering())):
            return ""
        addition = f"The user then said, and this comes first: {said}"
        self.add(Message("note", addition, important=True))
        self.turn = replace(self.turn.resumed(), request=f"{self.turn.request}\n{addition}", intent="", may_test=None)
        return addition

    def _listing(self) -> list[dict[str, Any]]:
        return shelf.listing(self.toolbox.listing(), self.conversation.messages)

    def _marker(self) -> int:
        return transactions.marker(Store(self.toolbox.workspace().root)) if isinstance(self.toolbox, Workbench) else 0

    def _requester(self) -> Requester:
        forms = self.toolbox.forms() if isinstance(self.toolbox, Workbench) else []
        return Requester(self.model, self._on_request_event, self.cancelled, self.budget, forms)

    def _on_request_event(self, event: Event) -> None:
        if isinstance(event, Compacted) and isinstance(self.toolbox, Workbench):
            self.toolbox.keep_reads_shown_in([message.text for message in event.messages])
        self.on_event(event)

    def _make_accepted_call(self) -> Outcome | None:
        call, self.accepted = self.accepted, None
        if not call or paused(self.conversation.messages):  # Guided work takes its own step again.
            return None
        self.add(Message("model", "", (call,)))
        self.turn.saw_round([(call, reply := self._call(call))])
        return _waiting(reply)

    def _round(self) -> Outcome | None:
        self.before_round()
        if not paused(self.conversation.messages):  # Guided work listens for itself.
            self.listen()
        if (outcome := Guide(self).lead()) or self.rounds_left <= 0:
            return outcome
        if self.root and self.conversation.is_unanswered():
            self._prime(self.root)
        self.rounds_left -= 1
        must_call, self.turn.must_call = self.turn.must_call, ""
        answer = self._requester().reply(self.conversation, self._listing(), must_call, self._wants_work)
        self.turn.fumbles += answer.finish == BROKEN or answer.looped
        if answer.text or answer.calls:
            self.add(Message("model", answer.text, answer.calls, reasoning=answer.thinking))
        outcome = self._act(answer.calls) if answer.calls else self._conclude(answer)
        if answer.calls and answer.finish == "length":
            self.add(Message("nudge", nudges.REST_CUT_OFF))
        if outcome and outcome.status == "stalled" and not self.turn.edited:
            return Guide(self).take_over() or outcome
        return outcome

    def _wants_work(self) -> bool:
        return self.intent() not in ("answer", "unclear")

    def _prime(self, root: Path) -> None:
        history = self.conversation.messages
        if isinstance(self.toolbox, Workbench) and (
            leads := priming.leads(self.turn.request, self.toolbox.workspace())
        ):
            self.add(leads)
        for call, reply in priming.reads(self.turn.request, root, self.toolbox, history, self.model.context):
            self.add(Message("model", "", (call,)))
            self.add(result_of(call, reply))
            self.turn.saw_round([(call, reply)])

    def _act(self, calls: Sequence[ToolCall]) -> Outcome | None:
        results: list[tuple[ToolCall, Reply]] = []
        early = self._read_together(calls)
        outcome, self.turn.held = None, False
        for call in calls:
            if not outcome and self.cancelled.is_set():
                outcome = Outcome("cancelled", reason="It was cancelled.")
            if not outcome and self.turn.calls + len(results) >= self.last_call:
                outcome = Outcome("out_of_rounds", reason=CALL_LIMIT)
            if outcome:
                why = f"{outcome.waiting} waits for the user." if outcome.waiting else outcome.reason
                self.add(Message("tool", f"Not run. {why}", call_id=call.id))
            elif objection := self.turn.objection(call, results):
                self.on_event(Rescued("held"))
                self.add(Message("tool", objection, call_id=call.id))
            else:
                results.append((call, reply := self._call(call, early.get(call))))
                outcome = _waiting(reply)
        for _, reply in results:
            if reply.images and self.model.model.sees_images:
                self.add(with_images("This is the image from that call.", reply, "An image was shown."))
        self.turn.saw_round(results)
        if not outcome and self.turn.stalled:
            last = clip(self.turn.last.text, 300) if self.turn.last else ""
            return Outcome("stalled", reason=f"{MAX_IDLE_ROUNDS} rounds brought no progress. The last result: {last}")
        return outcome

    def _read_together(self, calls: Sequence[ToolCall]) -> dict[ToolCall, Reply]:
        """The reads that open a reply. None after a change may run early, since it is meant to see that."""
        room = min(MAX_CALLS_A_REPLY, max(0, self.last_call - self.turn.calls))
        reads = list(takewhile(self._requester().only_reads, calls[:room])) if calls[1:] else []
        if len({(call.name, call.arguments) for call in reads}) < max(2, len(reads)):
            return {}
        with ThreadPoolExecutor(MAX_READERS) as pool:
            return dict(zip(reads, pool.map(self._send, reads), strict=True))

    def _send(self, call: ToolCall) -> Reply:
        arguments = call.parsed()
        return self.toolbox.call(
            call.name, call.arguments if arguments is None else arguments, cancelled=self.cancelled
        )

    def _call(self, call: ToolCall, reply: Reply | None = None) -> Reply:
        self.on_event(Called(call))
        reply = reply or self._send(call)
        self.on_event(Replied(call, reply.text, reply.envelope))
        self.add(result_of(call, reply))
        return reply

    def _conclude(self, answer: Completion) -> Outcome | None:
        """The model made no call. It is done unless the check or the evidence says otherwise."""
        self.turn.answers.append(answer.text)
        fault, has_code = nudges.unusable(answer), "```" in answer.text
        if self.check and not fault:
            reply = self.check.run(self.toolbox, self.on_event, self.cancelled)
            self.turn.saw_failure |= bool(self.turn.repairs)
            if not check.passed(reply):
                return _waiting(reply) or self._repair(self.check, reply, has_code)
            self.turn.flaw = ""
        elif has_code and not fault and not self.turn.acted and self.intent() in ("repair", "write"):
            if (outcome := Guide(self).take_over()) or self.rounds_left <= 0:
                return outcome
        elif not fault and self._should_test():
            return self._test()
        if nudge := nudges.choose(self.turn, answer, self._evidence()):
            self.turn.nudges.append(nudge.reason)
            self.turn.must_call = nudge.must_call
            self.on_event(Nudged(nudge.reason))
            self.add(Message("nudge", nudge.text))
            return None
        return self._outcome("stalled", fault) if fault else self._done()

    def _done(self) -> Outcome:
        status, reason, proof = verdicts.judge(self.turn, self._evidence(), self._diff_of_tests)
        return replace(self._outcome(status, reason), verified=bool(proof), evidence=(proof,) if proof else ())

    def _diff_of_tests(self) -> str:
        from agentic_workspace.features.edits import history

        if not isinstance(self.toolbox, Workbench):
            return ""
        return history.net_diff(Store(self.toolbox.workspace().root), self.turn.marker, lambda name: not is_test(name))

    def _evidence(self) -> Evidence:
        if not isinstance(self.toolbox, Workbench):
            return Evidence()
        return evidence.current(Store(self.toolbox.workspace().root))

    def _should_test(self) -> bool:
        turn, ran = self.turn, self._evidence()
        # A few passing tests say nothing of the others, so only a failure or a whole suite spares this run.
        is_narrowed = all(identity and identity.targets for identity in map(runners.identify, ran.exits))
        is_judged = any(ran.exits.values()) or not is_narrowed
        if not (self.tests and turn.edited_code) or turn.flaw or is_judged or turn.calls >= self.last_call:
            return False
        if turn.may_test is None:
            has_commands = any(tool["name"] in (check.TOOL, "run_command") for tool in self.toolbox.listing())
            turn.may_test = has_commands and intents.allow_running(self.asker, turn.request, self.rules)
        return turn.may_test

    def _test(self) -> Outcome | None:
        """Runs the project's tests for a model that did not. It hears of them only if they fail."""
        reply = Check(self.tests).run(self.toolbox, self.on_event, self.cancelled)
        self.turn.saw_check(reply)
        failed = reply.ok and reply.data.get("exitCode")
        if not failed or self.turn.nudges.count("failing") >= nudges.MAX_OF_A_KIND:
            return _waiting(reply) or self._done()
        self.turn.nudges.append("failing")
        self.turn.answers.clear()
        self.on_event(Nudged("failing"))
        told = f"After your edit `{self.tests}` fails.\n{reply.text}\nIf that is part of the task, fix it."
        self.add(Message("nudge", told, facts=f"`{self.tests}` failed."))
        return None

    def _repair(self, failed: Check, reply: Reply, has_code: bool) -> Outcome | None:
        if self.turn.repairs >= failed.repairs or not check.mendable(reply):
            return self._outcome("failed", f"The check `{failed.command}` did not pass.\n{reply.text}")
        self.turn.repairs += 1
        if has_code and ((outcome := Guide(self).take_over(fixing=True)) or self.rounds_left <= 0):
            return outcome
        self.turn.answers.clear()
        self.on_event(Nudged("check_failed"))
        self.add(Message("nudge", failed.feedback(reply), facts=f"`{failed.command}` failed."))
        return None

    def _outcome(self, status: Status, reason: str) -> Outcome:
        return Outcome(status, "\n\n".join(filter(None, dict.fromkeys(self.turn.answers))), reason)


def _waiting(reply: Reply) -> Outcome | None:
    return Outcome("waiting", reason=reply.text, waiting=reply.waiting) if reply.waiting else None
