"""The tool list with its annotations, and the notice that clients get when a setting changes it."""

import anyio
import mcp_types as types
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from agentic_workspace.actions import Tool
from agentic_workspace.apps.mcp.calls import Context
from agentic_workspace.dispatch import Session, flat
from agentic_workspace.errors import TOOL_PREFIX

POLL_SECONDS = 0.5
MAX_PEERS = 100
ADD_ONLY = ("plan", "research")
"""Tools that write, but never overwrite or remove anything of the user's."""


class ToolList:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._bus = InMemorySubscriptionBus()
        self._peers: dict[str, ServerSession] = {}
        self.listen = ListenHandler(self._bus)

    async def list_tools(self, ctx: Context, params: object) -> types.ListToolsResult:
        await self.remember(ctx, params)
        hints = {TOOL_PREFIX + tool.name: annotations(tool) for tool in self._session.tools}
        for tool in self._session.tools:
            hints |= {each.name: annotations(tool, each.action) for each in flat.TOOLS if each.tool == tool.name}
        listed = (each | {"annotations": hints[each["name"]]} for each in self._session.listing())
        return types.ListToolsResult(tools=[types.Tool.model_validate(each) for each in listed])

    async def remember(self, ctx: Context, params: object) -> None:
        """Clients of the older era are told unasked; newer ones subscribe through `listen`."""
        if ctx.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            key = ctx.request.headers.get("mcp-session-id", "") if ctx.request else ""
            self._peers.pop(key, None)
            self._peers[key] = ctx.session
            if len(self._peers) > MAX_PEERS:
                del self._peers[next(iter(self._peers))]

    async def watch(self) -> None:
        known = self._shape()
        while True:
            await anyio.sleep(POLL_SECONDS)
            if (shape := self._shape()) != known:
                known = shape
                await self._bus.publish(ToolsListChanged())
                for peer in list(self._peers.values()):
                    with anyio.move_on_after(POLL_SECONDS):  # One that has stopped reading must not hold up the rest.
                        await peer.send_tool_list_changed()

    def _shape(self) -> object:
        """All that the list depends on."""
        return [tool.name for tool in self._session.published()], self._session.listed_settings().tool_profile


def annotations(tool: Tool, only: str = "") -> types.ToolAnnotations:
    """A hint covers the whole tool, so it is that of its most powerful action. A flat tool has `only` one."""
    reads = not any(action.gated or action.writes for action in tool.actions.values() if only in ("", action.name))
    return types.ToolAnnotations(
        read_only_hint=reads,
        destructive_hint=not reads and tool.name not in ADD_ONLY,
        open_world_hint=tool.open_world,
    )
