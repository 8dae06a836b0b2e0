"""How a client starts this program. Hosts give no useful PATH, working folder or environment."""

import os
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple, TextIO, cast

from agentic_workspace.base.settings import home
from agentic_workspace.base.texts.words import clip
from agentic_workspace.errors import Refusal

HOME_VARIABLES = ("AGENTIC_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME")
START_SECONDS = 60


class Launch(NamedTuple):
    argv: list[str]
    env: dict[str, str]


def ours(*words: str) -> Launch:
    script = Path(sysconfig.get_path("scripts"), home.APP + (".exe" if sys.platform == "win32" else ""))
    # Without -P, a file in the client's working folder, which is often the workspace, could stand in for a module.
    program = [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "agentic_workspace"]
    # The server and the terminal must find the same key, or no `accept` would count.
    moved = home.moved_home()
    env = {name: os.environ[name] for name in HOME_VARIABLES if os.environ.get(name)}
    return Launch([*program, *words], {"AGENTIC_HOME": str(moved)} if moved else env)


def list_tools(launch: Launch) -> list[str]:
    """Starts the server as a host would, and gives the names of its tools."""
    import tempfile

    import anyio
    from mcp import Client, StdioServerParameters, stdio_client

    server = StdioServerParameters(command=launch.argv[0], args=launch.argv[1:], env=launch.env, cwd=Path.home().anchor)
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:

        async def ask() -> list[str]:
            with anyio.fail_after(START_SECONDS):
                async with Client(stdio_client(server, errlog=cast(TextIO, log)), mode="legacy") as client:
                    return [tool.name for tool in (await client.list_tools()).tools]

        try:
            return anyio.run(ask)
        except Exception as error:
            log.seek(0)
            cause = log.read().strip().rpartition("\n")[2] or _cause(error)
            raise Refusal("UNAVAILABLE", f"{launch.argv[0]} did not list its tools: {clip(cause, 400)}") from None


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return f"no answer in {START_SECONDS} seconds" if isinstance(error, TimeoutError) else str(error)
