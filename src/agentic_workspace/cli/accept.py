import click

from agentic_workspace.cli._common import open_store, say
from agentic_workspace.cli._requests import decide
from agentic_workspace.dispatch.approvals import ApprovalStore, decisions
from agentic_workspace.dispatch.approvals.decisions import Decision


@click.command("accept")
@click.argument("words", nargs=-1, metavar="[ID] [NOTE...]")
@click.option("--always", is_flag=True, help="Let this command, or a refused program, run here from now on.")
@click.option("--prefix", default="", metavar="WORDS", help="With --always: any command that starts like this.")
@click.option("--only", multiple=True, metavar="GLOB", help="Limit a plan's edits to these paths.")
def command(words: tuple[str, ...], always: bool, prefix: str, only: tuple[str, ...]) -> None:
    """Accept one plan or approval, by default the newest pending."""
    if prefix and not always:
        raise click.UsageError("--prefix goes with --always.")
    id, note = decisions.split_words(words)
    request = decide(ApprovalStore(*open_store()), id, Decision("always" if always else "yes", note, only, prefix))
    if always:
        say(f"See: agentic-workspace {'config' if request.programs else 'rules'}")
