"""The end of every call: its line in the journal, and its reply with the notes and the user's decisions."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from agentic_workspace.actions import Reply, Result
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.dispatch import render
from agentic_workspace.dispatch.approvals import ApprovalStore, Request, news
from agentic_workspace.dispatch.loops import Loops
from agentic_workspace.errors import Refusal
from agentic_workspace.store import Store, journal

DEFAULTS = Settings()
_ID = re.compile(r"(?:tx|plan|approval|job|todo|research|source|run)_[a-z0-9]{5}")


@dataclass
class CallState:
    """What is known of one call so far; a refusal can come at any point."""

    operation: str
    settings: Settings = DEFAULTS
    store: Store | None = None
    approvals: ApprovalStore | None = None
    notes: list[str] = field(default_factory=list)
    repairs: list[str] = field(default_factory=list)
    event: journal.Event | None = None
    mutating: bool = False
    polls: bool = False
    has_dialogs: bool = False
    decided: list[Request] = field(default_factory=list)


class Reporter:
    """One session's."""

    def __init__(self, its_news: news.News) -> None:
        self._news = its_news
        self._loops = Loops()

    def success(self, state: CallState, store: Store, arguments: object, result: Result) -> Reply:
        self._journal(
            state, state.event or ("repair" if state.repairs else None), result.summary, [result.data, arguments]
        )
        outcome = "" if state.event == "mutation" else result.summary + result.detail
        waiting = result.data.get("status") == "pending_approval"
        notes = self._notes(state, arguments, outcome, waiting)
        said = self._decisions(state, result.summary + result.detail)
        if waiting:
            self._news.asked(result.data["approval"]["id"])
        return render.success(state.operation, result, notes, state.settings, store, said)

    def failure(self, state: CallState, arguments: object, refusal: Refusal) -> Reply:
        self._journal(state, "refusal", refusal.message, [refusal.details, arguments], refusal.code)
        state.event, state.polls = None, False
        notes = self._notes(state, arguments, refusal.code, waiting=refusal.details.get("needs") == "accept")
        if "approval" in refusal.details:
            self._news.asked(refusal.details["approval"]["id"])
        said = self._decisions(state, refusal.message + refusal.output)
        return render.failure(state.operation, refusal, notes, state.settings, said)

    def _decisions(self, state: CallState, already: str) -> str:
        """The decisions that the result does not itself make plain."""
        with suppress(Refusal, OSError):
            state.decided += self._news.take(state.approvals) if state.approvals else []

        def is_plain(request: Request) -> bool:
            acts_on_it = state.event == "mutation" and request.status == "accepted"
            return (acts_on_it or request.id in already) and request.note in already

        return "\n".join(news.sentence(request) for request in state.decided if not is_plain(request))

    def _notes(self, state: CallState, arguments: object, outcome: str, waiting: bool) -> list[str]:
        tool, changed = state.operation.partition(".")[0], state.event == "mutation"
        loop = "" if state.polls else self._loops.note(tool, arguments, outcome, changed=changed, waiting=waiting)
        return list(dict.fromkeys(filter(None, [*(state.store.notices if state.store else ()), *state.notes, loop])))

    def _journal(
        self, state: CallState, event: journal.Event | None, summary: str, fields: object, code: str = ""
    ) -> None:
        """A read never makes the store, and a journal that cannot be written never hides what was done."""
        if not event or not state.store:
            return
        try:
            if state.mutating or state.store.exists():
                ids, repairs = list(dict.fromkeys(_ids_in(fields))), list(dict.fromkeys(state.repairs))[:20]
                journal.add(state.store, event, state.operation, summary, code=code, ids=ids, repairs=repairs)
        except (OSError, Refusal) as error:
            if event == "mutation":
                state.notes.append(f"The journal could not be written: {clip(str(error), 200)}")


def _ids_in(value: object, depth: int = 4) -> list[str]:
    if isinstance(value, str):
        return [value] if _ID.fullmatch(value) else []
    inner = value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else ()
    return [id for each in inner for id in _ids_in(each, depth - 1)] if depth else []
