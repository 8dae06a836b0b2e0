"""A worked-out transaction, and the three things that can be done with it: gate it, save it, commit it."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from agentic_workspace.actions import Effect, Result, digest_of
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Changed, Refusal, hint
from agentic_workspace.features.edits import receipt
from agentic_workspace.features.edits.losses import Losses
from agentic_workspace.features.edits.notebooks import is_notebook
from agentic_workspace.features.edits.texts import shrinkage
from agentic_workspace.files.reads import Reads, Seen
from agentic_workspace.store import Store, commit, keys, records, showing, transactions
from agentic_workspace.store.changes import Blobs
from agentic_workspace.store.transactions import Status, Transaction


def replayed(store: Store, key: str, request: str) -> Result | None:
    """The first result of the call with this idempotency key, if it has run."""
    if not key or (answer := keys.find(store, key)) is None:
        return None
    if answer.request != request:
        message = f"This idempotency_key was used for other arguments ({answer.transaction}), so nothing was done."
        raise Refusal("INVALID_INPUT", f"{message} Use a new key.")
    return Result(answer.summary, answer.detail, data=answer.data | {"replayed": True}, importance="high")


@dataclass
class Proposal:
    store: Store
    settings: Settings
    transaction: Transaction
    blobs: Blobs
    reads: Reads = field(default_factory=Reads)
    seen: Mapping[str, Seen] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    statuses: Mapping[str, Status] = field(default_factory=dict)
    """What it does to other transactions, if it is an undo."""
    saved: bool = False
    lead: str = ""
    """How its receipt starts, if not with "Applied". Its own id comes before any other."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """To add to its receipt's data."""

    @cached_property
    def shown(self) -> list[showing.Shown]:
        return showing.show(self.transaction.changes, self.blobs)

    @cached_property
    def diff(self) -> str:
        return showing.unified(self.shown)

    def titled(self) -> "Proposal":
        self.transaction = replace(self.transaction, title=self.transaction.title or receipt.title(self.shown))
        return self

    def destroys(self, has_git_copy: Callable[[str], bool] = lambda name: False) -> str:
        """Judged by the changes themselves, so that no operation gets round the ceiling."""
        changes, cuts = self.transaction.changes, dict(self._cuts())
        declared = self.transaction.destructive
        what = declared or next(iter(cuts.values()), "")
        gone = [change.path for change in changes if change.removes]
        if declared:  # It names the moves, which also remove the folders that they empty.
            files = (each.change for each in self.shown if each.change.before.kind != "folder")
            gone = [each.path for each in files if not each.after.exists and each.path not in declared]
        if gone:
            deleting = f"delete {gone[0]}" + (f" and {len(gone) - 1:,} more" if gone[1:] else "")
            what = ", ".join(filter(None, [deleting, declared]))
        if not what:
            return ""
        losses = Losses(self.store, self.settings, self.transaction, self.shown)
        at_risk = (each for each in changes if self.transaction.destructive or each.removes or each.path in cuts)
        loses = any(losses.loses_work(each, has_git_copy, is_cut=each.path in cuts) for each in at_risk)
        return what if loses else ""

    def _cuts(self) -> Iterator[tuple[str, str]]:
        for each in self.shown:
            # Clearing a cell's outputs may well halve a notebook.
            shrunk = each.diff and each.diff.removed > each.diff.added and not is_notebook(each.change.path)
            if shrunk and each.old and each.new and (cut := shrinkage(each.change.path, each.old.text, each.new.text)):
                yield each.change.path, cut

    def effect(self, destructive: str) -> Effect:
        changes = self.transaction.changes
        digest = digest_of("edit", records.dumps(changes).decode())
        paths = tuple(self.transaction.paths) + tuple(each.change.path for each in self.shown)
        hold = None if self.transaction.origin == "undo" else self.hold
        title = self.transaction.title
        return Effect("edit", title, self.diff, digest, self.run, destructive, paths=tuple(set(paths)), hold=hold)

    def hold(self) -> tuple[Result, dict[str, Any]]:
        id = self.transaction.id
        if not self.saved:
            self.transaction, self.saved = commit.plan(self.store, self.transaction, self.blobs, self.diff), True
        summary = f"Planned {id}, not applied yet: {self.transaction.title}"
        errors = receipt.syntax_errors(self.shown, "It would make a")
        detail = "\n".join([*errors, *dict.fromkeys(self.notes), self.diff.removesuffix("\n")])
        more = f"To apply it: {hint('edit', 'apply', transaction_id=id)}"
        result = Result(summary, detail, more, receipt.facts(id, "planned", self.shown), importance="high")
        return result, {"action": "apply", "transaction_id": id}

    def run(self) -> Result:
        transaction = self.transaction
        result = receipt.receipt(transaction.id, self.shown, self.notes + self._split_links(), self.lead)
        result.data |= self.facts
        answer = keys.Answer(transaction.key, transaction.request, transaction.id, result.summary, result.detail)
        with self.store.lock():
            if earlier := replayed(self.store, transaction.key, transaction.request):
                return earlier
            if self.saved and transactions.get(self.store, transaction.id).status != "planned":
                raise Changed(f"{transaction.id} has just been applied by another call.")
            kept = replace(answer, data=result.data) if transaction.key else None
            commit.commit(
                self.store, self.settings, transaction, self.blobs, self.diff, statuses=self.statuses, answer=kept
            )
            self._carry_reads()
        return result

    def _split_links(self) -> list[str]:
        notes = []
        for change in self.transaction.changes:
            path = self.store.root / change.path
            if change.before.kind == change.after.kind == "file" and path.exists() and os.lstat(path).st_nlink > 1:
                notes.append(
                    f"{clip(change.path, 200)} was a hard link and is now split: its other names keep the old text."
                )
        return notes

    def _carry_reads(self) -> None:
        for name, seen in self.seen.items():
            self.reads.put(name, seen)
        for each in self.shown:
            name, before, after = each.change.path, each.change.before, each.change.after
            if name in self.seen or after.kind != "file":
                continue
            if (known := self.reads.get(name)) and known.sha256 == before.sha256 and each.diff and each.old:
                self.reads.put(name, known.edited(after.sha256, each.diff.blocks, each.old.text))
            elif not before.exists and not each.moved_from and self.saved:
                self.reads.put(name, Seen.written(after.sha256))
