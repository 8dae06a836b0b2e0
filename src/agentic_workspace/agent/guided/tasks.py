"""What a procedure is given, and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass

from agentic_workspace.agent.events import StepStatus
from agentic_workspace.agent.guided.work import Work

UNVERIFIED = "Not verified:"


@dataclass(frozen=True)
class Task:
    """One step of a request."""

    text: str
    may_run: bool = True
    """Whether the user's words allow running tests and examples."""
    context: str = ""
    """What the step may refer to: the whole request, and the results of the steps before it."""
    tests_have_passed: bool = False
    """Whether they passed just before this step."""


@dataclass(frozen=True)
class Report:
    """Written from what we saw, never from the model's claims."""

    status: StepStatus
    text: str = ""
    reason: str = ""
    """Why it is not done; or, when it is, what was left unverified."""
    evidence: str = ""
    """What shows that the request itself was met. With it, the step is verified."""


Procedure = Callable[[Work, Task], Report]


def failed(reason: str) -> Report:
    return Report("failed", reason=reason)


def verified(text: str, evidence: str) -> Report:
    return Report("done", f"{text}\n{evidence}".strip(), evidence=evidence)


def unverified(text: str, why: str) -> Report:
    return Report("done", text, f"{UNVERIFIED} {why}")
