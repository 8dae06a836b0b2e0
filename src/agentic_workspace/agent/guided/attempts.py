"""An edit's way through the gate, and back. Every procedure that changes files tries its edits here."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from agentic_workspace.agent.events import Called, Replied
from agentic_workspace.agent.guided.work import Paused, Unusable, Work, recorded
from agentic_workspace.base.texts.words import clip, some
from agentic_workspace.errors import TOOL_PREFIX, Refusal
from agentic_workspace.features.commands.undo import attempts as undo
from agentic_workspace.llm import ToolCall
from agentic_workspace.store import transactions

MAX_LEFT_OVER = 3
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
    """Applies an edit. Unless it is kept, it is taken back at the end, with all that its tests changed.

    Attempts that were kept inside go with it. Raises `Unusable` if the edit is refused. A pause leaves the edit in
    place, since the replay will judge it.
    """
    work.mind_limits()
    with _under_way(work) as stored:
        attempt, outer = _apply(work, edit), len(work.kept)
        work.kept.append(attempt)
        try:
            yield attempt
        except Paused:
            raise
        except BaseException:
            with suppress(Refusal):  # What stays is named in the outcome.
                _drop(work, stored, outer)
            raise
        if not attempt.is_kept:
            _drop(work, stored, outer)
        elif not _is_in_force(work, attempt.transaction):
            del work.kept[outer:]
            raise Refusal("STALE", f"{attempt.transaction} was undone before its tests had been judged.")


@contextmanager
def leaving_nothing(work: Work) -> Iterator[None]:
    """Takes back whatever the commands inside change. An example is the model's code, and may write files."""
    with _under_way(work) as stored:
        try:
            yield
        finally:
            if stored.transactions(work.store):
                reply = work.bench.drop_attempt(stored)
                left_over = reply.data.get("leftOver") if reply.ok else reply.refusal.message
                work.left_over += [str(left_over)] if left_over else []


def changes(work: Work, since: int = 0) -> str:
    """A sentence on the attempts that stand, from the one numbered `since`, and on what the dropped ones left."""
    standing: list[Attempt] = work.kept[since:]
    kept = [f"{each.edit.label} ({each.transaction})" for each in standing if each.is_kept]
    sentences = [f"Changed {'; '.join(kept)}."] if kept else []
    for each in standing:
        if not each.is_kept:
            sentences.append(f"{each.transaction} is still applied, and not known to help. To take it back: /undo")
    sentences += list(dict.fromkeys(work.left_over))[-MAX_LEFT_OVER:]
    return " ".join(sentences) or _without_edits(work)


def _without_edits(work: Work) -> str:
    """The tests also run before any attempt, and may have written files then."""
    made = transactions.committed_since(work.store, work.journal.marker)
    runs = [each for each in made if each.is_in_force and each.origin == "command" and not each.author.attempt]
    paths = dict.fromkeys(name for each in runs for name in each.paths)
    return f"No edit was kept. These changed while commands ran: {some(paths)}." if paths else undo.AS_THEY_WERE


@contextmanager
def _under_way(work: Work) -> Iterator[undo.Attempt]:
    """Labels the changes as the attempt's. If this process dies meanwhile, the next call drops the outermost one."""
    is_new, outer = not work.is_replaying, work.attempt
    stored = _begin(work)
    is_unjudged = is_new or stored.id == work.journal.parked
    lease = undo.Lease.take(work.store, work.settings, stored) if is_unjudged and not outer else None
    work.attempt = stored.id
    work.bench.set_attempt(stored.id)
    try:
        yield stored
    except Paused:
        work.journal.parked = stored.id
        raise
    finally:
        work.attempt = outer
        work.bench.set_attempt(outer)
        if lease:
            lease.release()


@recorded
def _begin(work: Work) -> undo.Attempt:
    return undo.Attempt.new(work.store, within=work.attempt)


def _drop(work: Work, stored: undo.Attempt, keeping: int) -> None:
    """`keeping` is how many attempts stood before this one."""
    transaction = work.kept[keeping].transaction
    left_over = _take_back(work, stored, transaction)
    if _is_in_force(work, transaction):
        raise Refusal("STALE", f"{transaction} could not be rolled back. {left_over}")
    del work.kept[keeping:]
    if left_over:
        work.note(left_over)
        work.left_over.append(left_over)


@recorded
def _take_back(work: Work, stored: undo.Attempt, transaction: str) -> str:
    """Says what is not as it was, if anything. It is shown like a call, so that an editor reloads the files."""
    call = ToolCall.of(f"{TOOL_PREFIX}edit", {"action": "rollback", "transaction_id": transaction})
    work.emit(Called(call))
    reply = work.bench.drop_attempt(stored)
    work.emit(Replied(call, reply.text, reply.envelope))
    work.on_call(call, reply)
    return str(reply.data.get("leftOver", "")) if reply.ok else reply.refusal.message


@recorded
def _is_in_force(work: Work, transaction: str) -> bool:
    found = transactions.find(work.store, transaction)
    return bool(found and found.is_in_force)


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
