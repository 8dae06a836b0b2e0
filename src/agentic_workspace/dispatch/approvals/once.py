"""The user can allow once what a restriction refuses. Such a request is `offered`, and is not listed as pending."""

from pathlib import Path
from typing import Any

from agentic_workspace.actions import Effect, Restriction, digest_of
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.dispatch.approvals.request import Request
from agentic_workspace.dispatch.approvals.store import ApprovalStore
from agentic_workspace.errors import Refusal, setting_cure, user_command


def restriction_on(effect: Effect, settings: Settings) -> Restriction | None:
    if effect.restriction or not effect.destructive or settings.allow_destructive:
        return effect.restriction
    message = f"This would {clip(effect.destructive, 200)}, and destructive changes are off."
    return Restriction("DESTRUCTIVE_DISABLED", message, setting_cure("allow_destructive", "on"))


def digest(effect: Effect) -> str:
    """Not the effect's own: an ordinary approval lifts no limit."""
    return digest_of("once", effect.digest, effect.destructive)


def offer(restriction: Restriction, effect: Effect, resume: dict[str, Any], approvals: ApprovalStore) -> Request:
    with approvals.store.lock():
        return approvals.for_digest(digest(effect)) or _add(restriction, effect, resume, approvals)


def refusal(restriction: Restriction, request: Request, root: Path) -> Refusal:
    """For where nobody can be asked now."""
    accept = user_command("accept", request.id, folder=root)
    way = f"To allow it once, the user can type /accept {request.id}, or run: {accept}"
    details = {"approval": request.waiting_data()["approval"]}
    return Refusal(restriction.code, f"{restriction.refusal().message}\n{way}", details=details)


def _add(restriction: Restriction, effect: Effect, resume: dict[str, Any], approvals: ApprovalStore) -> Request:
    return approvals.add(
        effect.kind,
        status="offered",
        title=clip(effect.title, 200),
        preview=f"Refused unless you allow it: {restriction.message}\n{effect.preview}",
        digest=digest(effect),
        destructive=effect.destructive,
        resume=resume,
        programs=list(restriction.programs),
    )
