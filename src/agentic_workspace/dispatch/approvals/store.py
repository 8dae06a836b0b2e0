"""One folder's plans and approvals. Whatever is not sealed for this user and this folder counts for nothing."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.dispatch.approvals.ledger import OPEN, Ledger, LedgerRow
from agentic_workspace.dispatch.approvals.request import Request, Status
from agentic_workspace.errors import Refusal
from agentic_workspace.store import Catalog, Store, now, seal


class ApprovalStore:
    def __init__(self, store: Store, settings: Settings, chat: str | None = None) -> None:
        """With a `chat`, the plan of another chat is not seen. The person sees every one."""
        self.store, self.chat = store, chat
        self.ledger = Ledger(store.root)
        self.plans = Catalog(store, "plans", "plan", "plan", ".json")
        self.singles = Catalog(store, "approvals", "approval", "approval", ".json")
        self._idle_seconds = settings.idle_minutes * 60

    def tick(self) -> None:
        self.ledger.tick(self._idle_seconds)

    def pending(self) -> list[Request]:
        """Newest first."""
        return self._open(lambda id, entry: entry.status == "pending")

    def offers(self) -> list[Request]:
        """What a restriction refused, and the user can allow once. Newest first."""
        return self._open(lambda id, entry: entry.status == "offered")

    def unused(self) -> list[Request]:
        """Single approvals that are accepted and still wait for their call."""
        return self._open(lambda id, entry: entry.status == "accepted" and id.startswith("approval_"))

    def plan(self) -> Request | None:
        """The newest plan, while it is pending, accepted or denied."""
        plan = self.any_plan()
        return plan if plan and (self.chat is None or self.chat in plan.chats) else None

    def plan_in_force(self) -> Request | None:
        return plan if (plan := self.plan()) and plan.status == "accepted" else None

    def any_plan(self) -> Request | None:
        """As `plan`, whichever chat it is of."""
        newest = self.plans.recent(1)
        return next(iter(self._open(lambda id, entry: id in newest)), None)

    def for_digest(self, digest: str) -> Request | None:
        """The newest request for this effect that is undecided, or accepted and not used yet."""
        return next(iter(self._open(lambda id, entry: entry.digest == digest and entry.status != "denied")), None)

    def denials(self, *digests: str) -> list[Request]:
        """Newest first. Without `digests`, all of them."""
        return self._open(lambda id, entry: entry.status == "denied" and (not digests or entry.digest in digests))

    def end_plan(self, status: Status = "completed") -> None:
        if not self.plan_in_force():  # Taking the lock would create the store.
            return
        with self.store.lock():
            if plan := self.plan_in_force():
                self.update(plan, status=status)

    def get(self, id: str) -> Request:
        catalog = self._catalog(id)
        if not catalog.has(id):
            waiting = ", ".join(request.id for request in self.pending()[:5])
            known = f"Pending: {waiting}." if waiting else "Nothing is pending."
            raise Refusal("NOT_FOUND", f"There is no plan or approval {clip(id, 40)}. {known}")
        if (request := self.find(id)) is None:
            message = f"{id} is damaged, or was made by another user or in another folder, so it counts for nothing."
            raise Refusal("IO_ERROR", f"{message} The model must ask again.")
        return request

    def find(self, id: str) -> Request | None:
        """The request with its status as of now, or None if it cannot be trusted."""
        request = self._read(id)
        if request and request.status == "lapsed" and id in self.ledger.entries():
            # A decision takes several writes, and between them it looks lapsed. Its writer holds the lock.
            with suppress(OSError, Refusal), self.store.lock():
                return self._read(id)
        return request

    def _read(self, id: str) -> Request | None:
        try:
            fields = json.loads(self.store.read(self._catalog(id).name(id)) or b"")
            claimed = fields.pop("seal")
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            return None
        if not seal.is_sealed(claimed, "request", _canonical(fields), self.store.root) or fields["id"] != id:
            return None
        request = Request(**fields, seal=claimed)
        if request.status not in OPEN:
            return request
        entry = self.ledger.entries().get(id)
        idle = request.is_plan and request.status == "accepted" and not self.ledger.is_active(self._idle_seconds)
        return replace(request, status="lapsed") if idle or entry is None or entry.seal != claimed else request

    def add(self, kind: str, **fields: Any) -> Request:
        with self.store.lock():
            catalog = self.plans if kind == "plan" else self.singles
            request = self.update(Request(catalog.unused_id(), kind, created=now(), **fields))
            catalog.add(request.id)
            return request

    def update(self, request: Request, **changes: Any) -> Request:
        """Call with the lock held. A crash between the two writes leaves the request lapsed, never approved."""
        fields = {key: value for key, value in (vars(request) | changes).items() if key != "seal"}
        request = Request(**fields, seal=seal.seal("request", _canonical(fields), self.store.root))
        self.ledger.note(request)
        self.store.save(self._catalog(request.id).name(request.id), request)
        return request

    def _catalog(self, id: str) -> Catalog:
        return self.plans if id.startswith("plan_") else self.singles

    def _open(self, wanted: Callable[[str, LedgerRow], bool]) -> list[Request]:
        ids = [id for id, entry in reversed(self.ledger.entries().items()) if wanted(id, entry)]
        return [request for request in map(self.find, ids) if request and request.status in OPEN]


def _canonical(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields, sort_keys=True).encode()
