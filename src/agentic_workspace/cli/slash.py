import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from agentic_workspace.apps.lmstudio import preprocess
from agentic_workspace.base.settings import Source
from agentic_workspace.cli._common import given_folder
from agentic_workspace.errors import Refusal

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
@click.option("--first", is_flag=True, help="It begins a chat: the model is briefed, and an earlier chat's plan ends.")
@click.option("--context", type=click.IntRange(0), default=0, metavar="TOKENS", help="What the model is loaded with.")
@click.option("--used", type=click.IntRange(0), default=0, metavar="TOKENS", help="What the chat takes so far.")
def command(first: bool, context: int, used: int) -> None:
    """Handle a chat message from stdin, such as /accept, for the LM Studio plugin.

    Prints JSON: `text` for the model, `status` and `warning` for the user, and `ok`.
    """
    if sys.stdin.isatty():
        raise click.UsageError("The message goes on stdin, as in: echo /mode | agentic-workspace slash")
    if len(data := sys.stdin.buffer.read(MAX_MESSAGE_BYTES + 1)) > MAX_MESSAGE_BYTES:
        raise Refusal("TOO_LARGE", f"A message may have {MAX_MESSAGE_BYTES:,} bytes at most.")
    session = _OnDemand(Source(given_folder()))
    message, instructions = data.decode("utf-8-sig", "replace"), _instructions() if first else ""
    rewritten = preprocess.rewrite(message, session, is_first=first, instructions=instructions)
    if context and not rewritten.warning:
        warning = preprocess.context_warning(rewritten.text, context, used, is_first=first)
        rewritten = rewritten._replace(warning=warning)
    click.echo(json.dumps(rewritten._asdict()))


def _instructions() -> str:
    from agentic_workspace.tools import INSTRUCTIONS

    return INSTRUCTIONS
