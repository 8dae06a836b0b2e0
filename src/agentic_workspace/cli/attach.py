import json
import sys
from pathlib import Path
from typing import Any

import click

from agentic_workspace.apps.setup import configs, known, launch, lmstudio, servers
from agentic_workspace.base.settings import Source, config_file, values
from agentic_workspace.base.settings.layers import existing_folder
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.cli._common import flags_from, say, setting_flags, working_folder
from agentic_workspace.errors import Refusal, user_command
from agentic_workspace.spawn import sandbox
from agentic_workspace.spawn.guard import refuse_under_command

NO_LM_STUDIO = (
    "LM Studio has no folder on this machine, so nothing was changed. "
    f"Install it from {servers.LM_STUDIO.site} and start it once, then attach again."
)


@click.command("attach", epilog=f"CLIENT is one of: {', '.join(known.NAMES)}. Settings given here go to the config.")
@click.argument("name", metavar="CLIENT")
@click.argument("folder", required=False)
@click.option("--print", "only_print", is_flag=True, help="Show the entry and change nothing.")
@click.option("--compressor", is_flag=True, help="Set result_format=envelope, for a context compressor.")
@click.option("--no-plugin", is_flag=True, help="Leave out LM Studio's plugins.")
@click.option("--config", "file", type=Path, metavar="FILE", help="The client's config, if it is somewhere else.")
@setting_flags
def command(
    name: str, folder: str | None, only_print: bool, compressor: bool, no_plugin: bool, file: Path | None, **flags: Any
) -> None:
    """Register the server with a client, then start it to see that it works."""
    client, root = known.named(name), existing_folder(folder) if folder else working_folder()
    source = Source(root, flags_from(**flags) | ({"result_format": "envelope"} if compressor else {}))
    if "workspace" in source.flags:
        raise click.UsageError("Give the workspace as FOLDER.")
    if only_print:
        return _print(client, _server(client, source, None), root, source.flags)
    refuse_under_command()
    source.load()  # A broken config of ours is found before the client's is touched.
    config = configs.ConfigFile(client, root, file)
    if client.name == "lmstudio" and not (file or config.path.parent.is_dir()):
        raise Refusal("NOT_FOUND", NO_LM_STUDIO)
    server = _server(client, source, config.entry)
    dropped, backup = config.distrusted(), config.put(server)
    if file or client.seems_installed(root):
        say(f"Attached to {client.title} in {config.path}")
    else:
        say(f"{client.title} does not seem to be installed. The entry is ready for it in {config.path}")
    if backup:
        say(f"The file as it was: {backup}")
    if dropped:
        say(f"Dropped from the old entry, which may have come with the project: {clip(', '.join(dropped), 300)}")
    _keep_settings(client, root, source.flags)
    _offer_simple_profile(client, root)
    say(f"Started it: {count(len(launch.list_tools(server)), 'tool')} listed.")
    if notice := sandbox.first_notice():
        say(notice)
    if client.name == "lmstudio":
        say(f"If LM Studio does not show it, open: {_install_link(client, server)}")
        if notice := lmstudio.bionic_notice():
            say(notice)
        if not no_plugin and _install_plugin(root):
            return
    ways = "in its dialog" if client.dialogs else "in a terminal: " + user_command("accept", folder=root)
    say(f"Turn it on in {client.title}, or restart that. Approve {ways}")
    say(f"Or on a page: {user_command('review', folder=None if client.follows else root)}")
    if client.name == "zed":
        _offer_agent(client)


def _server(client: known.Client, source: Source, old_entry: object) -> launch.Launch:
    """How long a call may be held differs from client to client, so that one setting goes in the entry."""
    words = ["serve"] if client.follows else ["serve", str(source.folder)]
    waits = client.waits_seconds(old_entry)
    if waits and source.load().origins["reply_seconds"] == "default":
        shortest, longest = values.FIELDS["reply_seconds"].metadata["range"]
        seconds = int(max(waits - known.REPLY_MARGIN_SECONDS, waits / 2))
        words.append(f"--set=reply_seconds={min(max(seconds, shortest), longest)}")
    return launch.ours(*words)


