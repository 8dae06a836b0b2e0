import os

import click

from agentic_workspace.cli._common import open_store, say
from agentic_workspace.features.edits import history
from agentic_workspace.spawn.guard import refuse_under_command
from agentic_workspace.store.opening import workspace_at


@click.command("undo")
@click.argument("id", required=False)
@click.option("--force", is_flag=True, help="Undo even over later changes. The undo keeps a copy of those.")
@click.option("--path", "paths", multiple=True, metavar="P", help="Only this file or folder.")
@click.option("--since", metavar="ID", help="Undo that transaction and all after it, as one.")
def command(id: str | None, force: bool, paths: tuple[str, ...], since: str | None) -> None:
    """Undo a transaction, by default the newest still in force. Given an undo's id, redo.

    Exits 1 when only a part could be undone.
    """
    if id and since:
        raise click.UsageError("Give ID or --since, not both.")
    refuse_under_command()
    store, settings = open_store()
    workspace = workspace_at(store.root, settings)
    # Typed inside the workspace, a path is relative to where the user stands.
    here = os.path.realpath(os.getcwd())
    wanted = [os.path.join(here, path) if workspace.name_of(here) else path for path in paths]
    result = history.undo(workspace, store, settings, id, force=force, paths=wanted, since=since)
    say("\n".join(filter(None, [result.summary, result.detail, *store.notices])))
    click.get_current_context().exit(int("partial" in result.data))
