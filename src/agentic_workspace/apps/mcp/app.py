"""The protocol's handlers, over one session."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio
import mcp_types as types
from mcp.server.lowlevel import Server

from agentic_workspace import __version__
from agentic_workspace.apps.mcp.calls import Calls
from agentic_workspace.apps.mcp.dialogs import Dialogs
from agentic_workspace.apps.mcp.prompts import Prompts
from agentic_workspace.apps.mcp.resources import Resources
from agentic_workspace.apps.mcp.tool_list import ToolList
from agentic_workspace.tools import INSTRUCTIONS


class _Server(Server[None]):
    def get_capabilities(self, *args: Any, **kwargs: Any) -> types.ServerCapabilities:
        """Changes are announced for tools alone. The SDK would claim all kinds in one era, and none in the other."""
        capabilities = super().get_capabilities(*args, **kwargs)
        capabilities.tools = types.ToolsCapability(list_changed=True)
        capabilities.prompts = types.PromptsCapability(list_changed=False)
        capabilities.resources = types.ResourcesCapability(list_changed=False, subscribe=False)
        return capabilities


def build(calls: Calls) -> Server[None]:
    tools, prompts, resources = ToolList(calls.session), Prompts(calls.session), Resources(calls.session.source)

    @asynccontextmanager
    async def lifespan(server: Server[None]) -> AsyncIterator[None]:
        async with anyio.create_task_group() as group:
            group.start_soon(tools.watch)
            try:
                yield
            finally:
                group.cancel_scope.cancel()
                calls.stop()

    server = _Server(
        "agentic-workspace",
        version=__version__,
        instructions=INSTRUCTIONS,
        lifespan=lifespan,
        on_list_tools=tools.list_tools,
        on_call_tool=Dialogs(calls).call_tool,
        on_subscriptions_listen=tools.listen,
        on_list_prompts=prompts.list_prompts,
        on_get_prompt=prompts.get_prompt,
        on_list_resources=resources.list_resources,
        on_list_resource_templates=resources.list_templates,
        on_read_resource=resources.read,
        on_completion=resources.complete,
    )
    server.add_notification_handler("notifications/initialized", types.NotificationParams, tools.remember)
    server.middleware.clear()  # The SDK's default is a tracing span around every message.
    return server
