from agentic_workspace.dispatch.approvals.book import Book
from agentic_workspace.dispatch.approvals.request import Request

__all__ = ["Book", "Request"]
