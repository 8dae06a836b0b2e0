import click

from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.cli._common import json_option, open_store, say, say_diff, say_json
from agentic_workspace.cli._requests import show_request
from agentic_workspace.dispatch.approvals import ApprovalStore
from agentic_workspace.store import transactions
from agentic_workspace.store.opening import workspace_at


@click.command("show")
@click.argument("id", required=False)
@click.option("--since", metavar="ID", help="The net diff of that transaction and all after it.")
@json_option
def command(id: str | None, since: str | None, as_json: bool) -> None:
    """Show a transaction's diff (by default the newest), a plan or an approval."""
    if id and since:
        raise click.UsageError("Give ID or --since, not both.")
    store, settings = open_store()
    if id and id.lower().startswith(("plan_", "approval_")):
        request = ApprovalStore(store, settings).get(id.lower())
        if as_json:
            return say_json({key: value for key, value in vars(request).items() if key != "seal"})
        show_request(request)
        return say(f"Status: {request.status}" + (f" ({request.note})" if request.note else ""))
    workspace, found = workspace_at(store.root, settings), transactions.get(store, since or id)
    if since:
        from agentic_workspace.features.edits import history

        heading, diff = f"Since before {found.id}", history.net_diff(store, found.id, workspace.is_secret)
    else:
        heading, diff = found.line(), transactions.diff(store, found.id, workspace.is_secret)
    if as_json:
        facts = {key: getattr(found, key) for key in ("id", "status", "title", "created", "origin", "paths")}
        facts["partial"] = found.is_partial
        return say_json(({"since": found.id} if since else facts) | {"diff": diff})
    click.secho(visible_line(heading), bold=True)
    if not since and found.is_partial:
        say(found.shortfall())
    return say_diff(diff or "No net change.")
