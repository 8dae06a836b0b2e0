"""The folder that the page shows, and what the user can do to it from there."""

import os
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from agentic_workspace.apps.review_page import turns
from agentic_workspace.base.settings import Settings, Source, config_file, home, values
from agentic_workspace.base.settings.layers import existing_folder
from agentic_workspace.dispatch.approvals import ApprovalStore, decisions, limits, rules
from agentic_workspace.errors import Refusal
from agentic_workspace.features.commands.undo import leftovers
from agentic_workspace.features.edits import history
from agentic_workspace.store import Store
from agentic_workspace.store.opening import workspace_at


class Order(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    folder: str
    """The key of the folder that was on the screen."""


class DecisionOrder(Order):
    id: str
    accept: bool
    note: str = ""
    always: bool = False
    only: str = ""


class ItemOrder(Order):
    id: str


class Undo(ItemOrder):
    force: bool = False


class Revocation(Order):
    rule: str


class SettingOrder(Order):
    key: Literal["workspace", "permission_mode", "allow_destructive", "allowed_executables"]
    value: str | bool | None
    """None takes the setting out of the config."""
    everywhere: bool = False


class Backend:
    """With no `folder` it follows the `workspace` setting, and shows `fallback` while that is blank."""

    def __init__(self, folder: Path | None, fallback: Path) -> None:
        self._folder, self._fallback = folder, fallback

    def root(self) -> Path:
        return existing_folder(self._folder or Source().settings().workspace or self._fallback)

    def open(self, seen: str | None = None) -> tuple[Store, Settings]:
        store = Store(self._root_seen(seen))
        store.check_format()
        leftovers.mend(store)
        return store, Source(store.root).settings()

    def decide(self, order: DecisionOrder) -> str:
        approvals = ApprovalStore(*self.open(order.folder))
        answer: decisions.Answer = "no" if not order.accept else "always" if order.always else "yes"
        only = tuple(limits.split(order.only))
        decision = decisions.Decision(answer, order.note, only)
        request, consequences = decisions.decide(approvals, approvals.get(order.id).id, decision, via="review")
        said = [f"{request.status.capitalize()} {request.id}.", consequences]
        if order.accept:
            said.append("If the model has stopped, tell it to go on.")
        return " ".join(filter(None, said))

    def lift(self, order: ItemOrder) -> str:
        request = decisions.lift(ApprovalStore(*self.open(order.folder)), order.id, via="review")
        return f"Lifted the denial of {request.id}. The mode now decides about that call."

    def revoke(self, order: Revocation) -> str:
        rules.revoke(self._root_seen(order.folder), order.rule)
        return f"`{order.rule}` is no longer always allowed."

    def undo(self, order: Undo) -> str:
        if not order.id.strip():
            raise Refusal("INVALID_INPUT", "Name the transaction to undo.")
        store, settings = self.open(order.folder)
        result = history.undo(workspace_at(store.root, settings), store, settings, order.id, force=order.force)
        return "\n".join([result.summary, *result.data.get("partial", ())])

    def undo_turn(self, order: Undo) -> str:
        """The page has already asked about whatever may hold the user's own saves."""
        store, settings = self.open(order.folder)
        made = turns.changes(store, turns.get(store, order.id)).in_force
        if not made:
            raise Refusal("STALE", "That turn has no change left to undo.")
        workspace = workspace_at(store.root, settings)
        result = history.undo_together(workspace, store, settings, made, force=order.force, confirm=lambda _: True)
        return "\n".join([result.summary, *result.data.get("partial", ())])

    def redo_turn(self, order: Undo) -> str:
        store, _ = self.open(order.folder)
        undo = turns.changes(store, turns.get(store, order.id)).undo
        if not undo:
            raise Refusal("STALE", "That turn is not undone.")
        return self.undo(order.model_copy(update={"id": undo.id}))

    def change(self, order: SettingOrder) -> str:
        if order.key == "workspace":
            if "\0" in (text := str(order.value or "").strip()) or not os.path.isabs(os.path.expanduser(text)):
                raise Refusal("INVALID_INPUT", "Give the folder's full path.")
            config_file.save("workspace", str(folder := existing_folder(text)))
            self._folder = None if Source().settings().workspace == str(folder) else folder
            return f"The workspace is now {folder}."
        root = self._root_seen(order.folder)
        if order.value is None:
            config_file.remove(order.key, None if order.everywhere else root)
            return f"Reset {order.key}. Here it is now set by: {Source(root).load().origins[order.key]}."
        saved = config_file.save(order.key, order.value, None if order.everywhere else root)
        settings, origins, _ = Source(root).load()
        if (holds := getattr(settings, order.key)) != saved:
            return f"Saved, but here {order.key} stays {values.spell(holds)}, as set by: {origins[order.key]}."
        return f"Saved {order.key} for {'every' if order.everywhere else 'this'} folder."

    def _root_seen(self, seen: str | None) -> Path:
        root = self.root()
        if seen not in (None, home.folder_key(root)):
            raise Refusal("STALE", f"The workspace changed to {root}, so nothing was done. Look again.")
        return root
