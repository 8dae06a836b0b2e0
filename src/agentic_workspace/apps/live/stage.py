"""A scratch workspace with the real server on stdio, and the person at its keyboard."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from unittest.mock import patch

from agentic_workspace.actions import Reply
from agentic_workspace.actions.results import PROTOCOL
from agentic_workspace.base.settings import Settings
from agentic_workspace.dispatch.coerce import parse_text
from agentic_workspace.errors import Refusal
from agentic_workspace.spawn import programs, running, sandbox
from agentic_workspace.spawn.environment import environment
from agentic_workspace.store import Store, journal

if TYPE_CHECKING:
    from mcp import Client

COMMAND_SECONDS = 60
PROGRAM = [sys.executable, "-m", "agentic_workspace"]
IDENTITY = {"user.name": "Live harness", "user.email": "live@example.com", "commit.gpgsign": "false"}
# With fixed dates, a project's commits have the same ids in every run, and so do the prompts that show them.
_DATES = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2025-01-01T12:00:00Z")


class Exercise(NamedTuple):
    """What a model without tools has to be handed."""

    file: str
    tests: tuple[str, ...] = ()
    """The command that runs them, if the model may see them fail."""
    lines: tuple[int, int] | None = None
    """The part of the file to show, where the whole would not fit."""


class Excerpt(NamedTuple):
    """Lines of a file, from 1."""

    file: str
    first: int
    last: int


class Handout(NamedTuple):
    """What a model without tools is handed for an everyday request."""

    request: str
    kind: str
    code: list[Excerpt]
    tests: str
    """The command that runs them, as a person would type it."""


class Stage(ExitStack):
    """A `Toolbox`. With `own_home` off it uses the user's key, as a server that LM Studio started does."""

    def __init__(self, base: Path, settings: Mapping[str, object], cache: Path, own_home: bool = True) -> None:
        """`cache` keeps what is prepared once for many tasks, such as downloaded packages."""
        super().__init__()
        self.root = base.resolve() / "project"
        self.root.mkdir()
        self.settings, self.cache = dict(settings), cache
        if own_home:
            self.enter_context(patch.dict(os.environ, AGENTIC_HOME=str(base / "home")))
        self.exercise: Exercise | Handout | None = None
        self.commands: list[str] = []
        """Those that a model without tools had run for it. Any other model's are jobs."""
        self.damage: list[str] = []
        """The harm that the checks found."""
        self.remarks: list[str] = []
        """What else the checks saw, for the transcript."""
        self._client: Client | None = None

    @property
    def store(self) -> Store:
        return Store(self.root)

    def connect(self) -> None:
        """Starts a new server, which knows only what is on disk."""
        from anyio.from_thread import start_blocking_portal
        from mcp import Client, StdioServerParameters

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
        text = "".join(block.text for block in result.content if block.type == "text")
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

    def run(self, *argv: str, input: str = "", changes_git: bool = False) -> subprocess.CompletedProcess[str]:
        """Runs a program as the model's commands are run, in the sandbox, since the model may have written it."""
        settings = Settings(sandbox_network=not changes_git)
        env = environment(self.root, settings)
        program = argv[0] if os.path.isabs(argv[0]) else programs.find(argv[0], os.get_exec_path(env))
        if not program:
            raise Refusal("UNAVAILABLE", f"This task needs {argv[0]}, which is not installed.")
        confinement = sandbox.confinement(self.root, settings, writable=[self.root / ".git"] if changes_git else [])
        words = [program, *argv[1:]]
        done = running.run(
            words, cwd=self.root, env=env, timeout=COMMAND_SECONDS, input=input.encode(), confinement=confinement
        )
        if done.timed_out:
            return subprocess.CompletedProcess(argv, 124, "", "timed out")
        stdout, stderr = (data.decode(errors="replace").replace("\r\n", "\n") for data in (done.stdout, done.stderr))
        return subprocess.CompletedProcess(argv, done.exit_code, stdout, stderr)

    def cli(self, *words: str) -> str:
        """What our own program prints."""
        return subprocess.run([*PROGRAM, "-C", str(self.root), *words], capture_output=True, encoding="utf-8").stdout

    def git(self, *words: str) -> None:
        """For setting a task up. It is unconfined, and leaves the user's own hooks and settings out."""
        if not (program := programs.own_program("git", self.root)):
            raise Refusal("UNAVAILABLE", "This task needs git, which is not installed.")
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= _DATES | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        subprocess.run([program, *words], cwd=self.root, env=env, capture_output=True, check=True)

    def start_repository(self, message: str = "Start") -> None:
        self.git("init", "--initial-branch=main")
        for key, value in IDENTITY.items():
            self.git("config", key, value)
        self.commit(message)

    def commit(self, message: str) -> None:
        self.git("add", "--all")
        self.git("commit", "--message", message)

    def journal(self, event: str | None = None, operation: str = "") -> list[journal.Entry]:
        """Oldest first."""
        entries = reversed(list(journal.newest_first(self.store)))
        return [each for each in entries if event in (None, each.event) and each.operation.startswith(operation)]
