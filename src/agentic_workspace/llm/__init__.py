"""A synchronous client for OpenAI-compatible model servers. It rescues nothing and compacts nothing."""

from agentic_workspace.llm.completion import Completion, ToolCall, Usage, tool_specs
from agentic_workspace.llm.connection import Connection, connect, reply_cap
from agentic_workspace.llm.failures import Cancelled, Garbled, Overflow, Unreachable
from agentic_workspace.llm.models import Model, is_small
from agentic_workspace.llm.server import ModelServer

__all__ = [
    "Cancelled",
    "Completion",
    "Connection",
    "Garbled",
    "Model",
    "ModelServer",
    "Overflow",
    "ToolCall",
    "Unreachable",
    "Usage",
    "connect",
    "is_small",
    "reply_cap",
    "tool_specs",
]
