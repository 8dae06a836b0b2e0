"""`run`: one task, with nobody there. Progress goes to stderr, or out as JSON lines."""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

from agentic_workspace.agent import events
from agentic_workspace.agent.checklist import Checklist, Step
from agentic_workspace.agent.conversation import Origin
from agentic_workspace.agent.events import Outcome
from agentic_workspace.apps.chat import goals, lines
from agentic_workspace.apps.chat.engine import Chat, Requirements
from agentic_workspace.apps.chat.interrupts import stoppable
from agentic_workspace.apps.chat.progress import ReadingClock
from agentic_workspace.base.settings import Source
from agentic_workspace.base.texts.display import fenced, visible
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, io_refusal, to_a_person, user_command
from agentic_workspace.store import transactions

EXIT_CODES = {"done": 0, "failed": 1, "cancelled": 2, "waiting": 3}
GO_ON = "Go on with the task from where it stopped."


class Batch:
    def __init__(self, output: str) -> None:
        self.output = output
        self.chat: Chat | None = None
        self._transactions: list[str] = []
        self._reading = ReadingClock()
        self._usage = {"requests": 0, "promptTokens": 0, "outputTokens": 0}

    def run(
        self,
        source: Source,
        requirements: Requirements,
        task: str,
        resume: str | None,
        servers: tuple[str, ...],
        seconds: float,
        piped: str = "",
    ) -> int:
        try:
            with ExitStack() as stack:
                chat = self.chat = Chat(source, self, requirements)
                chat.waits_for_sub_agents = True
                if resume is not None:
                    chat.resume(resume)
                _vet(chat, seconds)
                chat.attach_servers(stack, servers)
                stack.enter_context(chat.lifetime())
                outcome = stoppable(lambda: self._work(chat, task, seconds, piped), chat.cancelled)
        except KeyboardInterrupt:
            outcome = Outcome("cancelled", reason="It was cancelled.")
        except (Refusal, OSError) as error:
            outcome = Outcome("failed", reason=str(io_refusal(error)))
        except Exception as error:  # A script must get its result whatever happens.
            if os.environ.get("AGENTIC_DEBUG"):
                raise
            outcome = Outcome("failed", reason=f"INTERNAL: {type(error).__name__}: {clip(str(error), 300)}")
        status = outcome.status if outcome.status in EXIT_CODES else "failed"
        self._report(status, outcome)
        return EXIT_CODES[status]

    def _work(self, chat: Chat, task: str, seconds: float, piped: str) -> Outcome:
        def work(text: str, origin: Origin) -> Outcome:
            marker = transactions.marker(chat.store)
            try:
                return goals.work_through(chat, text, origin, seconds) if seconds else goals.pursue(chat, text, origin)
            finally:
                self._transactions = [each.id for each in transactions.committed_since(chat.store, marker)]

        if task:
            attached = f"\n\nThe user piped this in:\n{fenced(piped)}" if piped else ""
            return chat.request(task, chat.prompt_for(task) + attached, work)
        if request := chat.still_awaited():
            return Outcome("waiting", waiting=request.id)
        return chat.ending(lambda: work(chat.news() or GO_ON, "note"))

    def show_steps(self, checklist: Checklist, changed: Sequence[Step]) -> None:
        if self.output == "jsonl":
            for step in changed:
                _emit({"type": "step", **asdict(step)})
        else:
            for step in checklist.worth_telling(changed):
                self.note(step.line())

    def show(self, event: events.Event) -> None:
        if long_wait := self._reading.announcement(event):
            self.note(long_wait)
        if isinstance(event, events.Used):
            self._usage["requests"] += 1
            self._usage["promptTokens"] += event.usage.prompt_tokens
            self._usage["outputTokens"] += event.usage.output_tokens
        if self.output == "jsonl":
            if line := _as_json(event):
                _emit(line)
        elif isinstance(event, events.Replied):
            summary = "" if event.reply.waiting else lines.summary(event)
            mark = "…" if event.reply.waiting else "✓" if lines.went_well(event) else "✗"
            self.note(f"{mark} {lines.reply_label(event)}  {summary}".rstrip())
        elif text := lines.aside(event):
            self.note(text)

    def note(self, text: str) -> None:
        if self.output == "jsonl":
            _emit({"type": "note", "text": text})
        elif self.output == "text":
            print(visible(text), file=sys.stderr, flush=True)

    def warn(self, text: str) -> None:
        print(visible(to_a_person(text)), file=sys.stderr, flush=True)

    def confirm(self, question: str) -> bool:
        return False

    def _report(self, status: str, outcome: Outcome) -> None:
        chat, reason, approval = self.chat, outcome.reason, None
        if chat and outcome.waiting:
            request, root = chat.approvals.get(outcome.waiting), chat.source.root()
            approval = request.waiting_data()["approval"] | {"preview": request.preview}
            accept = user_command("accept", request.id, folder=root)
            again = user_command("run", "--resume", chat.log.id, folder=root)
            shown = f"{request.title}\n{request.preview.rstrip()}" if self.output == "text" else request.title
            reason = f"{request.id} waits for your approval: {shown}\n"
            if request.is_plan:
                reason += f"{request.grants()}\n"
            reason += f"To accept: {accept}\nThen, with the same flags: {again}"
        if self.output != "text":
            result = {"type": "result", "status": status, "exitCode": EXIT_CODES[status], "text": outcome.text}
            result |= {"reason": reason, "chatId": (chat and chat.log.id) or None, "approval": approval}
            result |= {"verified": outcome.verified, "evidence": list(outcome.evidence)}
            result |= {"steps": [asdict(step) for step in chat.checklist] if chat else []}
            return _emit(result | {"transactions": self._transactions, "usage": self._usage})
        if outcome.text:
            print(visible(outcome.text), flush=True)
        if reason:
            print(visible(reason if approval else to_a_person(reason)), file=sys.stderr, flush=True)


def _vet(chat: Chat, seconds: float) -> None:
    if chat.requirements.check:
        goals.vet_check(chat, chat.requirements.check)
    if seconds and not any(tool.name == "tasks" for tool in chat.session.available(chat.settings)):
        raise Refusal(
            "NOT_ALLOWED", "--for needs a board: turn tasks_enabled on, with the standard or full tool_profile."
        )


def _as_json(event: events.Event) -> dict[str, Any] | None:
    """A published format, so it is spelled out here and does not follow the loop's own events."""
    if isinstance(event, events.Added) and event.message.origin == "model" and event.message.text:
        return {"type": "message", "text": event.message.text}
    if isinstance(event, events.Called):
        call = event.call
        return {"type": "call", "id": call.id, "tool": call.name, "arguments": call.parsed() or {}}
    if isinstance(event, events.Replied):
        return {"type": "reply", "id": event.call.id, "text": event.text, "envelope": event.envelope}
    return {"type": "note", "text": text} if (text := lines.aside(event)) else None


def _emit(value: dict[str, Any]) -> None:
    print(json.dumps(value), flush=True)
