import click

from agentic_workspace.cli._common import open_store, say
from agentic_workspace.cli._requests import heading
from agentic_workspace.dispatch.approvals import ApprovalStore, decisions


@click.command("lift")
@click.argument("id", default="")
def command(id: str) -> None:
    """Take back a denial, so that the mode decides about that call again. Without an ID, list the denials."""
    approvals = ApprovalStore(*open_store())
    if id:
        say(f"Lifted the denial of {heading(decisions.lift(approvals, id.lower()))}")
    else:
        say("\n".join(map(heading, approvals.denials())) or "Nothing is denied.")
