"""Answers an editor's requests. The work of each runs in a thread, so that `cancel` is always heard."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar, cast

import acp
from acp import RequestError, schema

from agentic_workspace import __version__
from agentic_workspace.apps.acp import opened
from agentic_workspace.apps.acp.line import Line
from agentic_workspace.apps.acp.thread import Failed, Thread
from agentic_workspace.apps.chat import log
from agentic_workspace.base.settings import Source
from agentic_workspace.base.settings.layers import existing_folder
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal, io_refusal, to_a_person
from agentic_workspace.store import Store

T = TypeVar("T")
MAX_THREADS = 64
MAX_LISTED = 100
ANNOUNCE_SECONDS = 0.1
"""An editor drops updates for a session until it has read the answer that names it."""


class Agent:
    def __init__(self, flags: Mapping[str, object]) -> None:
        self._flags = flags
        self._threads: dict[str, Thread] = {}
        self._files = schema.FileSystemCapabilities()

    def on_connect(self, conn: acp.Client) -> None:
        self._client = conn

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        if client_capabilities and client_capabilities.fs:
            self._files = client_capabilities.fs
        able = {
            "loadSession": True,
            "promptCapabilities": {"embeddedContext": True},
            "mcpCapabilities": {"http": True},
            "sessionCapabilities": {"list": {}, "close": {}},
        }
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_capabilities=schema.AgentCapabilities.model_validate(able),
            agent_info=schema.Implementation(name="agentic-workspace", title="Agentic Workspace", version=__version__),
        )

    async def new_session(self, cwd: str, mcp_servers: Sequence[Any] | None = None, **_: Any) -> Any:
        thread = await self._open(cwd, "", mcp_servers or ())
        return schema.NewSessionResponse(session_id=thread.id, **await self._offered(thread))

    async def load_session(self, cwd: str, session_id: str, mcp_servers: Sequence[Any] | None = None, **_: Any) -> Any:
        await self.close_session(session_id)
        thread = await self._open(cwd, session_id, mcp_servers or ())
        await _done(thread.replay)
        return schema.LoadSessionResponse(**await self._offered(thread))

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        def found() -> Iterator[schema.SessionInfo]:
            for root in [existing_folder(cwd)] if cwd else opened.folders():
                for chat in log.newest_first(Store(root)):
                    if chat.own:
                        yield schema.SessionInfo(session_id=chat.id, cwd=cwd or str(root), title=chat.title)

        return schema.ListSessionsResponse(sessions=await _done(lambda: list(islice(found(), MAX_LISTED))))

    async def prompt(self, session_id: str, prompt: Sequence[Any], **_: Any) -> schema.PromptResponse:
        thread = self._thread(session_id)
        if thread.busy.locked() and not thread.cancelled.is_set():
            raise _error(-32600, "This chat is still working. Stop it first.")
        async with thread.busy:
            thread.cancelled.clear()
            return schema.PromptResponse(stop_reason=await _done(lambda: thread.take(prompt)))

    async def cancel(self, session_id: str, **_: Any) -> None:
        if thread := self._threads.get(session_id):
            thread.cancelled.set()

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        thread = self._thread(session_id)
        await _done(lambda: thread.set_option("mode", mode_id))

    async def set_config_option(
        self, config_id: str, session_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        thread = self._thread(session_id)
        await _done(lambda: thread.set_option(config_id, str(value)))
        return schema.SetSessionConfigOptionResponse(config_options=await _done(thread.options.listed))

    async def close_session(self, session_id: str, **_: Any) -> None:
        if thread := self._threads.pop(session_id, None):
            thread.cancelled.set()
            async with thread.busy:
                await _done(thread.close)

    async def close(self) -> None:
        await asyncio.gather(*map(self.close_session, list(self._threads)))

    async def _open(self, cwd: str, id: str, servers: Sequence[Any]) -> Thread:
        if len(self._threads) >= MAX_THREADS:
            raise _error(-32600, f"{MAX_THREADS} chats are open. Close one, or restart the agent.")
        line = Line(self._client, asyncio.get_running_loop())
        thread = await _done(lambda: Thread(Source(existing_folder(cwd), self._flags), line, id, servers, self._files))
        self._threads[thread.id] = thread
        return thread

    async def _offered(self, thread: Thread) -> dict[str, Any]:
        """What the answer that opens a chat holds. Its commands follow that answer."""
        offered = await _done(lambda: {"modes": thread.options.modes(), "config_options": thread.options.listed()})
        loop = asyncio.get_running_loop()
        loop.call_later(ANNOUNCE_SECONDS, loop.run_in_executor, None, thread.announce)
        return offered

    def _thread(self, id: str) -> Thread:
        if id not in self._threads:
            raise _error(-32002, f"The chat {clip(id)} is not open.")
        return self._threads[id]


def _error(code: int, message: str) -> RequestError:
    return RequestError(code, message, data={})  # CodeCompanion crashes on the null that would be sent otherwise.


async def _done(work: Callable[[], T]) -> T:
    try:
        return await asyncio.to_thread(work)
    except (Refusal, OSError) as error:
        raise _error(-32602, to_a_person(str(io_refusal(error)))) from None
    except Failed as failure:
        raise _error(-32603, clip(str(failure), 500)) from None


async def serve(flags: Mapping[str, object]) -> None:
    """Until the editor closes stdin. Work in progress then stops as it does on a cancel."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2 * MAX_THREADS))
    agent = Agent(flags)
    try:
        await acp.run_agent(cast(acp.Agent, agent))
    finally:
        await agent.close()
