"""What the loop can use beyond calls, when its toolbox is one of our own sessions."""

from typing import Protocol, runtime_checkable

from agentic_workspace.actions import Form, Toolbox
from agentic_workspace.dispatch.approvals import ApprovalStore
from agentic_workspace.files.workspace import Workspace


@runtime_checkable
class Workbench(Toolbox, Protocol):
    """For looking only. Whatever changes or runs something is a call, and so is gated."""

    def workspace(self) -> Workspace: ...

    def approvals(self) -> ApprovalStore: ...

    def forms(self) -> list[Form]: ...
