import re
from typing import Any

import click

from agentic_workspace.apps.chat import interrupts
from agentic_workspace.base.settings import Source
from agentic_workspace.cli import _piped
from agentic_workspace.cli._agent import agent_flags, attempts_given, task_and_chat
from agentic_workspace.cli._common import flags_from, working_folder
from agentic_workspace.errors import Refusal
from agentic_workspace.spawn.guard import refuse_under_command

MAX_SECONDS = 7 * 24 * 3600
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_PART = r"(\d{1,7}(?:\.\d{1,3})?) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?) ?"


def _seconds(ctx: click.Context, parameter: click.Parameter, text: str | None) -> float:
    if text is None:
        return 0
    seconds = sum(float(number) * _UNITS[unit[0]] for number, unit in re.findall(_PART, text.lower()))
    if not re.fullmatch(f"(?:{_PART})+", text.lower()) or not 0 < seconds <= MAX_SECONDS:
        raise click.BadParameter(f"give a time such as 90s, 45m or 1h30m, up to 7d, not {text!r}.")
    return seconds


@click.command("run")
@click.argument("task", default="")
@click.argument("dash", required=False, type=click.Choice(["-"]), metavar="[-]")
@click.option("--output", type=click.Choice(["text", "json", "jsonl"]), default="text", help="What goes to stdout.")
@click.option("--for", "seconds", metavar="DURATION", callback=_seconds, help="Work through a board, for at most this.")
@agent_flags
def command(
    task: str, dash: str | None, output: str, seconds: float, resume: str | None, mcp: tuple[str, ...], **flags: Any
) -> None:
    """Do one TASK. Piped input goes to the model with it, or is the task if none is given. With -, stdin is awaited.

    Exits with 0 when done, 1 when failed, 2 when cancelled, 3 when waiting for approval and 64 on wrong usage.
    """
    refuse_under_command()
    task, resume = task_and_chat(task.strip(), resume, flags.pop("continues"))
    piped = _piped.read_all() if "-" in (task, dash) else _piped.read()
    if task in ("", "-"):
        task, piped = piped, ""
    if not task and resume is None and not seconds:
        raise click.UsageError("Give a TASK, or --resume.")
    demanded = {name: flags.pop(name) for name in ("check", "supervise", "repairs", "max_rounds")}
    try:
        source = Source(working_folder(), flags_from(**flags))
    except Refusal as refusal:
        raise click.UsageError(refusal.message) from None
    interrupts.stop_on_signals()

    from agentic_workspace.apps.chat.engine import Requirements
    from agentic_workspace.apps.terminal.batch import Batch

    task = task or ("Finish the task board." if resume is None else "")
    interrupts.leave(
        Batch(output).run(
            source, Requirements(**demanded, attempts=attempts_given()), task, resume, mcp, seconds, piped
        )
    )
