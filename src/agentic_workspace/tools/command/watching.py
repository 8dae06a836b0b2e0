from typing import Annotated

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Call, Effect, Result, Verbatim
from agentic_workspace.base.settings import Settings
from agentic_workspace.store import Store
from agentic_workspace.tools.command import tool
from agentic_workspace.tools.command._fields import Command, JobId, Seconds, TailChars, Until


class Which(Args):
    job_id: JobId = ""
    command: Command = ""


class Status(Which):
    until: Until = ""
    timeout_seconds: Seconds = 0
    tail_chars: TailChars = 0


class Send(Args):
    job_id: JobId = ""
    input: Annotated[str, Verbatim(), Aliases("stdin", "text", "chars", "content", "command")] = Field(
        max_length=100_000, description="Text for stdin."
    )
    close: Annotated[bool, Aliases("eof")] = Field(False, description="End the job's input after this.")
    until: Until = ""


@tool.action(
    "status",
    "Show a job's state and its new output. It waits for a run to end, or for the text in until.",
    aliases=("output", "logs", "log", "poll", "wait", "tail", "read", "read_output", "get_output"),
    polls=True,
)
def status(args: Status, store: Store, settings: Settings, call: Call) -> Result:
    from agentic_workspace.features.commands import calls, finding
    from agentic_workspace.features.commands.undo import recording

    job = finding.pick(store, args.job_id, args.command)
    recording.catch_up(store, job.id, only_notable=True)
    return calls.status(store, settings, call, job, args.until, args.timeout_seconds, args.tail_chars)


@tool.action(
    "cancel",
    "Stop a job and all that it started. Without job_id or command, the newest running one.",
    aliases=("stop", "kill", "terminate", "abort", "interrupt"),
    writes=True,
)
def cancel(args: Which, store: Store, call: Call) -> Result:
    from agentic_workspace.features.commands import calls, finding, jobs

    live = [] if args.job_id or args.command else jobs.running(store)
    return calls.cancel(store, call, live[0] if live else finding.pick(store, args.job_id, args.command))


@tool.action(
    "send",
    "Send a line of input to a job that was started, and show what it prints.",
    {"input": "yes"},
    aliases=("input", "write", "write_stdin", "send_input", "stdin"),
    gated=True,
)
def send(args: Send, store: Store, settings: Settings, call: Call) -> Effect:
    from agentic_workspace.features.commands import calls, finding

    job = finding.pick(store, args.job_id, "")
    return calls.send(store, settings, call, job, args.input, args.close, args.until)


@tool.action("list", "List the running jobs and the newest finished ones.", aliases=("jobs", "ps"), polls=True)
def list_jobs(args: Args, store: Store) -> Result:
    from agentic_workspace.features.commands import calls

    return calls.listing(store)
