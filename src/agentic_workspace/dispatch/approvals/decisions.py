"""Records the user's decisions. Only an interface that a person operates calls this; no tool does."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from agentic_workspace.base.texts.words import clip, some
from agentic_workspace.dispatch.approvals import limits, rules
from agentic_workspace.dispatch.approvals.request import Request
from agentic_workspace.dispatch.approvals.store import ApprovalStore
from agentic_workspace.errors import Changed, Refusal
from agentic_workspace.spawn.guard import refuse_under_command
from agentic_workspace.store import commit, journal, now, transactions
from agentic_workspace.store.transactions import Transaction

MAX_NOTE_CHARS = 2000
# An id that is copied from a chat often comes in quotes or Markdown. So does a name from the code, which is a note.
_ID = re.compile(r"([a-z]+_[a-z0-9]+)[.,:]?|\W*((?:plan|approval|tx)_[a-z0-9]+)\W*", re.IGNORECASE | re.ASCII)


Answer = Literal["yes", "task", "always", "no"]
"""`task` is yes for the rest of this task."""


@dataclass(frozen=True)
class Decision:
    """The user's answer to one request, whether it was typed, pressed or clicked."""

    answer: Answer
    note: str = ""
    only: tuple[str, ...] = ()
    """The paths to which an accepted plan is limited."""
    prefix: str = ""
    """With `always`, the start of the commands to allow, in place of the whole command."""


def decide(approvals: ApprovalStore, id: str | None, decision: Decision, via: str = "cli") -> tuple[Request, str]:
    """Records a decision. Gives the decided request, and what the user should know of its consequences."""
    rule = ""
    if decision.answer == "no":
        request = deny(approvals, id, decision.note, via=via)
    else:
        request = choose(approvals, id, decision.note)
        if decision.answer == "always":
            rule = rules.rule_for(request, decision.prefix)
        request = accept(approvals, request.id, decision.note, only=decision.only, rule=rule, via=via)
    return request, _consequences(approvals, request, rule)


def split_words(words: Sequence[str]) -> tuple[str | None, str]:
    """The id and the note in what follows `accept` or `deny`. A mistyped id must not become a note."""
    if words and (found := _ID.fullmatch(words[0])):
        return (found[1] or found[2]).lower(), " ".join(words[1:])
    return None, " ".join(words)


def accept(
    approvals: ApprovalStore,
    id: str | None = None,
    note: str = "",
    *,
    only: Sequence[str] = (),
    rule: str = "",
    via: str = "cli",
) -> Request:
    """`rule` is from `rules.rule_for`."""
    request, root = choose(approvals, id, note), approvals.store.root
    if only and not request.is_plan:
        raise Refusal("INVALID_INPUT", f"--only limits a plan, and {request.id} is a single {request.kind}.")
    if request.is_undecided and (stale := staleness(approvals, request)):
        raise Refusal("STALE", f"Nothing was accepted: {stale}")
    added = rules.new_part(root, request, rule)
    request = _decide(
        approvals, request.id, "accepted", ("pending", "offered"), note, via, only=limits.read(root, only), rule=added
    )
    rules.keep(root, request)
    return request


def deny(approvals: ApprovalStore, id: str | None = None, reason: str = "", *, via: str = "cli") -> Request:
    """Also takes back an acceptance. With no id and nothing pending, that of the plan in force."""
    if not id and not approvals.pending() and (plan := approvals.plan_in_force()):
        id = plan.id
    request = _decide(
        approvals, choose(approvals, id, reason).id, "denied", ("pending", "offered", "accepted"), reason, via
    )
    rules.take_back(approvals.store.root, request)
    with approvals.store.lock():
        if edit := _staged_edit(approvals, request):
            approvals.store.save(transactions.plan_name(edit.id), replace(edit, denied=True))
    return request


def lift(approvals: ApprovalStore, id: str, *, via: str = "cli") -> Request:
    """Takes back a denial. That approves nothing: the mode decides about the call again."""
    refuse_under_command()
    with approvals.store.lock():
        request = approvals.get(id)
        if request.status != "denied":
            raise Refusal("STALE", f"{id} is {request.status}, so there is no denial to lift.")
        for denial in approvals.denials(request.digest):
            approvals.update(denial, status="lifted")
        journal.add(approvals.store, "decision", "lift", f"Lifted via {via}: {request.title}", ids=[id])
    return request


def _consequences(approvals: ApprovalStore, request: Request, rule: str) -> str:
    if request.status == "denied":
        return f"`{request.rule}` is no longer always allowed." if request.rule else ""
    if request.is_plan:
        idle = limits.matching_nothing(approvals.store.root, request.only)
        return request.grants() + (f" No file matches {some(idle)} yet." if idle else "")
    if rule and request.programs:
        return f"Commands may now start {', '.join(request.programs)} here."
    return f"Commands that start with `{rule}` now run here without asking." if rule else ""


def staleness(approvals: ApprovalStore, request: Request) -> str:
    """Why a staged edit can no longer be what the person was shown, or nothing."""
    try:
        if edit := _staged_edit(approvals, request):
            commit.verify(approvals.store.root, edit.changes)
    except Changed as changed:
        name = clip(changed.details["path"], 200)
        return f"{name} has changed since this edit was worked out. Ask the model to make the edit again."
    return ""


def _staged_edit(approvals: ApprovalStore, request: Request) -> Transaction | None:
    arguments = request.resume.get("arguments", {})
    id = arguments.get("transaction_id", "") if request.kind == "edit" and arguments.get("action") == "apply" else ""
    return found if id and (found := transactions.find(approvals.store, id)) and found.status == "planned" else None


def choose(approvals: ApprovalStore, id: str | None, note: str = "") -> Request:
    if id:
        return approvals.get(id)
    if not (pending := approvals.pending()):
        raise Refusal("NOT_FOUND", f"Nothing is pending in {approvals.store.root}.")
    check_note(note, pending[0], pending)
    return pending[0]


def check_note(note: str, default: Request, pending: Sequence[Request]) -> None:
    """With no id given, a note that names another pending request leaves it unclear which one is meant."""
    words = re.findall("[a-z0-9]+", note.lower())
    if named := [each.id for each in pending if each.id != default.id and each.id.partition("_")[2] in words]:
        message = f"Nothing was decided: do you mean {named[0]} or {default.id}? Put the whole id first."
        raise Refusal("AMBIGUOUS_MATCH", message)


def _decide(
    approvals: ApprovalStore, id: str, status: str, allowed: tuple[str, ...], note: str, via: str, **more: Any
) -> Request:
    refuse_under_command()
    if len(note) > MAX_NOTE_CHARS:
        raise Refusal("TOO_LARGE", f"A note may have {MAX_NOTE_CHARS:,} characters at most.")
    with approvals.store.lock():
        if (request := approvals.get(id)).status not in allowed:
            raise Refusal("STALE", f"{id} is {request.status}, so it cannot be {status} now.")
        request = approvals.update(request, status=status, decided=now(), note=note, **more)
        if request.is_plan and status == "accepted":
            approvals.ledger.start_clock()
        summary = f"{status.capitalize()} via {via}: {request.title}" + (note and f" ({note})")
        journal.add(approvals.store, "decision", "accept" if status == "accepted" else "deny", summary, ids=[id])
    return request
