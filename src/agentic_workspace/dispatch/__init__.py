"""The path of every call, from a model's arguments to a rendered result, with the approval gate on the way."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agentic_workspace.dispatch.session import Session

__all__ = ["Session"]


def __getattr__(name: str) -> Any:
    """Loads `Session` on first use. LM Studio's plugin needs only `approvals`, and starts once for every message."""
    if name != "Session":
        raise AttributeError(name)
    from agentic_workspace.dispatch.session import Session

    return Session
