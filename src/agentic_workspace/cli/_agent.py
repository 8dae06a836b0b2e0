"""The flags that `chat` and `run` share."""

import re

import click

from agentic_workspace.cli._common import F, setting_flags, working_folder
from agentic_workspace.store import Store


def agent_flags(function: F) -> F:
    for option in (
        click.option("--provider", metavar="NAME", help="A model server that the config names."),
        click.option(
            "--mcp", multiple=True, metavar="NAME=COMMAND|URL", help="Another MCP server, gated as commands are."
        ),
        click.option(
            "--max-rounds", type=click.IntRange(1, 10_000), default=100, help="Model replies in one turn: 100."
        ),
        click.option(
            "--repairs", type=click.IntRange(0, 100), default=3, help="Times a check or reviewer may send it back: 3."
        ),
        click.option("--supervise", is_flag=True, help="Have a reviewer judge the goal against the evidence."),
        click.option("--check", default="", metavar="COMMAND", help="A command that must pass at the end."),
        click.option(
            "--resume", is_flag=False, flag_value="", metavar="[ID]", help="Go on with a chat, by default the newest."
        ),
        click.option("-c", "--continue", "continues", is_flag=True, help="Go on with the newest chat."),
    ):
        function = option(function)
    return setting_flags(function)


def task_and_chat(task: str, resume: str | None, continues: bool) -> tuple[str, str | None]:
    """The task, and the chat to resume. In `--resume "do more"` the flag has taken the task for its id."""
    if resume and not task and not re.fullmatch(r"chat_\w*|[a-z0-9]{1,5}", resume) and not _names_a_chat(resume):
        return resume, ""
    return task, "" if continues and resume is None else resume


def _names_a_chat(name: str) -> bool:
    from agentic_workspace.apps.chat import log

    return any(each.name.casefold() == name.casefold() for each in log.newest_first(Store(working_folder())))


def attempts_given() -> int | None:
    context = click.get_current_context()
    is_default = context.get_parameter_source("repairs") is click.core.ParameterSource.DEFAULT
    return None if is_default else int(context.params["repairs"]) + 1
