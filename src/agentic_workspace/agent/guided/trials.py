"""An edit's way through the gate, and back. Each step can pause for the user, and is then taken again."""

from agentic_workspace.agent.guided.drafting import Unchanged, Unusable
from agentic_workspace.agent.guided.progress import Trial
from agentic_workspace.agent.guided.work import GuidedWork
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal

_ONLY_THE_USER_CAN_LIFT = ("DENIED", "APPROVAL_REQUIRED", "NOT_ALLOWED", "IO_ERROR", "INTERNAL")


class Planned(Exception):
    """This run may only plan edits, so nothing can be tested."""


def apply(work: GuidedWork, trial: Trial) -> None:
    if trial.transaction:
        return
    arguments = {"action": "apply", "operations": trial.operations} if trial.operations[1:] else trial.operations[0]
    reply = work.call("edit", **arguments)
    if not reply.ok:
        if reply.refusal.code in _ONLY_THE_USER_CAN_LIFT:
            raise reply.refusal
        raise Unusable(f"its edit was refused: {clip(reply.refusal.message, 200)}")
    if not (id := reply.data.get("transactionId")):
        raise Unchanged
    if reply.data["status"] == "planned":
        raise Planned(f"Planned {id}, which changes {trial.label}. It is neither applied nor tested.")
    trial.transaction, trial.errors = id, reply.data.get("newErrors", [])


def take_back(work: GuidedWork, trial: Trial) -> None:
    reply = work.call("edit", action="rollback", transaction_id=trial.transaction)
    if not reply.ok:
        raise Refusal(reply.refusal.code, f"{trial.transaction} could not be rolled back. {reply.refusal.message}")
    trial.transaction = ""
