"""Hands a search or an outline to a worker process."""

from typing import Any

from agentic_workspace.actions import Call
from agentic_workspace.errors import Refusal
from agentic_workspace.features.search.request import Request
from agentic_workspace.files.workspace import Workspace


def request(workspace: Workspace, path: str, glob: str, query: str, call: Call) -> Request:
    from agentic_workspace.spawn.programs import own_program

    if "*" in path and not glob:
        path, glob = ".", path
    place = workspace.existing(path)
    if not place.path.is_dir() and not workspace.check_readable(place).path.is_file():
        raise Refusal("UNSUPPORTED", f"{place.given} is a pipe, socket or device, not a file, so it cannot be read.")
    # The call for the next page repeats these, and must fit too.
    budget = max(300, call.budget - len(query) - len(glob) - len(path))
    rg = own_program("rg", workspace.root)
    return Request(workspace, place.name, query, glob=glob, budget=budget, seconds=call.remaining() - 0.15, ripgrep=rg)


def run(function: str, asked: Request, call: Call, *more: object, pool: str = "") -> Any:
    """`function` is in the `search` package, as "module:name"."""
    from agentic_workspace.spawn import workers

    name = f"agentic_workspace.features.search.{function}"
    overdue = "Time ran out. Give a path or a glob, so that there is less to look at."
    return workers.run(
        name, asked, *more, seconds=call.remaining(), overdue=overdue, cancelled=call.cancelled, pool=pool
    )
