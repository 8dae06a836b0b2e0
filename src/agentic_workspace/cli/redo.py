import click

from agentic_workspace.cli._common import open_store, say
from agentic_workspace.features.edits import turns
from agentic_workspace.spawn.guard import refuse_under_command
from agentic_workspace.store.opening import workspace_at


@click.command("redo")
@click.option("--force", is_flag=True, help="Redo even over later changes to the same lines. The redo keeps a copy.")
def command(force: bool) -> None:
    """Bring back what your last undo took back."""
    refuse_under_command()
    store, settings = open_store()
    result = turns.redo(workspace_at(store.root, settings), store, settings, force=force)
    say("\n".join(filter(None, [result.summary, result.detail, *store.notices])))
