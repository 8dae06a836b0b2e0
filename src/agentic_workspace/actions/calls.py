"""One call in flight, and the interface through which anything makes calls."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from agentic_workspace.actions.effects import Kind
from agentic_workspace.actions.results import Reply


@dataclass
class Call:
    deadline: float = float("inf")
    """By `time.monotonic`: when the answer is due."""
    budget: int = 5400
    """Characters of detail that fit in a result. An action that pages stays within it."""
    cap: int = 13_400
    """The same, for a call that asks for a range."""
    cancelled: threading.Event = field(default_factory=threading.Event)
    progress: Callable[[str], None] = lambda message: None

    def remaining(self) -> float:
        return max(0.0, self.deadline - time.monotonic())

    def must_stop(self) -> bool:
        return self.cancelled.is_set() or not self.remaining()


@dataclass(frozen=True)
class Scope:
    """How a sub-agent's rights differ from its caller's."""

    tools: frozenset[str] | None = None
    """The tools it may use, by short name."""
    hold_edits: bool = False
    """Its edits are left as planned transactions."""
    granted: frozenset[Kind] = frozenset()
    """Kinds that the user allowed by approving the run. The ceiling, `always_ask` and publishing still bind."""
    root: Path | None = None
    """A worktree to work in. Approvals stay with the caller's folder."""


@dataclass(frozen=True)
class Form:
    """One action, as a reply can be held to it."""

    tool: str
    action: str
    schema: dict[str, Any] | None
    """Of its arguments. None if they carry code, which a grammar would garble."""
    reads_only: bool
    head: dict[str, Any] | None = None
    """Where the only code is a whole file's `content`: the schema of the other arguments."""


class Toolbox(Protocol):
    def listing(self) -> list[dict[str, Any]]:
        """`name`, `description` and `inputSchema` of each published tool."""

    def call(
        self,
        tool: str,
        arguments: Mapping[str, Any] | str | None,
        *,
        cancelled: threading.Event | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> Reply:
        """Never raises: a failure is a reply too."""
