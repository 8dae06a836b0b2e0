from typing import Any

import click

from agentic_workspace.cli.live import command
from agentic_workspace.errors import Refusal
from live import publishing

DEFAULTS = {"suite": "scenarios", "drivers": "run", "out": str(publishing.RESULTS)}


@click.command(params=command.params, help=command.help, context_settings={"default_map": DEFAULTS})
def main(**options: Any) -> None:
    is_published = options["out"] == publishing.RESULTS
    if is_published and (options["sets"] or options["cache_replies"]):
        raise click.UsageError("Published results use fresh replies and default settings. Give --out another folder.")
    try:
        click.get_current_context().invoke(command, **options)
    except Refusal as refusal:
        raise click.ClickException(str(refusal)) from None
    finally:
        if is_published:
            publishing.update_page()
