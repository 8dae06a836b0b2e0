"""Brings the user's decisions to the model with its next result, whatever that call is about."""

from agentic_workspace.dispatch.approvals.request import Request
from agentic_workspace.dispatch.approvals.store import ApprovalStore


class News:
    """One caller's. It hears of what it asked for, and of any decision that no caller has heard of."""

    def __init__(self, only_its_own: bool) -> None:
        self._only_its_own = only_its_own
        self._asked: set[str] = set()
        self._heard: set[str] = set()

    def asked(self, id: str) -> None:
        self._asked.add(id)

    def heard(self, approvals: ApprovalStore, request: Request) -> None:
        """For a decision that reaches the model another way."""
        self._heard.add(request.seal)
        approvals.ledger.mark_told([request.seal])

    def take(self, approvals: ApprovalStore) -> list[Request]:
        entries = approvals.ledger.entries().items()
        decided = {id: entry.seal for id, entry in entries if entry.status in ("accepted", "denied")}
        if not (unheard := {id: seal for id, seal in decided.items() if seal not in self._heard}):
            return []
        self._heard.update(unheard.values())
        told = set(unheard.values()) if self._only_its_own else approvals.ledger.told()
        found = (approvals.find(id) for id, seal in unheard.items() if id in self._asked or seal not in told)
        due = [each for each in found if each and each.status in ("accepted", "denied")]
        due = [each for each in due if not each.is_plan or approvals.chat in each.chats]
        if due:
            approvals.ledger.mark_told(each.seal for each in due)
        return due


def sentence(request: Request) -> str:
    said = f"The user {request.status} {request.id}"
    return f"{said}, and wrote: {request.note}" if request.note else f"{said}."


def acceptance(request: Request) -> list[str]:
    """The lines that tell the model of an acceptance."""
    lines = [f"The user accepted {request.id} ({request.title})."]
    if request.only:
        lines.append(f"Edit only: {', '.join(request.only)}")
    if request.note:
        lines.append(f"Their note: {request.note}")
    if request.is_plan:
        lines.append("Carry out the plan now.")
    return lines
