import click

from agentic_workspace.base.settings import config_file
from agentic_workspace.base.settings.layers import existing_folder
from agentic_workspace.cli._common import say
from agentic_workspace.spawn.guard import refuse_under_command


@click.command("use")
@click.argument("folder")
def command(folder: str) -> None:
    """Make FOLDER the project that chat apps work on, from their next call."""
    refuse_under_command()
    say(f"The workspace is now {config_file.save('workspace', str(existing_folder(folder)))}.")
