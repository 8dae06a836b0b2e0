"""Turns a result or a refusal into short text and the envelope. All that leaves passes through here."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from agentic_workspace.actions import Reply, Result
from agentic_workspace.actions.results import PROTOCOL
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts import secrets
from agentic_workspace.base.texts.display import sendable
from agentic_workspace.base.texts.fitting import without_middle
from agentic_workspace.base.texts.words import count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.store import Store, artifacts

RESULT_CHARS = 5900
REFUSAL_CHARS = 690
FRAME_CHARS = 500
"""Kept free around an action's detail, for its summary and notes."""
_TEXT_FIELDS = ("summary", "detail", "more", "data", "payload", "facts")


def limit(settings: Settings, ranged: bool) -> int:
    return settings.max_result_chars if ranged else min(RESULT_CHARS, settings.max_result_chars)


def success(
    operation: str, result: Result, notes: Sequence[str], settings: Settings, store: Store, said: str = ""
) -> Reply:
    """What the user `said` has room of its own, as far as their cap on a result allows."""
    # Before anything is cut, since half of a secret would not be recognised.
    result = replace(result, **{name: secrets.mask_all(getattr(result, name)) for name in _TEXT_FIELDS})
    notes, said = secrets.mask_all(list(notes)), _squeeze(secrets.mask(said), settings.max_result_chars // 4)
    most = min(limit(settings, result.ranged) + len(said), settings.max_result_chars)
    summary, more = _squeeze(result.summary, most // 4), result.more
    noted = _join(_squeeze("\n".join(notes), most // 4), said)
    detail, payload, kept = result.detail, result.payload, list(result.artifacts)
    if len(_join(summary, detail, noted, more)) > most:
        room = max(0, most - len(_join(summary, noted, more)) - 200)
        whole_lines = detail.rfind("\n", 0, room + 1)
        head = detail[: whole_lines if whole_lines > room // 2 else room]
        line = detail.count("\n", 0, len(head) + 1) + 1
        try:
            kept.append(artifacts.save(store, "result", sendable(detail).encode(), f"All that {operation} returned"))
            rest = hint("inspect", "read", path=kept[-1].path, start_line=line)
        except (OSError, Refusal):
            rest = "it could not be stored."
        more = _join(f"Cut at line {line:,} of {count(detail.count(chr(10)) + 1, 'line')}. The rest: {rest}", more)
        detail, payload = head, {}
    payload = payload or ({"text": detail} if detail else {})
    envelope = {"protocol": PROTOCOL, "ok": True, "operation": operation, "summary": summary, "data": result.data}
    envelope |= {"artifacts": [artifact._asdict() for artifact in kept]} if kept else {}
    omitted = [] if result.importance == "critical" else [f"data.{key}" for key in payload]
    envelope["retention"] = _retention(result.importance, result.facts or [summary], omitted)
    extra = payload | {key: text for key, text in (("notes", noted), ("more", more)) if text}
    return _reply(_join(summary, detail, noted, more), envelope, extra, settings)._replace(images=tuple(result.images))


def failure(operation: str, refusal: Refusal, notes: Sequence[str], settings: Settings, said: str = "") -> Reply:
    said = _squeeze(secrets.mask(said), settings.max_result_chars // 4)
    noted = _squeeze(secrets.mask("\n".join(notes)), REFUSAL_CHARS // 2)
    message = _squeeze(secrets.mask(refusal.message), REFUSAL_CHARS - len(refusal.code) - len(noted))
    output = _squeeze(secrets.mask(refusal.output), limit(settings, False) - REFUSAL_CHARS - len(said) - 10)
    noted = _join(noted, said)
    details = {"details": secrets.mask_all(refusal.details)} if refusal.details else {}
    error = {"code": refusal.code, "message": message} | details
    summary = f"{refusal.code}: {message}"
    envelope = {"protocol": PROTOCOL, "ok": False, "operation": operation, "summary": summary, "error": error}
    importance = "high" if refusal.code in ("DENIED", "APPROVAL_REQUIRED") else "normal"
    envelope["retention"] = _retention(importance, [summary], ["data.output"] if output else [])
    extra = {key: text for key, text in (("output", output), ("notes", noted)) if text}
    return _reply(_join(summary, output, noted), envelope, extra, settings)


def _retention(importance: str, facts: list[str], omitted: list[str]) -> dict[str, Any]:
    return {"importance": importance, "facts": facts, "omit_when_summarizing": omitted}


def _reply(text: str, envelope: dict[str, Any], payload: dict[str, Any], settings: Settings) -> Reply:
    if settings.result_format == "envelope":
        text = _dumps(envelope | ({"data": envelope.get("data", {}) | payload} if payload else {}))
    return Reply(sendable(text), json.loads(sendable(_dumps(envelope))))


def _dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def _join(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def _squeeze(text: str, most: int) -> str:
    return without_middle(text, most, " … ")
