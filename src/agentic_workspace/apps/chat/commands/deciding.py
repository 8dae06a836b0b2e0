"""`/accept` and `/deny` in a chat of ours, where we know what the user has been shown."""

from agentic_workspace.apps.chat.engine import Chat
from agentic_workspace.apps.chat.surface import Surface
from agentic_workspace.apps.slash import slash
from agentic_workspace.apps.slash.slash import Outcome
from agentic_workspace.dispatch.approvals import decisions
from agentic_workspace.dispatch.approvals.decisions import Decision
from agentic_workspace.errors import Refusal


def accept(chat: Chat, screen: Surface, rest: str) -> Outcome | None:
    awaited = chat.awaited()
    if awaited and awaited.status == "accepted" and not rest:
        return Outcome(f"{awaited.id} was already accepted.", decided=awaited)
    return _decide(chat, screen, *slash.read_accept(rest))


def deny(chat: Chat, screen: Surface, rest: str) -> Outcome | None:
    return _decide(chat, screen, *slash.read_deny(rest))


def _decide(chat: Chat, screen: Surface, id: str | None, decision: Decision) -> Outcome | None:
    """Without an id it means the request on this screen, though another client may have staged a newer one."""
    if id:
        return slash.decide(chat.source, id, decision)
    pending = chat.approvals.pending()
    request = chat.still_awaited() or next(iter(pending), None)
    if not request:
        if decision.answer != "no":
            raise Refusal("NOT_FOUND", "Nothing is pending.")
        return slash.decide(chat.source, None, decision)  # It ends the plan in force.
    if request.id not in screen.seen:
        screen.warn(f"Nothing was decided: you have not been shown {request.id}. Here it is.")
        screen.request(request)
        return None
    decisions.check_note(" ".join([*decision.only, decision.note]), request, pending)
    return slash.decide(chat.source, request.id, decision)
