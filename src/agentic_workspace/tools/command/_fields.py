from typing import Annotated

from pydantic import Field

from agentic_workspace.actions import Aliases

Command = Annotated[
    str | list[str],
    Aliases("cmd", "command_line", "argv", "shell_command", "script"),
    Field(description="A line for bash, or a list of one program and its arguments."),
]
JobId = Annotated[
    str,
    Aliases("id", "job", "name", "job_name", "process_id", "session_id", "shell_id", "bash_id", "pid"),
    Field(max_length=200, description="A job's id or name; the newest when omitted. With start, a name to give it."),
]
Until = Annotated[
    str,
    Aliases("wait_for", "wait_until", "pattern", "ready"),
    Field(max_length=500, description="Wait until the output has this text, or matches it as a regular expression."),
]
Seconds = Annotated[
    int | float,
    Aliases("timeout", "timeout_secs", "timeout_sec", "seconds", "wait", "wait_seconds"),
    Field(ge=0, le=10**9, description="The time limit; with status, how long to wait. 0 is the default."),
]
TailChars = Annotated[
    int,
    Aliases("tail", "max_chars", "max_output"),
    Field(ge=0, description="Characters of output to show, 20,000 at most."),
]
