"""A command that must pass. It goes through the toolbox, so it is gated and confined like any other."""

import threading
import time
from dataclasses import dataclass

from agentic_workspace.actions import Reply, Toolbox
from agentic_workspace.agent.events import Called, Listener, Replied
from agentic_workspace.features.commands.checks import runners
from agentic_workspace.llm import Cancelled, ToolCall

EXAMPLE_RESULTS = "example results: "
"""In the output of an example, it begins the line that is meant for us and not for the user."""
TOOL = "workspace_command"
MAX_OUTPUT_CHARS = 3000
QUIET_SECONDS = 60
_POLL_SECONDS = 0.25
_WAS_PRINTING = "wasPrinting"


@dataclass(frozen=True)
class Check:
    command: str
    repairs: int = 3
    """How many failures go back to the model."""
    attempts: int | None = None
    """The user's own bound on the attempts of guided work."""
    seconds: int = 0
    input: str = ""
    is_evidence: bool = True
    cwd: str = "."

    def run(self, toolbox: Toolbox, emit: Listener, cancelled: threading.Event) -> Reply:
        """The reply once the command has ended. Its time limit, `max_command_seconds`, bounds the wait."""
        # Any program counts as a check when it is run as one.
        action = "run" if self.input or not self.is_evidence or runners.identify(self.command) else "check"
        arguments: dict[str, object] = {"action": action, "command": self.command}
        arguments |= {"timeout_seconds": self.seconds} if self.seconds else {}
        arguments |= {"cwd": self.cwd} if self.cwd != "." else {}
        call = ToolCall.of(TOOL, arguments)
        emit(Called(call))
        arguments |= {"cwd": self.cwd}  # Whatever folder the model has moved to.
        arguments |= {"input": self.input} if self.input else {}
        reply = toolbox.call(TOOL, arguments, cancelled=cancelled)
        output, printing_until = reply.text, 0.0
        while reply.ok and reply.data.get("status") == "running":
            job = {"job_id": reply.data["jobId"]}
            if cancelled.wait(_POLL_SECONDS):
                toolbox.call(TOOL, {"action": "cancel", **job})
                break
            reply = toolbox.call(TOOL, {"action": "status", **job}, cancelled=cancelled)
            # Each status gives only what is new, so the failure may be in an earlier one.
            if "\n" in reply.text or reply.data.get("status") != "running":
                output = f"{output[-MAX_OUTPUT_CHARS:]}\n{reply.text}"
            if "\n" in reply.text and reply.data.get("status") == "running":
                printing_until = time.monotonic() + QUIET_SECONDS
        reply = reply._replace(text=output)
        emit(Replied(call, reply.text, reply.envelope))
        if cancelled.is_set():
            raise Cancelled
        return reply._replace(envelope=reply.envelope | {_WAS_PRINTING: time.monotonic() < printing_until})

    def feedback(self, reply: Reply) -> str:
        return (
            f"The task is not done: `{self.command}` must pass.\n{reply.text}\nFix the cause. Do not weaken the check."
        )


def passed(reply: Reply) -> bool:
    return reply.ok and reply.data.get("exitCode") == 0


def was_printing(reply: Reply) -> bool:
    """Whether a command that had gone into the background still gave new output shortly before its end."""
    return bool(reply.envelope.get(_WAS_PRINTING))


def mendable(reply: Reply) -> bool:
    """Whether the model can do anything about a failure. It cannot about a program that is not allowed."""
    return reply.ok or reply.refusal.code in ("TIMEOUT", "APPROVAL_REQUIRED", "NOT_FOUND")
