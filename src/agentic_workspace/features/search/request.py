"""What a search is asked and what it answers. The server needs these without the engines behind them."""

from typing import TYPE_CHECKING, Literal, NamedTuple

from agentic_workspace.files.workspace import Workspace

if TYPE_CHECKING:
    from agentic_workspace.features.syntax.definitions import Definition

Output = Literal["content", "files", "count"]
LINE_CHARS = 240


class Request(NamedTuple):
    workspace: Workspace
    start: str
    """A folder, or one file."""
    query: str
    regex: bool = False
    glob: str = ""
    output: Output = "content"
    context: int = 0
    offset: int = 0
    limit: int = 50
    budget: int = 5000
    seconds: float = 20
    ripgrep: str | None = None


class Page(NamedTuple):
    lines: list[str]
    shown: int
    """Hits for `content`, else files."""
    hits: int
    files: int
    capped: bool
    """Some file has more hits than were counted."""
    stopped: str
    """Why the search is not complete, or nothing."""


class Match(NamedTuple):
    name: str
    lines: list[str]


class Ranked(NamedTuple):
    matches: list[Match]
    total: int
    building: str
    """How many files are done, while the index is incomplete."""
    left_out: int


class Outline(NamedTuple):
    summary: str
    entries: list[str]
    """One definition or use each, to be paged."""


class Named(NamedTuple):
    """What a name such as `Cart.total` may mean."""

    word: str
    owner: str
    mentions: dict[str, int]
    """How many lines have the word, in each file of code."""
    definitions: list[tuple[str, "Definition"]]
    is_complete: bool


def excerpt(line: str, column: int = 0, most: int = LINE_CHARS) -> str:
    """Of a long line, the part around `column`."""
    if len(line) <= most:
        return line
    start = max(0, min(column - most // 3, len(line) - most))
    end = start + most
    return (f"[offset {start}]…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
