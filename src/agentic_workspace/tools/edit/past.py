"""`rollback`, `show` and `list`."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Effect, Result, Unpublished
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts.words import count, some
from agentic_workspace.files.reads import Reads
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.store import Store
from agentic_workspace.tools.edit import tool
from agentic_workspace.tools.edit.arguments import TransactionId

LISTED = 20


class Which(Args):
    transaction_id: TransactionId = ""


class Rollback(Which):
    force: bool = Field(False, description="Roll back even over later changes. Destructive.")
    path: Annotated[str, Unpublished(), Aliases("file_path", "file")] = Field(
        "", description="Without transaction_id: refuse unless the newest edit changed this path."
    )


@tool.action(
    "rollback",
    "Undo a transaction, by default the newest still in force. Given an undo's id, redo.",
    aliases=("undo", "revert", "undo_edit", "restore"),
    gated=True,
)
def rollback(args: Rollback, workspace: Workspace, store: Store, settings: Settings, reads: Reads) -> Result | Effect:
    from agentic_workspace.features.edits import history

    target = history.choose(store, args.transaction_id, args.force)
    if args.path and not args.transaction_id:
        history.check_touches(workspace, store, target, args.path)
    proposal = history.reversal(workspace, store, settings, [target], force=args.force)
    proposal.reads = reads
    if not proposal.transaction.changes:
        return history.settle(proposal)
    if args.force:
        effect = proposal.effect(f"force the rollback of {target.id}")
    else:
        # A record from elsewhere is no proof that we made what it would now delete.
        effect = proposal.effect("" if target.is_sealed() else proposal.destroys())
    files = some(proposal.transaction.paths, 20)
    warning = f"Your own saves may be among the changes that this takes back, in: {files}" * target.may_hold_saves
    preview = "\n".join(filter(None, [warning, target.shortfall(), effect.preview]))
    title = f"Roll back {target.id}: {some(proposal.transaction.paths)}"
    return replace(effect, title=title, preview=preview, singly=target.may_hold_saves)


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
