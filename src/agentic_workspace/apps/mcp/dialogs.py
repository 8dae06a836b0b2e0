"""Asks for approval in the client's own dialog.

Only `accept` with the box literally true approves: some clients accept empty forms by themselves, and a cancel,
a decline or a time-out may have no person behind it, so all of those leave the record pending.

In the newer era the client repeats the call with the answer. An answer counts only with the nonce of a dialog
that this process opened for that same call, and only once.
"""

import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import anyio
import anyio.to_thread
import mcp_types as types
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from agentic_workspace.actions import Reply, Result
from agentic_workspace.apps.mcp.calls import Calls, Context, to_result
from agentic_workspace.apps.slash.slash import open_approvals
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.display import sendable, visible, visible_line
from agentic_workspace.dispatch import render
from agentic_workspace.dispatch.approvals import ApprovalStore, Request, decisions, questions, results
from agentic_workspace.dispatch.approvals.decisions import Decision
from agentic_workspace.errors import Refusal, io_refusal, user_command

WAIT_SECONDS = 1800
POLL_SECONDS = 0.5
MAX_PREVIEW_CHARS = 20_000
MAX_OPEN = 100
KEY = "approval"
_FIELDS = {
    "accept": {"type": "boolean", "title": "Accept", "description": "Tick to allow this.", "default": False},
    "note": {"type": "string", "title": "Note", "description": "For the model, such as why you decline. Optional."},
}
_SCOPES: dict[str, decisions.Answer] = {"once": "yes", "task": "task", "always": "always"}


@dataclass
class _Question:
    call: tuple[str, dict[str, Any] | None]
    reply: Reply
    approvals: ApprovalStore
    settings: Settings
    request: Request
    deadline: float

    def scopes(self) -> dict[str, str]:
        """How far a yes can reach, each with its label."""
        labels = questions.choices(self.request, self.settings) | {"yes": "only this"}
        return {scope: labels[answer] for scope, answer in _SCOPES.items() if answer in labels}

    def form(self) -> dict[str, Any]:
        fields: dict[str, Any] = dict(_FIELDS)
        if len(scopes := self.scopes()) > 1:
            meanings = visible_line("; ".join(f"{scope}: {label}" for scope, label in scopes.items()))
            fields["scope"] = {"type": "string", "title": "Allow", "description": sendable(meanings)}
            fields["scope"] |= {"enum": list(scopes), "default": "once"}
        return {"type": "object", "properties": fields, "required": ["accept"]}


