"""One conversation with its model, tools and log. `chat`, `run`, `acp` and `turn` are ways of feeding it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from typing import Any, Protocol

from agentic_workspace import tools
from agentic_workspace.agent import prompt
from agentic_workspace.agent.checklist import Checklist, Step
from agentic_workspace.agent.conversation import Conversation, Message, Origin, call_of, with_images
from agentic_workspace.agent.events import Added, Compacted, Event, Outcome, Replied, Used
from agentic_workspace.agent.log import LogLine
from agentic_workspace.agent.loop import Loop
from agentic_workspace.apps.chat import briefing, hooks, library, mentions, models
from agentic_workspace.apps.chat.extras import Extras
from agentic_workspace.apps.chat.log import Log
from agentic_workspace.apps.chat.sub_agents import SubAgents
from agentic_workspace.apps.chat.toolbox import ChatToolbox
from agentic_workspace.apps.slash import slash, wording
from agentic_workspace.base.settings import Settings, Source
from agentic_workspace.base.texts import secrets
from agentic_workspace.base.texts.words import clip, count, some
from agentic_workspace.dispatch import Session
from agentic_workspace.dispatch.approvals import ApprovalStore, Request
from agentic_workspace.dispatch.approvals.decisions import Decision
from agentic_workspace.dispatch.approvals.questions import Ask
from agentic_workspace.errors import Refusal
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.llm import Connection, Usage
from agentic_workspace.store import Store, transactions
from agentic_workspace.store.authors import Author

MAX_BRIEFING_CHARS = 40_000
MAX_MESSAGE_CHARS = 1_000_000
PAUSED = ("waiting", "cancelled", "out_of_rounds")
"""A turn that ends so has not finished its task."""
UNSAVED = "new"
"""In place of the id of a chat that has no entry yet."""


class Interface(models.User, Protocol):
    def show(self, event: Event) -> None: ...

    def show_steps(self, checklist: Checklist, changed: Sequence[Step]) -> None:
        """`changed` are the steps that were just listed, started or ended."""


@dataclass
class Requirements:
    """What must hold before a turn counts as done. Only ever from the user's flags or typing."""

    check: str = ""
    supervise: bool = False
    repairs: int = 3
    max_rounds: int = 100
    attempts: int | None = None
    """One more than `repairs`, if the user gave that: it then bounds guided work too."""


