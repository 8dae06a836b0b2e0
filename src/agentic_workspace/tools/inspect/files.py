from typing import Annotated

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Call, Result
from agentic_workspace.base.settings import Settings
from agentic_workspace.base.texts import fitting
from agentic_workspace.base.texts.display import visible_line
from agentic_workspace.base.texts.words import clip, count
from agentic_workspace.errors import Refusal, hint
from agentic_workspace.features.reading import elsewhere
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.tools.inspect import _paging, tool
from agentic_workspace.tools.inspect._fields import Glob, Limit, Offset, Within


class List(Args):
    path: Within = "."
    glob: Glob = ""
    offset: Offset = 0
    limit: Limit = 200


class Find(Args):
    query: Annotated[str, Aliases("name", "pattern", "search", "file_name")] = Field(
        "", max_length=500, description="Part of a file's or folder's name."
    )
    glob: Glob = ""
    path: Within = "."
    offset: Offset = 0
    limit: Limit = 100


@tool.action(
    "list",
    "List one folder.",
    {"path": "src"},
    aliases=("ls", "dir", "list_dir", "list_directory", "list_files", "read_dir"),
)
def list_folder(args: List, workspace: Workspace, settings: Settings, call: Call) -> Result:
    from agentic_workspace.features.search import finding

    if args.glob.strip("*"):
        return find(Find(**_paging.given(args)), workspace, settings, call)
    workspace = elsewhere.holding(workspace, settings, args.path)
    place = workspace.existing(args.path)
    if not place.path.is_dir():
        return Result(f"{place.given} is a file. Read it: {hint('inspect', 'read', path=place.given)}")
    entries = finding.entries(workspace, place)
    _paging.check_offset(args.offset, len(entries))
    shown = fitting.first_lines(entries[args.offset : args.offset + args.limit], call.budget)
    more = _paging.onward("list", args, args.offset + len(shown), len(entries))
    where = "The project" if place.given == "." else f"{place.given.rstrip('/')}/"
    summary = f"{where} has {count(len(entries), 'entry', 'entries')}{':' if entries else ' that are not ignored.'}"
    return Result(summary, "\n".join(shown), more, data={"path": place.name, "total": len(entries)})


@tool.action(
    "find",
    "Find files by glob, or by part of a name.",
    {"glob": "*.py"},
    aliases=("glob", "find_file", "find_files", "file_search", "search_files", "locate", "find_by_name"),
)
def find(args: Find, workspace: Workspace, settings: Settings, call: Call) -> Result:
    from agentic_workspace.features.search import finding

    workspace = elsewhere.searching(workspace, settings, args.path)
    if not (args.query or args.glob) and not workspace.resolve(args.path).path.is_dir():
        args = args.model_copy(update={"query": args.path, "path": "."})  # The name was sent as the path.
    place = workspace.existing(args.path)
    start = place.name if place.path.is_dir() else place.name.rpartition("/")[0] or "."
    names, complete = finding.find(workspace, start, args.glob, args.query.strip(), call)
    _paging.check_offset(args.offset, len(names) * complete)
    shown = fitting.first_lines(map(visible_line, names[args.offset : args.offset + args.limit]), call.budget)
    if not complete:
        message = f"Time ran out after {count(len(names), 'match', 'matches')}. Give a path to look in."
        raise Refusal("TIMEOUT", message, output="\n".join(shown))
    if not names:
        summary = f"No file name matches {clip(args.query or args.glob)}."
        return Result(summary, finding.skipped(workspace, start), _instead(args), data={"total": 0})
    more = _paging.onward("find", args, args.offset + len(shown), len(names))
    return Result(f"{count(len(names), 'match', 'matches')}:", "\n".join(shown), more, data={"total": len(names)})


def _instead(args: Find) -> str:
    if args.query:
        return f"To look inside files: {hint('inspect', 'search', query=args.query)}"
    if "/" in args.glob and (name := args.glob.rpartition("/")[2]).strip("*"):
        return f"In any folder: {hint('inspect', 'find', glob=name)}"
    return f"See what exists: {hint('inspect', 'list')}"
