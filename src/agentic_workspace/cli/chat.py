from typing import Any

import click

from agentic_workspace.apps.chat import interrupts
from agentic_workspace.base.settings import Source
from agentic_workspace.cli._agent import agent_flags, attempts_given, task_and_chat
from agentic_workspace.cli._common import flags_from, working_folder
from agentic_workspace.spawn import sandbox
from agentic_workspace.spawn.guard import refuse_under_command


@click.command("chat")
@click.argument("task", default="")
@agent_flags
def command(
    task: str,
    resume: str | None,
    check: str,
    supervise: bool,
    repairs: int,
    max_rounds: int,
    mcp: tuple[str, ...],
    **flags: Any,
) -> None:
    """Work with a local model in the terminal. TASK is the first message. Piped input is read a message a line."""
    refuse_under_command()
    task, resume = task_and_chat(task.strip(), resume, flags.pop("continues"))
    source = Source(working_folder(), flags_from(**flags))
    if notice := sandbox.first_notice():
        click.echo(notice, err=True)

    from agentic_workspace.apps.chat.engine import Requirements
    from agentic_workspace.apps.terminal.repl import Repl

    interrupts.stop_on_signals()
    repl = Repl(source, Requirements(check, supervise, repairs, max_rounds, attempts_given()))
    try:
        interrupts.leave(repl.run(resume, mcp, task))
    except KeyboardInterrupt:
        interrupts.leave(130)
