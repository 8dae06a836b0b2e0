from agentic_workspace.base.settings.layers import Source
from agentic_workspace.base.settings.schema import Mode, Settings

__all__ = ["Mode", "Settings", "Source"]
