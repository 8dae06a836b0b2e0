"""Decides whether an effect may run. It sees only Effects, so no tool holds approval logic or can forget it."""

import shlex
from typing import Any, NamedTuple

from agentic_workspace.actions import Effect, Scope
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.dispatch.approvals import once
from agentic_workspace.dispatch.approvals.request import Request
from agentic_workspace.dispatch.approvals.store import ApprovalStore
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.files.rules import matcher

SHORT_NOTE_CHARS = 400
"""A longer one would not fit in a refusal's message."""


class Verdict(NamedTuple):
    go: bool
    request: Request | None = None
    """The plan or approval that lets it run, or the approval that it waits for."""


def judge(
    effect: Effect, resume: dict[str, Any], approvals: ApprovalStore, settings: Settings, scope: Scope
) -> Verdict:
    """Refuses, stages, or lets it go. A single approval is used up before the effect runs."""
    if allowed := _allowed_once(effect, resume, approvals, settings):
        return Verdict(True, allowed)
    known = _unless_denied(approvals, effect.digest)
    kinds = {effect.kind, *effect.also, *(["destructive"] if effect.destructive else [])}
    ruled = kinds in ({"command"}, {"command", "git"}) and _has_rule(effect, settings)
    asked = effect.singly or not (kinds - {"command"} if ruled else kinds).isdisjoint(settings.always_ask)
    if effect.reads_only and not asked:
        return Verdict(True)
    mode, plan = settings.permission_mode, None
    if mode == "plan" and not asked and not (known and known.status == "accepted"):
        plan = _accepted_plan(approvals, effect)
    # A run that can use neither commands nor the web only reads and plans edits, which Manual allows anyway.
    granted = ruled or kinds == {"agent"} or {effect.kind, *kinds & {"git"}} <= scope.granted
    granted = granted or (settings.accept_edits and kinds == {"edit"})
    singly = asked or (mode != "auto" and "publish" in kinds) or (mode == "manual" and not granted)
    if not singly and not known:
        return Verdict(True, plan)
    with approvals.store.lock():
        known = _unless_denied(approvals, effect.digest)
        if known and (known.status == "accepted" or not singly):
            return Verdict(True, approvals.update(known, status="used" if known.status == "accepted" else "superseded"))
        if not singly and (plan or mode != "plan"):
            return Verdict(True, plan)
        return Verdict(False, known or _stage(effect, resume, approvals))


def check_limits(effect: Effect, settings: Settings) -> None:
    if restriction := once.restriction_on(effect, settings):
        raise restriction.refusal()


def _allowed_once(
    effect: Effect, resume: dict[str, Any], approvals: ApprovalStore, settings: Settings
) -> Request | None:
    """Consumes the user's one-time approval for this effect. Without one, a restricted effect is refused."""
    if not settings.allow_once:
        check_limits(effect, settings)
        return None
    if approvals.for_digest(once.digest(effect)):
        with approvals.store.lock():
            known = _unless_denied(approvals, once.digest(effect))
            if known and known.status == "accepted":
                return approvals.update(known, status="used")
    if restriction := once.restriction_on(effect, settings):
        raise once.offer(restriction, effect, resume, approvals)
    return None


def _unless_denied(approvals: ApprovalStore, digest: str) -> Request | None:
    """The open request with this digest, if there is one. A denied one refuses the call."""
    known = approvals.for_digest(digest)
    if known and known.status == "denied":
        raise denial(known)
    return known


def denial(request: Request) -> Refusal:
    is_long = len(request.note) > SHORT_NOTE_CHARS
    reason = f' Their reason: "{request.note}".' if request.note and not is_long else ""
    way = "Do what they ask instead" if request.note else "Ask them what they want instead"
    message = f"The user denied {request.id}.{reason} Do not send it again. {way}."
    return Refusal("DENIED", message, output=f"Their reason: {request.note}" * is_long)


def _has_rule(effect: Effect, settings: Settings) -> bool:
    rules = map(shlex.split, settings.approved_commands)
    return any(list(effect.argv[: len(rule)]) == rule for rule in rules)


def _accepted_plan(approvals: ApprovalStore, effect: Effect) -> Request:
    # Small models copy this call as it is, so it should tell the user what they are about to allow.
    edits = [clip(f"Edit {', '.join(effect.paths[:5])}", 60), "Run the tests"]
    steps = edits if effect.paths else [clip(effect.title, 60)]
    plan, propose = approvals.plan(), hint("plan", "propose", title=steps[0], steps=steps)
    if plan and plan.status == "pending":
        message = f"Not done: {plan.id} is not accepted yet. {plan.ask(approvals.store.root)}"
        raise Refusal("APPROVAL_REQUIRED", message, details={"needs": "accept"})
    if not plan or plan.status == "denied":
        denied = f" The user denied {plan.id}{plan.note and f': {clip(plan.note, 250)}'}." if plan else ""
        message = f"Not done: the user must first accept a plan.{denied} Propose yours:"
        raise Refusal("APPROVAL_REQUIRED", f"{message} {propose}", details={"needs": "plan"})
    if plan.only and (outside := [name for name in effect.paths if not matcher(tuple(plan.only))(name)]):
        message = f"The user limited {plan.id} to {clip(', '.join(plan.only), 150)}, not {clip(outside[0], 150)}."
        way = f"To change that file, propose a new plan: {propose}"
        raise Refusal("APPROVAL_REQUIRED", f"{message} {way}", details={"needs": "plan"})
    return plan


def _stage(effect: Effect, resume: dict[str, Any], approvals: ApprovalStore) -> Request:
    if effect.hold:
        resume = {**resume, "arguments": effect.hold()[1]}
    shown = {"title": clip(effect.title, 200), "preview": effect.preview, "destructive": effect.destructive}
    return approvals.add(effect.kind, digest=effect.digest, resume=resume, argv=list(effect.argv), **shown)