class Chat:
    def __init__(self, source: Source, interface: Interface, requirements: Requirements) -> None:
        self.source, self.interface, self.requirements = source, interface, requirements
        self.cancelled = threading.Event()
        self.connection: Connection | None = None
        self.usage = Usage()
        self.system = ""
        """The user's own addition to the system prompt."""
        self.pending_notes: list[str] = []
        """For the model, before its next step. Now a call may be awaiting its result."""
        self.mode_note = ""
        """The newest note on a change of mode. The next takes its place if it is still pending."""
        self.typed_meanwhile: Callable[[], list[str]] = list
        self.uncommitted: set[str] | None = None
        """For `auto_commit`: the files that had changes when the task began."""
        self.is_in_turn = False
        self.waits_for_sub_agents = False
        """A turn lasts until they have stopped, since the process ends with it."""
        self.extras = Extras()
        self._loop: Loop | None = None
        self._opening_notes: list[str] = []
        self._ask_user: Ask | None = None
        self.left_open = ""
        """The request that the user was asked about in this turn, and did not answer."""
        self._others: dict[str, Connection] = {}
        self.take_up(Log(self.store))

    @property
    def settings(self) -> Settings:
        return self.source.settings()

    @property
    def store(self) -> Store:
        return slash.open_approvals(self.source).store

    @property
    def approvals(self) -> ApprovalStore:
        return slash.open_approvals(self.source, self.log.id or UNSAVED)

    @property
    def workspace(self) -> Workspace:
        return self.session.workspace()

    def attach_servers(self, stack: ExitStack, flags: tuple[str, ...], more: dict[str, Any] | None = None) -> None:
        if flags or more or self.settings.mcp_servers:
            from agentic_workspace.apps.chat import servers

            tables = (more or {}) | self.settings.mcp_servers | servers.from_flags(flags)
            self.extras.servers = servers.Servers(stack, self.source.root(), tables)
            for warning in self.extras.servers.warnings:
                self.interface.warn(warning)

    @contextmanager
    def lifetime(self) -> Iterator[None]:
        self._opening_notes = self._hook("chat_start")
        self.pending_notes += self._opening_notes
        try:
            yield
        finally:
            with suppress(Refusal, OSError):
                self._hook("chat_end")

    def take_up(self, log: Log) -> None:
        """Goes on from `log`. The session is new, since this model has not seen what the last one read."""
        self.session = Session(tools.load(), self.source)
        self.extras.skills = library.find(self.workspace)
        self.session.questions.ask = self._ask if self._ask_user else None
        self.toolbox = ChatToolbox(self.session, self.extras)
        self.log, self._loop = log, None
        self.pending_notes = list(self._opening_notes)  # What was meant for the last conversation ends with it.
        self._decided: Request | None = None
        self.sub_agents, self.checklist = SubAgents(), log.checklist()

    def attend(self, ask: Ask) -> None:
        """From now on a call that needs the user waits for `ask`. Until then, it ends the turn."""
        self._ask_user, self.session.questions.ask = ask, self._ask

    def _ask(self, request: Request) -> Decision | None:
        """The hooks of a turn also mark a wait, so that they can tell the user to come back."""
        assert self._ask_user
        self.pending_notes += self._hook("turn_end", status="waiting", text="")
        decision = self._ask_user(request)
        self.left_open = "" if decision else request.id
        self.pending_notes += self._hook("turn_start")
        return decision

    def resume(self, prefix: str) -> None:
        self.take_up(log := Log.open(self.store, prefix))
        if not log.own:
            self.interface.warn(f"{log.id} was not begun by you in this folder. The model will believe what it says.")
        if log.damaged:
            self.interface.warn(f"Left out {count(log.damaged, 'damaged line')} of {log.id}.")

    def loop(self) -> Loop:
        """Connects on first use, which may put a question to the user."""
        self.connection = self.connection or models.connect(self.source, self.interface)
        if not self._loop:
            room = min(self.connection.context // 2, MAX_BRIEFING_CHARS)
            brief = briefing.gather(self.workspace, self.extras.skills.values(), room)
            for warning in brief.warnings:
                self.interface.warn(warning)
            today = f"Today is {date.today()}."
            system = "\n\n".join(filter(None, (prompt.SYSTEM, brief.text.rstrip(), self.system, today)))
            conversation = Conversation(system, self.log.messages())
            self._loop = Loop(self.connection, self.toolbox, conversation, self._on_event, self.cancelled)
            self._loop.before_round, self._loop.steering = self._before_round, self._steering
            self._loop.rules = "\n\n".join(filter(None, (self.system, brief.rules)))
        settings = self.connection.settings = self.settings
        planning = settings.planning_model and settings.permission_mode == "plan" and not self.approvals.plan_in_force()
        self._loop.model = self.model_named(settings.planning_model if planning else "")
        return self._loop

    def use(self, connection: Connection) -> None:
        self.connection, self._others = connection, {}
        self.source.flags["model"] = connection.model.id  # Sub-agents follow.
        self.rebrief()

    def rebrief(self) -> None:
        """The system prompt is otherwise fixed, so that the server can reuse what it has read."""
        self._loop = None

    def speaking(self) -> Connection | None:
        return self._loop.model if self._loop else self.connection

    def context_used(self) -> int:
        return (self._loop or self.loop()).context_used() if self.connection else 0

    def model_named(self, name: str) -> Connection:
        main = self.connection or self.loop().model
        if name and name not in self._others:
            self._others[name] = Connection(main.server, main.server.pick(name), main.settings)
        return self._others[name] if name else main

    def request(self, typed: str, text: str, work: Callable[[str, Origin], Outcome]) -> Outcome:
        """Starts a turn. `text` is what the model gets: `typed` itself, or the skill that it names."""
        if len(text) > MAX_MESSAGE_CHARS:
            raise Refusal("TOO_LARGE", f"A message may have {MAX_MESSAGE_CHARS:,} characters. Mention a file instead.")
        settings, root, loop = self.settings, self.source.root(), self.loop()
        said = hooks.run(settings.prompt_hooks, {"event": "prompt", "prompt": text}, root, settings, self.cancelled)
        if not said.ok:
            raise Refusal("NOT_ALLOWED", f"The message was not sent. {said.text}")
        news, loop.root = self.news(), root
        self.approvals.ledger.reopen_denials()
        self.log.add(LogLine("turn", text=typed, number=transactions.marker(self.store)))
        self.checklist = Checklist()
        self.begin_work()
        # The briefing already holds the project's notes.
        if not loop.conversation.messages and (
            opening := prompt.overview(self.toolbox, loop.model.context, with_notes=False)
        ):
            loop.add(opening)
        if changed := self.session.changed_since_read():
            self.pending_notes.append(f"These changed after you read them, so read them again: {some(changed, 10)}")
        self.pending_notes += filter(None, (news, said.text))
        self._add_pending_notes()
        for arguments in mentions.reads(typed, root):
            self._attach(loop, arguments)
        return self.ending(lambda: work(text, "user"))

    def prompt_for(self, typed: str) -> str:
        """The text of the skill that `typed` names, or else `typed` itself."""
        first, *rest = typed.split(None, 1)
        skill = self.extras.skills.get(first[1:].lower()) if first.startswith("/") else None
        return skill.prompt("".join(rest)) if skill else typed

    def ending(self, work: Callable[[], Outcome]) -> Outcome:
        self.pending_notes += self._hook("turn_start")
        self.is_in_turn, self.left_open = True, ""
        self.session.chat = self.log.id
        for turn in self.log.turns()[-1:]:  # Its time is its id, and stays so when another process takes it up.
            self.session.author = Author(turn=turn.time, request=clip(secrets.mask(turn.text), 100))
        try:
            outcome = work()
        finally:
            self.is_in_turn = False
        if outcome.status not in PAUSED:
            self._end_task()
        self.log.add(
            LogLine(
                "ended", text=outcome.status, ref=outcome.waiting, verified=outcome.verified, evidence=outcome.evidence
            )
        )
        self.pending_notes += self._hook("turn_end", status=outcome.status, text=outcome.text)
        return outcome

    def _end_task(self) -> None:
        """What the user allowed for one task must not act as Auto mode for the next."""
        self.session.questions.end_task()
        if not self.sub_agents.unfinished(self.session):  # Their calls need the plan too.
            self.approvals.end_plan()

    def _hook(self, event: str, **facts: str) -> list[str]:
        """What it printed. These hooks can stop nothing, and run even after a stop."""
        settings = self.settings
        facts |= {"event": event, "chat": self.log.id}
        said = hooks.run(getattr(settings, f"{event}_hooks"), facts, self.source.root(), settings, None)
        if not said.ok:
            self.interface.warn(said.text)
        return [said.text] if said.ok and said.text else []

    def _before_round(self) -> None:
        if self.settings.planning_model:
            self.loop()  # A plan that was accepted in mid-turn hands the work to the main model.
        self._add_pending_notes()

    def _add_pending_notes(self) -> None:
        while self.pending_notes and self._loop:
            self._loop.add(Message("note", self.pending_notes.pop(0)))

    def _steering(self) -> list[str]:
        """What the user has typed since the last step. It passes the hooks as any message does."""
        settings, root, passed = self.settings, self.source.root(), []
        for text in self.typed_meanwhile():
            said = hooks.run(settings.prompt_hooks, {"event": "prompt", "prompt": text}, root, settings, self.cancelled)
            if not said.ok or len(text) > MAX_MESSAGE_CHARS:
                self.interface.warn(f"The message was not sent. {said.text or 'It is too long.'}")
                continue
            self.approvals.ledger.reopen_denials()
            passed.append("\n".join(filter(None, (text, said.text))))
            for arguments in mentions.reads(text, root) if self._loop else ():
                self._attach(self.loop(), arguments)
        return passed

    def tell(self, text: str) -> None:
        """News that can wait for the model's next turn. Before its first, the overview says how things stand."""
        if self.log.messages():
            message = Message("note", text)
            self.log.add_message(message)
            if self._loop:
                self._loop.conversation.messages.append(message)

    def changed_since(self, marker: int) -> str:
        """The net diff from a turn's marker."""
        from agentic_workspace.features.edits import history

        return history.net_diff(self.store, marker, self.workspace.is_secret)

    def awaited(self) -> Request | None:
        """The request that the last turn ended on, as it stands now."""
        if waiting := self.log.waiting():
            with suppress(Refusal):
                return self.approvals.get(waiting)
        return None

    def still_awaited(self) -> Request | None:
        """The same, if the user has yet to decide on it."""
        request = self.awaited()
        return request if request and request.is_undecided else None

    def news(self) -> str:
        """What the model should hear of a decision that was made elsewhere."""
        if not (request := self.awaited()) or request.status not in ("accepted", "denied"):
            return ""
        return self.hear(request)

    def hear(self, request: Request) -> str:
        """What the model should be told of a decision. The next turn acts on it."""
        self._decided = request
        self.session.news.heard(self.approvals, request)
        return wording.accepted(request, is_sent=True) if request.status == "accepted" else wording.denied(request)

    def begin_work(self) -> None:
        """Once the chat has an id, and before its loop runs."""
        self.session.chat = self.log.id
        request, self._decided, approvals = self._decided, None, self.approvals
        if not request or request.status != "accepted":
            return
        if not request.is_plan:
            run_id = slash.run_waiting_for(request, approvals.store)
            resumed = {"tool": "workspace_agent", "arguments": {"action": "resume", "run_id": run_id}}
            self.loop().accepted = call_of(resumed if run_id else request.resume)
        elif self.log.id not in request.chats:
            with approvals.store.lock():
                if (plan := approvals.get(request.id)).status == "accepted":
                    self.session.news.heard(approvals, approvals.update(plan, chats=[*plan.chats, self.log.id]))

    def _attach(self, loop: Loop, arguments: dict[str, object]) -> None:
        reply, path = self.toolbox.call("workspace_inspect", arguments, cancelled=self.cancelled), arguments["path"]
        if not reply.ok:
            return self.interface.warn(f"{path} was not attached. {reply.text}")
        if reply.images and not loop.model.model.sees_images:
            return self.interface.warn(f"{path} was not attached: {loop.model.model.id} is not known to see images.")
        self.interface.note(f"Attached {path}")
        loop.add(with_images(f"The user attached {path}:\n{reply.text}", reply, f"The user attached {path}."))

    def spent(self, model: Connection, usage: Usage) -> None:
        self.log.add(LogLine("usage", text=model.model.id, usage=usage))

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Added):
            self.log.add_message(event.message)
        elif isinstance(event, Compacted):
            self.log.add(LogLine("compacted", messages=event.messages))
        elif isinstance(event, Used) and self._loop:
            self.usage = event.usage
            self.spent(self._loop.model, event.usage)
        elif isinstance(event, Replied):
            self.sub_agents.see(event.reply)
        elif changed := self.checklist.see(event):
            self.log.add(LogLine("steps", steps=tuple(self.checklist)))
            self.interface.show_steps(self.checklist, changed)
        self.interface.show(event)
