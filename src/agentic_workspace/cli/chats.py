from dataclasses import asdict
from itertools import islice

import click

from agentic_workspace.apps.chat import log, transcript
from agentic_workspace.cli._common import json_option, open_store, say, say_json
from agentic_workspace.spawn.guard import refuse_under_command


@click.group("chats", invoke_without_command=True)
@json_option
@click.pass_context
def command(ctx: click.Context, as_json: bool) -> None:
    """List, export or delete the conversations of `chat` and `run`. The start of an id is enough."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_, as_json=as_json)


@command.command("list")
@click.option("--limit", type=click.IntRange(1), default=50, help="How many: 50.")
@json_option
def list_(limit: int, as_json: bool) -> None:
    """List the chats, the most recently used first."""
    found = list(islice(log.newest_first(open_store()[0]), limit))
    if as_json:
        return say_json([each._asdict() for each in found])
    say("\n".join(each.line() for each in found) or "There are no chats yet.")


@command.command()
@click.argument("id", default="")
@json_option
def export(id: str, as_json: bool) -> None:
    """Print a chat as Markdown, by default the newest."""
    chat = log.Log.open(open_store()[0], id)
    if as_json:
        return say_json({"id": chat.id, "messages": [asdict(each) for each in transcript.messages(chat)]})
    say(transcript.markdown(chat))


@command.command()
@click.argument("id")
def delete(id: str) -> None:
    """Delete one chat. The changes that it made stay, and can still be undone."""
    refuse_under_command()
    if not id.strip().lower().removeprefix("chat_"):
        raise click.UsageError("Name the chat to delete.")
    store = open_store()[0]
    chat = log.find(store, id)
    log.delete(store, chat.id)
    say(f"Deleted {chat.line()}")