class Dialogs:
    def __init__(self, calls: Calls) -> None:
        self._calls = calls
        self._open: dict[str, _Question] = {}

    async def call_tool(
        self, ctx: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        call = params.name, params.arguments
        asked = self._open.pop(params.request_state, None) if params.request_state else None
        if asked and asked.call == call and time.monotonic() < asked.deadline:
            return to_result(await self._conclude(ctx, asked, (params.input_responses or {}).get(KEY)))
        reply = await self._calls.run(ctx, *call, _has_forms(ctx))
        if not (reply.waiting or reply.offered) or not _has_forms(ctx):
            return to_result(reply)
        if not (question := await anyio.to_thread.run_sync(self._question, call, reply)):
            return to_result(reply)
        if ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
            return self._hand_over(question)
        return to_result(await self._conclude(ctx, question, await _ask(ctx, question)))

    def _question(self, call: tuple[str, dict[str, Any] | None], reply: Reply) -> _Question | None:
        source = self._calls.session.source
        with suppress(Refusal, OSError):  # The reply already says how to decide without a dialog.
            settings, approvals = source.settings(), open_approvals(source)
            request = approvals.get(reply.waiting or reply.offered["id"])
            if settings.client_dialogs and request.is_undecided:
                return _Question(call, reply, approvals, settings, request, time.monotonic() + WAIT_SECONDS)
        return None

    def _hand_over(self, question: _Question) -> types.InputRequiredResult:
        if len(self._open) >= MAX_OPEN:
            del self._open[next(iter(self._open))]
        self._open[nonce := secrets.token_urlsafe(24)] = question
        form = types.ElicitRequestFormParams(message=_message(question), requested_schema=question.form())
        return types.InputRequiredResult(input_requests={KEY: types.ElicitRequest(params=form)}, request_state=nonce)

    async def _conclude(self, ctx: Context, question: _Question, answer: object) -> Reply:
        content = (answer.content or {}) if isinstance(answer, types.ElicitResult) and answer.action == "accept" else {}
        note = typed.strip()[: decisions.MAX_NOTE_CHARS] if isinstance(typed := content.get("note"), str) else ""
        decision = None
        if content.get("accept") is True:
            scope = str(content.get("scope"))
            decision = Decision(_SCOPES[scope] if scope in question.scopes() else "yes", note)
        record = self._calls.session.questions.record
        try:
            if (root := self._calls.session.source.root()) != question.approvals.store.root:
                raise Refusal("STALE", f"The user changed the workspace to {root} meanwhile. This call did nothing.")
            request = await anyio.to_thread.run_sync(
                record, question.approvals, question.request.id, decision, "dialog"
            )
        except (Refusal, OSError) as error:
            return render.failure(question.reply.operation, io_refusal(error), [], question.settings)
        if request.status == "accepted" and (resume := request.resume):
            return await self._calls.run(ctx, resume["tool"], resume["arguments"], has_dialogs=True)
        self._calls.session.news.heard(question.approvals, request)
        return _report(question, request, note)


def _has_forms(ctx: Context) -> bool:
    offered = capabilities.elicitation if (capabilities := ctx.session.client_capabilities) else None
    return offered is not None and (offered.form is not None or offered.url is None)


def _message(question: _Question) -> str:
    request, root = question.request, question.approvals.store.root
    lines = [f"Accept this {request.kind}? {request.title}", f"In {root} ({request.id})"]
    if request.is_plan:
        lines.append(request.grants())
    if request.destructive:
        lines.append(f"DESTRUCTIVE: it would {request.destructive}.")
    if (left_out := len(request.preview) - MAX_PREVIEW_CHARS) > 0:
        whole = user_command("show", request.id, folder=root)
        lines.append(f"NOT ALL IS SHOWN: {left_out:,} more characters. Read them first: {whole}")
    return sendable("\n".join([*map(visible_line, lines), "", visible(request.preview[:MAX_PREVIEW_CHARS])]))


async def _ask(ctx: Context, question: _Question) -> types.ElicitResult | None:
    """Ends early when the user decides somewhere else."""

    async def watch() -> None:
        while await anyio.to_thread.run_sync(_is_pending, question):
            await anyio.sleep(POLL_SECONDS)
        group.cancel_scope.cancel()

    answer = None
    async with anyio.create_task_group() as group:
        group.start_soon(watch)
        with anyio.move_on_after(WAIT_SECONDS), suppress(MCPError, ValidationError):
            answer = await ctx.session.elicit_form(
                _message(question), question.form(), related_request_id=ctx.request_id
            )
        group.cancel_scope.cancel()
    return answer


def _is_pending(question: _Question) -> bool:
    with suppress(Refusal, OSError):
        return question.approvals.get(question.request.id).is_undecided
    return False


def _report(question: _Question, request: Request, note: str) -> Reply:
    reply, store = question.reply, question.approvals.store
    if request.status == "accepted":
        result = results.accepted_plan(request)
    elif not note:
        return reply
    elif reply.offered:
        return render.failure(reply.operation, reply.refusal, [f"The user wrote: {note}"], question.settings)
    else:
        summary = f"Not done: the user has not accepted {request.id}, and wrote: {note}"
        detail = "Answer them, or change course to fit it."
        result = Result(summary, detail, data=reply.data, facts=[summary, detail], importance="critical")
    return render.success(reply.operation, result, [], question.settings, store)