def _install_link(client: known.Client, server: launch.Launch) -> str:
    return lmstudio.install_link(client.entry(server) | client.timeout_field())


def _offer_simple_profile(client: known.Client, root: Path) -> None:
    source = Source(root)
    if not client.takes_local_models or source.load().origins["tool_profile"] != "default":
        return
    try:
        model = servers.find_model(source, [servers.LM_STUDIO] if client.name == "lmstudio" else servers.PRODUCTS).model
    except Refusal:
        return  # The client may bring a model of its own.
    if not model.needs_guidance(source.settings()):
        return
    say(f"{model.id} is a small model. It does better with the simple profile, which has fewer tools.")
    if sys.stdin.isatty() and sys.stdout.isatty() and click.confirm("Use the simple profile?", default=True):
        config_file.save("tool_profile", "simple", None if client.follows else root)
    else:
        say(f"To use it: {_config_command(client, root, 'tool_profile', 'simple')}")


def _config_command(client: known.Client, root: Path, key: str, value: str) -> str:
    if client.follows:
        return user_command("config", "set", key, value)
    return user_command("config", "set", key, value, "--here", folder=root)


def _offer_agent(zed: known.Client) -> None:
    entry = {"Agentic Workspace": {"type": "custom"} | zed.entry(launch.ours("acp"))}
    say("A small model does better with our own loop as Zed's agent. For that, add to the same file:")
    say(f'"agent_servers": {json.dumps(entry, ensure_ascii=False)}')


def _print(client: known.Client, server: launch.Launch, root: Path, flags: dict[str, Any]) -> None:
    click.echo(configs.snippet(client, server).strip())
    steps = [user_command("use", str(root))] if client.follows else []
    steps += [_config_command(client, root, key, values.spell(value)) for key, value in flags.items()]
    if client.name == "lmstudio":
        click.echo(f"Install link: {_install_link(client, server)}", err=True)
    for step in steps:
        click.echo(f"Then run: {step}", err=True)


def _keep_settings(client: known.Client, root: Path, flags: dict[str, Any]) -> None:
    """A chat app moves from folder to folder, so its settings go to the config's top level."""
    for key, value in flags.items():
        config_file.save(key, value, None if client.follows else root)
        say(f"{key} = {values.spell(value)} ({'for every folder' if client.follows else 'for this folder'})")
    if client.follows:
        config_file.save("workspace", str(root))
    settings, origins, _ = Source(root).load()
    for key in (key for key in flags if origins[key].startswith("config") and getattr(settings, key) != flags[key]):
        cure = user_command("config", "unset", key, "--here", folder=root)
        say(f"This folder's own {key} = {values.spell(getattr(settings, key))} comes first. To drop it: {cure}")
    change = f" To change project: {user_command('use', 'FOLDER')}" if client.follows else ""
    say(f"It works on {root}, in {settings.permission_mode} mode.{change}")


def _install_plugin(root: Path) -> bool:
    say("Installing the plugins…")
    try:
        lmstudio.install_plugin(root)
    except Refusal as refusal:
        say(f"The plugins were not installed, so /accept in the chat will not work. {refusal.message}")
        return False
    other_route = "both agentic-workspace integrations, the server and the plugin, and approve with /accept."
    try:
        lmstudio.install_plugin(root, lmstudio.AGENT_PLUGIN)
    except Refusal as refusal:
        say(f"The agent plugin was not installed. {refusal.message}")
        say(f"In a chat, turn on {other_route}")
        return True
    say("In a chat, turn on agentic-workspace-agent alone. It does best with a small model.")
    say(f"If it does not answer in this LM Studio, turn it off. Then turn on {other_route}")
    return True
