from pathlib import Path

import click

from agentic_workspace.apps.setup import known, lmstudio
from agentic_workspace.apps.setup.configs import ConfigFile
from agentic_workspace.base.settings.layers import existing_folder
from agentic_workspace.cli._common import say, working_folder
from agentic_workspace.spawn.guard import refuse_under_command


@click.command("detach")
@click.argument("name", metavar="CLIENT")
@click.argument("folder", required=False)
@click.option("--config", "file", type=Path, metavar="FILE", help="The client's config, if it is somewhere else.")
def command(name: str, folder: str | None, file: Path | None) -> None:
    """Remove the server from a client. FOLDER is for clients that keep their config in the project."""
    refuse_under_command()
    client = known.named(name)
    config = ConfigFile(client, existing_folder(folder) if folder else working_folder(), file)
    if config.entry is None:
        return say(f"Nothing to do: {config.path} has no entry of ours.")
    backup = config.remove()
    say(f"Detached from {client.title} in {config.path}\nThe file as it was: {backup}")
    if client.name == "lmstudio" and lmstudio.installed_marker().exists():
        lmstudio.installed_marker().unlink()
        lmstudio.installed_marker(lmstudio.AGENT_PLUGIN).unlink(missing_ok=True)
        say("Remove the agentic-workspace plugins in LM Studio's list of integrations.")
