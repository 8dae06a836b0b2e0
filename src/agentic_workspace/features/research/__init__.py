"""Sources, the notes that cite them, reports, and the records of deep runs."""

from agentic_workspace.features.research.ledger import Ledger, Note, Research, Source, recent

__all__ = ["Ledger", "Note", "Research", "Source", "recent"]
