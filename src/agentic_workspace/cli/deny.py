import click

from agentic_workspace.cli._common import open_store
from agentic_workspace.cli._requests import decide
from agentic_workspace.dispatch.approvals import ApprovalStore, decisions
from agentic_workspace.dispatch.approvals.decisions import Decision


@click.command("deny")
@click.argument("words", nargs=-1, metavar="[ID] [REASON...]")
def command(words: tuple[str, ...]) -> None:
    """Deny one plan or approval, by default the newest pending. Denying an accepted plan locks it again."""
    id, reason = decisions.split_words(words)
    decide(ApprovalStore(*open_store()), id, Decision("no", reason))
