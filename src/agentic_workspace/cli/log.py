from datetime import datetime
from itertools import islice

import click

from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.cli._common import json_option, open_store, say, say_json
from agentic_workspace.store import journal, transactions


@click.command("log")
@click.option("-n", "--limit", default=20, show_default=True, type=click.IntRange(1), help="How many to list.")
@click.option("--journal", "events", is_flag=True, help="List every mutation, refusal and decision instead.")
@json_option
def command(limit: int, events: bool, as_json: bool) -> None:
    """List transactions, newest first."""
    store, _ = open_store()
    if events:
        entries = list(islice(journal.newest_first(store), limit))
        rows = [vars(entry) for entry in entries]
        lines = [
            f"{_local(each.time)}  {each.code or each.event}  {each.operation}  {each.summary}" for each in entries
        ]
    else:
        found = transactions.recent(store, limit)
        keys = ("id", "status", "title", "created", "origin", "paths", "denied")
        rows = [{key: getattr(each, key) for key in keys} | {"partial": each.is_partial} for each in found]
        lines = [_line(each) for each in found]
    if as_json:
        say_json(rows)
    else:
        say("\n".join(map(visible_line, lines)) or f"No history yet in {store.root}.")


def _line(transaction: transactions.Transaction) -> str:
    title = transaction.title + (" (partial undo)" if transaction.is_partial else "")
    return f"{transaction.id}  {_local(transaction.created)}  {transaction.standing:<9}  {title}"


def _local(stamp: str) -> str:
    try:
        return datetime.fromisoformat(stamp).astimezone().strftime("%Y-%m-%d %H:%M")
    except (ValueError, OverflowError, OSError):
        return stamp[:16]
