"""What several commands share: finding the folder, the setting flags, and printing."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from agentic_workspace.base.settings import Settings, Source
from agentic_workspace.base.settings.layers import existing_folder
from agentic_workspace.base.texts.diff_colours import HEADER, colours
from agentic_workspace.base.texts.display import visible
from agentic_workspace.features.commands.undo import leftovers
from agentic_workspace.files.rules import STORE
from agentic_workspace.store import Store

F = TypeVar("F", bound=Callable[..., Any])
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def given_folder() -> Path | None:
    """What `-C` named."""
    folder = click.get_current_context().find_root().obj
    return existing_folder(folder) if folder else None


def enclosing_folder() -> Path | None:
    here = Path.cwd().resolve()
    return given_folder() or next((each for each in (here, *here.parents) if os.path.lexists(each / STORE)), None)


def working_folder() -> Path:
    return enclosing_folder() or Path.cwd().resolve()


def followed_folder() -> Path:
    """For deciding and history: outside any workspace, the one that chat apps are using."""
    if folder := enclosing_folder():
        return folder
    if not (source := Source()).settings().workspace:
        return working_folder()
    folder = source.root()
    click.echo(visible(f"In {folder}:"), err=click.get_current_context().params.get("as_json", False))
    return folder


def open_store() -> tuple[Store, Settings]:
    store = Store(followed_folder())
    settings = Source(store.root).settings()
    store.check_format()
    leftovers.mend(store, thorough=True)
    for notice in store.notices:
        click.echo(visible(notice), err=True)
    store.notices.clear()
    return store, settings


def setting_flags(function: F) -> F:
    """Adds `mode`, `allow_destructive` and `sets`, which `flags_from` takes."""
    for option in (
        click.option("--set", "sets", multiple=True, metavar="KEY=VALUE", help="Any setting, for this process."),
        click.option("--allow-destructive", is_flag=True, help="Allow deleting, moving and overwriting."),
        click.option("--mode", metavar="manual|plan|auto", help="What a change needs before it runs."),
    ):
        function = option(function)
    return function


def flags_from(
    mode: str | None, allow_destructive: bool, sets: Sequence[str], provider: str | None = None
) -> dict[str, object]:
    if wrong := [pair for pair in sets if "=" not in pair]:
        raise click.UsageError(f"--set takes KEY=VALUE, not {wrong[0]!r}.")
    flags: dict[str, object] = {key: value for key, _, value in (pair.partition("=") for pair in sets)}
    named = {"permission_mode": mode, "allow_destructive": allow_destructive, "provider": provider}
    return flags | {key: value for key, value in named.items() if value}


def say(text: str) -> None:
    """Prints text that a model may have written, so that it cannot disguise itself."""
    click.echo(visible(text))


def say_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, default=str))


def say_diff(diff: str) -> None:
    plain = visible(diff).removesuffix("\n").split("\n")
    lines = [
        click.style(line, bold=True) if colour == HEADER else click.style(line, fg=colour or None)
        for line, colour in zip(plain, colours(plain), strict=True)
    ]
    forced = True if os.environ.get("FORCE_COLOR") else None
    click.echo("\n".join(lines), color=False if os.environ.get("NO_COLOR") else forced)
