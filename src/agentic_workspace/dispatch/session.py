"""The one path of every call: repair, validate, prepare, gate, execute, journal, render."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentic_workspace.actions import Call, Effect, Form, Reply, Result, Scope, Tool, Toolbox
from agentic_workspace.base.settings import Settings, Source
from agentic_workspace.base.texts.words import clip
from agentic_workspace.dispatch import flat, listing, offers, render, routing
from agentic_workspace.dispatch.approvals import ApprovalStore, gate, news, results
from agentic_workspace.dispatch.approvals.questions import Questions
from agentic_workspace.dispatch.approvals.request import ANY_CLIENT
from agentic_workspace.dispatch.guides import Guides
from agentic_workspace.dispatch.repair import Repair, plain
from agentic_workspace.dispatch.reporting import DEFAULTS, CallState, Reporter
from agentic_workspace.dispatch.unsaved import Unsaved
from agentic_workspace.errors import TOOL_PREFIX, Changed, Refusal, io_refusal, noting_hints
from agentic_workspace.features.commands.shell.carried import Carried
from agentic_workspace.features.commands.undo import leftovers
from agentic_workspace.features.secrets import values as secret_values
from agentic_workspace.files.reads import Reads
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store
from agentic_workspace.store.authors import Author, this_process
from agentic_workspace.store.catalog import new_id
from agentic_workspace.store.opening import workspace_at

if TYPE_CHECKING:
    from agentic_workspace.features.commands.undo.attempts import Attempt

_Work = Callable[[Store, Mapping[str, Any]], Result]
"""Carries out a call, which is given as its `tool` and `arguments`."""


class Session:
    """One caller's connection to a workspace. Calls may come from several threads at once."""

    def __init__(self, tools: Sequence[Tool], source: Source, scope: Scope | None = None) -> None:
        self.around_children: Callable[[Session], Toolbox] = lambda child: child
        self.tools, self.source, self.scope = tools, source, scope or Scope()
        self._root: Path | None = None
        self._reads = Reads()
        self.carried = Carried()
        self._guides = Guides()
        self.chat = ANY_CLIENT
        """The id of the chat whose calls these are."""
        self.author = Author()
        """The turn and the attempt that its changes belong to. A blank caller stands for the chat, or this process."""
        self.questions = Questions()
        self.unsaved: Unsaved | None = None
        """Set where an editor can tell us of text that is not on the disk."""
        self.news = news.News(only_its_own=self.scope.tools is not None)
        self._reporter = Reporter(self.news)

    def child(self, scope: Scope) -> Toolbox:
        """A sub-agent's session, with its own reads. It stays in this folder even if the user moves on."""
        source = copy(self.source)  # A copy shares the flags.
        source.folder = self.source.root()
        child = Session(self.tools, source, scope)
        child.chat = self.chat
        child.unsaved = self.unsaved
        child.author = replace(self.author, caller=f"{self._caller()}/{new_id('agent')}", attempt="")
        return self.around_children(child)

    def available(self, settings: Settings) -> list[Tool]:
        return [tool for tool in self.tools if not listing.absence(tool, settings, self.scope)]

    def workspace(self) -> Workspace:
        workspace = workspace_at(self.scope.root or self.source.root(), self.source.settings())
        secret_values.refresh(workspace.root, workspace.secret_patterns)  # What is read through it may reach a model.
        return workspace

    def command_settings(self) -> Settings:
        """The settings, with the programs that the user allowed for this task."""
        return self.questions.with_task_programs(self.source.settings())

    def approvals(self) -> ApprovalStore:
        return ApprovalStore(Store(self.source.root()), self.source.settings(), self.chat)

    def keep_reads_shown_in(self, texts: Sequence[str]) -> None:
        """After a conversation is compacted, a read counts only for the lines that are still in it."""
        self._reads.keep_shown(texts)

    def changed_since_read(self) -> list[str]:
        return self._reads.outdated(self._root) if self._root else []

    def forms(self) -> list[Form]:
        tools = self.available(self.listed_settings())
        return [listing.form(tool, action) for tool in tools for action in tool.actions.values()]

    def published(self) -> list[Tool]:
        """A chat app may never ask for the list again, and its user changes folder and mode in mid-chat."""
        settings = self.listed_settings()
        if not self.source.folder and not {"workspace", "permission_mode"} & set(self.source.flags):
            settings = replace(settings, permission_mode="plan")
        return self.available(settings)

    def listed_settings(self) -> Settings:
        try:
            return self.source.settings()
        except Refusal:
            return DEFAULTS  # The tools stay listed, so that a call can say what is wrong.

    def _is_simple(self, settings: Settings) -> bool:
        return settings.tool_profile == "simple" and self.scope.tools is None

    def listing(self) -> list[dict[str, Any]]:
        settings = self.listed_settings()
        if self._is_simple(settings):
            return flat.listing(self.published())
        return [listing.publish(tool, settings.tool_profile == "full") for tool in self.published()]

    def call(
        self,
        tool: str,
        arguments: Mapping[str, Any] | str | None,
        *,
        cancelled: threading.Event | None = None,
        progress: Callable[[str], None] | None = None,
        has_dialogs: bool = False,
    ) -> Reply:
        """`has_dialogs` says that the caller will put to the user whatever this call leaves waiting."""
        call = Call(cancelled=cancelled or threading.Event(), progress=progress or Call.progress)
        name = clip(tool.removeprefix(TOOL_PREFIX), 40)
        state = CallState(name, has_dialogs=has_dialogs)

        def work(store: Store, sent: Mapping[str, Any]) -> Result:
            return self._act(state, store, sent["tool"], sent["arguments"], call)

        with noting_hints() as hints:
            reply = self._answer(state, {"tool": tool, "arguments": arguments}, work)
        if not (state.store and self._is_simple(state.settings)) or state.settings.result_format == "envelope":
            return reply
        return reply._replace(text=flat.respelled(reply.text, hints))

    def set_attempt(self, id: str) -> None:
        """Later changes belong to this attempt, or with no id to none."""
        self.author = replace(self.author, attempt=id)

    def drop_attempt(self, attempt: "Attempt") -> Reply:
        """It passes no gate, since it only restores what the attempt changed and must work with nobody there."""
        from agentic_workspace.features.commands.undo.attempts import drop

        state = CallState("edit.rollback", event="mutation", mutating=True)
        return self._answer(
            state, {"arguments": {}}, lambda store, sent: drop(store, state.settings, attempt, self._reads)
        )

    def perform(self, tool: str, arguments: Mapping[str, Any], effect: Effect) -> Reply:
        """Gates, runs, journals and renders an effect that no action of ours prepared: another server's tool."""
        resume = {"tool": tool, "arguments": dict(arguments)}
        state = CallState(tool, mutating=True)
        return self._answer(state, resume, lambda store, sent: self._settle(state, store, lambda: effect, resume))

    def _answer(self, state: CallState, sent: Mapping[str, Any], work: _Work) -> Reply:
        arguments = sent["arguments"]
        try:
            store = self._open(state)
            result = self._after_asking(state, work(store, sent), work)
        except (Refusal, OSError) as error:
            return self._reporter.failure(state, arguments, io_refusal(error))
        except Exception as error:
            logging.getLogger(__name__).exception("%s failed", state.operation)
            message = f"{type(error).__name__}: {clip(str(error), 300)}. This is a fault in the server; tell the user."
            return self._reporter.failure(state, arguments, Refusal("INTERNAL", message))
        return self._reporter.success(state, store, arguments, result)

    def _after_asking(self, state: CallState, result: Result, work: _Work) -> Result:
        """Waits for the user's answer, where they can be asked. No lock is held meanwhile.

        After a yes the call is prepared and judged afresh, so only the effect that they were shown can run.
        """
        operation = state.operation
        while self.questions.ask and state.approvals and result.data.get("status") == "pending_approval":
            request = self.questions.put(state.approvals, result.data["approval"]["id"])
            if request.status != "accepted":
                break
            if request.is_plan:
                return results.accepted_plan(request)
            result = work(self._open(state), request.resume)
            state.operation = operation  # A staged edit is resumed as `apply`.
        return result

    def _open(self, state: CallState) -> Store:
        state.settings = self.source.settings()
        root = self.scope.root or self.source.root()
        if self._root not in (None, root):
            self._reads, self.carried, self._guides = Reads(), Carried(), Guides()
            state.notes.append(f"The user changed the workspace to {root}.")
        self._root = root
        self.questions.begin_call(root, state.settings)
        secret_values.refresh(root, state.settings.secret_patterns)
        self._reads.idle_seconds = state.settings.idle_minutes * 60
        store = Store(root)
        store.author = replace(self.author, caller=self._caller())
        store.check_format()
        state.store = store
        approvals = self._approvals(state, store)
        leftovers.mend(store)
        approvals.tick()
        return store

    def _caller(self) -> str:
        return self.author.caller or self.chat or this_process()

    def _approvals(self, state: CallState, store: Store) -> ApprovalStore:
        if not state.approvals:
            state.approvals = ApprovalStore(
                Store(self.source.root()) if self.scope.root else store, state.settings, self.chat
            )
        return state.approvals

    def _act(self, state: CallState, store: Store, name: str, arguments: object, call: Call) -> Result:
        settings, available = state.settings, self.available(state.settings)
        tool, word = routing.split_tool_name(name, self.tools)
        if tool is None:
            right = offers.elsewhere(available, name, arguments if isinstance(arguments, Mapping) else {})
            way = f"Call: {right}" if right else f"Use {', '.join(TOOL_PREFIX + each.name for each in available)}."
            raise Refusal("NOT_FOUND", f"There is no tool {clip(name, 40)}. {way}")
        if reason := listing.absence(tool, settings, self.scope):
            raise Refusal("NOT_ALLOWED", f"{TOOL_PREFIX}{tool.name} is not available. {reason}")
        repair = Repair(tool, [other for other in available if other is not tool])
        state.operation, state.repairs = tool.name, repair.log
        try:
            action, args = repair.read(arguments, word)
        except Refusal:
            if not repair.meant_for:
                raise
            state.notes.append(f"That is an action of {TOOL_PREFIX}{repair.meant_for.name}, which answered.")
            return self._act(state, store, repair.meant_for.name, arguments, call)
        finally:
            if found := repair.action:
                state.operation = f"{tool.name}.{found.name}"
                state.mutating, state.polls = found.changes, found.polls

        # The reply needs a moment of its own to be rendered and sent.
        call.deadline = time.monotonic() + settings.reply_seconds - 0.4
        call.budget, call.cap = (render.limit(settings, ranged) - render.FRAME_CHARS for ranged in (False, True))
        workspace = workspace_at(store.root, settings)
        workspace.notes = state.notes
        parts = {"workspace": workspace, "store": store, "settings": settings, "call": call, "reads": self._reads}
        parts |= {"approvals": self._approvals(state, store), "session": self}
        needs = {need: parts[need] for need in action.needs}

        def prepare() -> Result | Effect:
            act = partial(action.function, args, **needs)
            outcome = self.unsaved.prepared(store.root, act) if self.unsaved and action.changes else act()
            if isinstance(outcome, Effect) and repair.dry_run:
                if outcome.restriction:
                    raise outcome.restriction.refusal()
                return Result(f"Dry run, so nothing was done: {outcome.title}", outcome.preview, data={"dryRun": True})
            return outcome

        state.event = "mutation" if action.writes else None
        understood = plain(action.name, args)
        result = self._settle(state, store, prepare, {"tool": TOOL_PREFIX + tool.name, "arguments": understood})
        with suppress(OSError):  # What was done must be told, whatever becomes of an extra.
            state.notes.append(self._guides.note(workspace, state.operation, result))
            if self.unsaved:
                state.notes.append(self.unsaved.note(workspace, state.operation, result))
        return result

    def _settle(
        self,
        state: CallState,
        store: Store,
        prepare: Callable[[], Result | Effect],
        resume: dict[str, Any],
        again: bool = True,
    ) -> Result:
        if isinstance(effect := prepare(), Result):
            return effect
        if self.scope.hold_edits and effect.kind == "edit":
            gate.check_limits(effect, state.settings)
            if not effect.hold:
                raise Refusal("NOT_ALLOWED", "This run may only plan edits.")
            state.event = "staged"
            return replace(effect.hold()[0], more="The user will apply it. Go on with the next step.")
        approvals = self._approvals(state, store)
        user = self.questions.user(state.has_dialogs)
        go, request, refusal = gate.judge(effect, resume, approvals, state.settings, self.scope, user)
        if refusal and not self.questions.ask:
            raise refusal
        if request and not go:
            state.event = "staged"
            return results.waiting(request, approvals.store.root, self._is_simple(state.settings))
        if request:
            state.decided.append(replace(request, status="accepted"))
        state.event = "mutation"
        try:
            result = effect.run()
            if "transactionId" in result.data:
                approvals.ledger.reopen_denials()
            return result
        except Changed:
            if not again or request:
                raise
        with store.lock():
            return self._settle(state, store, prepare, resume, again=False)
