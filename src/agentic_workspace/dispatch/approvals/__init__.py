from agentic_workspace.dispatch.approvals.request import Request
from agentic_workspace.dispatch.approvals.store import ApprovalStore

__all__ = ["ApprovalStore", "Request"]
