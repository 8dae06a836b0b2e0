import os
import sys

import click

from agentic_workspace.base.texts.display import visible
from agentic_workspace.cli._common import open_store, say
from agentic_workspace.errors import to_a_person
from agentic_workspace.features.commands.undo import leftovers
from agentic_workspace.features.edits import history, turns
from agentic_workspace.spawn.guard import refuse_under_command
from agentic_workspace.store.opening import workspace_at


@click.command("undo")
@click.argument("target", metavar="[N|ID]", default="1")
@click.option("--force", is_flag=True, help="Undo even over later changes to the same lines. The undo keeps a copy.")
@click.option("--yes", is_flag=True, help="Without asking, also undo what may be your own saves during a command.")
@click.option("--path", "paths", multiple=True, metavar="P", help="Only this file or folder.")
@click.option("--since", metavar="ID", help="Undo that transaction and all after it, as one.")
@click.option("--list", "lists", is_flag=True, help="List the turns that can be undone, and change nothing.")
def command(target: str, force: bool, yes: bool, paths: tuple[str, ...], since: str | None, lists: bool) -> None:
    """Undo the last turn, the last N turns, or the transaction ID. Given an undo's id, redo.

    Exits 1 when only a part could be undone.
    """
    if since and target != "1":
        raise click.UsageError("Give N, ID or --since, not two of them.")
    refuse_under_command()
    store, settings = open_store()
    leftovers.record_running_jobs(store)
    if lists:
        say(turns.describe(turns.listing(store)))
        return
    workspace = workspace_at(store.root, settings)
    # Typed inside the workspace, a path is relative to where the user stands.
    here = os.path.realpath(os.getcwd())
    wanted = [os.path.join(here, path) if workspace.name_of(here) else path for path in paths]

    def confirm(question: str) -> bool:
        return yes or (sys.stdin.isatty() and click.confirm(visible(question), err=True))

    if since:
        targets = history.stretch(store, since)
        result = history.undo_together(workspace, store, settings, targets, force=force, paths=wanted, confirm=confirm)
    elif target.isdecimal():
        result = turns.undo(workspace, store, settings, int(target), force=force, paths=wanted, confirm=confirm)
    else:
        result = history.undo(workspace, store, settings, target, force=force, paths=wanted)
    say(to_a_person("\n".join(filter(None, [result.summary, result.detail, *store.notices]))))
    click.get_current_context().exit(int("partial" in result.data))
