import click

from agentic_workspace.cli._common import open_store
from agentic_workspace.cli._requests import say_decided
from agentic_workspace.dispatch.approvals import ApprovalStore, decisions


@click.command("deny")
@click.argument("words", nargs=-1, metavar="[ID] [REASON...]")
def command(words: tuple[str, ...]) -> None:
    """Deny one plan or approval, by default the newest pending. Denying an accepted plan locks it again."""
    approvals = ApprovalStore(*open_store())
    say_decided(approvals, decisions.deny(approvals, *decisions.split_words(words)))
