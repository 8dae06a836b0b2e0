import sys
from typing import Any

import click

from agentic_workspace import tools
from agentic_workspace.base.settings import Source
from agentic_workspace.base.texts.display import visible
from agentic_workspace.cli._common import flags_from, say, say_json, setting_flags, working_folder
from agentic_workspace.dispatch import Session


@click.command("call")
@click.argument("tool")
@click.argument("arguments", metavar="JSON", default="{}")
@click.option("--json", "as_json", is_flag=True, help="Print the envelope, with the text as `text`.")
@setting_flags
def command(tool: str, arguments: str, as_json: bool, **flags: Any) -> None:
    """Make one tool call, gated as a model's is. JSON may be - for stdin."""
    text = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if arguments == "-" else arguments
    reply = Session(tools.load(), Source(working_folder(), flags_from(**flags))).call(tool, text)
    if as_json:
        say_json(reply.envelope | {"text": reply.text})
    elif reply.ok:
        say(reply.text)
    else:
        click.echo(visible(reply.text), err=True)
    sys.exit(0 if reply.ok else 1)
