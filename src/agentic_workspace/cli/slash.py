import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from agentic_workspace.cli._common import given_folder
from agentic_workspace.clients import preprocess
from agentic_workspace.errors import Refusal
from agentic_workspace.settings import Source

if TYPE_CHECKING:
    from agentic_workspace.actions import Tool

MAX_MESSAGE_BYTES = 32_000_000


class _OnDemand:
    """A session that loads the tools only when they are asked for, which few messages need."""

    def __init__(self, source: Source) -> None:
        self.source = source

    @property
    def tools(self) -> Sequence["Tool"]:
        from agentic_workspace import tools

        return tools.load()


@click.command("slash")
@click.option("--first", is_flag=True, help="It begins a chat, so a plan that was accepted in another ends.")
def command(first: bool) -> None:
    """Handle a chat message from stdin, such as /accept, for the LM Studio plugin.

    Prints JSON: `text` for the model, `status` for the user, and `ok`.
    """
    if sys.stdin.isatty():
        raise click.UsageError("The message goes on stdin, as in: echo /mode | agentic-workspace slash")
    if len(data := sys.stdin.buffer.read(MAX_MESSAGE_BYTES + 1)) > MAX_MESSAGE_BYTES:
        raise Refusal("TOO_LARGE", f"A message may have {MAX_MESSAGE_BYTES:,} bytes at most.")
    session = _OnDemand(Source(given_folder()))
    rewritten = preprocess.rewrite(data.decode("utf-8-sig", "replace"), session, is_first=first)
    click.echo(json.dumps(rewritten._asdict()))
