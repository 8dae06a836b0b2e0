from datetime import UTC, datetime, timedelta

import click

from agentic_workspace.base.texts.words import count
from agentic_workspace.cli._common import open_store, say
from agentic_workspace.spawn.guard import refuse_under_command
from agentic_workspace.store import journal, quota


@click.command("gc")
@click.option("--max-bytes", type=click.IntRange(0), help="Trim history to this. Default: max_history_bytes.")
@click.option("--previews", is_flag=True, help="Drop every planned transaction, not only previews over a day old.")
def command(max_bytes: int | None, previews: bool) -> None:
    """Drop history past its quota, old previews and what crashes left behind."""
    refuse_under_command()
    store, settings = open_store()
    if not store.exists():
        return say(f"Nothing is stored in {store.root}.")
    cutoff = datetime.now(UTC) - timedelta(days=1)
    with store.lock():
        dropped = quota.trim(store, quota.limit(store, settings) if max_bytes is None else max_bytes)
        swept = quota.sweep(store, previews_before=cutoff.isoformat(timespec="milliseconds"), all_planned=previews)
        summary = (
            f"Dropped {count(dropped, 'transaction')}{', which can no longer be undone,' if dropped else ''} and "
            f"{count(swept, 'preview or leftover', 'previews or leftovers')}. "
            f"History holds {quota.history_bytes(store):,} bytes."
        )
        journal.add(store, "mutation", "gc", summary)
    return say(summary)
