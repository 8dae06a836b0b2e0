"""The user's other MCP servers. What they say is as untrusted as a command's output, read-only hints included."""

import json
import os
import re
import shlex
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import wait
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import anyio
import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import BaseModel, ConfigDict, ValidationError

from agentic_workspace.actions import Effect, Result, digest_of
from agentic_workspace.apps.chat.hooks import user_program
from agentic_workspace.base.settings import Settings, home
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal
from agentic_workspace.spawn.guard import MARKER

CONNECT_SECONDS = 60
MAX_TOOLS = 100
MAX_DESCRIPTION_CHARS = 400


class Spec(BaseModel):
    """One `[mcp_servers.NAME]` table."""

    model_config = ConfigDict(extra="forbid")
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = "~"
    url: str = ""
    headers: dict[str, str] = {}
    tools: list[str] | None = None


class Offer(NamedTuple):
    server: str
    tool: str
    client: Client
    published: dict[str, Any]


def from_flags(flags: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Each is `NAME=COMMAND` or `NAME=URL`; the name may be left out."""
    tables: dict[str, dict[str, Any]] = {}
    for number, flag in enumerate(flags, 1):
        named = re.fullmatch(r"([\w-]+)=(.*)", flag, re.DOTALL)
        name, target = named.groups() if named else (f"mcp{number}", flag)
        try:
            first, *rest = shlex.split(target.replace("\\", "\\\\") if os.name == "nt" else target)
        except ValueError:
            raise Refusal("INVALID_INPUT", f"--mcp takes NAME=COMMAND or NAME=URL, not {clip(flag)!r}.") from None
        command = first if os.path.basename(first) == first else os.path.abspath(os.path.expanduser(first))
        is_url = re.match("https?://", target)
        tables[name] = {"url": target} if is_url else {"command": command, "args": rest, "cwd": os.getcwd()}
    return tables


class Servers:
    def __init__(self, stack: ExitStack, root: Path, tables: Mapping[str, Mapping[str, Any]]) -> None:
        specs = {name: _spec(name, table) for name, table in tables.items()}
        self.offers: dict[str, Offer] = {}
        self.warnings: list[str] = []
        self._stop = threading.Event()
        self._portal = stack.enter_context(start_blocking_portal())
        stack.callback(self._close)
        self._held = []
        starting = {name: threading.Event() for name in specs}
        for name, spec in specs.items():
            self._held.append(self._portal.start_task_soon(self._hold, name, spec, root, starting[name]))
        for ready in starting.values():
            ready.wait()

    def listing(self) -> list[dict[str, Any]]:
        return [offer.published for _, offer in sorted(self.offers.items())]

    def effect(self, name: str, arguments: dict[str, Any], settings: Settings, cancelled: threading.Event) -> Effect:
        offer = self.offers[name]
        argv = (f"mcp:{offer.server}", offer.tool)
        if any(list(argv[: len(rule)]) == rule for rule in map(shlex.split, settings.denied_commands)):
            raise Refusal("NOT_ALLOWED", f"{name} matches the user's denied_commands setting. Do without it.")
        return Effect(
            "command",
            f"Call {offer.tool} on the MCP server {offer.server}",
            json.dumps(arguments, indent=2, ensure_ascii=False),
            digest_of("mcp", argv, arguments),
            lambda: self._call(offer, arguments, settings.max_command_seconds, cancelled),
            argv=argv,
        )

    def _call(self, offer: Offer, arguments: dict[str, Any], seconds: int, cancelled: threading.Event) -> Result:
        name = f"{offer.tool} on {offer.server}"
        future = self._portal.start_task_soon(offer.client.call_tool, offer.tool, arguments, seconds)
        while not wait([future], 0.1).done:
            if cancelled.is_set():
                future.cancel()
                raise Refusal("TIMEOUT", f"The user stopped {name}. It may have taken effect.")
        try:
            answer = future.result()
        except Exception as error:
            raise Refusal("UNAVAILABLE", f"{name} gave no answer: {_cause(error)}") from None
        text = "\n".join(getattr(part, "text", f"({part.type} left out)") for part in answer.content)
        text = text or json.dumps(answer.structured_content or "", ensure_ascii=False)
        if answer.is_error:
            raise Refusal("INVALID_INPUT", f"{name} failed.", output=text)
        return Result(f"{name} answered.", text)

    async def _hold(self, name: str, spec: Spec, root: Path, ready: threading.Event) -> None:
        """Keeps one connection open until the chat ends. A server that fails takes no other with it."""
        log = home.cache_dir() / "mcp" / f"{name}.log"
        try:
            log.parent.mkdir(parents=True, exist_ok=True)
            with open(log, "w", encoding="utf-8") as errors, anyio.fail_after(CONNECT_SECONDS) as limit:
                async with httpx2.AsyncClient(headers=spec.headers, timeout=None) as http:
                    wire = streamable_http_client(spec.url, http_client=http) if spec.url else None
                    async with Client(wire or stdio_client(_program(spec, root), errors)) as client:
                        await self._list(name, spec, client)
                        limit.deadline = float("inf")
                        ready.set()
                        await anyio.to_thread.run_sync(self._stop.wait, abandon_on_cancel=True)
        except Exception as error:
            where = "" if spec.url else f" Its messages are in {log}"
            self.warnings.append(f"The MCP server {name} is left out: {_cause(error)}{where}")
        finally:
            ready.set()

    async def _list(self, server: str, spec: Spec, client: Client) -> None:
        page = await client.list_tools()
        tools = list(page.tools)
        while page.next_cursor and page.tools and len(tools) < 10 * MAX_TOOLS:
            tools += (page := await client.list_tools(cursor=page.next_cursor)).tools
        tools = [tool for tool in tools if spec.tools is None or tool.name in spec.tools]
        if len(tools) > MAX_TOOLS:
            self.warnings.append(
                f"{server} has {count(len(tools), 'tool')}; {MAX_TOOLS} are used. Choose with `tools`."
            )
        for tool in tools[:MAX_TOOLS]:
            name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}__{tool.name}")[:64]
            text = clip(tool.description or "", MAX_DESCRIPTION_CHARS)
            published = {"name": name, "description": text, "inputSchema": tool.input_schema}
            self.offers.setdefault(name, Offer(server, tool.name, client, published))

    def _close(self) -> None:
        self._stop.set()
        wait(self._held, 10)
        for future in self._held:
            future.cancel()


def _spec(name: str, table: Mapping[str, Any]) -> Spec:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,23}", name) or name.lower().startswith("workspace"):
        rule = "up to 24 letters, digits and hyphens, not starting with `workspace`"
        raise Refusal("INVALID_INPUT", f"An MCP server's name is {rule}, not {clip(name)!r}.")
    try:
        spec = Spec.model_validate(table)
    except ValidationError as error:
        first = error.errors()[0]
        message = f"In [mcp_servers.{name}], {first['loc'][0]}: {first['msg']}. Keys: {', '.join(Spec.model_fields)}."
        raise Refusal("INVALID_INPUT", message) from None
    if bool(spec.command) == bool(spec.url):
        raise Refusal("INVALID_INPUT", f"[mcp_servers.{name}] needs either a command or a url.")
    return spec


def _program(spec: Spec, root: Path) -> StdioServerParameters:
    if not (program := user_program(spec.command, root)):
        raise Refusal("NOT_FOUND", f"{spec.command} was not found.")
    env, cwd = spec.env | {MARKER: "1"}, os.path.expanduser(spec.cwd)
    return StdioServerParameters(command=program, args=spec.args, env=env, cwd=cwd, encoding_error_handler="replace")


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return clip(getattr(error, "message", "") or str(error) or type(error).__name__, 200).rstrip(".") + "."
