import asyncio
from typing import Any

import click

from agentic_workspace.base.settings import Source
from agentic_workspace.cli._common import flags_from, setting_flags
from agentic_workspace.spawn.guard import refuse_under_command


@click.command("acp")
@setting_flags
def command(**given: Any) -> None:
    """Be an editor's agent: serve the Agent Client Protocol on stdio."""
    refuse_under_command()
    flags = Source(flags=flags_from(**given)).flags

    from agentic_workspace.apps.acp.agent import serve

    asyncio.run(serve(flags))
