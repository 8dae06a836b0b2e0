"""`rollback`, `show` and `list`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Effect, Result, Unpublished
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import count, some
from agentic_workspace.files.reads import Reads
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store
from agentic_workspace.tools.edit import tool
from agentic_workspace.tools.edit.arguments import TransactionId

if TYPE_CHECKING:
    from agentic_workspace.features.edits.reversing import OnConflict

LISTED = 20


class Which(Args):
    transaction_id: TransactionId = ""


class Rollback(Which):
    force: bool = Field(False, description="Roll back even over later changes. Destructive.")
    path: Annotated[str, Unpublished(), Aliases("file_path", "file")] = Field(
        "", description="Without transaction_id: refuse unless the newest edit changed this path."
    )
    whole_turn: Annotated[bool, Unpublished()] = Field(
        False, description="Without transaction_id: roll back all that the user's last such message led to."
    )


@tool.action(
    "rollback",
    "Undo a transaction, by default your own newest. Given an undo's id, redo.",
    aliases=("undo", "revert", "undo_edit", "restore"),
    gated=True,
)
def rollback(args: Rollback, workspace: Workspace, store: Store, settings: Settings, reads: Reads) -> Result | Effect:
    from agentic_workspace.features.commands.undo import leftovers
    from agentic_workspace.features.edits import history, turns

    if not store.is_locked:  # The cache's lock must be taken first, and a second try has just done this.
        leftovers.record_running_jobs(store)
    if args.transaction_id:
        targets, sparing = [history.choose(store, args.transaction_id, args.force)], []
    else:
        newest = turns.newest_edit(store, whole_turn=args.whole_turn).transactions
        # If all of it may be the user's work, the user is asked. Otherwise that part stays.
        targets = [each for each in newest if not each.needs_consent] or newest
        sparing = [each for each in newest if each not in targets]
        if args.path:
            history.check_touches(workspace, store, targets, args.path)
    on_conflict: OnConflict = "replace" if args.force else "refuse"
    proposal = history.reversal(workspace, store, settings, targets, on_conflict, sparing=sparing)
    proposal.reads = reads
    if not proposal.transaction.changes and not proposal.transaction.git:
        return proposal.run()
    if args.force:
        effect = proposal.effect(f"force the rollback of {targets[0].id}")
    else:
        # A record from elsewhere is no proof that we made what it would now delete.
        effect = proposal.effect("" if all(each.is_sealed() for each in targets) else proposal.destroys())
    may_hold_saves = any(each.may_hold_saves for each in targets)
    preview = [*(each.shortfall() for each in targets), effect.preview]
    if may_hold_saves:
        files = some(proposal.transaction.paths, 20)
        preview.insert(0, f"Your own saves may be among the changes that this takes back, in: {files}")
    title = f"Roll back {targets[0].id}: {some(proposal.transaction.paths)}"
    return replace(effect, title=title, preview="\n".join(filter(None, preview)), singly=may_hold_saves)


@tool.action("show", "Show a transaction's status and diff.", aliases=("show_transaction",))
def show(args: Which, workspace: Workspace, store: Store) -> Result:
    from agentic_workspace.store import transactions

    found = transactions.get(store, args.transaction_id)
    data = {"transactionId": found.id, "status": found.status, "files": found.paths[:100]}
    diff = transactions.diff(store, found.id, workspace.is_secret).removesuffix("\n")
    return Result(found.line(), diff, found.shortfall(), data=data)


@tool.action("list", f"List the {LISTED} newest transactions.", aliases=("history", "transactions"))
def list_transactions(args: Args, store: Store) -> Result:
    from agentic_workspace.store import transactions

    found = transactions.recent(store, LISTED)
    summary = f"{count(len(found), 'transaction')}, newest first." if found else "No transactions yet."
    data = {"transactions": [{"id": each.id, "status": each.status} for each in found]}
    return Result(summary, "\n".join(each.line() for each in found), data=data)
