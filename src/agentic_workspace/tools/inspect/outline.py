from typing import Annotated

from pydantic import Field

from agentic_workspace.actions import Aliases, Args, Call, Result
from agentic_workspace.base.settings import Settings
from agentic_workspace.features.reading import elsewhere
from agentic_workspace.features.search import request
from agentic_workspace.files.workspace import Workspace
from agentic_workspace.tools.inspect import _paging, _work, tool
from agentic_workspace.tools.inspect._fields import Glob, Offset, Within

FOLDER_CHARS = 3500


class Outline(Args):
    path: Within = "."
    query: Annotated[str, Aliases("symbol", "name", "symbol_name", "name_path")] = Field(
        "", max_length=200, description="A name, such as total or Cart.total: where it is defined and used."
    )
    glob: Glob = ""
    offset: Offset = 0


@tool.action(
    "outline",
    "Show a file's definitions with their lines, a folder's most used ones, or where a name is defined and used.",
    {"path": "src/main.py"},
    aliases=("symbols", "definitions", "repo_map"),
)
def outline(args: Outline, workspace: Workspace, settings: Settings, call: Call) -> Result:
    workspace = elsewhere.searching(workspace, settings, args.path)
    asked = _work.request(workspace, args.path, args.glob, args.query.strip(), call)
    found: request.Outline
    if asked.query:
        found = _work.run("symbols:locate", asked, call)
    elif (workspace.root / asked.start).is_dir():
        found = _work.run("outline:of_folder", asked._replace(budget=min(asked.budget, FOLDER_CHARS)), call)
    else:
        found = _work.run("outline:of_file", asked, call)
    return _paging.page("outline", args, found.summary, found.entries, args.offset, asked.budget)
