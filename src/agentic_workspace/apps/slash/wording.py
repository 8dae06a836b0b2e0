"""What the model is told on the user's behalf, in the same words from every front door."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from agentic_workspace.base.settings import Source
from agentic_workspace.base.texts import secrets
from agentic_workspace.base.texts.display import fenced, sendable
from agentic_workspace.dispatch.approvals import ApprovalStore, Request, news
from agentic_workspace.errors import hint
from agentic_workspace.store import Store
from agentic_workspace.store.opening import workspace_at

if TYPE_CHECKING:
    from agentic_workspace.actions import Result, Tool

WORKFLOW = (
    "Work in this order. Recall: read the notes if earlier work may matter. Inspect: find and read the files. "
    "Plan: propose a short plan if the mode needs one, then wait. Edit: make small, exact changes. "
    "Verify: run the tests. Report: say what changed and what the tests showed. "
    "Keep a task board only for long work."
)
MAX_CALL_CHARS = 300


class Caller(Protocol):
    """The part of a `dispatch.Session` that is needed here. Importing the real one would slow every message."""

    source: Source

    @property
    def tools(self) -> Sequence["Tool"]: ...


def accepted(request: Request, run_id: str = "", *, is_sent: bool = False) -> str:
    """`run_id` names the sub-agent that asked. It must make the call itself, or it would have to ask again.

    `is_sent` is for where we own the loop, and so make the call.
    """
    lines = news.acceptance(request)
    if request.is_plan:
        return "\n".join(lines)
    if is_sent:
        return "\n".join([*lines, "That call is made for you. Go on from its result."])
    if run_id:
        return "\n".join([*lines, f"Let the sub-agent go on: {hint('agent', 'resume', run_id=run_id)}"])
    arguments = json.dumps(request.resume["arguments"], ensure_ascii=False, separators=(",", ":"))
    call = f"{request.resume['tool']} {arguments}" if len(arguments) < MAX_CALL_CHARS else "the same call again"
    return "\n".join([*lines, f"It has not run yet. Send {call}"])


def denied(request: Request) -> str:
    way = f"Their reason: {request.note}\nChange course to fit it." if request.note else "Ask what they want instead."
    return f"The user denied {request.id} ({request.title}). Do not send it again now.\n{way}"


def briefing(session: Caller, instructions: str) -> str:
    """For a host that passes on no instructions. The overview quotes the project's files, and says so."""
    overview = _looked_up(session, "overview")
    project = fenced(sendable(secrets.mask("\n".join(filter(None, [overview.summary, overview.detail])))))
    return f"<agentic-project>\n{instructions}\nThe project, as a tool describes it:\n{project}\n</agentic-project>"


def handoff(session: Caller, task: str) -> str:
    """A prompt that restarts the work in an empty chat, from what `workspace_inspect changes` finds on disk."""
    state = _looked_up(session, "changes")
    goal = f"Next: {task}" if task else "Go on with what is unfinished; if nothing is, ask what to do next."
    lead = f"You are taking over work in {session.source.root()} from an earlier chat. This is on record."
    return sendable(secrets.mask("\n".join(filter(None, [lead, state.summary, state.detail, state.more, goal]))))


def _looked_up(session: Caller, name: str) -> "Result":
    """Not through the call path: that would count as the model's activity, and keep an accepted plan alive."""
    from agentic_workspace.actions import Call, Result
    from agentic_workspace.features.secrets import values as secret_values

    store, settings = Store(session.source.root()), session.source.settings()
    store.check_format()
    secret_values.refresh(store.root, settings.secret_patterns)
    action = next(tool for tool in session.tools if tool.name == "inspect").actions[name]
    parts = {"store": store, "settings": settings, "approvals": ApprovalStore(store, settings), "call": Call()}
    parts["workspace"] = workspace_at(store.root, settings)
    found = action.function(action.args(), **{need: parts[need] for need in action.needs})
    assert isinstance(found, Result)
    return found
