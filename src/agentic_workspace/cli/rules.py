import click

from agentic_workspace.cli._common import followed_folder, json_option, say, say_json
from agentic_workspace.dispatch.approvals import rules


@click.command("rules")
@click.option("--revoke", metavar="RULE", help="Remove a rule, by its number or its text.")
@json_option
def command(revoke: str | None, as_json: bool) -> None:
    """List the commands that `accept --always` lets run in this folder."""
    folder = followed_folder()
    kept = rules.kept(folder)
    if revoke:
        gone = next((rule for number, rule in enumerate(kept, 1) if revoke in (rule, str(number))), revoke)
        rules.revoke(folder, gone)
        say(f"Revoked: {gone}")
    elif as_json:
        say_json(kept)
    else:
        say("\n".join(f"{number}. {rule}" for number, rule in enumerate(kept, 1)) or "No rules.")
