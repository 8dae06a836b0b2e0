from agentic_workspace.store.catalog import Catalog
from agentic_workspace.store.opening import Store
from agentic_workspace.store.records import now, record

__all__ = ["Catalog", "Store", "now", "record"]
