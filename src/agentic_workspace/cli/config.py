import click

from agentic_workspace.base.settings import Source, config_file, home, values
from agentic_workspace.base.settings.layers import existing_folder
from agentic_workspace.cli._common import json_option, say, say_json, working_folder
from agentic_workspace.spawn.guard import refuse_under_command

here_option = click.option("--here", is_flag=True, help="For this folder alone.")


@click.group("config", invoke_without_command=True)
@json_option
@click.pass_context
def command(ctx: click.Context, as_json: bool) -> None:
    """Show or change settings. A change holds from the next call."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(get, key=None, as_json=as_json)


@command.command()
@click.argument("key", required=False)
@json_option
def get(key: str | None, as_json: bool) -> None:
    """Print one setting, or all of them with where each came from."""
    settings, origins, _ = Source(working_folder()).load()
    if key:
        value = getattr(settings, values.known_key(key))
        return say_json(value) if as_json else say(values.spell(value))
    if as_json:
        return say_json(vars(settings))
    for name, value in vars(settings).items():
        say(f"{name} = {values.spell(value)}" + ("" if origins[name] == "default" else f"  ({origins[name]})"))


@command.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key")
@click.argument("value")
@here_option
@click.option("--add", is_flag=True, help="Add VALUE to a list instead of replacing it.")
def set_(key: str, value: str, here: bool, add: bool) -> None:
    """Change a setting. A list is separated by commas."""
    refuse_under_command()
    key = values.known_key(key)
    folder, parsed = working_folder() if here else None, values.parse(key, value)
    if key == "workspace" and parsed:
        parsed = str(existing_folder(parsed))
    if add:
        if not isinstance(parsed, tuple):
            raise click.UsageError(f"{key} is not a list.")
        parsed = tuple(dict.fromkeys([*Source(folder).stored(key), *parsed]))
    config_file.save(key, parsed, folder)
    say(f"{key} = {values.spell(parsed)}")
    settings, origins, _ = Source(working_folder()).load()
    if getattr(settings, key) != parsed:
        say(f"Here it stays {values.spell(getattr(settings, key))}, as set by: {origins[key]}.")


@command.command()
@click.argument("key")
@here_option
def unset(key: str, here: bool) -> None:
    """Remove a setting from the config, even a misspelled one."""
    refuse_under_command()
    config_file.remove(key, working_folder() if here else None)


@command.command()
def path() -> None:
    """Print where the config file is."""
    say(str(home.config_file()))
