from contextlib import suppress
from typing import Annotated

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Call, Result, Unpublished
from agentic_workspace.base.settings import Settings
from agentic_workspace.errors import Refusal
from agentic_workspace.features.reading import elsewhere, lines
from agentic_workspace.files.reads import Reads
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.tools.inspect import tool
from agentic_workspace.tools.inspect._fields import File
from agentic_workspace.tools.inspect.files import List, list_folder


class Read(Args):
    path: File
    start_line: Annotated[int, Aliases("start", "line", "from", "from_line", "line_start", "first_line")] = Field(
        0, description="The first line; -20 is the last 20 lines."
    )
    end_line: Annotated[int, Aliases("end", "to", "to_line", "line_end", "last_line")] = Field(
        0, ge=0, description="The last line."
    )
    offset: int = Field(0, ge=0, description="Characters to skip in a very long start_line.")
    limit: Annotated[int, Aliases("head", "max_lines", "num_lines", "line_count", "length")] = Field(
        0, ge=0, description="How many lines, in place of end_line."
    )
    view_range: Annotated[list[int], Aliases("range", "line_range"), Unpublished()] = Field([], max_length=2)
    tail: Annotated[int, Unpublished()] = Field(0, ge=0)


class Stat(Args):
    path: File


@tool.action(
    "read",
    "Show a file's lines, numbered. A notebook is shown as cells, a PDF, docx or xlsx as text, an image as itself.",
    {"path": "src/main.py"},
    aliases=("read_file", "read_text_file", "view", "view_file", "cat", "open", "open_file", "get_file"),
)
def read(args: Read, workspace: Workspace, settings: Settings, call: Call, reads: Reads) -> Result:
    if (folder := elsewhere.holding(workspace, settings, args.path)) is not workspace:
        workspace, reads = folder, Reads()  # It must not count as a read of the workspace's file of that name.
    place = workspace.existing(args.path)
    if place.path.is_dir():
        return list_folder(List(path=place.given), workspace, settings, call)
    start, end = (*args.view_range, 0, 0)[:2]
    asked = lines.Range(args.start_line or start or -args.tail, args.end_line or max(0, end), args.offset, args.limit)
    return lines.read(workspace.check_readable(place), asked, settings, call, reads)


@tool.action(
    "stat",
    "Give a path's size, hash, encoding and line ends.",
    {"path": "src/main.py"},
    aliases=("info", "file_info", "get_file_info", "exists", "hash"),
)
def stat(args: Stat, workspace: Workspace, settings: Settings, call: Call) -> Result:
    from agentic_workspace.features.reading import facts

    with suppress(Refusal):  # A link that leads outside is still described.
        workspace = elsewhere.holding(workspace, settings, args.path)
    return facts.describe(workspace, args.path, call)
