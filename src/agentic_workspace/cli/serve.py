import gc
import sys
from functools import partial
from typing import Any

import click

from agentic_workspace.base.settings import Source
from agentic_workspace.base.settings.layers import existing_folder
from agentic_workspace.cli._common import flags_from, given_folder, setting_flags
from agentic_workspace.errors import user_command


@click.command("serve")
@click.argument("folder", required=False)
@click.option("--http", "address", metavar="[HOST:]PORT", help="Serve streamable HTTP, by default on loopback.")
@setting_flags
def command(folder: str | None, address: str | None, **flags: Any) -> None:
    """Serve MCP on stdio. With no FOLDER, follow the `workspace` setting."""
    source = Source(existing_folder(folder) if folder else given_folder(), flags_from(**flags))
    if address is None and sys.stdin.isatty():
        attach = user_command("attach", "lmstudio", str(source.folder or "FOLDER"))
        click.echo(f"Waiting for an MCP client on stdin; Ctrl-C stops.\nTo use it from LM Studio: {attach}", err=True)

    # What the imports make lives as long as the process, so looking for garbage in it would only cost time.
    gc.disable()
    from agentic_workspace import tools
    from agentic_workspace.apps.mcp import stdio
    from agentic_workspace.dispatch import Session

    session = Session(tools.load(), source)
    gc.freeze()
    gc.enable()
    if address is None:
        stdio.serve(session)
    else:
        from agentic_workspace.apps.mcp import http

        http.serve(session, address, partial(click.echo, err=True))
