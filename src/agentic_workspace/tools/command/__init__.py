from agentic_workspace.actions import Tool

tool = Tool(
    "command",
    "Run a bash line. run waits for it to end. start leaves it running as a background job; "
    "status shows a job's output; cancel stops a job. check runs the project's tests.",
    {
        "command": "",
        "cwd": "usually omitted",
        "timeout_seconds": "usually omitted",
        "job_id": "",
        "input": "",
        "until": "output for status to wait for",
    },
    order=("run", "start", "check", "status", "send", "cancel", "list"),
    switches=("commands_enabled",),
    open_world=True,
)
