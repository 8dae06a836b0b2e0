import sys

import click

from agentic_workspace.spawn.guard import refuse_under_command


@click.command("turn")
def command() -> None:
    """Write one reply of an LM Studio chat, for the agent plugin. It speaks JSON lines on stdio."""
    if sys.stdin.isatty():
        raise click.UsageError("The LM Studio plugin runs this. To install it: agentic-workspace attach lmstudio")
    refuse_under_command()

    from agentic_workspace.apps.lmstudio import line, turn

    turn.take(line.Line())
