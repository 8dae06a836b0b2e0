"""What a limit refuses, the person can allow one time. The offer waits for nobody, so it is not pending."""

from typing import Any

from agentic_workspace.actions import Bar, Effect, digest_of
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.dispatch.approvals.book import Book
from agentic_workspace.dispatch.approvals.request import Request
from agentic_workspace.errors import Refusal, setting_cure, user_command


def bar_on(effect: Effect, settings: Settings) -> Bar | None:
    if effect.bar or not effect.destructive or settings.allow_destructive:
        return effect.bar
    message = f"This would {clip(effect.destructive, 200)}, and destructive changes are off."
    return Bar("DESTRUCTIVE_DISABLED", message, setting_cure("allow_destructive", "on"))


def digest(effect: Effect) -> str:
    """Not the effect's own: an ordinary approval lifts no limit."""
    return digest_of("once", effect.digest, effect.destructive)


def offer(bar: Bar, effect: Effect, resume: dict[str, Any], book: Book) -> Refusal:
    with book.store.lock():
        request = book.for_digest(digest(effect)) or _add(bar, effect, resume, book)
    accept = user_command("accept", request.id, folder=book.store.root)
    way = f"To allow it once, the user can type /accept {request.id}, or run: {accept}"
    details = {"approval": request.waiting_data()["approval"]}
    return Refusal(bar.code, f"{bar.refusal().message}\n{way}", details=details)


def _add(bar: Bar, effect: Effect, resume: dict[str, Any], book: Book) -> Request:
    return book.add(
        effect.kind,
        status="offered",
        title=clip(effect.title, 200),
        preview=f"Refused unless you allow it: {bar.message}\n{effect.preview}",
        digest=digest(effect),
        destructive=effect.destructive,
        resume=resume,
        programs=list(bar.programs),
    )
