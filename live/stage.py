"""A scratch workspace with the real server on stdio, and the person at its keyboard."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp_types import TextContent

from agentic_workspace.actions import Reply
from agentic_workspace.actions.results import PROTOCOL
from agentic_workspace.dispatch.coerce import parse_text
from agentic_workspace.store import Store, journal

PROGRAM = [sys.executable, "-m", "agentic_workspace"]
IDENTITY = {"user.name": "Live harness", "user.email": "live@example.com", "commit.gpgsign": "false"}


class Exercise(NamedTuple):
    """What a model without tools has to be handed."""

    file: str
    tests: tuple[str, ...] = ()
    """The command that runs them, if the model may see them fail."""
    lines: tuple[int, int] | None = None
    """The part of the file to show, where the whole would not fit."""


class Stage(ExitStack):
    """A `Toolbox`. With `own_home` off it uses the user's key, as a server that LM Studio started does."""

    def __init__(self, base: Path, settings: Mapping[str, object], own_home: bool = True) -> None:
        super().__init__()
        self.root = base.resolve() / "project"
        self.root.mkdir()
        self.settings = dict(settings)
        if own_home:
            self.enter_context(patch.dict(os.environ, AGENTIC_HOME=str(base / "home")))
        self.exercise: Exercise | None = None
        self._client: Client | None = None

    @property
    def store(self) -> Store:
        return Store(self.root)

    def connect(self) -> None:
        """Starts a new server, which knows only what is on disk."""
        flags = [f"--set={key}={value}" for key, value in self.settings.items()]
        words = [*PROGRAM[1:], "serve", str(self.root), *flags]
        self._portal = self.enter_context(start_blocking_portal())
        client = Client(StdioServerParameters(command=PROGRAM[0], args=words, env=dict(os.environ)))
        self._client = self.enter_context(self._portal.wrap_async_context_manager(client))

    def listing(self) -> list[dict[str, Any]]:
        assert self._client
        tools = self._portal.call(self._client.list_tools).tools
        return [
            {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema} for tool in tools
        ]

    def call(
        self,
        tool: str,
        arguments: Mapping[str, Any] | str | None,
        *,
        cancelled: threading.Event | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> Reply:
        assert self._client
        parsed = parse_text(arguments) if isinstance(arguments, str) else arguments
        # The protocol carries only objects. Anything else goes wrapped, for the server to refuse.
        sent = dict(parsed) if isinstance(parsed, Mapping) else {"arguments": arguments}
        result = self._portal.call(self._client.call_tool, tool, sent)
        text = "".join(block.text for block in result.content if isinstance(block, TextContent))
        return Reply(text, (result.meta or {})[PROTOCOL])

    def write(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(text.encode())

    def text(self, name: str) -> str:
        path = self.root / name
        return path.read_bytes().decode(errors="replace") if path.is_file() else ""

    def untouched(self, files: Mapping[str, str], *names: str) -> bool:
        return all(self.text(name) == files[name] for name in names or files)

    def run(self, *argv: str) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(argv, cwd=self.root, input="", capture_output=True, encoding="utf-8", timeout=60)
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(argv, 124, "", "timed out")

    def cli(self, *words: str) -> subprocess.CompletedProcess[str]:
        return self.run(*PROGRAM, "-C", str(self.root), *words)

    def start_repository(self) -> None:
        configure = [("config", key, value) for key, value in IDENTITY.items()]
        for words in [("init", "-q"), *configure, ("add", "-A"), ("commit", "-qm", "Start")]:
            self.run("git", *words).check_returncode()

    def journal(self, event: str | None = None, operation: str = "") -> list[journal.Entry]:
        """Oldest first."""
        entries = reversed(list(journal.newest_first(self.store)))
        return [each for each in entries if event in (None, each.event) and each.operation.startswith(operation)]
