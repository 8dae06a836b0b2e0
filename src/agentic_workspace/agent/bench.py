"""What the loop can use beyond calls, when its toolbox is one of our own sessions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from agentic_workspace.actions import Form, Reply, Toolbox
from agentic_workspace.dispatch.approvals import ApprovalStore
from agentic_workspace.files.workspace import Workspace

if TYPE_CHECKING:
    from agentic_workspace.features.commands.undo.attempts import Attempt


@runtime_checkable
class Workbench(Toolbox, Protocol):
    """Whatever changes or runs something is a call, and so is gated. Only dropping an attempt is not."""

    def workspace(self) -> Workspace: ...

    def approvals(self) -> ApprovalStore: ...

    def forms(self) -> list[Form]: ...

    def keep_reads_shown_in(self, texts: Sequence[str]) -> None: ...

    def set_attempt(self, id: str) -> None: ...

    def drop_attempt(self, attempt: "Attempt") -> Reply: ...
