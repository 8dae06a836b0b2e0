"""Task boards: numbered items with dependencies, and the decisions and checkpoints made along the way."""

from agentic_workspace.features.boards.board import Board, Item
from agentic_workspace.features.boards.storage import recent

__all__ = ["Board", "Item", "recent"]
