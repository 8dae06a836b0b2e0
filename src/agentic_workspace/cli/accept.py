import click

from agentic_workspace.cli._common import open_store, say
from agentic_workspace.cli._requests import say_decided
from agentic_workspace.dispatch.approvals import ApprovalStore, decisions, rules


@click.command("accept")
@click.argument("words", nargs=-1, metavar="[ID] [NOTE...]")
@click.option("--always", is_flag=True, help="Let this command, or a refused program, run here from now on.")
@click.option("--prefix", default="", metavar="WORDS", help="With --always: any command that starts like this.")
@click.option("--only", multiple=True, metavar="GLOB", help="Limit a plan's edits to these paths.")
def command(words: tuple[str, ...], always: bool, prefix: str, only: tuple[str, ...]) -> None:
    """Accept one plan or approval, by default the newest pending."""
    if prefix and not always:
        raise click.UsageError("--prefix goes with --always.")
    approvals = ApprovalStore(*open_store())
    id, note = decisions.split_words(words)
    request = decisions.choose(approvals, id, note)
    rule = rules.rule_for(request, prefix) if always else ""
    say_decided(approvals, decisions.accept(approvals, request.id, note, only=only, rule=rule), rule)
    if rule:
        say(f"See: agentic-workspace {'config' if request.programs else 'rules'}")
