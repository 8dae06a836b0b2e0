"""An edit's way through the gate, and back. Every procedure that changes files tries its edits here."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from agentic_workspace.agent.guided.work import Denied, Paused, Unusable, Work
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal

Operation = dict[str, Any]
"""A step of `workspace_edit apply`."""
_ONLY_THE_USER_CAN_LIFT = ("APPROVAL_REQUIRED", "NOT_ALLOWED", "DESTRUCTIVE_DISABLED", "IO_ERROR", "INTERNAL")


class Planned(Exception):
    """This run may only plan edits, so nothing can be tested."""


@dataclass(frozen=True)
class Edit:
    operations: list[Operation]
    label: str
    digest: str = ""
    """Of the texts that it leads to, so that no edit is tried twice."""

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(each.get("destination") or each["path"] for each in self.operations))


@dataclass
class Attempt:
    edit: Edit
    transaction: str
    errors: list[str] = field(default_factory=list)
    """The new errors that a language server found."""
    is_kept: bool = False

    def keep(self) -> None:
        self.is_kept = True


@contextmanager
def trying(work: Work, edit: Edit) -> Iterator[Attempt]:
    """Applies an edit, and takes it back at the end unless it was kept. Attempts that were kept inside go with it.

    Raises `Unusable` if the edit is refused. A pause leaves the edit in place, since the replay will judge it.
    """
    work.mind_limits()
    attempt, outer = _apply(work, edit), len(work.kept)
    work.kept.append(attempt)
    try:
        yield attempt
    except Paused:
        raise
    except BaseException:
        # The user may not be there to approve a rollback. What stays is then named in the outcome.
        if work.settings.permission_mode != "manual":
            with suppress(Refusal, Paused, Denied):
                take_back(work, outer)
        raise
    if not attempt.is_kept:
        take_back(work, outer)


def take_back(work: Work, keeping: int) -> None:
    """Rolls back all but the first `keeping` of the attempts that stand."""
    while len(work.kept) > keeping:
        transaction = work.kept[-1].transaction
        reply = work.call("edit", action="rollback", transaction_id=transaction)
        if not reply.ok:
            raise Refusal(reply.refusal.code, f"{transaction} could not be rolled back. {reply.refusal.message}")
        work.kept.pop()


def changes(work: Work, since: int = 0) -> str:
    """A sentence on the attempts that stand, from the one numbered `since`."""
    standing: list[Attempt] = work.kept[since:]
    kept = [f"{each.edit.label} ({each.transaction})" for each in standing if each.is_kept]
    sentences = [f"Changed {'; '.join(kept)}."] if kept else []
    for each in standing:
        if not each.is_kept:
            sentences.append(f"{each.transaction} is still applied, and not known to help. To take it back: /undo")
    return " ".join(sentences) or "The files are as they were."


def _apply(work: Work, edit: Edit) -> Attempt:
    arguments = {"action": "apply", "operations": edit.operations} if edit.operations[1:] else edit.operations[0]
    reply = work.call("edit", **arguments)
    if not reply.ok:
        if reply.refusal.code in _ONLY_THE_USER_CAN_LIFT:
            raise reply.refusal
        raise Unusable(f"its edit was refused: {clip(reply.refusal.message, 200)}")
    if not (transaction := reply.data.get("transactionId")):
        raise Unusable("it changes nothing")
    if reply.data["status"] == "planned":
        raise Planned(f"Planned {transaction}, which changes {edit.label}. It is neither applied nor tested.")
    return Attempt(edit, transaction, reply.data.get("newErrors", []))
