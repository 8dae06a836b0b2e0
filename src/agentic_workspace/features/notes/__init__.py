"""MEMORY.md and named notes: plain files in the store, which the user may edit too."""

from agentic_workspace.features.notes.files import memory

__all__ = ["memory"]
