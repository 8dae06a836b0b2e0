"""Decides whether an effect may run. It sees only Effects, so no tool holds approval logic or can forget it."""

import shlex
from pathlib import Path
from typing import Any, NamedTuple

from agentic_workspace.actions import Effect, Scope
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.dispatch.approvals import limits, once
from agentic_workspace.dispatch.approvals.request import Request
from agentic_workspace.dispatch.approvals.store import ApprovalStore
from agentic_workspace.errors import Refusal, hint

SHORT_NOTE_CHARS = 400
"""A longer one would not fit in a refusal's message."""


class Verdict(NamedTuple):
    go: bool
    request: Request | None = None
    """The approval that was consumed to let it run, or the one that it waits for."""
    refusal: Refusal | None = None
    """What to answer if the user cannot be asked now. Without one, the call simply waits."""


class User(NamedTuple):
    """What the gate knows of the person behind a call."""

    can_be_asked: bool = False
    task_kinds: frozenset[str] = frozenset()
    """The kinds of effect that they allowed for the rest of the task."""


def judge(
    effect: Effect, resume: dict[str, Any], approvals: ApprovalStore, settings: Settings, scope: Scope, user: User
) -> Verdict:
    """Refuses an effect, stages it, or lets it run. A single approval is consumed before the effect runs."""
    was_denied = check_denials(approvals, effect.digest, once.digest(effect))
    if settings.allow_once and (approval := _consume(approvals, effect, once.digest(effect))):
        return Verdict(True, approval)
    if restriction := once.restriction_on(effect, settings):
        if not settings.allow_once:
            raise restriction.refusal()
        offer = once.offer(restriction, effect, resume, approvals)
        return Verdict(False, offer, once.refusal(restriction, offer, approvals.store.root))
    if approval := _consume(approvals, effect, effect.digest):
        return Verdict(True, approval)
    needs_approval = was_denied or _needs_approval(effect, approvals, settings, scope, user)
    if not needs_approval and not approvals.for_digest(effect.digest):
        return Verdict(True)
    with approvals.store.lock():
        check_denials(approvals, effect.digest)
        if approval := _consume(approvals, effect, effect.digest):
            return Verdict(True, approval)
        staged = approvals.for_digest(effect.digest)
        if needs_approval:
            return Verdict(False, staged or _stage(effect, resume, approvals))
        if staged:
            approvals.update(staged, status="superseded")
    return Verdict(True)


def check_limits(effect: Effect, settings: Settings) -> None:
    if restriction := once.restriction_on(effect, settings):
        raise restriction.refusal()


def check_denials(approvals: ApprovalStore, *digests: str) -> bool:
    """Refuses what the user has just denied. True if they denied it earlier, so that they must be asked again."""
    denials = approvals.denials(*digests)
    for request in denials:
        if request.seal not in approvals.ledger.reopened():
            raise denial(request)
    return bool(denials)


def denial(request: Request) -> Refusal:
    reason = output = ""
    if len(request.note) > SHORT_NOTE_CHARS:
        output = f"Their reason: {request.note}"
    elif request.note:
        reason = f' Their reason: "{request.note}".'
    way = "Do what they ask instead" if request.note else "Ask them what they want instead"
    message = f"The user denied {request.id}.{reason} Do not send it again now. {way}."
    return Refusal("DENIED", message, output=output, details={"note": request.note})


def _consume(approvals: ApprovalStore, effect: Effect, digest: str) -> Request | None:
    """Consumes the user's one-time approval with this digest, which also ends their earlier denials of the effect."""
    if not approvals.for_digest(digest):
        return None
    with approvals.store.lock():
        approval = approvals.for_digest(digest)
        if not approval or approval.status != "accepted":
            return None
        for earlier in approvals.denials(effect.digest, once.digest(effect)):
            approvals.update(earlier, status="lifted")
        return approvals.update(approval, status="used")


def _needs_approval(effect: Effect, approvals: ApprovalStore, settings: Settings, scope: Scope, user: User) -> bool:
    """Whether the user must approve this one effect. Refuses it if it needs a plan and nobody can be asked."""
    kinds: set[str] = {effect.kind, *effect.also}
    if effect.destructive:
        kinds.add("destructive")
    has_rule = kinds in ({"command"}, {"command", "git"}) and _has_rule(effect, settings)
    askable_kinds = kinds - {"command"} if has_rule else kinds
    if effect.singly or askable_kinds.intersection(settings.always_ask):
        return True
    if effect.reads_only:
        return False
    mode, plan = settings.permission_mode, approvals.plan()
    is_granted = has_rule or kinds <= user.task_kinds
    # A sub-agent's own calls need the plan, so approving only its start would not help.
    can_ask = user.can_be_asked and effect.kind != "agent"
    if plan and (outside := _outside_limits(plan, effect)):
        if can_ask or mode == "manual":
            return True
        raise _limit_refusal(plan, effect, outside)
    if mode == "auto":
        return False
    if mode == "plan" and not (plan and plan.status == "accepted"):
        if not can_ask:
            raise _plan_refusal(plan, effect, approvals.store.root)
        return not is_granted
    if "publish" in kinds:
        return True
    if mode == "plan" or is_granted or (settings.accept_edits and kinds == {"edit"}):
        return False
    # A run that can use neither commands nor the web only reads and plans edits, which Manual mode allows anyway.
    return not (kinds == {"agent"} or {effect.kind, *kinds & {"git"}} <= scope.granted)


def _has_rule(effect: Effect, settings: Settings) -> bool:
    rules = map(shlex.split, settings.approved_commands)
    return any(list(effect.argv[: len(rule)]) == rule for rule in rules)


def _outside_limits(plan: Request, effect: Effect) -> str:
    """The first path that the effect writes outside the paths to which the user limited the plan in force."""
    if plan.status != "accepted":
        return ""
    return next((name for name in effect.paths if not limits.allow(plan.only, name)), "")


def _limit_refusal(plan: Request, effect: Effect, outside: str) -> Refusal:
    message = f"The user limited {plan.id} to {clip(', '.join(plan.only), 150)}, not {clip(outside, 150)}."
    way = f"To change that file, propose a new plan: {_proposal(effect)}"
    return Refusal("APPROVAL_REQUIRED", f"{message} {way}", details={"needs": "plan"})


def _plan_refusal(plan: Request | None, effect: Effect, root: Path) -> Refusal:
    if plan and plan.status == "pending":
        message = f"Not done: {plan.id} is not accepted yet. {plan.ask(root)}"
        return Refusal("APPROVAL_REQUIRED", message, details={"needs": "accept"})
    message = "Not done: the user must first accept a plan."
    if plan:
        reason = f": {clip(plan.note, 250)}" if plan.note else ""
        message += f" The user denied {plan.id}{reason}."
    return Refusal("APPROVAL_REQUIRED", f"{message} Propose yours: {_proposal(effect)}", details={"needs": "plan"})


def _proposal(effect: Effect) -> str:
    """Small models copy this call as it is, so it should tell the user what they are about to allow."""
    steps = [clip(effect.title, 60)]
    if effect.paths:
        steps = [clip(f"Edit {', '.join(effect.paths[:5])}", 60), "Run the tests"]
    return hint("plan", "propose", title=steps[0], steps=steps)


def _stage(effect: Effect, resume: dict[str, Any], approvals: ApprovalStore) -> Request:
    if effect.hold:
        resume = {**resume, "arguments": effect.hold()[1]}
    shown = {"title": clip(effect.title, 200), "preview": effect.preview, "destructive": effect.destructive}
    return approvals.add(effect.kind, digest=effect.digest, resume=resume, argv=list(effect.argv), **shown)
