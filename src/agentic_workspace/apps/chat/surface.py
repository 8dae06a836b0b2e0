"""What a chat needs of the place where it is shown: a terminal, or an editor."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Protocol

from agentic_workspace.apps.chat.engine import Interface
from agentic_workspace.apps.slash.command import Place
from agentic_workspace.dispatch.approvals import Request
from agentic_workspace.features.boards import Board


class Surface(Interface, Protocol):
    place: Place
    seen: set[str]
    """The requests that the user has been shown."""
    draft: str
    """What the next prompt starts with."""

    def say(self, text: str, style: str = "", indent: int = 0) -> None: ...
    def prose(self, text: str) -> None: ...
    def diff(self, diff: str) -> None: ...
    def board(self, board: Board) -> None: ...
    def request(self, request: Request) -> None: ...
    def commands(self, described: Mapping[str, str]) -> None: ...
    def status(self) -> str: ...
    def working(self) -> AbstractContextManager[None]: ...
